//! What a policy sees when it chooses.

use rand::RngExt;

use crate::posterior::Posterior;
use crate::rng::Generator;

/// The arms' posteriors, and which arms may be chosen. See [`Policy`](super::Policy) for an
/// example.
#[derive(Clone, Copy, Debug)]
pub struct Arms<'a> {
    posteriors: &'a [Posterior],
    /// Increasing and not empty.
    eligible: Option<&'a [usize]>,
}

impl<'a> Arms<'a> {
    #[inline]
    pub(crate) fn all(posteriors: &'a [Posterior]) -> Self {
        Self {
            posteriors,
            eligible: None,
        }
    }

    pub(crate) fn among(posteriors: &'a [Posterior], eligible: &'a [usize]) -> Self {
        // A filter that lets every arm through is no filter.
        let eligible = Some(eligible).filter(|list| list.len() < posteriors.len());
        Self {
            posteriors,
            eligible,
        }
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
        Self::all(self.posteriors)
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
    pub fn chances_by(&self, mut score: impl FnMut(usize, &Posterior) -> f64) -> Vec<f64> {
        let mut scores = vec![f64::NAN; self.posteriors.len()];
        for (arm, posterior) in self.iter() {
            scores[arm] = score(arm, posterior).max(f64::NEG_INFINITY);
        }
        let highest = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let ties = scores.iter().filter(|&&score| score == highest).count();
        let chance = |score| f64::from(score == highest) / ties as f64;
        scores.into_iter().map(chance).collect()
    }

    #[inline]
    fn nth(&self, place: usize) -> usize {
        self.eligible.map_or(place, |list| list[place])
    }
}
