//! What each option adds to a round of Thompson sampling.

use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Builder, Generator, RewardScale};

use crate::timing::{median, plain, rate, round, round_time, seasoned, seconds};

/// From the number of arms and a seed.
type Setup = fn(usize, u64) -> Builder<usize>;

pub const OPTIONS: [(&str, Setup); 5] = [
    ("no option", plain),
    ("half-life 5,000", |arms, seed| {
        plain(arms, seed).half_life(5_000)
    }),
    ("detect_changes", |arms, seed| {
        plain(arms, seed).detect_changes()
    }),
    ("amounts", |arms, seed| {
        plain(arms, seed).scale(RewardScale::new(0, 100).unwrap())
    }),
    ("learned prior", |arms, seed| {
        Bandit::builder(0..arms).seed(seed)
    }),
];

const ARMS: [usize; 6] = [10, 100, 1_000, 10_000, 100_000, 1_000_000];

pub fn options() {
    for (start, plays) in [("new arms", 0), ("1,000 plays each", 1_000)] {
        println!("  from {start}: {:?}", OPTIONS.map(|(name, _)| name));
        for arms in ARMS {
            // Each option is timed against the same three plain bandits.
            let time = |builder| round_time(seasoned(builder, plays), 100_000);
            let base = [0, 1, 2].map(|seed| time(plain(arms, seed)));
            print!("  | {arms} | {:.0} ns |", base.iter().sum::<f64>() / 3.0);
            for (_, builder) in &OPTIONS[1..] {
                let (with, without) =
                    median(3, |seed| (time(builder(arms, seed)), base[seed as usize]));
                print!(" {:.2}× |", with / without);
            }
            println!();
        }
    }
}

/// A bandit that learns its prior, against one that is given the prior that the first ends with.
/// Each has had 30 plays an arm, so that they go on to play alike.
pub fn refitting() {
    for arms in [21, 100, 1_000, 10_000, 100_000, 1_000_000] {
        // With few arms, a run's time depends mostly on how soon one of them takes the lead.
        let runs = if arms <= 100 { 101 } else { 5 };
        let (learning, given) = median(runs, |seed| {
            let mut luck = Generator::seed_from_u64(!seed);
            let mut learning = seasoned(Bandit::builder(0..arms).seed(seed), 30);
            (0..arms / 2).for_each(|_| round(&mut learning, &mut luck));
            let mut given = plain(arms, seed).prior(learning.prior()).build().unwrap();
            for (arm, posterior) in &learning {
                let successes = posterior.successes() as u64;
                given
                    .record_plays(arm, successes, posterior.plays())
                    .unwrap();
            }
            (round_time(learning, 300_000), round_time(given, 300_000))
        });
        println!("  {arms} arms: {:.2}× ({learning:.0} ns)", learning / given);
    }
}

pub fn sharing() {
    const ROUNDS: u32 = 1_000_000;
    for arms in [2, 5, 10] {
        let (shared, alone) = median(7, |seed| {
            let shared = seasoned(plain(arms, seed), 0).share();
            let mut luck = Generator::seed_from_u64(u64::MAX);
            let mut play = |rounds| {
                for _ in 0..rounds {
                    let play = shared.play();
                    let paid = luck.random::<f64>() < rate(*play.arm(), arms);
                    play.finish(paid).unwrap();
                }
            };
            play(ROUNDS / 5);
            let time = 1e9 * seconds(|| play(ROUNDS)) / f64::from(ROUNDS);
            (time, round_time(seasoned(plain(arms, seed), 0), ROUNDS))
        });
        let (detecting, without) = median(7, |seed| {
            let time = |builder| round_time(seasoned(builder, 0), ROUNDS);
            (
                time(plain(arms, seed).detect_changes()),
                time(plain(arms, seed)),
            )
        });
        println!(
            "  {arms} arms: shared {:.2}× ({shared:.0} ns), detect_changes {:.2}× ({detecting:.0} ns)",
            shared / alone,
            detecting / without
        );
    }
}
