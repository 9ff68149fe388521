//! A rota that moves on at each failure.

use super::memory::ensure;
use super::tournament::TournamentTree;
use super::{Arms, Change, Memory, Outcome, Policy, PolicyConfig};
use crate::error::Error;
use crate::posterior::Posterior;
use crate::rng::Generator;

/// Keeps the arms in a list. The top eligible one plays, and an arm that fails goes to the bottom.
///
/// The list starts in the order given, and a new arm joins at the bottom. Fractional rewards
/// count once their shortfalls add up to a whole failure.
///
/// ```
/// use multiarm::{Bandit, policy::WinStayLoseShift};
///
/// let mut bandit = Bandit::builder(["a", "b", "c"]).policy(WinStayLoseShift::new()).build()?;
/// bandit.update("a", true)?;
/// assert_eq!(bandit.select(), "a");
/// bandit.update("a", false)?;
/// assert_eq!(bandit.select_many(3), ["b", "c", "a"]);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct WinStayLoseShift {
    places: Vec<Place>,
    /// Later than every arm's turn.
    next_turn: u64,
    /// Scores each arm by minus its turn.
    top: TournamentTree,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    /// The lowest turn is the top of the list.
    turn: u64,
    /// The part of a failure gathered since the arm last moved.
    shortfall: f64,
}

impl Place {
    fn last(next_turn: &mut u64) -> Self {
        let turn = *next_turn;
        *next_turn += 1;
        Self {
            turn,
            shortfall: 0.0,
        }
    }

    fn score(&self) -> f64 {
        -(self.turn as f64)
    }
}

impl WinStayLoseShift {
    /// The policy. It has no settings.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Policy for WinStayLoseShift {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        self.top.pick(arms, rng)
    }

    fn probabilities(&self, arms: &Arms) -> Option<Vec<f64>> {
        Some(arms.chances_by(|arm, _| self.places[arm].score()))
    }

    fn updated(&mut self, arm: usize, outcome: Outcome, _: &Posterior) {
        let place = &mut self.places[arm];
        place.shortfall += outcome.failures;
        // Ten rewards of 0.9 are a whole failure, though their shortfalls sum to just under 1.
        if place.shortfall > 1.0 - 1e-9 {
            *place = Place::last(&mut self.next_turn);
            self.top.set(arm, place.score());
        }
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        if change != Change::Faded {
            let arms = posteriors.len();
            change.apply(&mut self.places, arms, |_| Place::last(&mut self.next_turn));
            self.top
                .follow(change, arms, |arm| self.places[arm].score());
        }
    }

    fn config(&self) -> Option<PolicyConfig> {
        Some(PolicyConfig::WinStayLoseShift)
    }

    /// The counts are each arm's turn, and the amounts its shortfall.
    fn save(&self) -> Memory {
        let (counts, amounts) = self
            .places
            .iter()
            .map(|place| (place.turn, place.shortfall))
            .unzip();
        Memory { counts, amounts }
    }

    fn load(&mut self, memory: &Memory, posteriors: &[Posterior]) -> Result<(), Error> {
        let arms = posteriors.len();
        memory.check_lengths(arms, arms)?;
        let mut turns = memory.counts.clone();
        turns.sort_unstable();
        ensure(
            turns.is_sorted_by(|a, b| a < b),
            "two arms in one place of the rota",
        )?;
        ensure(
            memory.amounts.iter().all(|&part| part < 1.0),
            "a shortfall of 1 or more",
        )?;
        let saved = memory.counts.iter().zip(&memory.amounts);
        self.places = saved
            .map(|(&turn, &shortfall)| Place { turn, shortfall })
            .collect();
        self.next_turn = turns[arms - 1] + 1;
        self.top.rebuild(arms, |arm| self.places[arm].score());
        Ok(())
    }
}
