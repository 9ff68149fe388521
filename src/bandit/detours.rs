//! The choices that are not the policy's: probes, and passing over arms that have stalled.

use rand::RngExt;

use super::changes::Changes;
use super::load::Load;
use crate::rng::Generator;

/// The chance that a probe which is due is made now. It is not 1, so that in a log no arm ever has a
/// chance of zero that the policy did not give it.
const PROBE_CHANCE: f64 = 0.5;

/// Stalled arms are filtered out of a choice among at most this many, since a filter makes a policy
/// scan. Among more, they lose their traffic as their overdue plays mount up.
const MOST_TO_FILTER: usize = 1_024;

/// What stands between a policy and the next choice.
#[derive(Debug)]
pub(crate) struct Detours {
    probe: Option<usize>,
    /// The eligible arms that have not stalled, if some have and some have not.
    answering: Option<Vec<usize>>,
}

/// Who makes a choice.
pub(crate) enum Chooser<'a> {
    Probe(usize),
    /// The floor, which draws evenly from all eligible arms.
    Floor,
    /// The policy, among these arms, or among all that are eligible.
    Policy(Option<&'a [usize]>),
}

impl Detours {
    /// Those for a choice at the time `now`, among the `eligible` arms, or all if that is `None`.
    #[inline]
    pub fn new(
        changes: Option<&Changes>,
        load: Option<&Load>,
        now: u64,
        eligible: Option<&[usize]>,
    ) -> Option<Self> {
        let fallen = changes.filter(|changes| !changes.probes.is_empty());
        let probe = fallen.and_then(|changes| changes.probes.due(now, eligible));
        match load.filter(|load| !load.probes.is_empty()) {
            Some(load) => Some(Self::around_stalls(probe, load, now, eligible)),
            None => probe.map(|_| Self {
                probe,
                answering: None,
            }),
        }
    }

    #[cold]
    fn around_stalls(
        probe: Option<usize>,
        load: &Load,
        now: u64,
        eligible: Option<&[usize]>,
    ) -> Self {
        let count = eligible.map_or(load.arm_count(), <[_]>::len);
        let answering = (count <= MOST_TO_FILTER).then(|| {
            let arms = (0..count).map(|place| eligible.map_or(place, |list| list[place]));
            arms.filter(|&arm| !load.is_stalled(arm))
                .collect::<Vec<_>>()
        });
        Self {
            probe: probe.or_else(|| load.probes.due(now, eligible)),
            answering: answering.filter(|arms| (1..count).contains(&arms.len())),
        }
    }

    /// The arms that the policy may choose from, if they are fewer than those that are eligible.
    pub fn answering(&self) -> Option<&[usize]> {
        self.answering.as_deref()
    }

    /// Draws who makes the choice. A `floor` holds for every choice, so it takes its share of those
    /// that the policy does not make among all eligible arms.
    pub fn draw(&self, floor: f64, rng: &mut Generator) -> Chooser<'_> {
        let probe = self.probe.filter(|_| rng.random_bool(PROBE_CHANCE));
        if (probe.is_some() || self.answering.is_some()) && rng.random::<f64>() < floor {
            return Chooser::Floor;
        }
        probe.map_or(Chooser::Policy(self.answering()), Chooser::Probe)
    }

    /// The chance of `arm`, one of `count` eligible ones, if the policy gives it `chance`.
    pub fn chance(&self, arm: usize, chance: f64, floor: f64, count: usize) -> f64 {
        let with_floor = |chance: f64| floor / count as f64 + (1.0 - floor) * chance;
        let chance = if self.answering.is_some() {
            with_floor(chance)
        } else {
            chance
        };
        self.probe.map_or(chance, |probed| {
            chance + PROBE_CHANCE * (with_floor(f64::from(arm == probed)) - chance)
        })
    }

    /// Notes that `arm` has been probed.
    pub fn probed(arm: usize, changes: Option<&mut Changes>, load: Option<&mut Load>, now: u64) {
        let schedules = [
            changes.map(|changes| &mut changes.probes),
            load.map(|load| &mut load.probes),
        ];
        for probes in schedules.into_iter().flatten() {
            if probes.fall(arm).is_some() {
                probes.made(arm, now);
            }
        }
    }
}
