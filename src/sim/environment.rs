//! The world that a simulated bandit plays in.

use rand::RngExt;

use crate::rng::Generator;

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

    /// The expected reward of `arm` at this play, from 0 to 1.
    fn rate(&self, arm: usize, play: u64) -> f64;

    /// The highest rate at this play. Override it if that is known without a scan.
    fn best_rate(&self, play: u64) -> f64 {
        (0..self.arms())
            .map(|arm| self.rate(arm, play))
            .fold(0.0, f64::max)
    }

    /// Called before each run's first play.
    fn start(&mut self, rng: &mut Generator) {}

    /// Plays `arm`, for a reward from 0 to 1. By default it is 1 at the arm's rate, and else 0.
    fn reward(&mut self, arm: usize, play: u64, rng: &mut Generator) -> f64 {
        f64::from(rng.random::<f64>() < self.rate(arm, play))
    }

    /// How many more plays are made before the bandit hears this one's reward.
    fn delay(&self, play: u64) -> u64 {
        0
    }
}
