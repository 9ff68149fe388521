//! How to share the traffic among the active arms.
//!
//! Each arm has a *floor*, which is set as a cycle starts and spends `explore` on the arms that the
//! leader has not yet beaten, and on the control while the leader has a guardrail to pass. What the floors leave goes, each period, by the probability that each
//! arm is the best. A new arm stands outside this, with an even share.

use super::results::Results;
use super::row::Sample;
use crate::analysis::compare;
use crate::experiment::definition::journal::Journal;
use crate::experiment::definition::records::{Change, ClockStep, PeriodRecord};
use crate::experiment::definition::settings::MIN_EXPLORE;
use crate::{Error, Posterior};

/// Every comparison that matters includes the leader, so it needs as many views as its rivals do
/// together.
const LEADER_FLOOR: f64 = 0.5;

/// Above this `explore`, the rest of the way to 1 shades into an even split.
const MOST_TARGETED: f64 = 0.5;

/// The two uses of `explore`, as shares of the traffic.
struct Exploration {
    /// Spread over all arms.
    even: f64,
    /// For the rivals that are not yet beaten.
    targeted: f64,
    /// For the leader, as far as there is any left.
    leader: f64,
}

impl Exploration {
    fn new(explore: f64) -> Self {
        let shade = ((explore - MOST_TARGETED) / (1.0 - MOST_TARGETED)).max(0.0);
        Self {
            even: shade + (1.0 - shade) * MIN_EXPLORE,
            targeted: (1.0 - shade) * (explore.min(MOST_TARGETED) - MIN_EXPLORE),
            leader: (1.0 - shade) * LEADER_FLOOR,
        }
    }
}

/// An arm that has had enough views for its rate to mean something.
struct Established {
    /// Its place among the active arms.
    place: usize,
    arm: u16,
    posterior: Posterior,
}

impl Results {
    /// The record of a period that starts at `now`, with `change`.
    pub fn next_period(
        &self,
        journal: &Journal,
        change: Change,
        now: u64,
    ) -> Result<PeriodRecord, Error> {
        let (active, open) = (journal.active_after(&change)?, self.open_rows(journal));
        let prior = journal.settings.prior()?;
        let rates = self.fold.rates_for_weights(journal, &open, now);
        let rates = rates.among(active.iter().copied());
        let mut established = Vec::new();
        for (place, &arm) in active.iter().enumerate() {
            if let Some(posterior) = rates.posterior(arm, prior)? {
                established.push(Established {
                    place,
                    arm,
                    posterior,
                });
            }
        }
        let floors = floors_in_force(journal, &active, now)
            .unwrap_or_else(|| self.new_floors(journal, active.len(), &established, &open));
        Ok(PeriodRecord {
            start: now,
            change,
            weights: weights(journal.settings.explore, &floors, &established),
            floors: Some(floors),
            clock_step: ClockStep::None,
        })
    }

    fn new_floors(
        &self,
        journal: &Journal,
        arms: usize,
        established: &[Established],
        open: &[(u64, Vec<Sample>)],
    ) -> Vec<f64> {
        let explore = journal.settings.explore;
        let mut floors = vec![explore / arms as f64; arms];
        let by_mean =
            |a: &&Established, b: &&Established| a.posterior.mean().total_cmp(&b.posterior.mean());
        let Some(leader) = established.iter().max_by(by_mean) else {
            return floors;
        };
        // The views that it takes to beat a rival go as one over the square of the gap. The
        // variance keeps that finite while the gap is uncertain.
        let need = |rival: &Established| {
            if rival.arm == leader.arm
                || self.expects_to_beat(journal, [leader.arm, rival.arm], open)
            {
                return 0.0;
            }
            let gap = leader.posterior.mean() - rival.posterior.mean();
            1.0 / (gap * gap + leader.posterior.variance() + rival.posterior.variance())
        };
        let mut needs: Vec<f64> = established.iter().map(need).collect();
        let is_control = |arm: &Established| Some(arm.arm) == journal.settings.control;
        if let Some(control) = established.iter().position(is_control)
            && !self.open_guardrails(journal, leader.arm).is_empty()
        {
            // A guardrail's events are rare, so the control is as needed as any rival.
            needs[control] = needs.iter().copied().fold(1.0, f64::max);
        }
        let total_need = needs.iter().sum::<f64>().max(f64::MIN_POSITIVE);

        let exploration = Exploration::new(explore);
        let least = exploration.even / arms as f64;
        let available = established.len() as f64 / arms as f64;
        let mut left = available;
        for (rival, need) in established.iter().zip(needs) {
            floors[rival.place] = least + available * exploration.targeted * need / total_need;
            left -= floors[rival.place];
        }
        floors[leader.place] += left.min(available * exploration.leader).max(0.0);
        floors
    }
}

/// The floors of the cycle under way, unless `now` is in a new one or there is no cycle.
fn floors_in_force(journal: &Journal, active: &[u16], now: u64) -> Option<Vec<f64>> {
    let current = journal.current();
    let floor = |&arm: &u16| {
        let place = current.weights.iter().position(|&(id, _)| id == arm);
        let for_new_arm = journal.settings.explore / active.len() as f64;
        place.map_or(for_new_arm, |place| current.floors[place])
    };
    let is_same_cycle = journal.calendar.cycle(now)?.contains(&current.start);
    is_same_cycle.then(|| active.iter().map(floor).collect())
}

fn weights(explore: f64, floors: &[f64], established: &[Established]) -> Vec<f64> {
    let even = 1.0 / floors.len() as f64;
    let least = Exploration::new(explore).even * even;
    let available = (even - least) * established.len() as f64;
    let above_least = |arm: &Established| (floors[arm.place] - least).max(0.0);
    // An arm that was added during the cycle can leave too little for the others' floors.
    let wanted: f64 = established.iter().map(above_least).sum();
    let granted = if wanted > available {
        available / wanted
    } else {
        1.0
    };
    let by_chance = (available - wanted).max(0.0);

    let posteriors: Vec<_> = established.iter().map(|arm| arm.posterior).collect();
    let mut weights = vec![even; floors.len()];
    for (arm, standing) in established.iter().zip(compare(&posteriors)) {
        weights[arm.place] = least + granted * above_least(arm) + by_chance * standing.prob_best;
    }
    weights
}
