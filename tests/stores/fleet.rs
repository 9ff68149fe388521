//! Several processes on one store. Each is this test program, running only `replica`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::Duration;

use multiarm::experiment::store::Cursor;
use multiarm::experiment::{Experiment, MemoryStore, Store};

use crate::support::*;

on_durable_stores!(
    four_racing_processes_count_as_one_would,
    a_replica_killed_mid_sync_loses_only_what_was_unsynced,
    hundreds_of_experiments_share_a_few_threads
);

/// Takes orders on standard input, and answers each on standard error.
#[test]
#[ignore = "not a test: the body of the processes that tests start"]
fn replica() {
    let Ok(address) = std::env::var("STORE") else {
        return;
    };
    let mut replica = Replica(None);
    for order in std::io::stdin().lines() {
        let order = order.unwrap();
        let answer = match order.split_once(' ').unwrap() {
            #[cfg(feature = "replicated")]
            ("fork", how) => crate::forks::run(&address, how),
            ("connect", _) => format!("{:?}", multiarm::store::open(&address).err()),
            ("many", count) => most_threads(&address, count.parse().unwrap()).to_string(),
            _ => replica.obey(&order, || connect(&address)),
        };
        eprintln!("{answer}");
    }
}

/// The most threads that this process gains while `count` experiments each sync a view. It is 0
/// where there is no `/proc` to count them in.
fn most_threads(address: &str, count: usize) -> usize {
    let threads = || std::fs::read_dir("/proc/self/task").map_or(0, Iterator::count);
    let (before, mut most) = (threads(), 0);
    let experiments = open_many(&connect(address), count);
    for experiment in &experiments {
        experiment.assign();
    }
    while experiments
        .iter()
        .any(|experiment| totals(experiment).0 == 0)
    {
        most = most.max(threads() - before);
        std::thread::sleep(Duration::from_millis(5));
    }
    most
}

struct Replica(Option<Experiment>);

impl Replica {
    fn obey<S: Store>(&mut self, order: &str, store: impl Fn() -> S) -> String {
        let (verb, argument) = order.split_once(' ').unwrap();
        if verb == "open" {
            // Each replica lists the arms in an order of its own.
            let seed = argument.parse().unwrap();
            let arms = ["a", "b", "c", "d"]
                .into_iter()
                .cycle()
                .skip(seed as usize)
                .take(4);
            self.0 = Some(
                Experiment::builder("test", arms)
                    .seed(seed)
                    .manual_sync()
                    .open(store())
                    .unwrap(),
            );
            return format!("{:?}", self.0.as_ref().unwrap().report().arms());
        }
        let experiment = self.0.as_ref().unwrap();
        match verb {
            // Answers with the tickets of every fiftieth view.
            "assign" => {
                let views: Vec<_> = (0..argument.parse().unwrap())
                    .map(|_| experiment.assign())
                    .collect();
                views
                    .iter()
                    .step_by(50)
                    .map(|shown| format!("{} ", shown.ticket()))
                    .collect()
            }
            "convert" => {
                for ticket in argument.split_whitespace() {
                    experiment.convert(&ticket.parse().unwrap()).unwrap();
                }
                format!("{:?}", experiment.sync())
            }
            "loop" => loop {
                traffic(experiment, argument.parse().unwrap());
                experiment.sync().unwrap();
                eprintln!("synced");
            },
            _ => panic!("unknown order {verb}"),
        }
    }
}

pub struct Process {
    child: Child,
    answers: Lines<BufReader<ChildStderr>>,
}

impl Process {
    pub fn start(address: &str, environment: &[(&str, &std::path::Path)]) -> Self {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["fleet::replica", "--exact", "--ignored", "--nocapture"])
            .env("STORE", address)
            .envs(environment.iter().copied())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            answers: BufReader::new(child.stderr.take().unwrap()).lines(),
            child,
        }
    }

    pub fn order(&mut self, order: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{order}").unwrap();
    }

    pub fn ask(&mut self, order: &str) -> String {
        self.order(order);
        self.answer()
    }

    pub fn answer(&mut self) -> String {
        let answer = self.answers.next().unwrap().unwrap();
        // A panic's message starts with an empty line.
        assert!(
            !answer.is_empty(),
            "{:?}",
            self.answers.by_ref().collect::<Vec<_>>()
        );
        answer
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// A million views, with each conversion sent to two other replicas. `all` gives each replica its
/// order, and returns their answers.
fn play(mut all: impl FnMut([String; 4]) -> [String; 4]) {
    let tickets = all([(); 4].map(|()| "assign 250000".into()));
    for shift in [1, 2] {
        let answers =
            all([0, 1, 2, 3].map(|replica| format!("convert {}", tickets[(replica + shift) % 4])));
        assert_eq!(answers, ["Ok(())"; 4]);
    }
}

fn four_racing_processes_count_as_one_would(backend: &Backend) {
    let mut processes = [(); 4].map(|()| Process::start(&backend.address, &[]));
    let mut all = |orders: [String; 4]| {
        processes
            .iter_mut()
            .zip(orders)
            .for_each(|(process, order)| process.order(&order));
        processes.each_mut().map(Process::answer)
    };
    let opens = [0, 1, 2, 3].map(|seed| format!("open {seed}"));
    let arms = all(opens.clone());
    assert!(arms.iter().all(|seen| *seen == arms[0]), "{arms:?}");
    play(all);
    let durable = open(backend.store.clone());
    assert_eq!(totals(&durable), (1_000_000, 20_000));

    let memory = MemoryStore::new();
    let report = durable.report();
    Experiment::builder("test", report.arms().iter().map(|arm| &arm.name))
        .open(memory.clone())
        .unwrap();
    let mut replicas = [(); 4].map(|()| Replica(None));
    let mut all = |orders: [String; 4]| {
        std::array::from_fn(|i| replicas[i].obey(&orders[i], || memory.clone()))
    };
    all(opens);
    play(all);
    assert_eq!(open(memory).report().arms(), report.arms());
}

fn a_replica_killed_mid_sync_loses_only_what_was_unsynced(backend: &Backend) {
    const VIEWS: u64 = 10_000;
    let mut stored = 0;
    for round in 0..12 {
        let mut process = Process::start(&backend.address, &[]);
        process.ask("open 0");
        process.ask(&format!("loop {VIEWS}"));
        std::thread::sleep(Duration::from_micros(1_300 * round));
        process.child.kill().unwrap();
        let acknowledged = 1 + process.answers.by_ref().count() as u64;

        // Redis may yet run a request that was on its way.
        std::thread::sleep(Duration::from_millis(50));
        let cells = backend.store.read("test", Cursor::default()).unwrap().cells;
        let views: u64 = cells.iter().map(|(_, counts)| counts.views).sum();
        let conversions: u64 = cells.iter().map(|(_, counts)| counts.conversions).sum();
        assert_eq!(views, 10 * conversions, "part of a batch was stored");
        assert!(
            [acknowledged, acknowledged + 1]
                .map(|syncs| stored + syncs * VIEWS)
                .contains(&views)
        );
        stored = views;
    }
}

fn hundreds_of_experiments_share_a_few_threads(backend: &Backend) {
    let answer = Process::start(&backend.address, &[]).ask("many 200");
    assert!(answer.parse::<usize>().unwrap() <= 14, "{answer}");
}

#[cfg(feature = "sqlite")]
#[test]
fn processes_race_to_create_the_file() {
    let folder = tempfile::tempdir().unwrap();
    for round in 0..15 {
        let path = folder.path().join(round.to_string());
        let mut processes = [(); 4].map(|()| Process::start(path.to_str().unwrap(), &[]));
        std::thread::sleep(Duration::from_millis(10));
        (0..)
            .zip(&mut processes)
            .for_each(|(seed, process)| process.order(&format!("open {seed}")));
        let arms = processes.each_mut().map(Process::answer);
        assert!(arms.iter().all(|seen| *seen == arms[0]), "{arms:?}");
    }
}
