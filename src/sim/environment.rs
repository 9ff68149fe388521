//! The world that a simulated bandit plays in.

use std::ops::Range;

use rand::RngExt;

use crate::contextual::Context;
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
///
/// An environment with context draws a visitor in [`arrive`](Self::arrive), and keeps them. Until
/// the next one arrives, its context, rates and rewards are that visitor's.
///
/// ```
/// use multiarm::contextual::Context;
/// use multiarm::policy::Thompson;
/// use multiarm::rand::RngExt;
/// use multiarm::sim::{Environment, Simulation};
///
/// /// The young prefer arm 0, and the old arm 1.
/// #[derive(Clone)]
/// struct Readers {
///     age: f64,
/// }
///
/// impl Environment for Readers {
///     fn arms(&self) -> usize {
///         2
///     }
///
///     fn arrive(&mut self, _: u64, rng: &mut multiarm::Generator) {
///         self.age = rng.random_range(20.0..80.0);
///     }
///
///     fn context(&self) -> Context {
///         Context::new().number("age", self.age)
///     }
///
///     fn rate(&self, arm: usize, _: u64) -> f64 {
///         [100.0 - self.age, self.age][arm] / 100.0
///     }
/// }
///
/// let mut simulation = Simulation::new(Readers { age: 0.0 }, 2_000).runs(5);
/// let with_context = simulation.run_contextual(|builder| builder)?;
/// assert!(with_context.regret.mean < simulation.run(Thompson::new)?.regret.mean / 2.0);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[expect(unused_variables, reason = "the names document the defaults")]
pub trait Environment {
    /// How many arms there are, counting any that come or go during a run.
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
        let rate = |arm| self.rate(arm, play);
        let best = match self.eligible() {
            Some(arms) => best_of(arms.iter().copied().map(rate), self.scale()),
            None => best_of(self.live(play).map(rate), self.scale()),
        };
        best.unwrap_or(0.0)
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

    /// How many more plays are made before the bandit hears this one's reward. It is called after
    /// [`reward`](Self::reward).
    fn delay(&self, play: u64) -> u64 {
        0
    }

    /// The arms that exist at this play: all, by default. The bandit is given each arm as it joins,
    /// and loses it as it leaves. Neither end of the range may fall as the plays go on.
    fn live(&self, play: u64) -> Range<usize> {
        0..self.arms()
    }

    /// Called before each play, to draw its visitor.
    fn arrive(&mut self, play: u64, rng: &mut Generator) {}

    /// What a [contextual bandit](super::Simulation::run_contextual) is told of the visitor.
    fn context(&self) -> Context {
        Context::new()
    }

    /// What a contextual bandit is told of `arm` when it joins, if anything: its
    /// [attributes](crate::contextual::ContextualBandit::set_attributes).
    fn attributes(&self, arm: usize) -> Option<Context> {
        None
    }

    /// The live arms that this visitor may be given, if not all.
    fn eligible(&self) -> Option<&[usize]> {
        None
    }

    /// The visitor's segment, if visitors fall into groups. Segments are judged one by one for
    /// [`Summary::stuck`](super::Summary::stuck), and can have
    /// [a bandit each](super::Simulation::run_segmented).
    fn segment(&self) -> Option<usize> {
        None
    }

    /// How much worse than the best an arm may be for this visitor, before it counts as a wrong one
    /// for [`Summary::stuck`](super::Summary::stuck).
    fn tolerance(&self) -> f64 {
        0.0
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
