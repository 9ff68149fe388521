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
    const ROUNDS: u32 = 500_000;
    let shared_time = |builder: Builder<usize>, threads: u32| {
        let shared = seasoned(builder, 0).share();
        let arms = shared.lock().arm_count();
        let play = |rounds, seed| {
            let mut luck = Generator::seed_from_u64(seed);
            for _ in 0..rounds {
                let play = shared.play();
                let paid = luck.random::<f64>() < rate(*play.arm(), arms);
                play.finish(paid).unwrap();
            }
        };
        play(ROUNDS / 5, u64::MAX);
        let on_each = || {
            std::thread::scope(|scope| {
                (0..threads).for_each(|thread| {
                    _ = scope.spawn(move || play(ROUNDS / threads, thread.into()))
                });
            })
        };
        1e9 * seconds(on_each) / f64::from(ROUNDS)
    };
    println!("  against a plain round: shared, on two threads, detect_changes, shared with it");
    for arms in [2, 5, 10, 1_000] {
        let time = |builder| round_time(seasoned(builder, 0), ROUNDS);
        let forms: [&dyn Fn(Builder<usize>) -> f64; 4] = [
            &|builder| shared_time(builder, 1),
            &|builder| shared_time(builder, 2),
            &|builder| time(builder.detect_changes()),
            &|builder| shared_time(builder.detect_changes(), 1),
        ];
        print!("  | {arms} |");
        for form in forms {
            let (with, without) =
                median(5, |seed| (form(plain(arms, seed)), time(plain(arms, seed))));
            print!(" {:.1}× ({with:.0} ns) |", with / without);
        }
        println!();
    }
}

/// A choice among 10 arms, in a million against a thousand.
pub fn filtering() {
    type Call = fn(&mut Bandit<usize>) -> usize;
    let calls: [(&str, Call); 2] = [
        ("select_among", |bandit| bandit.select_among(0..10).unwrap()),
        ("decide_among", |bandit| {
            bandit.decide_among(0..10).unwrap().arm
        }),
    ];
    // A tenth of the arms have fallen, and none of those is eligible.
    let mut bandits = [1_000_000, 1_000].map(|arms| {
        let mut bandit = plain(arms, 0).detect_changes().build().unwrap();
        for arm in (0..10).chain(arms - arms / 10..arms) {
            bandit.record(arm, 900, 100).unwrap();
            bandit
                .record(
                    arm,
                    if arm < 10 { 90 } else { 1 },
                    if arm < 10 { 10 } else { 99 },
                )
                .unwrap();
        }
        bandit
    });
    for (name, call) in calls {
        let (large, small) = median(7, |_| {
            let time = |bandit: &mut Bandit<usize>| {
                seconds(|| (0..1_000).map(|_| call(bandit)).sum::<usize>())
            };
            bandits.each_mut().map(time).into()
        });
        println!(
            "  {name}: {:.2} µs, {:.2}× that in a thousand",
            1e3 * large,
            large / small
        );
    }
}
