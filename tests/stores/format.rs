//! Stores written in format 1, which every later release must open. Never regenerate the files.
//!
//! Each holds one experiment, with every setting stored, an added arm and a retired one. Its window
//! is ten years, so that its ticket and its record of conversions still matter.

use std::path::{Path, PathBuf};
use std::time::Duration;

use multiarm::Prior;
use multiarm::experiment::{Experiment, ExperimentBuilder, Store};

use crate::support::*;

fn builder() -> ExperimentBuilder {
    Experiment::builder("headline: \"v1\"", ["a", "b"])
        .period(Duration::from_secs(5 * 60))
        .window(Duration::from_secs(3_650 * 24 * 3_600))
        .cycle(Duration::from_secs(7 * 24 * 3_600))
        .half_life(Duration::from_secs(30 * 24 * 3_600))
        .explore(0.5)
        .prior(Prior::new(2.0, 150.0).unwrap())
        .alpha(0.01)
        .margin(0.1)
        .manual_sync()
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/data")
        .join(name)
}

fn check(store: impl Store + Clone, cookie: &str) {
    let experiment = builder().open(store.clone()).unwrap();
    let report = experiment.report();
    let arms: Vec<_> = report
        .arms()
        .iter()
        .map(|arm| (&*arm.name, arm.retired, arm.views, arm.conversions))
        .collect();
    assert_eq!(
        arms,
        [
            ("a", false, 1_010, 102),
            ("b", true, 497, 45),
            ("c", false, 493, 53)
        ]
    );

    let shown = experiment.visit(Some(cookie));
    assert_eq!(
        (
            shown.arm(),
            shown.probability(),
            &*shown.ticket().to_string()
        ),
        ("c", 0.5, cookie)
    );
    // This view has converted already.
    experiment.convert(&shown.ticket()).unwrap();
    traffic(&experiment, 100);
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (2_100, 210));
}

#[cfg(feature = "sqlite")]
#[test]
fn an_sqlite_file_of_format_1_opens() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");
    std::fs::copy(fixture("store-v1.sqlite"), &path).unwrap();
    check(
        connect(path.to_str().unwrap()),
        "AQIAAAACADbCIMuiAQAA9TtuP7AzSocAAAAAAADgP2N0xROT71OKD14j9CESgJws",
    );
}

#[cfg(all(unix, feature = "redis"))]
#[test]
fn a_redis_dump_of_format_1_opens() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(fixture("store-v1.rdb"), folder.path().join("dump.rdb")).unwrap();
    let server = crate::server::Server::start_in(folder, &["--appendonly", "no"]);
    check(
        connect(&server.url()),
        "AQIAAAACADnCIMuiAQAArRv9eMMg7QwAAAAAAADgP2OspgKZlD12G3D_i875R8cr",
    );
}
