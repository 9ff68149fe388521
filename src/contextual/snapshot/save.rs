//! From a bandit to the latest format.

use std::any::Any;
use std::hash::Hash;

use super::baseline::Inherited;
use super::v1::KeyV1;
use super::v2::{ArmV2, NameV2, SumsV2, V2, WordsV2};
use crate::bandit::snapshot::changes::SavedChanges;
use crate::contextual::bandit::ContextualBandit;
use crate::contextual::features::Names;
use crate::sums::Sums;

pub(super) fn save<A: Clone + Eq + Hash>(bandit: &ContextualBandit<A>) -> V2<A> {
    let learner = &bandit.learner;
    let cells = learner.all_cells();
    let arms = bandit
        .arms
        .iter()
        .zip(&bandit.states)
        .zip(bandit.in_flight.counts());
    let arms = arms.map(|((arm, state), &in_flight)| ArmV2 {
        arm: arm.clone(),
        serial: state.profile.serial,
        attributes: words(state.profile.attributes()),
        plays: state.plays,
        in_flight,
    });
    let changes = bandit.monitor.as_ref().and_then(|monitor| {
        let evidence =
            (monitor.evidence.iter()).map(|each| (sums(each.sums), each.plays, each.time));
        Some((
            SavedChanges::new(monitor.changes.as_ref()?, &bandit.in_flight),
            evidence.collect(),
        ))
    });
    let baseline = (learner.baseline.as_deref())
        .and_then(|baseline| (baseline as &dyn Any).downcast_ref::<Inherited>());
    V2 {
        arms: arms.collect(),
        scales: (bandit.has_scale)
            .then(|| [learner.stated, learner.scale].map(|scale| (scale.worst(), scale.best()))),
        half_life: learner.half_life,
        floor: bandit.floor.map(|share| share.get()),
        time: bandit.in_flight.time(),
        choosing: learner.choosing,
        features: names(&learner.features),
        attributes: names(&learner.attributes),
        profiles: (cells.profiles.iter())
            .map(|profile| (profile.serial, words(profile.attributes())))
            .collect(),
        cells: (cells.list.iter())
            .map(|cell| {
                (
                    cell.profile,
                    words(cells.context(cell)),
                    sums(cell.sums),
                    cell.time,
                    cell.sampled,
                )
            })
            .collect(),
        delays: learner.late.moments,
        changes,
        baseline: baseline.map(|inherited| Box::new(inherited.saved.clone())),
        vector_prior: learner.model().priors.least_for_vectors,
    }
}

pub(super) fn key(key: u64) -> KeyV1 {
    ((key >> 32) as u32, key as u32)
}

pub(super) fn words(words: &[u64]) -> WordsV2 {
    words
        .iter()
        .flat_map(|&word| <[u32; 2]>::from(key(word)))
        .collect()
}

pub(super) fn sums(sums: Sums) -> SumsV2 {
    [sums.successes, sums.failures, sums.products]
}

fn names(names: &Names) -> Vec<NameV2> {
    let saved = names.sorted().into_iter().map(|(name, known)| NameV2 {
        key: key(name),
        label: known.label.to_string(),
        length: known.length as u32,
        offered: known.offered,
    });
    saved.collect()
}
