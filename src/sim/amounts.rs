//! Arms that pay money, take time, or give any other amount.

use rand::{Rng, SeedableRng};

use super::environment::{Environment, best_of};
use super::payout::Payout;
use crate::error::Error;
use crate::rng::Generator;
use crate::scale::RewardScale;

/// Arms whose rewards are amounts, each drawn from a steady [`Payout`].
///
/// ```
/// use multiarm::RewardScale;
/// use multiarm::policy::Thompson;
/// use multiarm::sim::{Amounts, Payout, Simulation};
///
/// let milliseconds = [Payout::log_normal(100.0, 0.25)?, Payout::log_normal(150.0, 0.25)?];
/// let routes = Amounts::new(RewardScale::new(500, 0)?, milliseconds)?; // Lower is better.
/// let summary = Simulation::new(routes, 1_000).runs(20).run(Thompson::new)?;
/// println!("{:.0} ms lost to the slow route", summary.regret);
/// assert!(summary.shares[0].mean > 0.9);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Amounts {
    scale: RewardScale,
    payouts: Vec<Payout>,
    best: f64,
}

impl Amounts {
    /// One arm for each payout. The `scale` says which direction is better, and is the one that
    /// the bandits start with; rewards may go beyond it.
    ///
    /// # Errors
    /// If there are no payouts.
    pub fn new(
        scale: RewardScale,
        payouts: impl IntoIterator<Item = Payout>,
    ) -> Result<Self, Error> {
        let payouts: Vec<_> = payouts.into_iter().collect();
        let means = payouts.iter().map(Payout::mean);
        let best = best_of(means, Some(scale)).ok_or(Error::NoArms)?;
        Ok(Self {
            scale,
            payouts,
            best,
        })
    }
}

impl Environment for Amounts {
    fn arms(&self) -> usize {
        self.payouts.len()
    }

    fn scale(&self) -> Option<RewardScale> {
        Some(self.scale)
    }

    #[inline]
    fn rate(&self, arm: usize, _: u64) -> f64 {
        self.payouts[arm].mean()
    }

    #[inline]
    fn best_rate(&self, _: u64) -> f64 {
        self.best
    }

    fn reward(&mut self, arm: usize, _: u64, rng: &mut Generator) -> f64 {
        // Payouts use different numbers of random words. A generator for each play keeps the luck
        // of later plays the same whichever arm is chosen now.
        self.payouts[arm].draw(&mut Generator::seed_from_u64(rng.next_u64()))
    }
}
