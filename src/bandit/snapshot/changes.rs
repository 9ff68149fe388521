//! The state of change detection, as both kinds of bandit save it.

use serde::{Deserialize, Serialize};

use super::checks::{MAX_TIME, at_most, finite_count, one_for_each_arm, read_sums};
use super::v2::{ChangesV2, CheckpointV2, DetectorV2, FallV2};
use super::v3::DetectorV3;
use crate::bandit::changes::{Changes, Checkpoint, Detector, Losses};
use crate::bandit::in_flight::InFlight;
use crate::bandit::probes::Fall;
use crate::error::{Error, require_unit};

/// The parts from formats 2 and 3. A contextual snapshot holds this form, so it must not change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedChanges(pub(super) ChangesV2, pub(super) Vec<DetectorV3>);

impl SavedChanges {
    /// It holds the batches as ended, as the next choice would leave them.
    pub fn new(changes: &Changes, in_flight: &InFlight) -> Self {
        let (mut changes, mut in_flight) = (changes.clone(), in_flight.clone());
        changes.end_batches(&mut in_flight);
        let added = changes.detectors.iter().map(|each| DetectorV3 {
            in_flight_at_change: each.losses.origin,
            least_in_flight: each.losses.least,
            last_extreme: each.last_extreme,
        });
        Self(
            save_changes(&changes, in_flight.totals.changes_detected),
            added.collect(),
        )
    }

    /// The state for arms that have had these `plays`, with every number checked.
    pub fn restore(
        &self,
        plays: impl ExactSizeIterator<Item = u64>,
        in_flight: &mut InFlight,
    ) -> Result<Changes, Error> {
        let Self(saved, added) = self;
        one_for_each_arm(
            "the number of detectors",
            saved.detectors.len(),
            plays.len(),
        )?;
        let mut changes = Changes::new(plays.len());
        changes.probes.not_before = saved.no_probe_before;
        for (arm, (stored, plays)) in saved.detectors.iter().zip(plays).enumerate() {
            changes.detectors[arm] = read_detector(stored, plays)?;
            changes
                .probes
                .replace(arm, stored.fall.map(read_fall).transpose()?);
        }
        for (detector, added) in changes.detectors.iter_mut().zip(added) {
            let share =
                |place: usize| require_unit("the share in flight", added.least_in_flight[place]);
            detector.losses = Losses {
                origin: finite_count("the number in flight", added.in_flight_at_change)?,
                least: [share(0)?, share(1)?],
            };
            let last = added
                .last_extreme
                .map(|plays| at_most("the results at an extreme amount", plays, MAX_TIME));
            detector.last_extreme = last.transpose()?;
        }
        in_flight.totals.changes_detected =
            at_most("the number of changes", saved.detected, MAX_TIME)?;
        Ok(changes)
    }
}

fn save_changes(changes: &Changes, detected: u64) -> ChangesV2 {
    let checkpoint =
        |Checkpoint { sums, in_flight }| [sums.successes, sums.failures, sums.products, in_flight];
    let detectors = changes.detectors.iter().enumerate();
    let detectors = detectors.map(|(arm, detector)| DetectorV2 {
        results: detector.results,
        now: checkpoint(detector.now),
        levels: (detector.levels.iter().map(|pair| pair.map(checkpoint))).collect(),
        changes: detector.changes,
        mean_before: detector.mean_before,
        fall: changes.probes.fall(arm).map(|fall| FallV2 {
            mean_before: fall.mean_before,
            at: fall.at,
            due: fall.due,
            surplus: fall.surplus,
            awaited: fall.awaited,
        }),
    });
    ChangesV2 {
        detected,
        no_probe_before: changes.probes.not_before,
        detectors: detectors.collect(),
    }
}

fn read_detector(saved: &DetectorV2, plays: u64) -> Result<Detector, Error> {
    let results = at_most("the number of results since a change", saved.results, plays)?;
    let checkpoint = |[successes, failures, products, in_flight]: CheckpointV2| {
        let sums = read_sums([successes, failures, products], results)?;
        let in_flight = finite_count("the number in flight", in_flight)?;
        Ok::<_, Error>(Checkpoint { sums, in_flight })
    };
    let levels = saved.levels.iter();
    let levels = levels.map(|&[older, newer]| Ok([checkpoint(older)?, checkpoint(newer)?]));
    Ok(Detector {
        results,
        now: checkpoint(saved.now)?,
        losses: Losses::default(),
        last_extreme: None,
        levels: levels.collect::<Result<_, Error>>()?,
        changes: at_most("the number of changes", saved.changes, plays)?,
        mean_before: require_unit("the mean before a change", saved.mean_before)?,
    })
}

fn read_fall(saved: FallV2) -> Result<Fall, Error> {
    Ok(Fall {
        mean_before: require_unit("the mean before a fall", saved.mean_before)?,
        at: saved.at,
        due: saved.due,
        surplus: finite_count("a probed arm's surplus", saved.surplus)?,
        awaited: saved.awaited,
    })
}
