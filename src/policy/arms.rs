//! What a policy sees when it chooses.

use std::num::NonZeroU64;

use rand::RngExt;

use crate::error::{Error, require};
use crate::posterior::Posterior;
use crate::rng::Generator;

/// The arms' posteriors and plays in flight, and which arms may be chosen.
///
/// A bandit makes one for each selection. Make your own to test a policy, or narrow the one that you
/// were given before passing it to an inner policy.
///
/// ```
/// use multiarm::{Posterior, Prior, policy::Arms};
///
/// let posteriors = [Posterior::from(Prior::default()); 3];
/// let arms = Arms::new(&posteriors)?.among(&[0, 2])?;
/// assert_eq!((arms.count(), arms.is_eligible(1)), (2, false));
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Arms<'a> {
    posteriors: &'a [Posterior],
    /// Increasing and not empty.
    eligible: Option<&'a [usize]>,
    /// One count for each arm, or empty if no play is in flight.
    in_flight: &'a [u64],
    /// `None` unless a bandit made this view.
    totals: Option<&'a Totals>,
    revision: u64,
}

/// The rest of what a bandit shows its policy.
#[derive(Clone, Debug, Default)]
pub(crate) struct Totals {
    /// Selections made and not cancelled.
    pub selections: u64,
    /// What to add to those for the present arms' plays: results that followed no selection, less
    /// the plays of removed arms. It saturates.
    pub other_plays: i64,
    /// What to take from the selections for the plays in flight. It wraps around.
    pub ended: u64,
    /// `None` until an arm is added after a selection.
    pub additions: Option<Box<Additions>>,
    pub half_life: Option<NonZeroU64>,
    pub changes_detected: u64,
}

/// How many selections had been made when arms were added.
#[derive(Clone, Debug, Default)]
pub(crate) struct Additions {
    /// By position.
    pub each: Vec<u64>,
    pub latest: u64,
}

impl Totals {
    /// The selections made before `arm` was added.
    #[inline]
    pub fn added_at(&self, arm: usize) -> u64 {
        self.additions.as_ref().map_or(0, |added| added.each[arm])
    }
}

impl<'a> Arms<'a> {
    /// These arms, all eligible and with no play in flight.
    ///
    /// # Errors
    /// If there are none.
    pub fn new(posteriors: &'a [Posterior]) -> Result<Self, Error> {
        if posteriors.is_empty() {
            return Err(Error::NoArms);
        }
        Ok(Self {
            posteriors,
            eligible: None,
            in_flight: &[],
            totals: None,
            revision: 0,
        })
    }

    #[inline]
    pub(crate) fn of_bandit(
        posteriors: &'a [Posterior],
        in_flight: &'a [u64],
        totals: &'a Totals,
        revision: u64,
    ) -> Self {
        Self {
            posteriors,
            eligible: None,
            in_flight,
            totals: Some(totals),
            revision,
        }
    }

    /// The same arms, of which only those at `positions` may be chosen.
    ///
    /// # Errors
    /// Unless the positions are eligible, in increasing order, and at least one.
    pub fn among(&self, positions: &'a [usize]) -> Result<Self, Error> {
        if positions.is_empty() {
            return Err(Error::NoEligibleArm);
        }
        let mut least = 0;
        for &arm in positions {
            let ok = arm >= least && self.is_eligible(arm);
            let allowed = "eligible, and above the one before it";
            require(ok, "a position", arm as f64, allowed)?;
            least = arm + 1;
        }
        Ok(self.narrowed(positions))
    }

    /// [`among`](Self::among), for positions that are known to be in order.
    pub(crate) fn narrowed(&self, positions: &'a [usize]) -> Self {
        Self {
            // A filter that lets every arm through is no filter.
            eligible: Some(positions).filter(|list| list.len() < self.posteriors.len()),
            ..*self
        }
    }

    /// The same arms with these plays in flight, by position, for testing a policy.
    ///
    /// # Errors
    /// Unless there is one count for each arm.
    pub fn with_in_flight(&self, counts: &'a [u64]) -> Result<Self, Error> {
        let arms = self.posteriors.len();
        let allowed = format_args!("the number of arms, {arms}");
        let name = "the number of counts";
        require(counts.len() == arms, name, counts.len() as f64, allowed)?;
        Ok(Self {
            in_flight: counts,
            totals: None,
            ..*self
        })
    }

    /// How many plays of the arm at this position have been selected and await their result.
    #[inline]
    pub fn in_flight(&self, arm: usize) -> u64 {
        self.in_flight.get(arm).copied().unwrap_or(0)
    }

    /// The plays in flight of all arms, eligible or not.
    #[inline]
    pub fn total_in_flight(&self) -> u64 {
        match self.totals {
            Some(totals) => totals.selections.wrapping_sub(totals.ended),
            None => self.in_flight.iter().copied().fold(0, u64::saturating_add),
        }
    }

    /// The results and plays in flight of all arms, eligible or not.
    #[inline]
    pub fn total_plays(&self) -> u64 {
        let Some(totals) = self.totals else {
            let results = self.posteriors.iter().map(Posterior::plays);
            return results.fold(self.total_in_flight(), u64::saturating_add);
        };
        totals.selections.saturating_add_signed(totals.other_plays)
    }

    /// How many selections the bandit has made with this policy, less those that were cancelled.
    /// Arms that you made yourself give their [`total_plays`](Self::total_plays).
    #[inline]
    pub fn selections(&self) -> u64 {
        self.totals
            .map_or_else(|| self.total_plays(), |totals| totals.selections)
    }

    /// How many of the [`selections`](Self::selections) came after the arm at this position was added.
    #[inline]
    pub fn age(&self, arm: usize) -> u64 {
        let added_at = self.totals.map_or(0, |totals| totals.added_at(arm));
        self.selections().saturating_sub(added_at)
    }

    /// How many of the [`selections`](Self::selections) came after an arm was last added. No arm is
    /// younger.
    #[inline]
    pub fn least_age(&self) -> u64 {
        let additions = self.totals.and_then(|totals| totals.additions.as_ref());
        let added_at = additions.map_or(0, |added| added.latest);
        self.selections().saturating_sub(added_at)
    }

    /// The bandit's [half-life](crate::Builder::half_life), if it has one.
    #[inline]
    pub fn half_life(&self) -> Option<u64> {
        self.totals?.half_life.map(NonZeroU64::get)
    }

    /// How many changes the bandit has detected in its arms' results, ever. A change of load counts, for
    /// an arm whose results depend on it.
    #[inline]
    pub fn changes_detected(&self) -> u64 {
        self.totals.map_or(0, |totals| totals.changes_detected)
    }

    /// How often the bandit has called its policy's [`updated`](super::Policy::updated),
    /// [`revised`](super::Policy::revised) and [`changed`](super::Policy::changed), or `None` for
    /// arms that you made yourself.
    ///
    /// A policy that keeps a cache can count the calls that it hears. If the counts differ, a
    /// wrapper has kept some to itself, and the cache is not to be trusted.
    #[inline]
    pub fn revision(&self) -> Option<u64> {
        self.totals.map(|_| self.revision)
    }

    /// Every arm's posterior by position, eligible or not.
    #[inline]
    pub fn posteriors(&self) -> &'a [Posterior] {
        self.posteriors
    }

    /// Whether some arms may not be chosen.
    #[inline]
    pub fn is_filtered(&self) -> bool {
        self.eligible.is_some()
    }

    /// The same arms, with all of them eligible.
    pub fn unfiltered(&self) -> Self {
        Self {
            eligible: None,
            ..*self
        }
    }

    /// Whether the arm at this position may be chosen.
    #[inline]
    pub fn is_eligible(&self, arm: usize) -> bool {
        match self.eligible {
            Some(list) => list.binary_search(&arm).is_ok(),
            None => arm < self.posteriors.len(),
        }
    }

    /// How many arms may be chosen.
    #[inline]
    pub fn count(&self) -> usize {
        self.eligible.map_or(self.posteriors.len(), <[_]>::len)
    }

    /// The eligible arms' positions and posteriors, in order of position.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (usize, &'a Posterior)> + Clone + use<'a> {
        let arms = *self;
        let positions = (0..arms.count()).map(move |place| arms.nth(place));
        positions.map(move |arm| (arm, &arms.posteriors[arm]))
    }

    /// An eligible arm, each as likely as the next.
    #[inline(never)] // So that a greedy selection saves no registers for it.
    pub fn random(&self, rng: &mut Generator) -> usize {
        self.nth(rng.random_range(0..self.count()))
    }

    /// The eligible arm with the highest score. Ties break uniformly at random, and NaN ranks last.
    pub fn best_by(
        &self,
        rng: &mut Generator,
        mut score: impl FnMut(usize, &Posterior) -> f64,
    ) -> usize {
        let (mut best, mut highest, mut ties) = (0, f64::NEG_INFINITY, 0_usize);
        for (arm, posterior) in self.iter() {
            let score = score(arm, posterior).max(f64::NEG_INFINITY);
            if score > highest {
                (best, highest, ties) = (arm, score, 1);
            } else if score == highest {
                ties += 1;
                if rng.random_range(0..ties) == 0 {
                    best = arm;
                }
            }
        }
        best
    }

    /// Each arm's chance of being returned by [`best_by`](Self::best_by), by position.
    pub fn chances_by(&self, score: impl FnMut(usize, &Posterior) -> f64) -> Vec<f64> {
        self.by_position(self.chances_among_by(score))
    }

    /// [`chances_by`](Self::chances_by) for the eligible arms alone, in the order of
    /// [`iter`](Self::iter).
    pub fn chances_among_by(&self, mut score: impl FnMut(usize, &Posterior) -> f64) -> Vec<f64> {
        let scores = self
            .iter()
            .map(|(arm, posterior)| score(arm, posterior).max(f64::NEG_INFINITY));
        let scores: Vec<f64> = scores.collect();
        let highest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let ties = scores.iter().filter(|&&score| score == highest).count();
        let chance = |score| f64::from(score == highest) / ties as f64;
        scores.into_iter().map(chance).collect()
    }

    /// The eligible arms' `chances` by position, with 0 for the others.
    pub(super) fn by_position(&self, chances: Vec<f64>) -> Vec<f64> {
        let Some(positions) = self.eligible else {
            return chances;
        };
        let mut all = vec![0.0; self.posteriors.len()];
        positions
            .iter()
            .zip(chances)
            .for_each(|(&arm, chance)| all[arm] = chance);
        all
    }

    #[inline]
    fn nth(&self, place: usize) -> usize {
        self.eligible.map_or(place, |list| list[place])
    }
}
