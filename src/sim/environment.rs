//! The world that a simulated bandit plays in.

use rand::RngExt;

use crate::rng::Generator;
use crate::scale::RewardScale;

/// Arms with true rates, numbered from 0. Plays are numbered from 0 too.
///
/// Each run gets a fresh clone and a generator of its own, which the policy never touches.
///
/// ```
/// use multiarm::policy::Thompson;
/// use multiarm::sim::{Environment, Simulation};
///
/// /// Arm 0 is steady, and arm 1 wears out.
/// #[derive(Clone)]
/// struct Novelty;
///
/// impl Environment for Novelty {
///     fn arms(&self) -> usize {
///         2
///     }
///
///     fn rate(&self, arm: usize, play: u64) -> f64 {
///         if arm == 0 { 0.3 } else { 0.6 / (1.0 + play as f64 / 100.0) }
///     }
/// }
///
/// let summary = Simulation::new(Novelty, 1_000).runs(20).run(Thompson::new)?;
/// assert!(summary.regret.mean > 0.0);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[expect(unused_variables, reason = "the names document the defaults")]
pub trait Environment {
    /// How many arms there are.
    fn arms(&self) -> usize;

    /// The bandits' [scale](crate::Builder::scale), if rewards are amounts.
    ///
    /// With one, rates and rewards are in its units. Without, they are from 0 to 1.
    fn scale(&self) -> Option<RewardScale> {
        None
    }

    /// The expected reward of `arm` at this play.
    fn rate(&self, arm: usize, play: u64) -> f64;

    /// The best rate at this play: the highest, unless the scale says that lower is better.
    /// Override it if that is known without a scan.
    fn best_rate(&self, play: u64) -> f64 {
        let rates = (0..self.arms()).map(|arm| self.rate(arm, play));
        best_of(rates, self.scale()).unwrap_or(0.0)
    }

    /// Called before each run's first play.
    fn start(&mut self, rng: &mut Generator) {}

    /// Plays `arm`, for a reward. By default it is 1 at the arm's rate, and else 0; with a scale,
    /// it is the rate itself.
    fn reward(&mut self, arm: usize, play: u64, rng: &mut Generator) -> f64 {
        let rate = self.rate(arm, play);
        match self.scale() {
            Some(_) => rate,
            None => f64::from(rng.random::<f64>() < rate),
        }
    }

    /// How many more plays are made before the bandit hears this one's reward.
    fn delay(&self, play: u64) -> u64 {
        0
    }
}

/// 1 if higher rewards are better, and −1 if lower ones are.
pub(super) fn direction(scale: Option<RewardScale>) -> f64 {
    scale.map_or(1.0, |scale| (scale.best() - scale.worst()).signum())
}

pub(super) fn best_of(rates: impl Iterator<Item = f64>, scale: Option<RewardScale>) -> Option<f64> {
    let sign = direction(scale);
    let highest = rates.map(|rate| sign * rate).reduce(f64::max)?;
    Some(sign * highest)
}
