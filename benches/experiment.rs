//! What an experiment costs a service, in time and memory. Each time is the median of its rounds.
//!
//! ```text
//! cargo bench --features experiment --bench experiment
//! ```

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use multiarm::Error;
use multiarm::experiment::{Assignment, Experiment, MemoryStore, Ticket};

const ROUNDS: usize = 21;
const VIEWS: u32 = 1_000_000;

fn main() {
    requests();
    checkout();
    outage();
    threads();
    memory();
    age();
}

fn open(arms: usize, store: MemoryStore) -> Experiment {
    let arms = (0..arms).map(|arm| arm.to_string());
    Experiment::builder("bench", arms)
        .manual_sync()
        .open(store)
        .unwrap()
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64()
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn repeat<T>(times: u32, call: impl Fn() -> T) {
    (0..times).for_each(|_| drop(black_box(call())));
}

fn time_call<T>(name: &str, call: impl Fn() -> T) {
    let time = median(
        (0..ROUNDS)
            .map(|_| seconds(|| repeat(100_000, &call)))
            .collect(),
    );
    println!("{name:<40}{:>6.0} ns", time * 1e4);
}

fn requests() {
    let (few, many) = (open(4, MemoryStore::new()), open(32, MemoryStore::new()));
    let cookie = few.assign().ticket().to_string();
    time_call("assign, 4 arms", || few.assign());
    time_call("assign, 32 arms", || many.assign());
    time_call("assign, and sign the ticket", || few.assign().ticket());
    time_call("assign, and write the ticket as text", || {
        few.assign().ticket().to_string()
    });
    time_call("visit, with a cookie", || {
        few.visit(Some(black_box(&cookie)))
    });

    time_event("convert", &few, |ticket| few.convert(ticket));
}

/// Times a call that takes each ticket once.
fn time_event<T>(name: &str, experiment: &Experiment, call: impl Fn(&Ticket) -> Result<T, Error>) {
    let round = |_| {
        let shown = std::iter::repeat_with(|| experiment.assign()).filter(Assignment::is_counted);
        let tickets: Vec<_> = shown.take(10_000).map(|shown| shown.ticket()).collect();
        experiment.sync().unwrap();
        seconds(|| assert!(tickets.iter().all(|ticket| call(ticket).is_ok())))
    };
    let time = median((0..ROUNDS).map(round).collect());
    println!("{name:<40}{:>6.0} ns", time * 1e5);
}

fn checkout() {
    let experiment = Experiment::builder("bench", ["0", "1", "2", "3"])
        .control("0")
        .exposure(0.5)
        .guardrail("refund", 0.5)
        .values(500.0)
        .manual_sync()
        .open(MemoryStore::new())
        .unwrap();
    time_call("assign, at an exposure of a half", || experiment.assign());
    time_event("add_value", &experiment, |ticket| {
        experiment.add_value(ticket, "order 17", 59.9)
    });
    time_event("record", &experiment, |ticket| {
        experiment.record(ticket, "refund")
    });
}

fn outage() {
    // The store reads its clock in every call, so it hangs while this lock is held.
    let gate = Arc::new(Mutex::new(()));
    let clock = Arc::clone(&gate);
    let experiment = open(
        4,
        MemoryStore::with_clock(move || {
            drop(clock.lock());
            SystemTime::now()
        }),
    );
    let requests = || {
        seconds(|| {
            repeat(20_000, || {
                experiment.convert(&experiment.assign().ticket()).unwrap()
            })
        })
    };
    let round = |_| {
        experiment.sync().unwrap();
        let healthy = requests();
        experiment.sync().unwrap();
        let hang = gate.lock();
        std::thread::scope(|scope| {
            scope.spawn(|| experiment.sync().unwrap());
            let hung = requests();
            drop(hang);
            hung / healthy
        })
    };
    let ratio = median((0..ROUNDS).map(round).collect());
    println!("assign and convert while a sync hangs: {ratio:.2}x the usual time");
}

fn threads() {
    // One thread for each entry.
    let throughput = |experiments: &[&Experiment]| {
        let time = seconds(|| {
            std::thread::scope(|scope| {
                for experiment in experiments {
                    scope.spawn(|| repeat(VIEWS, || experiment.assign().ticket()));
                }
            });
        });
        experiments.len() as f64 / time
    };
    let (experiment, other) = (&open(4, MemoryStore::new()), &open(4, MemoryStore::new()));
    let round = |_| {
        let one = throughput(&[experiment]);
        (
            throughput(&[experiment, experiment]) / one,
            throughput(&[experiment, other]) / one,
        )
    };
    let (shared, apart) = (0..ROUNDS).map(round).unzip();
    let (shared, apart) = (median(shared), median(apart));
    println!("two threads against one: {shared:.2}x, or {apart:.2}x if they share nothing");

    experiment.sync().unwrap();
    let counted: u64 = experiment.report().arms().iter().map(|arm| arm.views).sum();
    println!(
        "views counted: {counted} of {}",
        4 * ROUNDS as u64 * u64::from(VIEWS)
    );
}

fn memory() {
    let held = |views| {
        let mut kept = None;
        let used = allocation_counter::measure(|| {
            let experiment = kept.insert(open(4, MemoryStore::new()));
            repeat(views, || experiment.assign());
            experiment.sync().unwrap();
        });
        used.bytes_current
    };
    held(1); // The first use sets up each library's own state.
    println!(
        "bytes held after 1,000 views: {}; after 10,000,000: {}",
        held(1_000),
        held(10_000_000)
    );
}

/// An experiment with 400 views a period, whose clock moves a period at each sync.
struct Aging {
    experiment: Experiment,
    periods: Arc<AtomicU64>,
}

impl Aging {
    fn new(periods: usize, window_in_hours: u64) -> Self {
        let clock = Arc::new(AtomicU64::new(1_000));
        let time = Arc::clone(&clock);
        let store = MemoryStore::with_clock(move || {
            UNIX_EPOCH + Duration::from_secs(600 * time.load(Ordering::Relaxed))
        });
        let aging = Self {
            experiment: Experiment::builder("bench", ["0", "1", "2", "3"])
                .window(Duration::from_secs(3_600 * window_in_hours))
                .manual_sync()
                .open(store)
                .unwrap(),
            periods: clock,
        };
        for _ in 0..periods {
            aging.time_period();
        }
        aging
    }

    /// Returns the time that the sync took.
    fn time_period(&self) -> f64 {
        for view in 0..400 {
            let shown = self.experiment.assign();
            if view % 25 == 0 {
                self.experiment.convert(&shown.ticket()).unwrap();
            }
        }
        self.periods.fetch_add(1, Ordering::Relaxed);
        seconds(|| self.experiment.sync().unwrap())
    }
}

fn age() {
    let (old, young) = (Aging::new(50_000, 1), Aging::new(50, 1));
    let (old_times, young_times) = (0..ROUNDS)
        .map(|_| (old.time_period(), young.time_period()))
        .unzip();
    let (late, early) = (median(old_times) * 1e6, median(young_times) * 1e6);
    println!(
        "a sync that starts a period: {early:.0} µs after 50 periods, {late:.0} µs after 50,000 ({:.2}x)",
        late / early
    );

    let slow = Aging::new(2_500, 14 * 24);
    let time = median((0..ROUNDS).map(|_| slow.time_period()).collect());
    println!("the same, with a window of 14 days: {:.0} µs", time * 1e6);

    let report = median(
        (0..ROUNDS)
            .map(|_| seconds(|| old.experiment.report()))
            .collect(),
    );
    println!(
        "after 50,000 periods, a report takes {:.0} µs",
        report * 1e6
    );
}
