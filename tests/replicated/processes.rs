//! Real processes on real stores, with `kill -9` for both. Each process is this test program,
//! running only `replica`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Duration;

use multiarm::replicated::Replicated;
use multiarm::{Bandit, store};

use crate::support::{NAME, manual, wait_until};

const PROCESSES: usize = 4;

fn bandit() -> Bandit<usize> {
    Bandit::new(0..=PROCESSES).unwrap()
}

/// Plays an arm of its own until it is killed. After each sync that goes well, it prints its plays.
#[test]
#[ignore = "not a test: the body of the processes that tests start"]
fn replica() {
    let (Ok(address), Ok(arm)) = (std::env::var("STORE"), std::env::var("ARM")) else {
        return;
    };
    let (replica, arm) = (
        manual(bandit(), store::open(&address).unwrap()),
        arm.parse::<usize>().unwrap(),
    );
    for round in 1_u64.. {
        (0..100).for_each(|turn| replica.update(arm, turn < 25).unwrap());
        if replica.sync().is_ok() {
            eprintln!("{}", 100 * round);
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Kills one process after another, and has `restart` kill and restart the store in between.
fn each_stored_result_counts_once(address: &str, mut restart: impl FnMut()) {
    let start = |arm: usize| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "processes::replica", "--ignored", "--nocapture"]);
        command.env("STORE", address).env("ARM", arm.to_string());
        let mut child = command
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        (
            child,
            lines.map(|line| line.unwrap().parse::<u64>().unwrap()),
        )
    };
    let mut processes: Vec<_> = (0..PROCESSES).map(start).collect();
    processes
        .iter_mut()
        .for_each(|(_, syncs)| _ = syncs.next().unwrap());
    let survivor = Replicated::builder(NAME, bandit()).sync_every(Duration::from_millis(20));
    let survivor = survivor.open(store::open(address).unwrap()).unwrap();

    let mut stored = Vec::new();
    for (arm, (mut child, mut syncs)) in processes.into_iter().enumerate() {
        survivor.update(PROCESSES, true).unwrap();
        if arm % 2 == 1 {
            restart();
        }
        // It must have stored more since the restart.
        let plays = || {
            survivor
                .sync()
                .map(|()| survivor.lock().posterior(arm).unwrap().plays())
        };
        wait_until(|| plays().is_ok());
        let before = plays().unwrap();
        let seen = syncs.find(|&plays| plays > before + 1_000).unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();
        stored.push(syncs.last().unwrap_or(seen));
    }

    // The server may still be at work on the last request of the last process.
    let newcomer = manual(bandit(), store::open(address).unwrap());
    wait_until(|| {
        survivor.sync().and(newcomer.sync()).is_ok() && survivor.lock().iter().eq(&*newcomer.lock())
    });
    let bandit = survivor.lock();
    for (arm, stored) in stored.into_iter().enumerate() {
        let counted = bandit.posterior(arm).unwrap();
        // The sync that was cut short may have been stored or not.
        assert!(
            [stored, stored + 100].contains(&counted.plays()),
            "{counted:?}, {stored}"
        );
        assert_eq!(counted.successes() * 4.0, counted.plays() as f64);
    }
    assert_eq!(
        bandit.posterior(PROCESSES).unwrap().plays(),
        PROCESSES as u64
    );
    assert_eq!(survivor.health().lost_events, 0);
}

#[cfg(feature = "sqlite")]
#[test]
fn on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    each_stored_result_counts_once(folder.path().join("store.db").to_str().unwrap(), || {});
}

#[cfg(feature = "redis")]
#[test]
fn on_redis() {
    let mut server = crate::redis_server::Server::start(&[]);
    each_stored_result_counts_once(&server.url(), || {
        server.kill();
        server.restart();
    });
}

#[cfg(feature = "postgres")]
#[test]
fn on_postgres() {
    let mut server = crate::postgres_server::PostgresServer::start(&["fsync=off"]);
    each_stored_result_counts_once(&server.url(), || {
        server.kill();
        server.restart();
    });
}
