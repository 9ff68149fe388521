//! One arm against one rival: what the evidence shows, and whether what it leaves out agrees.

use std::ops::Range;

use super::bet::Bet;
use super::evidence::Pair;
use super::results::Results;
use super::row::Sample;
use crate::experiment::definition::journal::Journal;

/// With values, a rival is beaten only once it has this many orders, or the arm has this many.
const ENOUGH_RIVAL_ORDERS: f64 = 30.0;
const ENOUGH_OWN_ORDERS: f64 = 1_000.0;

/// Whether an arm is shown to earn more than some multiple of a rival and, if not, why not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Finding {
    Shown,
    TooFewResults,
    /// Late conversions or refunds take away most of the arm's lead.
    LateConversions,
    /// The rival's value above the cap does.
    ValueAboveCap,
}

pub(crate) struct Comparison<'a> {
    journal: &'a Journal,
    results: &'a Results,
    /// The arm, and then the rival, as in `pair`.
    arms: [u16; 2],
    pair: Pair,
    /// The value that a bet must reach.
    threshold: f64,
}

impl Results {
    /// `arm` against `rival` over their whole cycles, if they have shared one.
    pub fn compare<'a>(
        &'a self,
        journal: &'a Journal,
        arm: u16,
        rival: u16,
    ) -> Option<Comparison<'a>> {
        let pair = self.fold.evidence.pair(arm, rival)?;
        let is_whole = journal.cycle_counted_at(pair.time.start) <= pair.time.end;
        is_whole.then(|| Comparison::new(journal, self, [arm, rival], pair))
    }

    /// Whether the first of `arms` has beaten the second, or will all but surely have once the
    /// open cycle and the `open` rows count. Without this forecast, a beaten arm would be explored
    /// for a window and a cycle more.
    pub(super) fn expects_to_beat(
        &self,
        journal: &Journal,
        arms: [u16; 2],
        open: &[(u64, Vec<Sample>)],
    ) -> bool {
        /// How far past the threshold the bet must be, to allow for the results still to come.
        const HEADROOM: f64 = 4.0;
        let forecast = || {
            let closed = self.fold.evidence.pair_so_far(journal, arms[0], arms[1]);
            let open =
                (open.iter()).filter_map(|(slot, row)| Pair::judged(journal, arms, *slot, row));
            let pair = Pair::sum(closed.into_iter().chain(open))?;
            let mut comparison = Comparison::new(journal, self, arms, pair);
            comparison.threshold *= HEADROOM;
            Some(comparison)
        };
        let is_shown = |comparison: Comparison<'_>| comparison.test(1.0) == Finding::Shown;
        let judged = self.compare(journal, arms[0], arms[1]);
        judged.is_some_and(is_shown) || forecast().is_some_and(is_shown)
    }
}

impl<'a> Comparison<'a> {
    fn new(journal: &'a Journal, results: &'a Results, arms: [u16; 2], pair: Pair) -> Self {
        Self {
            journal,
            results,
            arms,
            pair,
            threshold: 1.0 / error_rate(journal, arms[0].max(arms[1])),
        }
    }

    /// The time that the comparison rests on.
    pub fn time(&self) -> Range<u64> {
        self.pair.time.clone()
    }

    /// What the arm earned as a multiple of the rival, unless neither has earned anything.
    pub fn estimate(&self) -> Option<f64> {
        self.pair.estimate()
    }

    /// Bounds on that multiple.
    pub fn bounds(&self) -> (f64, f64) {
        self.pair.bounds([self.threshold; 2])
    }

    /// Tests that the arm earns more than `ratio` times the rival.
    pub fn test(&self, ratio: f64) -> Finding {
        let [arm, rival] = &self.pair.sums;
        // The time after a rival is beaten counts for little in the bet. If the rival then
        // improves, the unscaled sums notice far sooner, and open the question again.
        let is_ahead = self.pair.unscaled[0] > ratio * self.pair.unscaled[1];
        if !is_ahead || Bet::new(arm, rival).value(ratio) < self.threshold {
            return Finding::TooFewResults;
        }
        self.test_in_full(ratio)
    }

    /// The same test with late conversions counted, and with no cap.
    ///
    /// It is only ever required on top of the plain test, so it cannot add to the error rate.
    pub fn test_in_full(&self, ratio: f64) -> Finding {
        let [arm, rival] = &self.pair.sums;
        let to_come = self
            .results
            .late_gain(self.journal, self.arms, &self.pair, ratio);
        // The plain test has already picked the arm, so alpha need not be split among the arms.
        let threshold = self.threshold / self.journal.initial_arms as f64;
        let leaves_nothing_out =
            arm.full_first == arm.first && rival.full_first == rival.first && to_come.likely == 0.0;
        let bet = || Bet::in_full(arm, rival, to_come.likely);
        if self.has_seen_enough_orders() && (leaves_nothing_out || bet().value(ratio) >= threshold)
        {
            return Finding::Shown;
        }
        let lead = arm.first - ratio * rival.first;
        let lost = lead - (arm.full_first - ratio * (rival.full_first + to_come.evident));
        let lost_to_lateness = ratio * (rival.late + to_come.evident) - arm.late;
        if lost <= lead.max(0.0) / 2.0 {
            Finding::TooFewResults
        } else if lost_to_lateness >= lost / 2.0 {
            Finding::LateConversions
        } else {
            Finding::ValueAboveCap
        }
    }

    /// Totals have no bound, so only a fair sample can show how much lies above the cap. A rival
    /// that sells rarely but dearly looks dead until its first few orders.
    fn has_seen_enough_orders(&self) -> bool {
        let [arm, rival] = self.pair.conversions;
        self.journal.settings.cap.is_none()
            || rival >= ENOUGH_RIVAL_ORDERS
            || arm >= ENOUGH_OWN_ORDERS
    }
}

/// The chance that is allowed for a bet to succeed wrongly, between `later` and an earlier arm.
///
/// Each of the K initial arms may be wrongly named, so each bet among them gets α/K. The nth arm
/// added gets α/(n(n + 1)), which sums to α however many there are. It is split among the two bets
/// with each arm that was active when it was added.
pub(super) fn error_rate(journal: &Journal, later: u16) -> f64 {
    let (later, alpha) = (usize::from(later), journal.settings.alpha);
    if later < journal.initial_arms {
        return alpha / journal.initial_arms as f64;
    }
    let n = (later - journal.initial_arms + 1) as f64;
    let added = journal.arms[later].added;
    let earlier = journal.arms[..later].iter();
    let rivals = earlier.filter(|arm| arm.retired.is_none_or(|time| time >= added));
    alpha / (n * (n + 1.0)) / (2 * rivals.count().max(1)) as f64
}
