//! Writing off plays that are never answered.
//!
//! The bandit counts a play as in flight until its result comes. If results get lost, that count
//! grows for good, and an index that took it for evidence would stop exploring. So a sixteenth of
//! each arm's plays in flight is written off in each sweep over the arms, and they halve in about
//! eleven sweeps.

use crate::error::Error;
use crate::policy::memory::ensure;
use crate::policy::{Arms, Change, Memory};

/// A sweep visits one arm at each selection, and takes at least this many selections.
const SHORTEST_SWEEP: u64 = 256;
/// A visit writes off one play in this many.
const DECAY: u64 = 16;

/// How many of each arm's plays in flight are presumed lost.
#[derive(Clone, Debug, Default)]
pub(super) struct LostPlays {
    /// By position. Results may since have come for some, so a count can exceed the bandit's.
    counts: Vec<u64>,
    total: u128,
    /// The selections for which an arm has been visited.
    swept: u64,
}

impl LostPlays {
    /// The arm's plays in flight whose results are still expected.
    #[inline]
    pub fn expected(&self, arms: &Arms, arm: usize) -> u64 {
        match arms.in_flight(arm) {
            0 => 0,
            in_flight => in_flight.saturating_sub(self.counts.get(arm).copied().unwrap_or(0)),
        }
    }

    /// The eligible arms' even share of the results that are expected, rounded up to at least 1.
    #[inline]
    pub fn even_share(&self, arms: &Arms) -> u64 {
        let expected = if arms.is_filtered() {
            arms.iter().map(|(arm, _)| self.expected(arms, arm)).sum()
        } else {
            u128::from(arms.total_in_flight()).saturating_sub(self.total) as u64
        };
        match arms.count() as u64 {
            count if expected <= count => 1,
            count => expected.div_ceil(count),
        }
    }

    /// Follows the selection of `chosen`, and tells `written_off` of each arm that now expects less.
    #[inline]
    pub fn selected(&mut self, arms: &Arms, chosen: usize, written_off: impl FnMut(usize)) {
        if arms.total_in_flight() > 0 || self.total > 0 {
            self.sweep(arms, chosen, written_off);
        }
        self.swept = arms.selections() + 1;
    }

    fn sweep(&mut self, arms: &Arms, chosen: usize, mut written_off: impl FnMut(usize)) {
        let count = arms.posteriors().len();
        if self.counts.len() != count {
            self.counts.resize(count, 0);
            self.total = self.counts.iter().copied().map(u128::from).sum();
        }
        // Plays that were written off and then answered must not be set against the new one.
        self.set(chosen, self.counts[chosen].min(arms.in_flight(chosen)));

        // Others may have made selections meanwhile. A few of those are caught up on.
        let (now, period) = (arms.selections(), SHORTEST_SWEEP.max(count as u64));
        for selection in self.swept.max(now.saturating_sub(SHORTEST_SWEEP))..=now {
            let (sweep, arm) = (selection / period, (selection % period) as usize);
            if arm < count {
                // Adding 0, 1, …, 15 in turn before rounding down makes the share right on average,
                // so that even a single play is written off in time.
                let expected = self.expected(arms, arm);
                let lost = (expected + sweep % DECAY) / DECAY;
                self.set(arm, arms.in_flight(arm) - expected + lost);
                if lost > 0 {
                    written_off(arm);
                }
            }
        }
    }

    fn set(&mut self, arm: usize, count: u64) {
        self.total = self.total + u128::from(count) - u128::from(self.counts[arm]);
        self.counts[arm] = count;
    }

    /// Follows a change that left `arms` arms. After a missed one, the next sweep sets the length
    /// right, and a count at the wrong position lasts until that arm is visited.
    pub fn changed(&mut self, change: Change, arms: usize) {
        match change {
            Change::Started => {
                *self = Self::default();
                self.counts = vec![0; arms];
            }
            Change::Added if self.counts.len() + 1 == arms => self.counts.push(0),
            Change::Removed(arm) if self.counts.len() == arms + 1 => {
                self.total -= u128::from(self.counts.swap_remove(arm));
            }
            _ => {}
        }
    }

    /// The counts are the selections swept, and then each arm's plays written off if there are any.
    pub fn save(&self) -> Memory {
        let lost = self.counts.iter().filter(|_| self.total > 0);
        Memory {
            counts: [&self.swept].into_iter().chain(lost).copied().collect(),
            amounts: Vec::new(),
        }
    }

    pub fn load(&mut self, memory: &Memory, arms: usize) -> Result<(), Error> {
        let Some((&swept, lost)) = memory.counts.split_first() else {
            return memory.check_lengths(0, 0);
        };
        // Format 1 has the selections and each arm's plays in flight, which the bandit takes over.
        if !memory.amounts.is_empty() {
            memory.check_lengths(1, arms)?;
        }
        let counts = memory.counts.iter().map(|&count| count as f64);
        for plays in counts.chain(memory.amounts.iter().copied()) {
            ensure(
                (0.0..=2_f64.powi(52)).contains(&plays),
                format_args!("{plays:?} plays, which is not from 0 to 2^52"),
            )?;
        }
        // A wrapper that passes on no changes can leave the list at another length.
        self.counts = lost.to_vec();
        self.counts.resize(arms, 0);
        self.total = self.counts.iter().copied().map(u128::from).sum();
        self.swept = swept;
        Ok(())
    }
}
