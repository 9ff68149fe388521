//! Win-stay, lose-shift: a queue of arms that moves on at each failure.

use super::memory::ensure;
use super::{Arms, Change, Memory, Outcome, Policy, PolicyConfig};
use crate::error::Error;
use crate::posterior::Posterior;
use crate::rng::Generator;

/// Ten rewards of 0.9 are a whole failure, though their shortfalls sum to just under 1.
const ROUNDING: f64 = 1e-9;
/// More failures than any bandit sees, and far from overflowing.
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
    /// By position. They form a ring, so the back of the queue is just ahead of its front.
    places: Vec<Place>,
    front: usize,
    /// Later than every arm's turn.
    next_turn: u64,
    /// The calls heard so far. The queue is right while this is [`Arms::revision`].
    revision: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    /// Rises from the front of the queue to the back.
    turn: u64,
    /// The part of a failure gathered since the arm last moved.
    shortfall: f64,
    /// The positions of its neighbours.
    ahead: usize,
    behind: usize,
}

impl WinStayLoseShift {
    /// The policy. It has no settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a queue of all the arms, in this order.
    fn line_up(&mut self, order: &[usize]) {
        self.places = vec![Place::default(); order.len()];
        self.front = order[0];
        self.link(self.front, self.front);
        self.next_turn = 1;
        order[1..].iter().for_each(|&arm| self.join(arm));
    }

    fn link(&mut self, ahead: usize, behind: usize) {
        self.places[ahead].behind = behind;
        self.places[behind].ahead = ahead;
    }

    /// Puts an arm that is not in the queue at its back.
    fn join(&mut self, arm: usize) {
        self.link(self.places[self.front].ahead, arm);
        self.link(arm, self.front);
        self.places[arm].turn = self.next_turn;
        self.next_turn += 1;
    }

    fn leave(&mut self, arm: usize) {
        let Place { ahead, behind, .. } = self.places[arm];
        self.link(ahead, behind);
        if self.front == arm {
            self.front = behind;
        }
    }

    /// Takes an arm out, and gives its position to the last arm.
    fn swap_remove(&mut self, arm: usize) {
        self.leave(arm);
        let last = self.places.len() - 1;
        if arm < last {
            self.places[arm] = self.places[last];
            let moved = |position| if position == last { arm } else { position };
            let Place { ahead, behind, .. } = self.places[arm];
            self.link(moved(ahead), arm);
            self.link(arm, moved(behind));
            self.front = moved(self.front);
        }
        self.places.pop();
    }

    /// The first eligible arm in the queue.
    #[inline]
    fn first(&self, arms: &Arms) -> usize {
        let mut eligible = arms.iter().map(|(arm, _)| arm);
        let first = if arms.revision() != Some(self.revision) {
            eligible.nth(shifts(arms.iter().map(|(_, posterior)| posterior)))
        } else if arms.is_filtered() {
            eligible.min_by_key(|&arm| self.places[arm].turn)
        } else {
            Some(self.front)
        };
        first.expect("there is an eligible arm")
    }
}

/// How far along a queue of these arms has moved, if every failure came in its arm's turn.
fn shifts<'a>(posteriors: impl ExactSizeIterator<Item = &'a Posterior>) -> usize {
    let count = posteriors.len() as u64;
    let failures = posteriors.map(|arm| (arm.failures() + ROUNDING) as u64);
    failures.fold(0, |shifts, failures| (shifts + failures) % count) as usize
}

impl Policy for WinStayLoseShift {
    fn select(&mut self, arms: &Arms, _: &mut Generator) -> usize {
        self.first(arms)
    }

    fn probabilities_among(&self, arms: &Arms) -> Option<Vec<f64>> {
        let first = self.first(arms);
        Some(arms.chances_among_by(|arm, _| f64::from(arm == first)))
    }

    fn updated(&mut self, arm: usize, outcome: Outcome, _: &Posterior) {
        self.revision += 1;
        let Some(place) = self.places.get_mut(arm) else {
            return;
        };
        place.shortfall += outcome.failures;
        if place.shortfall > 1.0 - ROUNDING {
            place.shortfall = 0.0;
            self.leave(arm);
            self.join(arm);
        }
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        let arms = posteriors.len();
        self.revision += 1;
        match change {
            Change::Started => {
                // A bandit restored without this policy's memory carries on from its failures.
                let mut order: Vec<usize> = (0..arms).collect();
                order.rotate_left(shifts(posteriors.iter()));
                self.line_up(&order);
                self.revision = 1;
            }
            Change::Added if self.places.len() + 1 == arms => {
                self.places.push(Place::default());
                self.join(arms - 1);
            }
            Change::Removed(arm) if self.places.len() == arms + 1 => self.swap_remove(arm),
            // Fading leaves the queue alone, and after a missed change it is no longer used.
            _ => {}
        }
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
        let (turns, shortfalls) = (&memory.counts, &memory.amounts);
        let mut order: Vec<usize> = (0..turns.len()).collect();
        order.sort_unstable_by_key(|&arm| turns[arm]);
        let distinct = order.is_sorted_by(|&a, &b| turns[a] < turns[b]);
        ensure(distinct, "two arms in one place of the queue")?;
        let last_turn = turns[order[order.len() - 1]];
        ensure(last_turn <= MAX_TURN, "a turn beyond 2^52")?;
        let partial = shortfalls.iter().all(|part| (0.0..1.0).contains(part));
        ensure(partial, "a shortfall that is not from 0 to under 1")?;

        self.line_up(&order);
        for (arm, place) in self.places.iter_mut().enumerate() {
            (place.turn, place.shortfall) = (turns[arm], shortfalls[arm]);
        }
        self.next_turn = last_turn + 1;
        Ok(())
    }
}
