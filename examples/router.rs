//! Routes requests from many threads among five providers, of which the best goes down for a while.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use multiarm::rand::{self, RngExt};
use multiarm::{Bandit, Error, SharedBandit};

/// Each provider, and the share of requests that it answers in time.
const PROVIDERS: [(&str, f64); 5] = [
    ("north", 0.97),
    ("east", 0.92),
    ("south", 0.90),
    ("west", 0.85),
    ("backup", 0.80),
];
const THREADS: usize = 64;
const TIME_OUT: Duration = Duration::from_millis(5);

/// The run is printed in stretches of this many requests. North is down for some of them.
const STRETCH: usize = 4_000;
const STRETCHES: usize = 12;
const OUTAGE: std::ops::Range<usize> = 4..7;

/// The requests that each provider got in each stretch.
type Traffic = [[AtomicUsize; PROVIDERS.len()]; STRETCHES];

struct TimedOut;

/// Stands in for a network call with a time-out.
fn call(provider: usize, stretch: usize) -> Result<(), TimedOut> {
    let is_down = provider == 0 && OUTAGE.contains(&stretch);
    if is_down || !rand::rng().random_bool(PROVIDERS[provider].1) {
        thread::sleep(TIME_OUT);
        return Err(TimedOut);
    }
    thread::sleep(TIME_OUT / 5);
    Ok(())
}

/// All that a request's handler has to do.
fn handle(router: &SharedBandit<&str>, stretch: usize, traffic: &Traffic) -> Result<(), TimedOut> {
    let play = router.play();
    let provider = PROVIDERS.iter().position(|(name, _)| name == play.arm());
    let provider = provider.expect("every arm is a provider");
    traffic[stretch][provider].fetch_add(1, Ordering::Relaxed);
    // A time-out returns here and drops the play, which counts as a failure.
    call(provider, stretch)?;
    play.finish(true).expect("true is a valid reward");
    Ok(())
}

fn main() -> Result<(), Error> {
    let names = PROVIDERS.map(|(name, _)| name);
    let router = Bandit::builder(names).detect_changes().build()?.share();

    let (requests, traffic) = (AtomicUsize::new(0), Traffic::default());
    let failures: [AtomicUsize; STRETCHES] = Default::default();
    let serve = || {
        let next = || requests.fetch_add(1, Ordering::Relaxed) / STRETCH;
        for stretch in std::iter::repeat_with(next).take_while(|&stretch| stretch < STRETCHES) {
            if handle(&router, stretch, &traffic).is_err() {
                failures[stretch].fetch_add(1, Ordering::Relaxed);
            }
        }
    };
    thread::scope(|scope| (0..THREADS).for_each(|_| _ = scope.spawn(serve)));

    print!("{:>8}", "requests");
    names.iter().for_each(|name| print!("{name:>8}"));
    println!("{:>11}", "timed out");
    let percent =
        |count: &AtomicUsize| 100.0 * count.load(Ordering::Relaxed) as f64 / STRETCH as f64;
    for (stretch, counts) in traffic.iter().enumerate() {
        print!("{:>8}", (stretch + 1) * STRETCH);
        counts
            .iter()
            .for_each(|count| print!("{:>7.0}%", percent(count)));
        let note = if OUTAGE.contains(&stretch) {
            "  north is down"
        } else {
            ""
        };
        println!("{:>10.1}%{note}", percent(&failures[stretch]));
    }
    println!("\n{}", router.lock().report());
    Ok(())
}
