//! What the index policies share: each plays the arm whose optimistic estimate is highest.
//!
//! Left alone, such a rule sends every play to one arm until a reward comes. So each unanswered
//! play counts as an observation at the arm's mean, which narrows its estimate without moving it.
//! That is not enough for an arm with no result at all, whose mean may be far off, so such an arm
//! is passed over while it holds more than its even share of the unanswered plays. Unanswered
//! plays fade, in case they are never answered.
//!
//! An index is a pure function of its inputs and is cached by them, so a reading never changes a
//! choice, and equal arms tie exactly.

use crate::error::Error;
use crate::policy::{Arms, Change, Memory, Outcome};
use crate::posterior::Posterior;
use crate::rng::Generator;

/// After each this many selections, or one for each arm if that is more, unanswered plays shrink
/// to the share below. They halve in about eleven such steps.
const FADE_EVERY: u64 = 256;
const FADE_TO: f64 = 15.0 / 16.0;

/// What is known of an arm, with its unanswered plays counted in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Evidence {
    pub successes: f64,
    pub failures: f64,
}

/// An arm's index, from its posterior, its evidence, and how optimistic to be.
pub(super) type IndexFn = fn(&Posterior, Evidence, f64) -> f64;

#[derive(Clone, Debug, Default)]
pub(super) struct IndexState {
    arms: Vec<Arm>,
    /// The successes and failures of all arms.
    pub results: f64,
    pub selections: u64,
}

#[derive(Clone, Copy, Debug)]
struct Arm {
    unanswered: f64,
    /// The inputs of `index`: successes, failures, unanswered plays and exploration.
    inputs: [f64; 4],
    index: f64,
}

impl Arm {
    const FRESH: Self = Self {
        unanswered: 0.0,
        inputs: [f64::NAN; 4],
        index: f64::NAN,
    };

    #[inline]
    fn score(
        &mut self,
        posterior: &Posterior,
        index: IndexFn,
        exploration: f64,
        share: f64,
    ) -> f64 {
        if posterior.plays() == 0 && self.unanswered >= share + 1.0 {
            return f64::NEG_INFINITY;
        }
        let inputs = [
            posterior.successes(),
            posterior.failures(),
            self.unanswered,
            exploration,
        ];
        if inputs != self.inputs {
            let weight = self.unanswered / (posterior.alpha() + posterior.beta());
            let evidence = Evidence {
                successes: posterior.successes() + weight * posterior.alpha(),
                failures: posterior.failures() + weight * posterior.beta(),
            };
            (self.inputs, self.index) = (inputs, index(posterior, evidence, exploration));
        }
        self.index
    }
}

impl IndexState {
    #[inline]
    pub fn select(
        &mut self,
        arms: &Arms,
        index: IndexFn,
        exploration: f64,
        rng: &mut Generator,
    ) -> usize {
        let share = self.even_share(arms);
        let chosen = arms.best_by(rng, |arm, posterior| {
            self.arms[arm].score(posterior, index, exploration, share)
        });
        self.arms[chosen].unanswered += 1.0;
        self.selections += 1;
        if self
            .selections
            .is_multiple_of(FADE_EVERY.max(self.arms.len() as u64))
        {
            for arm in &mut self.arms {
                // The last traces are dropped, so that idle arms keep their cached index.
                arm.unanswered *= if arm.unanswered > 0.01 { FADE_TO } else { 0.0 };
            }
        }
        chosen
    }

    pub fn probabilities(&self, arms: &Arms, index: IndexFn, exploration: f64) -> Vec<f64> {
        let share = self.even_share(arms);
        arms.chances_by(|arm, posterior| {
            { self.arms[arm] }.score(posterior, index, exploration, share)
        })
    }

    pub fn updated(&mut self, arm: usize, outcome: Outcome) {
        let (arm, plays) = (&mut self.arms[arm], outcome.plays() as f64);
        arm.unanswered = (arm.unanswered - plays).max(0.0);
        self.results += plays;
    }

    pub fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        change.apply(&mut self.arms, posteriors.len(), |_| Arm::FRESH);
        if change != Change::Added {
            self.results = posteriors
                .iter()
                .map(|arm| arm.successes() + arm.failures())
                .sum();
        }
    }

    /// The count is the selections, and the amounts are each arm's unanswered plays.
    pub fn save(&self) -> Memory {
        let amounts = self.arms.iter().map(|arm| arm.unanswered).collect();
        Memory {
            counts: vec![self.selections],
            amounts,
        }
    }

    pub fn load(&mut self, memory: &Memory) -> Result<(), Error> {
        memory.check_lengths(1, self.arms.len())?;
        self.selections = memory.counts[0];
        for (arm, &unanswered) in self.arms.iter_mut().zip(&memory.amounts) {
            arm.unanswered = unanswered;
        }
        Ok(())
    }

    fn even_share(&self, arms: &Arms) -> f64 {
        let unanswered: f64 = arms.iter().map(|(arm, _)| self.arms[arm].unanswered).sum();
        unanswered / arms.count() as f64
    }
}

/// A count of plays rounded to this many binary digits, so that idle arms' indices seldom need
/// refreshing.
pub(super) fn quantize(plays: f64, digits: u32) -> f64 {
    let dropped = f64::MANTISSA_DIGITS - digits;
    f64::from_bits((plays.to_bits() + (1 << (dropped - 1))) >> dropped << dropped)
}

/// Implements `Policy` for a type with an `state` field and `exploration` and `settings` methods.
macro_rules! index_policy {
    ($policy:ty, $index:expr) => {
        const _: () = {
            use $crate::policy::{Arms, Change, Memory, Outcome, Policy, PolicyConfig};
            use $crate::{Error, Generator, Posterior};

            impl Policy for $policy {
                fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
                    self.state.select(arms, $index, self.exploration(), rng)
                }

                fn probabilities(&self, arms: &Arms) -> Option<Vec<f64>> {
                    Some(self.state.probabilities(arms, $index, self.exploration()))
                }

                fn updated(&mut self, arm: usize, outcome: Outcome, _: &Posterior) {
                    self.state.updated(arm, outcome);
                }

                fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
                    self.state.changed(change, posteriors);
                }

                fn config(&self) -> Option<PolicyConfig> {
                    Some(self.settings())
                }

                fn save(&self) -> Memory {
                    self.state.save()
                }

                fn load(&mut self, memory: &Memory, _: &[Posterior]) -> Result<(), Error> {
                    self.state.load(memory)
                }
            }
        };
    };
}
pub(super) use index_policy;
