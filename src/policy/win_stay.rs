//! Win-stay, lose-shift: a queue of arms that moves on at each failure.

use super::memory::ensure;
use super::{Arms, Change, Memory, Outcome, Policy, PolicyConfig, Scores};
use crate::error::Error;
use crate::posterior::Posterior;
use crate::rng::Generator;

/// Ten rewards of 0.9 are a whole failure, though their shortfalls sum to just under 1.
const ROUNDING: f64 = 1e-9;
/// Turns up to this are exact as scores.
const MAX_TURN: u64 = 1 << 52;

/// Keeps the arms in a queue. The first eligible one plays, and an arm that fails goes to the back.
///
/// The queue starts in the order given, and a new arm joins at the back. Fractional rewards
/// count once their shortfalls add up to a whole failure. Under a wrapper that does not pass on
/// the results, it moves one arm along for each failure that the posteriors show.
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
    /// Each arm's [`Place::score`].
    queue: Scores,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    /// The lowest turn is the front of the queue.
    turn: u64,
    /// The part of a failure gathered since the arm last moved.
    shortfall: f64,
}

impl Place {
    fn at(turn: u64) -> Self {
        let shortfall = 0.0;
        Self { turn, shortfall }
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

    fn last_place(&mut self) -> Place {
        self.next_turn += 1;
        Place::at(self.next_turn - 1)
    }

    fn start_with(&mut self, places: Vec<Place>) {
        self.next_turn = places.iter().map(|place| place.turn + 1).max().unwrap_or(0);
        self.places = places;
        let score = |arm: usize| self.places[arm].score();
        self.queue
            .changed(Change::Started, self.places.len(), score);
    }

    /// The eligible arm at the front of the queue.
    fn front(&self, arms: &Arms) -> usize {
        let mut eligible = arms.iter().map(|(arm, _)| arm);
        let front = if self.queue.is_current(arms) {
            eligible.min_by_key(|&arm| self.places[arm].turn)
        } else {
            eligible.nth(shifts(arms.iter().map(|(_, posterior)| posterior)))
        };
        front.expect("there is an eligible arm")
    }
}

/// How far along a queue of these arms has moved, if every failure came in its arm's turn.
fn shifts<'a>(posteriors: impl ExactSizeIterator<Item = &'a Posterior>) -> usize {
    let count = posteriors.len() as u64;
    let failures = posteriors.map(|arm| (arm.failures() + ROUNDING) as u64);
    failures.fold(0, |shifts, failures| (shifts + failures) % count) as usize
}

impl Policy for WinStayLoseShift {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        let known = self.queue.best(arms, rng);
        known.unwrap_or_else(|| self.front(arms))
    }

    fn probabilities(&self, arms: &Arms) -> Option<Vec<f64>> {
        let front = self.front(arms);
        Some(arms.chances_by(|arm, _| f64::from(arm == front)))
    }

    fn updated(&mut self, arm: usize, outcome: Outcome, _: &Posterior) {
        let Some(place) = self.places.get_mut(arm) else {
            return;
        };
        place.shortfall += outcome.failures;
        if place.shortfall > 1.0 - ROUNDING {
            self.places[arm] = self.last_place();
        }
        self.queue.updated(arm, self.places[arm].score());
    }

    fn revised(&mut self, _: &[usize], _: &[Posterior]) {
        // The queue does not depend on the posteriors, so this only counts the call.
        self.queue.revised(&[], |arm| self.places[arm].score());
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        let arms = posteriors.len();
        match change {
            Change::Started => {
                // A bandit restored without this policy's memory carries on from its failures.
                let front = shifts(posteriors.iter());
                let turns = (0..arms).map(|arm| ((arm + arms - front) % arms) as u64);
                return self.start_with(turns.map(Place::at).collect());
            }
            Change::Faded => return self.revised(&[], posteriors),
            Change::Added if self.places.len() + 1 == arms => {
                let place = self.last_place();
                self.places.push(place);
            }
            Change::Removed(arm) if self.places.len() == arms + 1 => {
                self.places.swap_remove(arm);
            }
            // An earlier change was missed, so the queue is no longer used.
            Change::Added | Change::Removed(_) => return,
        }
        self.queue
            .changed(change, arms, |arm| self.places[arm].score());
    }

    fn config(&self) -> Option<PolicyConfig> {
        Some(PolicyConfig::WinStayLoseShift)
    }

    /// The counts are each arm's turn, and the amounts its shortfall.
    fn save(&self) -> Memory {
        let places = self.places.iter();
        let (counts, amounts) = places.map(|place| (place.turn, place.shortfall)).unzip();
        Memory { counts, amounts }
    }

    fn load(&mut self, memory: &Memory, posteriors: &[Posterior]) -> Result<(), Error> {
        // Under a wrapper that passes on no changes, the queue was never started.
        if *memory == Memory::default() {
            return Ok(());
        }
        memory.check_lengths(posteriors.len(), posteriors.len())?;
        let mut turns = memory.counts.clone();
        turns.sort_unstable();
        let distinct = turns.is_sorted_by(|a, b| a < b);
        ensure(distinct, "two arms in one place of the queue")?;
        ensure(turns.last() <= Some(&MAX_TURN), "a turn beyond 2^52")?;
        let partial = memory.amounts.iter().all(|part| (0.0..1.0).contains(part));
        ensure(partial, "a shortfall that is not from 0 to under 1")?;
        let saved = memory.counts.iter().zip(&memory.amounts);
        let places = saved.map(|(&turn, &shortfall)| Place { turn, shortfall });
        self.start_with(places.collect());
        Ok(())
    }
}
