//! Tests for a [`Store`] of your own. Each function panics at the first rule that the store breaks.
//!
//! They write under random names that start with `conformance`, and leave most of that behind, so
//! give them a store that is only for tests.
//!
//! ```
//! # let my_store = multiarm::store::MemoryStore::new();
//! multiarm::store::conformance::all(&my_store);
//! ```

mod experiments;
mod logs;
mod optional;
mod raw;

use super::contract::Store;

/// Tests every method.
pub fn all(store: &dyn Store) {
    for part in [experiments, users, catalog, logs] {
        part(store);
    }
}

/// Tests `read`, `append` and `apply`, which every store has.
pub fn experiments(store: &dyn Store) {
    experiments::TESTS.iter().for_each(|test| test(store));
}

/// Tests `enroll`, `user` and `forget`.
pub fn users(store: &dyn Store) {
    optional::a_user_keeps_one_view_until_it_is_retired_or_forgotten(store);
}

/// Tests `list` and `delete`.
pub fn catalog(store: &dyn Store) {
    optional::a_deleted_experiment_is_gone_and_its_id_is_refused(store);
}

/// Tests the methods on logs.
pub fn logs(store: &dyn Store) {
    logs::TESTS.iter().for_each(|test| test(store));
}
