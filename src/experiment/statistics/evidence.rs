//! The sums for each pair of arms, over the whole cycles that the two have shared.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::bet::{Bet, WeightedSums};
use super::row::Sample;
use crate::experiment::definition::journal::Journal;

/// What two arms earned over the time that they shared.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Pair {
    pub sums: [WeightedSums; 2],
    /// What each would have earned from all the views, estimated with every moment counting alike.
    pub unscaled: [f64; 2],
    pub conversions: [f64; 2],
    /// The views of all arms in that time, each times the pair's scale.
    pub scaled_views: f64,
    /// From the first cycle or slot with a view to the last.
    pub time: Range<u64>,
}

impl Pair {
    /// The pair's part of one row, which has `views` in all.
    pub fn new(arms: [&Sample; 2], views: f64, time: Range<u64>) -> Self {
        // The scale is below both floors, so at a ratio of 1 no stake can make a factor negative
        // while each weight keeps to its floor.
        // Floors last a whole cycle, so that every hour of the cycle counts the same.
        let scale = arms[0].floor * arms[1].floor / (arms[0].floor + arms[1].floor);
        Self {
            sums: arms.map(|arm| WeightedSums::new(scale / arm.weight, &arm.rewards)),
            unscaled: arms.map(|arm| arm.rewards.sum / arm.weight),
            conversions: arms.map(|arm| arm.conversions),
            scaled_views: scale * views,
            time,
        }
    }

    /// The part of `arms` in a row of `slot`, if the row has both and is on course to count.
    pub fn judged(journal: &Journal, arms: [u16; 2], slot: u64, row: &[Sample]) -> Option<Self> {
        let time = (journal.calendar.cycle(slot - 1)).unwrap_or(slot..slot);
        let [arm, rival] = arms.map(|id| row.iter().find(|sample| sample.arm == id));
        let views = row.iter().map(|sample| sample.views).sum();
        let counts = time.is_empty() || is_judged(journal, arms, &time);
        Some(Self::new([arm?, rival?], views, time)).filter(|_| counts)
    }

    /// What the first arm earned as a multiple of the second, unless neither has earned anything.
    pub fn estimate(&self) -> Option<f64> {
        Some(self.sums[0].first / self.sums[1].first).filter(|ratio| !ratio.is_nan())
    }

    /// Bounds on that multiple, at which the bets each way reach their `thresholds`.
    pub fn bounds(&self, thresholds: [f64; 2]) -> (f64, f64) {
        let [arm, rival] = &self.sums;
        let low = Bet::new(arm, rival).lower_bound(thresholds[0]);
        (low, 1.0 / Bet::new(rival, arm).lower_bound(thresholds[1]))
    }

    /// Stretches of time together. They come in order.
    pub fn sum(pairs: impl Iterator<Item = Self>) -> Option<Self> {
        pairs.reduce(|mut sum, pair| {
            sum.add(&pair);
            sum
        })
    }

    /// Adds a later stretch of time.
    pub fn add(&mut self, later: &Self) {
        for arm in 0..2 {
            self.sums[arm].add(&later.sums[arm]);
            self.unscaled[arm] += later.unscaled[arm];
            self.conversions[arm] += later.conversions[arm];
        }
        self.scaled_views += later.scaled_views;
        self.time.end = later.time.end;
    }
}

/// Pairs by their arms' ids, the lower first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Pairs(BTreeMap<(u16, u16), Pair>);

impl Pairs {
    fn add(&mut self, arms: (u16, u16), pair: Pair) {
        let entry = self.0.entry(arms);
        entry.and_modify(|sum| sum.add(&pair)).or_insert(pair);
    }

    fn get(&self, arm: u16, rival: u16) -> Option<Pair> {
        let mut pair = self.0.get(&(arm.min(rival), arm.max(rival)))?.clone();
        if arm > rival {
            pair.sums.reverse();
            pair.unscaled.reverse();
            pair.conversions.reverse();
        }
        Some(pair)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    whole_cycles: Pairs,
    /// The cycle under way. It is kept apart, since part of a cycle would favour the arm that does
    /// best in that part, and an arm may yet be retired before it ends.
    open_cycle: Pairs,
    open_cycle_end: u64,
}

impl Evidence {
    /// Takes in a row of `slot`. Rows come in order.
    pub fn add(&mut self, journal: &Journal, slot: u64, row: &[Sample]) {
        let last_moment = slot.saturating_sub(1);
        self.close_cycle(journal, last_moment);
        let (time, pairs) = match journal.calendar.cycle(last_moment) {
            Some(cycle) => {
                self.open_cycle_end = cycle.end;
                (cycle, &mut self.open_cycle)
            }
            None if slot > last_judged(journal) => return,
            None => (journal.calendar.slot(last_moment), &mut self.whole_cycles),
        };
        let views = row.iter().map(|sample| sample.views).sum();
        for (place, first) in row.iter().enumerate() {
            for second in &row[place + 1..] {
                let pair = Pair::new([first, second], views, time.clone());
                pairs.add((first.arm, second.arm), pair);
            }
        }
    }

    /// Counts the open cycle if it has ended by `time`, up to which every row has been added.
    pub fn close_cycle(&mut self, journal: &Journal, time: u64) {
        if self.open_cycle_end > time {
            return;
        }
        for (arms, pair) in std::mem::take(&mut self.open_cycle).0 {
            if is_judged(journal, [arms.0, arms.1], &pair.time) {
                self.whole_cycles.add(arms, pair);
            }
        }
    }

    /// The sums of `arm` and then `rival`, over their whole cycles.
    pub fn pair(&self, arm: u16, rival: u16) -> Option<Pair> {
        self.whole_cycles.get(arm, rival)
    }

    /// The same, with as much of the open cycle as there is, if it is on course to count.
    pub fn pair_so_far(&self, journal: &Journal, arm: u16, rival: u16) -> Option<Pair> {
        let open = self.open_cycle.get(arm, rival);
        let open = open.filter(|pair| is_judged(journal, [arm, rival], &pair.time));
        Pair::sum(self.pair(arm, rival).into_iter().chain(open))
    }
}

/// Whether two arms are compared over `cycle`: both must be active for the whole of it.
fn is_judged(journal: &Journal, arms: [u16; 2], cycle: &Range<u64>) -> bool {
    let is_active = |&id: &u16| {
        let arm = &journal.arms[usize::from(id)];
        arm.added <= cycle.start && arm.retired.is_none_or(|time| time >= cycle.end)
    };
    cycle.end <= last_judged(journal) && arms.iter().all(is_active)
}

/// The end of the last slot that a verdict may ever rest on.
pub(super) fn last_judged(journal: &Journal) -> u64 {
    let Some(finished) = journal.finished() else {
        return u64::MAX;
    };
    match (finished.conclusion, journal.calendar.cycle(finished.time)) {
        // A verdict that was acted on keeps the evidence that it rested on.
        (Some(_), _) => journal.calendar.judged(finished.time),
        (None, Some(cycle)) => cycle.start,
        (None, None) => u64::MAX,
    }
}
