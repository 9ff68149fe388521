//! The best arm by a score, without a scan.

use super::tournament::TournamentTree;
use super::{Arms, Change};
use crate::posterior::Posterior;
use crate::rng::Generator;

/// A score for each arm, kept so that a policy finds the highest in O(log arms), where
/// [`Arms::best_by`] scans them all. Ties break uniformly at random, and NaN ranks last.
///
/// Call [`updated`](Self::updated), [`revised`](Self::revised) and [`changed`](Self::changed) from
/// the policy's methods of those names. If a call goes missing, as it can under a wrapper, the
/// scores say that they are out of date and never give a stale arm.
///
/// ```
/// use multiarm::policy::{Arms, Change, Outcome, Policy, Scores};
/// use multiarm::{Bandit, Generator, Posterior};
///
/// struct Greedy(Scores);
///
/// impl Policy for Greedy {
///     fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
///         let known = self.0.best(arms, rng);
///         known.unwrap_or_else(|| arms.best_by(rng, |_, arm| arm.mean()))
///     }
///
///     fn updated(&mut self, arm: usize, _: Outcome, posterior: &Posterior) {
///         self.0.updated(arm, posterior.mean());
///     }
///
///     fn revised(&mut self, arms: &[usize], posteriors: &[Posterior]) {
///         self.0.revised(arms, |arm| posteriors[arm].mean());
///     }
///
///     fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
///         self.0.changed(change, posteriors.len(), |arm| posteriors[arm].mean());
///     }
/// }
///
/// let mut bandit = Bandit::builder(0..10_000).policy(Greedy(Scores::new())).build()?;
/// bandit.record(42, 9, 1)?;
/// assert_eq!(bandit.select(), 42);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Scores {
    tree: TournamentTree,
    /// The calls heard so far, which is [`Arms::revision`] if none was missed.
    revision: u64,
}

impl Scores {
    /// No scores yet. They come with [`Change::Started`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether the scores have been told of everything that has happened to these arms.
    #[inline]
    pub fn is_current(&self, arms: &Arms) -> bool {
        arms.revision() == Some(self.revision) && arms.posteriors().len() == self.tree.len()
    }

    /// An arm of highest score, or `None` if the scores are out of date or some arms are not
    /// eligible. It costs O(1) while one arm leads alone, and otherwise O(log arms).
    #[inline]
    pub fn best(&self, arms: &Arms, rng: &mut Generator) -> Option<usize> {
        (self.is_current(arms) && !arms.is_filtered()).then(|| self.tree.pick(rng))
    }

    /// What [`Arms::best_by`] gives, for a `score` that may have fallen since it was stored, as one
    /// that counts plays in flight does. It must not have risen.
    ///
    /// It costs O(log arms) for each fallen score that it meets, and scans where
    /// [`best`](Self::best) would give `None`.
    #[inline]
    pub fn best_by(
        &mut self,
        arms: &Arms,
        rng: &mut Generator,
        mut score: impl FnMut(usize, &Posterior) -> f64,
    ) -> usize {
        if !self.is_current(arms) || arms.is_filtered() {
            return arms.best_by(rng, score);
        }
        let posteriors = arms.posteriors();
        self.tree
            .pick_confirmed(rng, |arm, _| score(arm, &posteriors[arm]))
    }

    /// Stores the score of an arm that has had results, in at most O(log arms).
    #[inline]
    pub fn updated(&mut self, arm: usize, score: f64) {
        self.revision += 1;
        self.tree.set(arm, score);
    }

    /// Stores the scores of these arms, in at most O(log arms) for each.
    pub fn revised(&mut self, arms: &[usize], score: impl FnMut(usize) -> f64) {
        self.revision += 1;
        self.tree.set_each(arms, score);
    }

    /// Follows a change that left `arms` arms, and asks for the scores that it needs. Adding or
    /// removing an arm costs O(log arms), and the other changes O(arms).
    pub fn changed(&mut self, change: Change, arms: usize, score: impl FnMut(usize) -> f64) {
        self.revision = match change {
            Change::Started => 1,
            _ => self.revision + 1,
        };
        match change {
            Change::Added => self.tree.extend_to(arms, score),
            Change::Removed(arm) => self.tree.swap_remove(arm, arms, score),
            Change::Started | Change::Faded => {
                self.tree.reset(arms);
                self.tree.extend_to(arms, score);
            }
        }
    }
}
