//! The exported tests, on the built-in stores.

use multiarm::store::conformance;

use crate::support::*;

on_every_store!(experiments, users, catalog, logs);

fn experiments(backend: &Backend) {
    conformance::experiments(&backend.store);
}

fn users(backend: &Backend) {
    conformance::users(&backend.store);
}

fn catalog(backend: &Backend) {
    conformance::catalog(&backend.store);
}

fn logs(backend: &Backend) {
    conformance::logs(&backend.store);
}
