//! The rules for users, and for listing and deleting.

use super::raw::{Raw, batch};
use crate::Error;
use crate::store::{Batch, Counts, Cursor, Enrollment, Record, Store};

pub(super) fn a_user_keeps_one_view_until_it_is_retired_or_forgotten(store: &dyn Store) {
    let raw = Raw::new(store);
    let offer = |user, arm: u16| Enrollment {
        user,
        last_record: Record(vec![0]),
        cell: Some(raw.cell(arm)),
        view: Record([&arm.to_le_bytes()[..], b"view"].concat()),
        retired: vec![9, u16::MAX],
    };
    let enroll = |offer: &Enrollment| store.enroll(&raw.name, raw.cursor, offer);
    let user = |user| store.user(&raw.name, raw.cursor, user).unwrap();

    assert_eq!(user(u128::MAX), None);
    for (offered, kept) in [(u16::MAX, u16::MAX), (1, 1), (2, 1)] {
        assert_eq!(enroll(&offer(u128::MAX, offered)), Ok(offer(0, kept).view));
    }
    let uncounted = Enrollment {
        cell: None,
        ..offer(7, 3)
    };
    assert_eq!(enroll(&uncounted), Ok(uncounted.view.clone()));
    for _ in 0..2 {
        store.forget(&raw.name, raw.cursor, u128::MAX).unwrap();
    }
    assert_eq!(
        [user(u128::MAX), user(7)],
        [None, Some(uncounted.view.clone())]
    );
    let counted = [1, u16::MAX].map(|arm| (raw.cell(arm), Counts::of_views(1)));
    assert_eq!(raw.cells(), counted.into());

    let stale = Enrollment {
        last_record: Record(vec![1]),
        ..offer(8, 1)
    };
    assert_eq!(enroll(&stale), Err(Error::StoreReset));
    raw.apply(&Batch {
        horizon: raw.now,
        ..batch(1, 1, raw.cell(1), 1, [])
    });
    assert_eq!(enroll(&offer(8, 1)), Err(Error::StoreReset));
    assert_eq!((user(8), enroll(&uncounted).is_ok()), (None, true));
}

pub(super) fn a_deleted_experiment_is_gone_and_its_id_is_refused(store: &dyn Store) {
    let [old, other] = [(); 2].map(|()| Raw::new(store));
    for raw in [&old, &other] {
        raw.apply(&batch(1, 1, raw.cell(0), 5, 0..3));
    }
    for _ in 0..2 {
        store.delete(&old.name).unwrap();
    }
    let names = store.list().unwrap();
    assert!(!names.contains(&old.name) && names.contains(&other.name));
    assert_eq!(store.read(&old.name, old.cursor), Err(Error::Deleted));
    let again = store.create(&old.name, old.cursor.id, &Record(vec![0]));
    assert_eq!(again, Err(Error::Deleted));
    assert_eq!(
        store.read(&old.name, Cursor::default()).unwrap().records,
        []
    );

    // The new experiment has none of the old one's cells, tickets or receipts.
    let new = Raw::named(store, old.name.clone());
    new.apply(&batch(1, 1, old.cell(0), 5, 0..3));
    assert!(new.cells().into_values().eq(other.cells().into_values()));
}
