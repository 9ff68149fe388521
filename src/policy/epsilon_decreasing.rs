//! Exploration that dies away.

use super::memory::ensure;
use super::{Arms, Change, EpsilonGreedy, Memory, Outcome, Policy, PolicyConfig};
use crate::error::{Error, require};
use crate::posterior::Posterior;
use crate::rng::Generator;

/// [`EpsilonGreedy`] with ε = 1 during a warm-up, and min(1, c / n) on the nth play after it.
///
/// The schedule counts selections, so late and imported results do not move it. An arm added
/// later would hardly ever be explored, so it first gets its share of the warm-up that it missed.
///
/// ```
/// use multiarm::{Bandit, policy::EpsilonDecreasing};
///
/// let mut bandit = Bandit::builder(["a", "b"]).policy(EpsilonDecreasing::new(100)).build()?;
/// bandit.record("a", 9, 1)?;
/// for _ in 0..101 {
///     bandit.select();
/// }
/// assert_eq!(bandit.probabilities(), Some(vec![("a", 0.75), ("b", 0.25)])); // ε = 1/2
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct EpsilonDecreasing {
    warm_up: u64,
    scale: f64,
    selections: u64,
    greedy: EpsilonGreedy,
    /// Late arms, oldest first, and the plays that each is still owed.
    newcomers: Vec<(usize, u64)>,
}

impl EpsilonDecreasing {
    /// Explores for `warm_up` plays, and then with c = 1.
    pub fn new(warm_up: u64) -> Self {
        Self {
            warm_up,
            scale: 1.0,
            selections: 0,
            greedy: EpsilonGreedy::exploring(1.0),
            newcomers: Vec::new(),
        }
    }

    /// Explores for `warm_up` plays, and then with c = `scale`.
    ///
    /// # Errors
    /// If `scale` is not positive and finite.
    pub fn with_scale(warm_up: u64, scale: f64) -> Result<Self, Error> {
        require(
            scale > 0.0 && scale.is_finite(),
            "the scale",
            scale,
            "positive and finite",
        )?;
        let mut policy = Self {
            scale,
            ..Self::new(warm_up)
        };
        policy.advance_to(0);
        Ok(policy)
    }

    /// Sets ε for the play that follows this many selections.
    fn advance_to(&mut self, selections: u64) {
        self.selections = selections;
        let n = (selections + 1).saturating_sub(self.warm_up);
        self.greedy.epsilon = (self.scale / n as f64).min(1.0);
    }
}

impl Policy for EpsilonDecreasing {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        if let Some(place) = self
            .newcomers
            .iter()
            .position(|&(arm, _)| arms.is_eligible(arm))
        {
            // Newcomers take turns, so that none waits for another's whole share.
            let (arm, owed) = self.newcomers.remove(place);
            if owed > 1 {
                self.newcomers.push((arm, owed - 1));
            }
            return arm;
        }
        let arm = self.greedy.select(arms, rng);
        self.advance_to(self.selections + 1);
        arm
    }

    fn probabilities(&self, arms: &Arms) -> Option<Vec<f64>> {
        match self.newcomers.first() {
            Some(&(next, _)) => Some(arms.chances_by(|arm, _| f64::from(arm == next))),
            None => self.greedy.probabilities(arms),
        }
    }

    fn updated(&mut self, arm: usize, outcome: Outcome, posterior: &Posterior) {
        self.greedy.updated(arm, outcome, posterior);
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        let arms = posteriors.len();
        self.greedy.changed(change, posteriors);
        self.newcomers
            .retain_mut(|(arm, _)| change.moved(*arm, arms).map(|to| *arm = to).is_some());
        let missed = self.selections.min(self.warm_up).div_ceil(arms as u64);
        if change == Change::Added && missed > 0 {
            self.newcomers.push((arms - 1, missed));
        }
    }

    fn config(&self) -> Option<PolicyConfig> {
        let (warm_up, scale) = (self.warm_up, Some(self.scale));
        Some(PolicyConfig::EpsilonDecreasing { warm_up, scale })
    }

    /// The counts are the selections, and then each newcomer's position and plays owed.
    fn save(&self) -> Memory {
        let mut counts = vec![self.selections];
        counts.extend(
            self.newcomers
                .iter()
                .flat_map(|&(arm, owed)| [arm as u64, owed]),
        );
        Memory {
            counts,
            ..Memory::default()
        }
    }

    fn load(&mut self, memory: &Memory, posteriors: &[Posterior]) -> Result<(), Error> {
        memory.check_lengths(memory.counts.len() | 1, 0)?;
        for pair in memory.counts[1..].chunks(2) {
            let (arm, owed) = (pair[0], pair[1]);
            let ok = arm < posteriors.len() as u64 && (1..=self.warm_up).contains(&owed);
            ensure(
                ok,
                format_args!("{owed} plays owed to position {arm}, which cannot be"),
            )?;
            self.newcomers.push((arm as usize, owed));
        }
        self.advance_to(memory.counts[0]);
        Ok(())
    }
}
