//! From the latest format to a bandit.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use super::baseline::Inherited;
use super::checks::{MAX_COUNT, count, length, within};
use super::v1::word;
use super::v2::{NameV2, SumsV2, V2};
use crate::bandit::InFlight;
use crate::contextual::bandit::ContextualBandit;
use crate::contextual::features::{Context, Form, Names, is_well_formed};
use crate::contextual::model::{Cells, Profile};
use crate::contextual::monitor::{Evidence, Monitor};
use crate::error::{Error, require};
use crate::scale::RewardScale;
use crate::sums::Sums;

pub(super) fn restore<A: Clone + Eq + Hash>(saved: V2<A>) -> Result<ContextualBandit<A>, Error> {
    let mut bandit = empty(&saved)?;
    let time = count("the time", saved.time)?;

    // By serial number, a profile of each arm.
    let mut arms = BTreeMap::<u64, Arc<Profile>>::new();
    for (state, stored) in bandit.states.iter_mut().zip(&saved.arms) {
        state.plays = count("an arm's plays", stored.plays)?;
        state.profile = Profile::new(
            count("a serial number", stored.serial)?,
            &words(&stored.attributes)?,
        );
        arms.insert(stored.serial, Arc::clone(&state.profile));
    }
    length(
        "the number of distinct serial numbers",
        arms.len(),
        saved.arms.len(),
    )?;
    let in_flight: Vec<_> = saved.arms.iter().map(|stored| stored.in_flight).collect();
    count(
        "the plays in flight",
        in_flight
            .iter()
            .fold(0, |sum, each| each.saturating_add(sum)),
    )?;
    // Every play counts as a selection, so that cancelling one still takes its time back.
    let results = bandit
        .states
        .iter()
        .map(|state| i128::from(state.plays))
        .sum();
    bandit.in_flight = InFlight::resume(in_flight, results, time, time);

    let mut profiles = Vec::new();
    for (serial, attributes) in &saved.profiles {
        let attributes = words(attributes)?;
        let arm = arms
            .entry(count("a serial number", *serial)?)
            .or_insert_with(|| {
                let removed = Profile::new(*serial, &attributes);
                removed.retire();
                removed
            });
        profiles.push(if *arm.attributes() == *attributes {
            Arc::clone(arm)
        } else {
            arm.sibling(&attributes)
        });
    }
    bandit.next_serial = arms.last_key_value().map_or(0, |(serial, _)| serial + 1);

    let (mut cells, learner) = (Cells::default(), &mut bandit.learner);
    for (profile, context, stored, faded_to, sampled) in &saved.cells {
        within(
            "a cell's profile",
            f64::from(*profile),
            0.0..=profiles.len() as f64 - 1.0,
        )?;
        let stored = sums(*stored);
        check(learner.stated.convert(stored, &learner.scale))?;
        let key = (&profiles[*profile as usize], &words(context)?[..]);
        let cell = cells.add(
            key,
            stored,
            (count("a cell's time", *faded_to)?, saved.half_life),
        );
        cell.sampled = within("a chance", f64::from(*sampled), 0.0..=1.0)? as f32;
    }
    learner.choosing = saved.choosing;
    (learner.features, learner.attributes) = (names(&saved.features)?, names(&saved.attributes)?);
    for (sum, stored) in learner.late.moments.iter_mut().zip(saved.delays) {
        *sum = within("a sum of delays", stored, 0.0..=MAX_COUNT * MAX_COUNT)?;
    }
    if let Some(old) = saved.baseline {
        bandit.next_serial = bandit.next_serial.max(old.arms.len() as u64);
        learner.baseline = Some(Arc::new(Inherited::new(*old)?));
    }

    if let Some((changes, evidence)) = &saved.changes {
        length(
            "the number of arms with evidence",
            evidence.len(),
            saved.arms.len(),
        )?;
        let plays = saved.arms.iter().map(|stored| stored.plays);
        let changes = changes.restore(plays, &mut bandit.in_flight)?;
        let mut monitor = Monitor::new(0, None);
        for (arm, &(stored, plays, time)) in evidence.iter().enumerate() {
            monitor.evidence.push(Evidence {
                sums: check(sums(stored))?,
                plays: count("an arm's plays", plays)?,
                time: count("a time of fading", time)?,
                changes: changes
                    .last(arm, &RewardScale::UNIT)
                    .map_or(0, |change| change.count),
            });
        }
        monitor.changes = Some(changes);
        bandit.monitor = Some(monitor);
    }
    let situation = bandit.situation();
    let vector_prior = within(
        "the prior for vectors",
        saved.vector_prior.into(),
        0.0..=MAX_COUNT,
    )?;
    bandit.learner.resume(cells, vector_prior as f32, situation);
    Ok(bandit)
}

/// A bandit with the saved arms and settings.
fn empty<A: Clone + Eq + Hash>(saved: &V2<A>) -> Result<ContextualBandit<A>, Error> {
    let mut builder = ContextualBandit::builder(saved.arms.iter().map(|stored| stored.arm.clone()));
    if let Some(share) = saved.floor {
        builder = builder.floor(share);
    }
    if let Some(plays) = saved.half_life {
        builder = builder.half_life(plays);
    }
    let Some([stated, widened]) = saved.scales else {
        return builder.build();
    };
    let (stated, widened) = (
        RewardScale::new(stated.0, stated.1)?,
        RewardScale::new(widened.0, widened.1)?,
    );
    let ends = [
        widened.reward(stated.worst())?,
        widened.reward(stated.best())?,
    ];
    require(
        ends[0] < ends[1],
        "the stated best end",
        stated.best(),
        "on the widened scale's better side",
    )?;
    let mut bandit = builder.scale(stated).build()?;
    bandit.learner.scale = widened;
    Ok(bandit)
}

fn words(halves: &[u32]) -> Result<Vec<u64>, Error> {
    let (pairs, odd) = halves.as_chunks();
    let words: Vec<_> = pairs.iter().map(|&[high, low]| word((high, low))).collect();
    if odd.is_empty() && is_well_formed(&words) {
        return Ok(words);
    }
    let reason = "a saved context is damaged".to_owned();
    Err(Error::InvalidContext { reason })
}

fn sums([successes, failures, products]: SumsV2) -> Sums {
    Sums {
        successes,
        failures,
        products,
    }
}

/// Checks that sums could be of rewards from 0 to 1, but for rounding.
fn check(sums: Sums) -> Result<Sums, Error> {
    let slack = 1e-3 * within("a count of results", sums.count(), 0.0..=MAX_COUNT)? + 1e-300;
    let most = sums.successes.min(sums.failures);
    within("a sum of rewards", most, -slack..=MAX_COUNT)?;
    within("a sum of products", sums.products, -slack..=most + slack).map(|_| sums)
}

fn names(saved: &[NameV2]) -> Result<Names, Error> {
    let mut names = Names::default();
    for name in saved {
        let is_vector = Form::of(word(name.key)) == Form::Vector;
        let allowed = if is_vector {
            1.0..=Context::MAX_VECTOR_LENGTH as f64
        } else {
            0.0..=0.0
        };
        within("a feature's length", name.length.into(), allowed)?;
        names.insert(
            word(name.key),
            &name.label,
            name.length as usize,
            name.offered,
        );
    }
    Ok(names)
}
