//! The trait that every policy implements.

use super::arms::Arms;
use super::config::PolicyConfig;
use super::memory::Memory;
use crate::error::{Error, require};
use crate::posterior::Posterior;
use crate::rng::Generator;

/// A rule for choosing an arm.
///
/// The bandit keeps the statistics. A policy sees them as posteriors, and names an arm by its
/// position among them. Only [`select`](Self::select) is required:
///
/// ```
/// use multiarm::policy::{Arms, Policy};
/// use multiarm::{Bandit, Generator};
///
/// struct Ucb;
///
/// impl Policy for Ucb {
///     fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
///         let total: f64 = arms.iter().map(|(_, arm)| arm.plays() as f64).sum();
///         let bonus = |plays| (2.0 * (total + 2.0).ln() / plays as f64).sqrt();
///         arms.best_by(rng, |_, arm| arm.mean() + bonus(arm.plays()))
///     }
/// }
///
/// let mut bandit = Bandit::builder(["tried", "new"]).policy(Ucb).build()?;
/// bandit.record("tried", 3, 97)?;
/// assert_eq!(bandit.select(), "new");
/// # Ok::<(), multiarm::Error>(())
/// ```
///
/// To build on another policy, use a [`Wrapper`](super::Wrapper), which passes every call on to it.
/// A built-in policy also works inside a type of your own that passes on only `select`, but it then
/// looks at every arm each time. The calls that you do pass on must keep their order.
#[expect(unused_variables, reason = "the names document the defaults")]
pub trait Policy: Send + Sync {
    /// The position of an eligible arm. There is always at least one.
    ///
    /// The bandit panics if it is given any other position.
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize;

    /// The positions of `count` distinct eligible arms, best first. There are at least that many.
    ///
    /// By default it selects `count` times, each time among the arms that are left.
    fn select_many(&mut self, arms: &Arms, count: usize, rng: &mut Generator) -> Vec<usize> {
        let mut left: Vec<usize> = arms.iter().map(|(arm, _)| arm).collect();
        let mut next = || {
            let arm = self.select(&arms.narrowed(&left), rng);
            let place = left.binary_search(&arm);
            left.remove(place.expect("the policy must choose an eligible arm"))
        };
        (0..count).map(|_| next()).collect()
    }

    /// Each arm's exact chance of being the next choice, by position, if that is known. An arm that
    /// is not eligible has none.
    ///
    /// Implement this or [`probabilities_among`](Self::probabilities_among), from which it follows.
    fn probabilities(&self, arms: &Arms) -> Option<Vec<f64>> {
        Some(arms.by_position(self.probabilities_among(arms)?))
    }

    /// The chances of the eligible arms alone, in the order of [`Arms::iter`]. With it, the cost of
    /// [`decide_among`](crate::Bandit::decide_among) does not grow with the other arms.
    fn probabilities_among(&self, arms: &Arms) -> Option<Vec<f64>> {
        None
    }

    /// The arm that the policy has settled on for good, if any.
    fn commitment(&self) -> Option<usize> {
        None
    }

    /// Told after one arm has had results, so that a cache can be kept up to date. A cancelled play
    /// is an outcome of no plays.
    fn updated(&mut self, arm: usize, outcome: Outcome, posterior: &Posterior) {}

    /// Told after the posteriors at the positions `arms` have moved without a result: by fading, a
    /// learned prior, a detected change or their load. `posteriors` are those of all arms.
    ///
    /// By default it reports [`Change::Faded`], which is right but has every arm looked at again.
    fn revised(&mut self, arms: &[usize], posteriors: &[Posterior]) {
        self.changed(Change::Faded, posteriors);
    }

    /// Told after any other change, with every arm's posterior as it now is.
    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {}

    /// The settings from which a snapshot can rebuild this policy, if it is a built-in one.
    fn config(&self) -> Option<PolicyConfig> {
        None
    }

    /// The share of plays that a `Floor` spreads evenly around the policy that
    /// [`config`](Self::config) describes, so that a snapshot can rebuild both.
    fn floor(&self) -> f64 {
        0.0
    }

    /// The name under which a snapshot keeps this policy's [`Memory`], which is given back only to a
    /// policy of the same name.
    ///
    /// By default it is the path of the type, or a built-in policy's settings. Return a fixed name if
    /// snapshots must outlive a move or renaming of the type.
    fn name(&self) -> String {
        match self.config() {
            Some(config) => format!("{config:?}"),
            None => std::any::type_name::<Self>().to_owned(),
        }
    }

    /// What a snapshot must keep, beyond the posteriors, for the policy to carry on.
    fn save(&self) -> Memory {
        Memory::default()
    }

    /// Takes back what [`save`](Self::save) gave. It follows [`Change::Started`].
    ///
    /// # Errors
    /// If `memory` is not something that `save` could have given for these arms.
    fn load(&mut self, memory: &Memory, posteriors: &[Posterior]) -> Result<(), Error> {
        memory.check_lengths(0, 0)
    }
}

/// The eligible arms' chances, from whichever method the policy has.
pub(crate) fn eligible_probabilities(policy: &dyn Policy, arms: &Arms) -> Option<Vec<f64>> {
    let gathered = || {
        let all = policy
            .probabilities(arms)
            .filter(|all| all.len() == arms.posteriors().len())?;
        Some(arms.iter().map(|(arm, _)| all[arm]).collect())
    };
    let chances = policy.probabilities_among(arms).or_else(gathered)?;
    (chances.len() == arms.count()).then_some(chances)
}

impl<P: Policy + 'static> From<P> for Box<dyn Policy> {
    fn from(policy: P) -> Self {
        Box::new(policy)
    }
}

/// The results that one `update` or `record` added to an arm.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The sum of the rewards, each from 0 to 1.
    pub successes: f64,
    /// The number of plays less that sum.
    pub failures: f64,
}

impl Outcome {
    /// An outcome with these sums, for testing a policy.
    ///
    /// # Errors
    /// If one is negative or not finite.
    pub fn new(successes: f64, failures: f64) -> Result<Self, Error> {
        let sum = |name, sum: f64| {
            let ok = sum >= 0.0 && sum.is_finite();
            require(ok, name, sum, "finite and at least 0")
        };
        Ok(Self {
            successes: sum("successes", successes)?,
            failures: sum("failures", failures)?,
        })
    }

    /// The number of plays.
    #[inline]
    pub fn plays(&self) -> u64 {
        (self.successes + self.failures + 0.5) as u64
    }
}

/// A change to the set of arms, or to all their posteriors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// The bandit has just been built. This comes before every other call.
    Started,
    /// Any posterior may have moved, as when evidence fades or a scale widens.
    Faded,
    /// An arm has been added, in the last position.
    Added,
    /// The arm at this position is gone, and the last arm has moved there, as in
    /// [`Vec::swap_remove`].
    Removed(usize),
}

impl Change {
    /// Keeps `values`, one for each of the `arms`, in step with this change. A new arm gets
    /// `fresh` of its position.
    pub fn apply<T>(self, values: &mut Vec<T>, arms: usize, fresh: impl FnMut(usize) -> T) {
        match self {
            Self::Started => values.clear(),
            Self::Removed(arm) => drop(values.swap_remove(arm)),
            Self::Faded | Self::Added => {}
        }
        values.extend((values.len()..arms).map(fresh));
    }

    /// Where the arm that was at position `arm` is after this change, which left `arms` arms.
    pub fn moved(self, arm: usize, arms: usize) -> Option<usize> {
        match self {
            Self::Started => None,
            Self::Removed(gone) if arm == gone => None,
            Self::Removed(gone) if arm == arms => Some(gone),
            _ => Some(arm),
        }
    }
}
