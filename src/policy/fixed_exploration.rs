//! Explore, then commit.

use rand::RngExt;

use super::memory::ensure;
use super::{Arms, Change, Memory, Outcome, Policy, PolicyConfig, Scores};
use crate::error::Error;
use crate::posterior::Posterior;
use crate::rng::Generator;

/// The share of the plays that arms added later get while they catch up.
const CATCH_UP_SHARE: f64 = 0.5;

/// Plays each arm a fixed number of times, and then the one of highest posterior mean for good.
///
/// - It commits only when every arm has that many results, imported ones included. While it
///   waits for late results, it spreads its plays evenly.
/// - When a filter hides the committed arm it plays the best eligible one, and stays committed.
/// - Adding an arm reopens the question. The new arm gets half of the plays until it has caught up,
///   and the best of the others gets the rest.
/// - It commits afresh when the committed arm is removed, or the bandit detects a change.
///
/// ```
/// use multiarm::{Bandit, policy::FixedExploration};
///
/// let mut bandit = Bandit::builder(["a", "b"]).policy(FixedExploration::new(100)).build()?;
/// for _ in 0..1_000 {
///     let arm = bandit.select();
///     bandit.update(arm, arm == "b")?;
/// }
/// assert_eq!(bandit.commitment(), Some(&"b"));
/// assert_eq!(bandit.posterior("a").unwrap().plays(), 100);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FixedExploration {
    quota: Quota,
    commitment: Option<Commitment>,
    /// Each arm's [`Quota::need`]. Plays in flight are counted in when an arm comes to the top.
    needs: Scores,
    /// Each arm's [`Quota::merit`].
    merits: Scores,
}

/// The results that each arm must have.
#[derive(Clone, Copy, Debug)]
struct Quota(u64);

impl Quota {
    fn is_met(self, posterior: &Posterior) -> bool {
        posterior.plays() >= self.0
    }

    /// Ranks arms by how few plays they have been given, and last those that have their results.
    fn need(self, posterior: &Posterior, in_flight: u64) -> f64 {
        if self.is_met(posterior) {
            return f64::NEG_INFINITY;
        }
        -((posterior.plays() + in_flight).min(self.0) as f64)
    }

    /// Ranks arms by their mean, and last those that lack results.
    fn merit(self, posterior: &Posterior) -> f64 {
        if !self.is_met(posterior) {
            return f64::NEG_INFINITY;
        }
        posterior.mean()
    }

    /// What the next play is for, given the eligible arm of highest need.
    fn phase(self, arms: &Arms, neediest: usize) -> Phase {
        let posterior = &arms.posteriors()[neediest];
        if self.is_met(posterior) {
            Phase::Exploit
        } else if posterior.plays() + arms.in_flight(neediest) >= self.0 {
            Phase::Wait
        } else if arms.age(neediest) < arms.selections() {
            Phase::CatchUp
        } else {
            Phase::Explore
        }
    }
}

enum Phase {
    Explore,
    /// Exploring an arm that was added after the first selection.
    CatchUp,
    /// Every arm has had its plays, but some results are still to come.
    Wait,
    Exploit,
}

#[derive(Clone, Copy, Debug)]
struct Commitment {
    arm: usize,
    /// The changes that the bandit had detected by then.
    changes: u64,
    /// The number of arms and this arm's results. If a wrapper passes on no changes, these are the
    /// only signs that the position now holds another arm.
    arm_count: usize,
    plays: u64,
}

impl Commitment {
    fn new(arm: usize, changes: u64, posteriors: &[Posterior]) -> Self {
        Self {
            arm,
            changes,
            arm_count: posteriors.len(),
            plays: posteriors[arm].plays(),
        }
    }
}

impl FixedExploration {
    /// Gives each arm `plays_each` plays, and at least one.
    pub fn new(plays_each: u64) -> Self {
        Self {
            quota: Quota(plays_each.max(1)),
            commitment: None,
            needs: Scores::new(),
            merits: Scores::new(),
        }
    }

    /// The committed arm, unless something has reopened the question.
    #[inline]
    fn committed(&self, arms: &Arms) -> Option<usize> {
        let (made, posteriors) = (self.commitment?, arms.posteriors());
        let same_arms = self.needs.is_current(arms)
            || (posteriors.len() == made.arm_count
                && posteriors[made.arm].plays() >= made.plays
                && posteriors.iter().all(|arm| self.quota.is_met(arm)));
        (same_arms && made.changes == arms.changes_detected()).then_some(made.arm)
    }

    fn neediest(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        let need = |arm, posterior: &_| self.quota.need(posterior, arms.in_flight(arm));
        self.needs.best_by(arms, rng, need)
    }

    fn best(&self, arms: &Arms, rng: &mut Generator) -> usize {
        let known = self.merits.best(arms, rng);
        known.unwrap_or_else(|| arms.best_by(rng, |_, arm| self.quota.merit(arm)))
    }

    /// Commits if every arm, eligible or not, has its results.
    fn try_to_commit(&mut self, arms: &Arms, rng: &mut Generator) -> Option<usize> {
        let (all, posteriors) = (arms.unfiltered(), arms.posteriors());
        let neediest = self.neediest(&all, rng);
        let ready = self.quota.is_met(&posteriors[neediest]);
        let arm = ready.then(|| self.best(&all, rng))?;
        self.commitment = Some(Commitment::new(arm, arms.changes_detected(), posteriors));
        Some(arm)
    }
}

impl Policy for FixedExploration {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        let committed = match self.committed(arms) {
            Some(arm) => Some(arm),
            None => {
                self.commitment = None;
                let arm = self.neediest(arms, rng);
                match self.quota.phase(arms, arm) {
                    Phase::Explore => return arm,
                    Phase::CatchUp if rng.random_bool(CATCH_UP_SHARE) => return arm,
                    Phase::CatchUp => None,
                    Phase::Wait => return arms.random(rng),
                    Phase::Exploit => self.try_to_commit(arms, rng),
                }
            }
        };
        let eligible = committed.filter(|&arm| arms.is_eligible(arm));
        eligible.unwrap_or_else(|| self.best(arms, rng))
    }

    fn probabilities_among(&self, arms: &Arms) -> Option<Vec<f64>> {
        if let Some(committed) = self.committed(arms).filter(|&arm| arms.is_eligible(arm)) {
            return Some(arms.chances_among_by(|arm, _| f64::from(arm == committed)));
        }
        let need = |arm, posterior: &_| self.quota.need(posterior, arms.in_flight(arm));
        let mut chances = arms.chances_among_by(need);
        // The chance that the play goes to the best arm, and not to the neediest.
        let mut to_best = 0.0;
        for ((arm, _), chance) in arms.iter().zip(&mut chances) {
            let kept = match self.quota.phase(arms, arm) {
                Phase::Wait if *chance > 0.0 => return Some(arms.chances_among_by(|_, _| 0.0)),
                Phase::Explore | Phase::Wait => 1.0,
                Phase::CatchUp => CATCH_UP_SHARE,
                Phase::Exploit => 0.0,
            };
            to_best += (1.0 - kept) * *chance;
            *chance *= kept;
        }
        let best = arms.chances_among_by(|_, arm| self.quota.merit(arm));
        let mixed = chances.iter().zip(best);
        Some(
            mixed
                .map(|(own, best)| (own + to_best * best).min(1.0))
                .collect(),
        )
    }

    fn commitment(&self) -> Option<usize> {
        self.commitment.map(|made| made.arm)
    }

    fn updated(&mut self, arm: usize, _: Outcome, posterior: &Posterior) {
        self.needs.updated(arm, self.quota.need(posterior, 0));
        self.merits.updated(arm, self.quota.merit(posterior));
    }

    fn revised(&mut self, arms: &[usize], posteriors: &[Posterior]) {
        let quota = self.quota;
        // A revision leaves the plays alone, so no need has changed.
        self.needs
            .revised(&[], |arm| quota.need(&posteriors[arm], 0));
        self.merits
            .revised(arms, |arm| quota.merit(&posteriors[arm]));
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        let (quota, arms) = (self.quota, posteriors.len());
        self.needs
            .changed(change, arms, |arm| quota.need(&posteriors[arm], 0));
        self.merits
            .changed(change, arms, |arm| quota.merit(&posteriors[arm]));
        let kept = self.commitment.filter(|_| change != Change::Added);
        self.commitment = kept.and_then(|made| {
            let arm = change.moved(made.arm, arms).filter(|&arm| arm < arms)?;
            Some(Commitment::new(arm, made.changes, posteriors))
        });
    }

    fn config(&self) -> Option<PolicyConfig> {
        let plays_each = self.quota.0;
        Some(PolicyConfig::FixedExploration { plays_each })
    }

    /// Once committed, the count is the arm's position and the amount is the changes detected.
    fn save(&self) -> Memory {
        let made = self.commitment.iter();
        let (counts, amounts) = made
            .map(|made| (made.arm as u64, made.changes as f64))
            .unzip();
        Memory { counts, amounts }
    }

    fn load(&mut self, memory: &Memory, posteriors: &[Posterior]) -> Result<(), Error> {
        let arms = posteriors.len();
        let (arm, changes) = match (&memory.counts[..], &memory.amounts[..]) {
            (&[arm], &[changes]) => (arm, changes),
            // Format 1 starts with each arm's plays in flight, which the bandit takes over.
            (counts, []) if counts.len() == arms + 1 => (counts[arms], 0.0),
            (counts, []) if counts.len() == arms => return Ok(()),
            _ => return memory.check_lengths(0, 0),
        };
        ensure(
            arm < arms as u64 && posteriors.iter().all(|arm| self.quota.is_met(arm)),
            format_args!("a commitment to position {arm}, which these arms rule out"),
        )?;
        ensure(
            changes as u64 as f64 == changes,
            format_args!("{changes:?} changes, which is not a count"),
        )?;
        self.commitment = Some(Commitment::new(arm as usize, changes as u64, posteriors));
        Ok(())
    }
}
