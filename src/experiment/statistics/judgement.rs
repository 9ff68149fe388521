//! The rule for a verdict.

use super::comparison::Finding;
use super::results::Results;
use crate::experiment::definition::journal::Journal;
use crate::experiment::definition::records::Conclusion;

/// What the evidence shows, by the arms' ids.
#[derive(Debug)]
pub(crate) struct Judgement {
    pub conclusion: Option<Conclusion>,
    /// The arm that the conclusion names, or else the one with the best rate.
    pub leader: Option<u16>,
    /// The arms that are neither retired nor stopped, best first.
    pub ranked: Vec<u16>,
}

impl Results {
    pub fn conclusion(&self, journal: &Journal) -> Option<Conclusion> {
        self.judge(journal).conclusion
    }

    pub fn judge(&self, journal: &Journal) -> Judgement {
        let ranked = self.ranked(journal);
        let conclusion = match journal.kept_conclusion() {
            Some(kept) => Some(kept).filter(|&kept| self.still_stands(journal, kept, &ranked)),
            None => self.conclude(journal, &ranked),
        };
        let best = ranked
            .first()
            .copied()
            .filter(|&arm| self.fold.rates.plain(arm).is_some());
        Judgement {
            conclusion,
            leader: conclusion
                .map(|conclusion| claim(journal, conclusion).0)
                .or(best),
            ranked,
        }
    }

    /// For each rival of the leader, or each arm if none leads, what keeps it from being ruled out.
    pub fn findings(&self, journal: &Journal, judgement: &Judgement) -> Vec<(u16, Finding)> {
        let kept = journal.kept_conclusion();
        let aim = kept.or(judgement.leader.map(Conclusion::GoodEnough));
        let aim = aim.map(|aim| claim(journal, aim));
        let finding = |rival| {
            let (arm, ratio) = aim?;
            let comparison = self.compare(journal, arm, rival)?;
            Some(match kept {
                Some(_) => comparison.test_in_full(ratio),
                None => comparison.test(ratio),
            })
        };
        let rivals = judgement
            .ranked
            .iter()
            .filter(|&&rival| aim.is_none_or(|(arm, _)| arm != rival));
        rivals
            .map(|&rival| (rival, finding(rival).unwrap_or(Finding::TooFewResults)))
            .collect()
    }

    fn ranked(&self, journal: &Journal) -> Vec<u16> {
        let active = journal.active().into_iter();
        let rates = self.fold.rates.among(active.clone()).if_evident();
        // An arm with a lucky handful of views does not lead.
        let rank = |id| (id, rates.is_established(id), rates.rate(id).unwrap_or(-1.0));
        let mut ranks: Vec<_> = active.map(rank).collect();
        ranks.sort_by(|a, b| b.1.cmp(&a.1).then(b.2.total_cmp(&a.2)));
        ranks.into_iter().map(|(id, ..)| id).collect()
    }

    fn conclude(&self, journal: &Journal, ranked: &[u16]) -> Option<Conclusion> {
        let is_shown = |&conclusion: &Conclusion| {
            let (arm, ratio) = claim(journal, conclusion);
            ranked.iter().filter(|&&rival| rival != arm).all(|&rival| {
                let comparison = self.compare(journal, arm, rival);
                comparison.is_some_and(|comparison| comparison.test(ratio) == Finding::Shown)
            }) && self.open_guardrails(journal, arm).is_empty()
        };
        let winners = ranked.iter().map(|&arm| Conclusion::Winner(arm));
        let good_enough = ranked.iter().map(|&arm| Conclusion::GoodEnough(arm));
        let mut candidates = winners.chain(good_enough);
        // A lone control has won if the guardrails have stopped its rivals.
        (ranked.len() > 1 || journal.stopped().next().is_some())
            .then(|| candidates.find(is_shown))?
    }

    /// The verdict that an experiment finished with goes only if what it left out contradicts it.
    fn still_stands(&self, journal: &Journal, kept: Conclusion, ranked: &[u16]) -> bool {
        let (arm, ratio) = claim(journal, kept);
        let mut comparisons = ranked
            .iter()
            .filter_map(|&rival| self.compare(journal, arm, rival));
        comparisons.all(|comparison| {
            let finding = comparison.test_in_full(ratio);
            matches!(finding, Finding::Shown | Finding::TooFewResults)
        }) && self.open_guardrails(journal, arm).is_empty()
    }
}

/// The arm that `conclusion` names, and the multiple of each rival that it is said to exceed.
fn claim(journal: &Journal, conclusion: Conclusion) -> (u16, f64) {
    match conclusion {
        Conclusion::Winner(arm) => (arm, 1.0),
        Conclusion::GoodEnough(arm) => (arm, 1.0 / (1.0 + journal.settings.margin)),
    }
}
