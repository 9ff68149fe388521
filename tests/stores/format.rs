//! Stores in each format, which every later release must open. Never regenerate the files.
//!
//! Those of format 1 hold one experiment, with every setting stored, an added arm and a retired
//! one. Those of format 2 hold one with values, a control, a user and a checkpoint, one that is
//! finished, and the id of one that was deleted. Windows are ten years, so that the tickets and the
//! records of conversions still matter. Those named `late` were written through the trait, and hold
//! late tickets and a horizon.

use std::path::{Path, PathBuf};
use std::time::Duration;

use multiarm::experiment::store::{Batch, Cell, Claim, Claimed, Cursor, Record};
use multiarm::experiment::{self, Experiment, ExperimentBuilder, Store};
use multiarm::{Error, Prior};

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

fn check_format_1(store: impl Store + Clone, cookie: &str) {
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

    experiment.visit_user("u42").unwrap();
    experiment.finish("c").unwrap();
    assert_eq!(
        totals(&builder().open(store.clone()).unwrap()),
        (2_101, 210)
    );
    assert_eq!(experiment::list(&store).unwrap(), ["headline: \"v1\""]);
}

fn check_format_2(store: impl Store + Clone) {
    assert_eq!(experiment::list(&store).unwrap(), ["finished", "price"]);
    let finished = Experiment::join("finished", store.clone()).unwrap();
    assert_eq!(
        (finished.assign().arm(), totals(&finished)),
        ("b", (100, 10))
    );
    let deleted = Cursor {
        id: 7,
        ..Cursor::default()
    };
    assert_eq!(
        store.append("deleted", deleted, &Record::default()),
        Err(Error::Deleted)
    );

    let price = Experiment::builder("price", ["low"])
        .values(500.0)
        .control("low");
    let price = price.open(store).unwrap();
    let low = || {
        price.sync().unwrap();
        let low = price.report().arm("low").unwrap().clone();
        (low.views, low.conversions, low.value)
    };
    assert_eq!((low(), price.report().arms().len()), ((11, 2, 659.9), 9));
    // This user's total is 59.90 so far.
    let shown = price.visit_user("u42").unwrap();
    assert_eq!(shown.arm(), "low");
    for (total, value) in [(10.0, 659.9), (60.0, 660.0)] {
        price.convert_value(&shown.ticket(), total).unwrap();
        assert_eq!(low(), (11, 2, value));
    }
}

/// In slot 20, ticket 2 came late with 30, and ticket 3 came on time with 40 and then late with 50.
fn check_late_tickets(store: impl Store) {
    for (name, cap) in [("plain", 0), ("values", 100)] {
        let first = store.read(name, Cursor::default()).unwrap();
        assert_eq!((first.horizon, first.views), (10, Some(10)));
        let claim = |slot, ticket, amount: i64| Claim {
            cell: Cell {
                slot,
                period: 0,
                arm: 0,
            },
            ticket,
            item: 0,
            claimed: Claimed::new(amount.min(cap), false),
        };
        let batch = Batch {
            replica: 1,
            sequence: 2,
            acknowledged_slot: 20,
            last_record: Record(vec![0]),
            claims: vec![claim(10, 1, 9), claim(20, 2, 20), claim(20, 3, 45)],
            cap: cap as u64,
            ..Batch::default()
        };
        assert_eq!(store.apply(name, first.next, &batch), Ok(10));
        let [(_, counts)] = store.read(name, first.next).unwrap().cells[..] else {
            panic!("only slot 20 should have changed");
        };
        let values = if cap == 0 { (0, 0) } else { (20 + 45, 30 + 50) };
        assert_eq!((counts.views, counts.conversions, counts.late), (5, 2, 0));
        assert_eq!((counts.value, counts.full_value), values);
    }
}

#[cfg(feature = "sqlite")]
mod sqlite {
    use super::*;

    const COOKIE: &str = "AQIAAAACADbCIMuiAQAA9TtuP7AzSocAAAAAAADgP2N0xROT71OKD14j9CESgJws";

    fn copy(name: &str) -> (tempfile::TempDir, String) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.db");
        std::fs::copy(fixture(name), &path).unwrap();
        (folder, path.display().to_string())
    }

    #[test]
    fn format_1_opens() {
        let (_folder, path) = copy("store-v1.sqlite");
        check_format_1(connect(&path), COOKIE);
    }

    #[test]
    fn format_2_opens() {
        let (_folder, path) = copy("store-v2.sqlite");
        check_format_2(connect(&path));
        let (_folder, path) = copy("store-v2-late.sqlite");
        check_late_tickets(connect(&path));
    }

    #[test]
    fn opening_only_what_exists_leaves_an_older_format_as_it_is() {
        let (_folder, path) = copy("store-v2.sqlite");
        let error = multiarm::store::open_existing(&path).map(drop).unwrap_err();
        assert!(error.to_string().contains("it has format 2"), "{error}");
        assert!(std::fs::read(path).unwrap() == std::fs::read(fixture("store-v2.sqlite")).unwrap());
    }

    #[test]
    fn an_upgrade_that_fails_at_its_last_step_leaves_format_1() {
        let (_folder, path) = copy("store-v1.sqlite");
        let connection = rusqlite::Connection::open(&path).unwrap();
        let obstacle = "CREATE TRIGGER delete_users AFTER DELETE ON records BEGIN SELECT 1; END";
        connection.execute_batch(obstacle).unwrap();
        experiment::SqliteStore::open(&path).unwrap_err();
        let query = "SELECT user_version FROM pragma_user_version, experiments WHERE forgotten = 0";
        assert_eq!(connection.query_one(query, [], |row| row.get(0)), Ok(1));
        connection
            .execute_batch("DROP TRIGGER delete_users")
            .unwrap();
        check_format_1(connect(&path), COOKIE);
    }

    #[cfg(unix)]
    #[test]
    fn a_process_killed_while_it_upgrades_leaves_a_whole_file() {
        for round in 0..20 {
            let (_folder, path) = copy("store-v1.sqlite");
            let mut process = crate::fleet::Process::start(&path, &[]);
            process.order("many 0");
            std::thread::sleep(Duration::from_micros(500 * round));
            drop(process);
            check_format_1(connect(&path), COOKIE);
        }
    }
}

#[cfg(all(unix, feature = "redis"))]
mod redis {
    use super::*;
    use crate::redis_server::Server;

    fn serve(name: &str) -> Server {
        let folder = tempfile::tempdir().unwrap();
        std::fs::copy(fixture(name), folder.path().join("dump.rdb")).unwrap();
        Server::start_in(folder, &["--appendonly", "no"])
    }

    #[test]
    fn format_1_opens_and_its_first_write_upgrades_it() {
        let server = serve("store-v1.rdb");
        let head: Vec<String> = server.query("KEYS *:head").unwrap();
        let format = || {
            server
                .query::<u8>(&format!("HGET {} format", head[0]))
                .unwrap()
        };
        assert_eq!(format(), 1);
        check_format_1(
            connect(&server.url()),
            "AQIAAAACADnCIMuiAQAArRv9eMMg7QwAAAAAAADgP2OspgKZlD12G3D_i875R8cr",
        );
        assert_eq!(format(), 3);
    }

    #[test]
    fn views_that_an_old_replica_adds_before_the_upgrade_are_not_taken_for_a_loss() {
        let server = serve("store-v1.rdb");
        let query = |command: String| server.query::<Vec<String>>(&command).unwrap();
        let run = |command: String| server.query::<u64>(&command).unwrap();
        let head = query("KEYS *:head".into()).remove(0);
        let key = |name| head.replace(":head", name);
        // Opening starts a period, which upgrades. Only opening within the last period does not.
        let [cell] = &query(format!("ZRANGE {} -1 -1", key(":changed")))[..] else {
            panic!("the fixture has no cell");
        };
        let slot_end: u64 = cell.split(':').next().unwrap().parse().unwrap();
        let store = crate::clocks::Skewed::new(connect(&server.url()));
        store.stop_at(slot_end - 1);
        let experiment = builder().open(store).unwrap();
        assert_eq!(run(format!("HGET {head} format")), 1);

        // This is what the script of format 1 writes for five views.
        let version = run(format!("HINCRBY {head} version 1"));
        run(format!("HINCRBY {} v{cell} 5", key(":counts")));
        run(format!("ZADD {} {version} {cell}", key(":changed")));

        traffic(&experiment, 10);
        experiment.sync().unwrap();
        assert_eq!(totals(&experiment), (2_015, 201));
    }

    #[test]
    fn format_2_opens() {
        let server = serve("store-v2.rdb");
        check_format_2(connect(&server.url()));
        let server = serve("store-v2-late.rdb");
        check_late_tickets(connect(&server.url()));
    }
}
