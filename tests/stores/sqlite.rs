use std::fs;
use std::path::{Path, PathBuf};

use multiarm::Error;
use multiarm::experiment::SqliteStore;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::support::*;

fn run(path: impl AsRef<Path>, sql: &str) -> Connection {
    let connection = Connection::open(path).unwrap();
    connection.execute_batch(sql).unwrap();
    connection
}

fn files(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

#[test]
fn a_foreign_or_newer_file_is_refused_and_left_untouched() {
    type Make = fn(&Path);
    let makers: [(Make, &str); 6] = [
        (
            |path| fs::write(path, "some notes\n".repeat(100)).unwrap(),
            "not a multiarm store",
        ),
        (
            |path| fs::write(path, "\n").unwrap(),
            "not a multiarm store",
        ),
        (
            |path| drop(run(path, "CREATE TABLE experiments (name)")),
            "not a multiarm store",
        ),
        (
            |path| drop(run(path, "PRAGMA journal_mode = WAL; CREATE TABLE t (x)")),
            "not a multiarm store",
        ),
        (
            |path| drop(run(path, "PRAGMA application_id = 7")),
            "not a multiarm store",
        ),
        (
            |path| {
                open(SqliteStore::open(path).unwrap());
                run(path, "PRAGMA user_version = 4");
            },
            "it has format 4",
        ),
    ];
    for (make, message) in makers {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        make(&path);
        let before = files(folder.path());
        let error = SqliteStore::open(&path).unwrap_err();
        assert!(
            matches!(&error, Error::StoreFormat { reason } if reason.contains(message)),
            "{error}"
        );
        assert!(files(folder.path()) == before, "{message}");
    }
}

#[test]
fn a_foreign_files_log_is_not_folded_into_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    // As after a crash of the program that owns it.
    run(&path, "PRAGMA journal_mode = WAL; CREATE TABLE t (x)")
        .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)
        .unwrap();
    let contents = || ["file", "file-wal"].map(|name| fs::read(folder.path().join(name)).unwrap());
    let before = contents();
    assert!(matches!(
        SqliteStore::open(&path),
        Err(Error::StoreFormat { .. })
    ));
    assert!(contents() == before);
}

#[test]
fn a_file_upgraded_under_a_running_replica_is_not_written_to() {
    let backend = Backend::sqlite();
    let experiment = open(backend.store.clone());
    run(&backend.address, "PRAGMA user_version = 4");
    traffic(&experiment, 10);
    assert!(matches!(experiment.sync(), Err(Error::StoreFormat { .. })));
    run(&backend.address, "PRAGMA user_version = 3");
    assert_eq!(totals(&open(backend.store.clone())), (0, 0));
}

#[test]
fn a_path_that_cannot_keep_data_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    for path in [
        PathBuf::new(),
        folder.path().into(),
        folder.path().join("missing/store.db"),
    ] {
        assert!(matches!(SqliteStore::open(path), Err(Error::Store { .. })));
    }
}

#[test]
fn a_sync_times_out_on_a_lock_while_requests_go_on() {
    let backend = Backend::sqlite();
    let experiment = open(backend.store.clone());
    let holder = run(&backend.address, "BEGIN IMMEDIATE");
    traffic(&experiment, 100);
    std::thread::scope(|scope| {
        let sync = scope.spawn(|| experiment.sync());
        traffic(&experiment, 100);
        assert!(
            sync.join()
                .unwrap()
                .unwrap_err()
                .to_string()
                .contains("locked")
        );
    });
    drop(holder);
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (200, 20));
}

#[test]
fn experiments_on_a_locked_file_wait_out_one_time_out_between_them() {
    let backend = Backend::sqlite();
    let experiments = open_many(&backend.store, 12);
    let holder = run(&backend.address, "BEGIN IMMEDIATE");
    let all_fail = || {
        for experiment in experiments {
            experiment.assign();
            let error = experiment.close().unwrap_err();
            let source = std::error::Error::source(&error).unwrap();
            let code = source
                .downcast_ref::<rusqlite::Error>()
                .unwrap()
                .sqlite_error_code();
            assert_eq!(code, Some(rusqlite::ErrorCode::DatabaseBusy));
        }
    };
    while_hung(all_fail, move || drop(holder));
}

#[cfg(unix)]
#[test]
fn the_guides_backup_is_whole_and_for_its_owner_alone() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    let experiment = open(SqliteStore::open(folder.path().join("experiments.db")).unwrap());
    traffic(&experiment, 100);
    experiment.sync().unwrap();
    let command = format!("umask 022; {}", line_of_the_guide("(umask"));
    let mut shell = std::process::Command::new("sh");
    let status = shell.args(["-c", &command]).current_dir(&folder).status();
    assert!(
        status.unwrap().success(),
        "this test needs the `sqlite3` program"
    );

    let copy = folder.path().join("backup.db");
    assert_eq!(
        fs::metadata(&copy).unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(totals(&open(SqliteStore::open(copy).unwrap())), (100, 10));
}

#[cfg(unix)]
#[test]
fn a_replica_waits_out_a_deleted_file_and_joins_the_one_that_replaces_it() {
    let backend = Backend::sqlite();
    let old = open(backend.store.clone());
    for suffix in ["", "-wal", "-shm"] {
        fs::remove_file(format!("{}{suffix}", backend.address)).unwrap();
    }
    traffic(&old, 10);
    assert!(
        old.sync()
            .unwrap_err()
            .to_string()
            .ends_with("has been deleted")
    );

    // Closing the old file must not harm the new one.
    let new = open(connect(&backend.address));
    traffic(&new, 20);
    new.sync().unwrap();
    assert_eq!(
        old.sync(),
        Err(Error::EventsLost {
            views: 10,
            conversions: 1
        })
    );
    traffic(&old, 30);
    old.close().unwrap();
    assert_eq!(totals(&open(connect(&backend.address))), (50, 5));
}

#[cfg(unix)]
#[test]
fn a_file_that_is_replaced_beside_its_old_log_is_not_opened() {
    let (backend, other) = (Backend::sqlite(), Backend::sqlite());
    let experiment = open(backend.store.clone());
    drop(other.store);
    let contents = fs::read(&other.address).unwrap();
    fs::rename(&other.address, &backend.address).unwrap();
    assert!(experiment.sync().unwrap_err().to_string().contains("-wal"));
    assert!(fs::read(&backend.address).unwrap() == contents);
}

#[cfg(unix)]
#[test]
fn a_new_file_and_its_log_are_private_until_their_owner_says_otherwise() {
    use std::os::unix::fs::PermissionsExt;

    let backend = Backend::sqlite();
    open(backend.store.clone());
    let mode = |suffix| {
        fs::metadata(format!("{}{suffix}", backend.address))
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    assert_eq!(["", "-wal"].map(mode), [0o600; 2]);

    fs::set_permissions(&backend.address, fs::Permissions::from_mode(0o660)).unwrap();
    connect(&backend.address);
    assert_eq!(mode(""), 0o660);

    // An empty file is a new one too.
    let empty = format!("{}-empty", backend.address);
    fs::write(&empty, "").unwrap();
    fs::set_permissions(&empty, fs::Permissions::from_mode(0o644)).unwrap();
    connect(&empty);
    assert_eq!(mode("-empty"), 0o600);
}

#[test]
fn a_database_in_memory_is_shared_by_its_clones_alone() {
    let store = SqliteStore::open(":memory:").unwrap();
    let experiment = open(store.clone());
    traffic(&experiment, 10);
    experiment.close().unwrap();
    assert_eq!(totals(&open(store)), (10, 1));
    assert_eq!(totals(&open(connect(":memory:"))), (0, 0));
}

#[cfg(unix)]
#[test]
fn a_file_that_is_replaced_behind_a_symbolic_link_has_the_same_guard() {
    let (backend, other) = (Backend::sqlite(), Backend::sqlite());
    let link = format!("{}-link", other.address);
    std::os::unix::fs::symlink(&backend.address, &link).unwrap();
    let experiment = started(&link);
    drop(other.store);
    let contents = fs::read(&other.address).unwrap();
    fs::rename(&other.address, &backend.address).unwrap();
    traffic(&experiment, 10);
    assert!(experiment.sync().unwrap_err().to_string().contains("-wal"));
    drop(experiment);
    assert!(fs::read(&backend.address).unwrap() == contents);
}

#[test]
fn a_large_experiment_is_deleted_in_short_steps_and_a_new_one_inherits_nothing() {
    let backend = Backend::sqlite();
    open(backend.store.clone()).visit_user("u").unwrap();
    let fill =
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT 100000)
                INSERT INTO users SELECT 1, CAST(printf('%016d', n) AS BLOB), x'00' FROM numbers";
    let connection = run(&backend.address, fill);
    let count = |query| {
        connection
            .query_one(query, [], |row| row.get::<_, u64>(0))
            .unwrap()
    };
    // This cuts the deletion short, as a crash would.
    let obstacle = "CREATE TRIGGER obstacle BEFORE DELETE ON users WHEN old.user = CAST(printf('%016d', 50000) AS BLOB)
                    BEGIN SELECT raise(ABORT, 'cut short'); END";
    run(&backend.address, obstacle);
    multiarm::experiment::delete(&backend.store, "test").unwrap_err();
    // The steps before it were each committed, and so gave up the lock.
    assert!((50_000..70_000).contains(&count("SELECT count(*) FROM users")));

    let new = started(&backend.address);
    new.visit_user("u").unwrap();
    run(&backend.address, "DROP TRIGGER obstacle");
    multiarm::experiment::delete(&backend.store, "another name").unwrap();
    new.sync().unwrap();
    assert_eq!(
        (count("SELECT count(*) FROM users"), totals(&new)),
        (1, (101, 10))
    );
}

#[test]
fn a_forgotten_user_leaves_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");
    let experiment = open(SqliteStore::open(&path).unwrap());
    experiment.visit_user("u").unwrap();
    let hash: Vec<u8> =
        (run(&path, "").query_one("SELECT user FROM users", [], |row| row.get(0))).unwrap();
    experiment.visit_user("another").unwrap();
    experiment.forget_user("u").unwrap();
    experiment.close().unwrap();
    for (_, bytes) in files(folder.path()) {
        assert!(!bytes.windows(hash.len()).any(|part| part == hash));
    }
}

#[test]
fn an_address_is_a_path_only_if_it_looks_like_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a=b.db");
    let error = multiarm::store::open_existing(&path).map(drop).unwrap_err();
    assert!(
        error.to_string().contains("there is no store at"),
        "{error}"
    );
    assert_eq!(files(folder.path()), []);
    drop(started(&format!("sqlite://{}", path.display())));
    assert_eq!(
        totals(&open(multiarm::store::open_existing(&path).unwrap())),
        (100, 10)
    );
    let error = multiarm::store::open("mysql://app@db/app")
        .map(drop)
        .unwrap_err();
    assert!(error.to_string().contains("must start with"), "{error}");
}
