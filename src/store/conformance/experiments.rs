//! The rules for records, batches and the horizon.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::raw::{Raw, batch, new_name};
use crate::store::{Batch, Cell, Checkpoint, Claim, Claimed, Counts, Cursor, Record, Store};
use crate::{Error, Generator};

pub(super) const TESTS: [fn(&dyn Store); 13] = [
    the_first_to_append_wins,
    a_batch_applies_once_however_it_is_resent,
    random_batches_add_up_as_a_plain_model_says,
    values_add_up_as_a_plain_model_says,
    totals_stop_at_the_most_that_a_store_can_hold,
    events_before_the_horizon_are_refused_and_it_never_goes_back,
    only_a_first_read_starts_from_the_checkpoint,
    a_batch_for_a_replaced_record_is_refused,
    reads_are_paged_and_hold_only_what_changed,
    numbers_beyond_a_double_are_exact,
    a_cursor_that_is_ahead_of_the_store_is_refused,
    a_lost_batch_is_noticed_by_the_next,
    a_views_items_add_up_in_any_order,
];

const DAY: u64 = 86_400_000;

fn counts(views: u64, conversions: u64) -> Counts {
    Counts::from_array([views, conversions, 0, 0, 0, 0, 0, 0, 0])
}

fn the_first_to_append_wins(store: &dyn Store) {
    let name = new_name();
    assert_eq!(
        store.read(&name, Cursor::default()).unwrap().next,
        Cursor::default()
    );
    let every_byte = Record((0..=255).collect());
    for (id, records, record) in [
        (7, 0, &every_byte),
        (8, 0, &Record(vec![1])),
        (7, 1, &Record(vec![2])),
        (7, 1, &Record(vec![3])),
    ] {
        store
            .append(
                &name,
                Cursor {
                    id,
                    records,
                    version: 0,
                },
                record,
            )
            .unwrap();
    }
    let changes = store.read(&name, Cursor::default()).unwrap();
    assert_eq!(changes.records, [every_byte, Record(vec![2])]);
    assert_eq!(
        changes.next,
        Cursor {
            id: 7,
            records: 2,
            version: 0
        }
    );
}

fn a_batch_applies_once_however_it_is_resent(store: &dyn Store) {
    let raw = Raw::new(store);
    let cell = raw.cell(0);
    let first = batch(1, 1, cell, 1_000, 0..100);
    raw.apply(&first);
    let batches =
        [1, 2, 3].map(|replica| batch(replica, 2, cell, 100, 100 * replica..100 * replica + 10));
    let horizons = batches.each_ref().map(|batch| raw.apply(batch));
    assert_eq!(raw.apply(&batches[1]), horizons[1]);
    // A request that was held up in the network, and arrives after its successor.
    raw.apply(&first);
    assert_eq!(raw.cells()[&cell], counts(1_300, 130));
}

fn random_batches_add_up_as_a_plain_model_says(store: &dyn Store) {
    let raw = Raw::new(store);
    let mut rng = Generator::seed_from_u64(1);
    let cell_of = |n: u64| Cell {
        slot: raw.now - n % 3,
        period: (n % 2) as u32,
        arm: (n % 5) as u16,
    };
    let mut model: BTreeMap<Cell, Counts> = BTreeMap::new();
    let mut always_late: BTreeMap<u64, bool> = BTreeMap::new();
    for round in 0..60 {
        let mut batch = Batch {
            replica: round % 3,
            sequence: 1 + round / 3,
            last_record: Record(vec![0]),
            ..Batch::default()
        };
        for _ in 0..rng.random_range(0..100) {
            let (cell, views) = (cell_of(rng.random()), rng.random_range(1..50));
            batch.additions.push((cell, Counts::of_views(views)));
            model.entry(cell).or_default().views += views;
            let (ticket, late) = (rng.random_range(0..1_000), rng.random());
            batch.claims.push(Claim {
                cell: cell_of(ticket),
                ticket: ticket.into(),
                item: 0,
                claimed: Claimed::new(0, late),
            });
            *always_late.entry(ticket).or_insert(true) &= late;
        }
        for _ in 0..rng.random_range(1..3) {
            raw.apply(&batch);
        }
    }
    for (ticket, late) in always_late {
        let counts = model.entry(cell_of(ticket)).or_default();
        *(if late {
            &mut counts.late
        } else {
            &mut counts.conversions
        }) += 1;
    }
    assert_eq!(raw.cells(), model);
}

fn values_add_up_as_a_plain_model_says(store: &dyn Store) {
    // A power of two, so that the model's integer arithmetic has no rounding to differ by.
    const CAP: u64 = 1 << 10;
    let raw = Raw::new(store);
    let mut rng = Generator::seed_from_u64(2);
    let mut sent: BTreeMap<u64, Vec<(u64, bool)>> = BTreeMap::new();
    for sequence in 1..40 {
        let mut batch = Batch {
            cap: CAP,
            ..batch(1, sequence, raw.cell(0), 1, [])
        };
        for _ in 0..50 {
            let ticket = rng.random_range(0..500);
            let most = [1, CAP, 3 * CAP, 1 << 52][rng.random_range(0..4)];
            let (total, late) = (rng.random_range(0..most), rng.random_bool(0.3));
            sent.entry(ticket).or_default().push((total, late));
            batch.claims.push(Claim {
                cell: raw.cell(0),
                ticket: ticket.into(),
                item: 0,
                claimed: Claimed::new(total as i64, late),
            });
        }
        for _ in 0..rng.random_range(1..3) {
            raw.apply(&batch);
        }
    }
    let mut model = counts(39, 0);
    for totals in sent.values() {
        let full = totals.iter().map(|&(total, _)| total).max().unwrap();
        model.full_value += full;
        model.full_squares += full.min(4_096 * CAP).pow(2);
        match totals.iter().filter(|(_, late)| !late).max() {
            None => model.late += 1,
            Some(&(value, _)) => {
                model.conversions += 1;
                model.value += value;
                model.capped += value.min(CAP);
                model.squares += value.min(CAP).pow(2) << 12;
                model.cubes += value.min(CAP).pow(3) << 2;
            }
        }
    }
    assert_eq!(raw.cells()[&raw.cell(0)], model);
}

fn a_views_items_add_up_in_any_order(store: &dyn Store) {
    const MOST: i64 = 9_000_000_000_000_000;
    let mut rng = Generator::seed_from_u64(3);
    // Each view's items, with their amounts and whether they came late.
    let views: [&[(u64, i64, bool)]; 5] = [
        &[(0, 80, false), (1, 30, false), (u64::MAX, -20, false)],
        &[(1, 50, false), (2, -70, false)],
        &[(1, 50, false), (2, -50, true)],
        &[(1, 4, true)],
        &[
            (1, MOST, false),
            (2, MOST - 1, false),
            (3, -MOST, false),
            (4, 4 - MOST, false),
        ],
    ];
    for _ in 0..5 {
        let raw = Raw::new(store);
        let mut claims = Vec::new();
        for (ticket, items) in (0..).zip(views) {
            claims.extend(items.iter().map(|&(item, amount, late)| Claim {
                cell: raw.cell(0),
                ticket,
                item,
                claimed: Claimed::new(amount, late),
            }));
        }
        claims.extend_from_within(..);
        claims.shuffle(&mut rng);
        for (sequence, claims) in (1..).zip(claims.chunks(4)) {
            raw.apply(&Batch {
                cap: 64,
                claims: claims.into(),
                ..batch(1, sequence, raw.cell(0), 0, [])
            });
        }
        // Within the window the views have 90, 0, 50, 0 and 3, and at any time 90, 0, 0, 4 and 3.
        let totals = raw.cells()[&raw.cell(0)].to_array();
        let squares = (64 * 64 + 50 * 50 + 3 * 3) << 20;
        assert_eq!(totals[..6], [0, 3, 1, 143, 117, squares]);
        assert_eq!(totals[7], 97);
    }
}

fn totals_stop_at_the_most_that_a_store_can_hold(store: &dyn Store) {
    let raw = Raw::new(store);
    let mut batch = Batch {
        cap: 7,
        ..batch(1, 1, raw.cell(0), 2_000, 0..2_000)
    };
    for claim in &mut batch.claims {
        claim.claimed = Claimed::new(9_000_000_000_000_000, false);
    }
    raw.apply(&batch);
    let counts = raw.cells()[&raw.cell(0)];
    assert_eq!(
        (counts.conversions, counts.capped, counts.value),
        (2_000, 14_000, i64::MAX as u64)
    );
}

fn events_before_the_horizon_are_refused_and_it_never_goes_back(store: &dyn Store) {
    let raw = Raw::new(store);
    let old = Cell {
        slot: raw.now - 2 * DAY,
        ..raw.cell(0)
    };
    // A batch's own events go in before it moves the horizon.
    let stored = Batch {
        horizon: old.slot,
        ..batch(1, 1, old, 10, 0..5)
    };
    assert_eq!(raw.apply(&stored), 0);
    assert_eq!(
        raw.apply(&Batch {
            horizon: 1,
            ..batch(2, 1, raw.cell(0), 1, 0..1)
        }),
        old.slot
    );

    // The store has forgotten both the first replica and its tickets.
    assert_eq!(raw.apply(&stored), old.slot);
    assert_eq!(raw.apply(&batch(3, 1, old, 0, 0..5)), old.slot);
    assert_eq!(
        raw.cells(),
        [(old, counts(10, 5)), (raw.cell(0), counts(1, 1))].into()
    );
    let changes = store.read(&raw.name, raw.cursor).unwrap();
    assert_eq!(
        (changes.horizon, changes.views.unwrap_or(11)),
        (old.slot, 11)
    );
}

fn only_a_first_read_starts_from_the_checkpoint(store: &dyn Store) {
    let raw = Raw::new(store);
    raw.apply(&batch(1, 1, raw.cell(0), 1, []));
    let checkpoint = Some(Checkpoint {
        cursor: store.read(&raw.name, raw.cursor).unwrap().next,
        state: Record((0..=255).collect()),
    });
    raw.apply(&Batch {
        checkpoint: checkpoint.clone(),
        ..batch(1, 2, raw.cell(1), 2, [])
    });

    let first = store.read(&raw.name, Cursor::default()).unwrap();
    assert_eq!(
        (first.checkpoint, first.records, first.cells),
        (checkpoint, vec![], vec![(raw.cell(1), counts(2, 0))])
    );
    let whole = raw
        .store
        .read(
            &raw.name,
            Cursor {
                id: raw.cursor.id,
                ..Cursor::default()
            },
        )
        .unwrap();
    assert_eq!(
        (whole.checkpoint, whole.records.len(), whole.cells.len()),
        (None, 1, 2)
    );
    assert_eq!(whole.next, first.next);
}

fn a_batch_for_a_replaced_record_is_refused(store: &dyn Store) {
    let raw = Raw::new(store);
    let batch = Batch {
        last_record: Record(vec![1]),
        ..batch(1, 1, raw.cell(0), 1, [])
    };
    assert_eq!(
        store.apply(&raw.name, raw.cursor, &batch),
        Err(Error::StoreReset)
    );
    assert_eq!(raw.cells(), [].into());
}

fn reads_are_paged_and_hold_only_what_changed(store: &dyn Store) {
    let raw = Raw::new(store);
    let additions = (0..12_000)
        .map(|arm| (raw.cell(arm), counts(1, 0)))
        .collect();
    raw.apply(&Batch {
        additions,
        ..batch(1, 1, raw.cell(0), 0, 0..10_000)
    });

    let (mut cursor, mut cells, mut pages) = (raw.cursor, BTreeMap::new(), Vec::new());
    while pages.last() != Some(&false) {
        let changes = store.read(&raw.name, cursor).unwrap();
        cells.extend(changes.cells);
        pages.push(changes.more);
        cursor = changes.next;
    }
    assert_eq!(
        (cells.len(), cells[&raw.cell(0)]),
        (12_000, counts(1, 10_000))
    );

    raw.apply(&batch(1, 2, raw.cell(7), 1, []));
    // A large batch of nothing but repeats changes no cell.
    raw.apply(&batch(2, 1, raw.cell(0), 0, 0..10_000));
    let changes = store.read(&raw.name, cursor).unwrap();
    assert_eq!(
        (changes.records, changes.cells),
        (vec![], vec![(raw.cell(7), counts(2, 0))])
    );
}

fn numbers_beyond_a_double_are_exact(store: &dyn Store) {
    let raw = Raw::new(store);
    let cell = Cell {
        slot: raw.now + 3_650 * DAY,
        period: u32::MAX,
        arm: u16::MAX,
    };
    // As doubles, the two replicas would be one, and so would the two tickets.
    for id in [u64::MAX, u64::MAX - 1] {
        raw.apply(&batch(id, 100_000_000, cell, (1 << 60) + 1, [id]));
    }
    assert_eq!(raw.cells(), [(cell, counts((1 << 61) + 2, 2))].into());
}

fn a_cursor_that_is_ahead_of_the_store_is_refused(store: &dyn Store) {
    let raw = Raw::new(store);
    let before = raw.cursor;
    for (name, cursor) in [
        (&new_name(), before),
        (
            &raw.name,
            Cursor {
                id: before.id - 1,
                ..before
            },
        ),
        (
            &raw.name,
            Cursor {
                records: 2,
                ..before
            },
        ),
        (
            &raw.name,
            Cursor {
                version: 1,
                ..before
            },
        ),
    ] {
        assert_eq!(store.read(name, cursor), Err(Error::StoreReset));
        assert_eq!(
            store.append(name, cursor, &Record(vec![1])),
            Err(Error::StoreReset)
        );
        assert_eq!(
            store.apply(name, cursor, &batch(1, 1, raw.cell(0), 1, [])),
            Err(Error::StoreReset)
        );
    }
    assert_eq!(store.read(&raw.name, before).unwrap().next, before);
    assert_eq!(
        store.read(&new_name(), Cursor::default()).unwrap().next,
        Cursor::default()
    );
}

/// After a rollback, other replicas may have brought the version back up to the cursor's.
fn a_lost_batch_is_noticed_by_the_next(store: &dyn Store) {
    let raw = Raw::new(store);
    raw.apply(&batch(1, 1, raw.cell(0), 1, []));
    let after_a_gap = batch(1, 3, raw.cell(0), 1, []);
    assert_eq!(
        store.apply(&raw.name, raw.cursor, &after_a_gap),
        Err(Error::StoreReset)
    );
    let after_all_were_lost = Batch {
        acknowledged_slot: raw.now,
        ..batch(2, 2, raw.cell(0), 1, [])
    };
    assert_eq!(
        store.apply(&raw.name, raw.cursor, &after_all_were_lost),
        Err(Error::StoreReset)
    );
    assert_eq!(raw.cells()[&raw.cell(0)], counts(1, 0));
}
