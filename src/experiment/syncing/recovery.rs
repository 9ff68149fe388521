//! Rejoining an experiment after the store has lost some or all of it.

use std::collections::VecDeque;

use super::contents::Contents;
use super::state::State;
use crate::Error;
use crate::experiment::definition::journal::{Journal, Status};
use crate::experiment::definition::records::{Change, Conclusion};
use crate::store::{Record, Store};

/// Reads what the store now has. If that is nothing, the experiment is created again with its old
/// id and secret, which a store refuses if the experiment was deleted.
pub(super) fn reload(
    store: &dyn Store,
    name: &str,
    id: u64,
    definition: &Record,
) -> Result<State, Error> {
    State::load(store, name)?.or_else(|_| State::create(store, name, id, definition))
}

/// Another program may have created the experiment anew. Its settings stand, unless they would
/// make every conversion of this one an error, or it shares only its name with this one.
pub(super) fn check_compatible(old: &Journal, new: &Journal) -> Result<(), Error> {
    let (old_cap, new_cap) = (old.settings.cap, new.settings.cap);
    let differences = if old_cap.is_some() != new_cap.is_some() {
        format!("cap is {new_cap:?}, not {old_cap:?}")
    } else if old.arms.iter().all(|arm| new.id(&arm.name).is_err()) {
        "it was created anew, with none of this replica's arms".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::SettingsDiffer { differences })
}

/// The least number of views and of conversions that `old` had and `new` lacks.
pub(super) fn losses(old: &Contents, new: &Contents) -> (u64, u64) {
    if old.cursor.id != new.cursor.id {
        return old.totals;
    }
    // Each of two lower bounds can fall short. The totals hide a loss that new events have made up
    // for, and the cells leave out the settled slots, so the larger is taken.
    let (mut views, mut conversions) = (0, 0);
    for (cell, had) in old.cells.iter().filter(|(cell, _)| cell.slot > new.horizon) {
        let has = new.cells.get(cell).copied().unwrap_or_default();
        views += had.views.saturating_sub(has.views);
        conversions += had.conversions.saturating_sub(has.conversions);
    }
    (
        old.totals.0.saturating_sub(new.totals.0).max(views),
        old.totals.1.saturating_sub(new.totals.1).max(conversions),
    )
}

/// The changes that `old` had and `new` lacks, in their order. They must be made again, or an arm
/// that was retired, stopped or paused would be shown once more.
pub(super) fn lost_changes(old: &Contents, new: &Contents) -> VecDeque<Change> {
    let is_created_anew = old.cursor.id != new.cursor.id;
    let (old, new) = (&old.journal, &new.journal);
    let mut changes = Vec::new();
    for arm in &old.arms {
        let now = new.id(&arm.name).ok().map(|id| &new.arms[id]);
        if now.is_none() {
            // A retired arm is added again only so that later arms keep the ids in their tickets.
            // An experiment that was created anew accepts none of those tickets.
            if is_created_anew && arm.retired.is_some() {
                continue;
            }
            changes.push((arm.added, Change::Add(arm.name.clone())));
        }
        if let (Some(stop), None) = (arm.stopped, now.and_then(|arm| arm.stopped))
            && old.guardrails == new.guardrails
        {
            changes.push((stop.time, Change::Stop(arm.name.clone(), stop.guardrail)));
        }
        if let (Some(time), None) = (arm.retired, now.and_then(|arm| arm.retired)) {
            changes.push((time, Change::Retire(arm.name.clone())));
        }
    }
    // An arm is added before one is retired at the same time, so that one always remains.
    changes.sort_by_key(|(time, change)| (*time, matches!(change, Change::Retire(_))));
    let of_arms = changes.into_iter().map(|(_, change)| change);
    let mut changes: VecDeque<_> = lost_controls(old, new).chain(of_arms).collect();
    if let (Some(finished), None) = (old.finished(), new.finished()) {
        let name = |arm: u16| &old.arms[usize::from(arm)].name;
        // A verdict names its arm by id, so it carries over only if the id still means that arm.
        let conclusion = old.kept_conclusion().filter(|conclusion| {
            let (Conclusion::Winner(arm) | Conclusion::GoodEnough(arm)) = *conclusion;
            new.active().contains(&arm) && new.id(name(arm)) == Ok(arm.into())
        });
        changes.push_back(Change::Finish(name(finished.arm).clone(), conclusion));
    }
    changes
}

/// The exclusions that `new` lacks, and the exposure and the pause or resumption of `old` if those
/// are later than its own.
fn lost_controls<'a>(old: &'a Journal, new: &'a Journal) -> impl Iterator<Item = Change> + 'a {
    let last_switch = |journal: &Journal| match journal.status {
        Status::Paused { since } => (since, 2 * journal.pauses.len() + 1),
        _ => (
            journal.pauses.last().map_or(0, |pause| pause.end),
            2 * journal.pauses.len(),
        ),
    };
    let switch = (last_switch(old) > last_switch(new)).then_some(match old.status {
        Status::Paused { .. } => Change::Pause,
        _ => Change::Resume,
    });
    let exposure = (old.exposure_set > new.exposure_set).then_some(Change::Expose(old.exposure));
    let exclusions = old
        .exclusions
        .iter()
        .filter(|time| !new.exclusions.contains(time));
    (switch.into_iter().chain(exposure)).chain(exclusions.cloned().map(Change::Exclude))
}
