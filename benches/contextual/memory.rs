//! The heap that a bandit takes as its results grow.

use multiarm::Generator;
use multiarm::rand::SeedableRng;
use multiarm::sim::Environment;

use crate::worlds::clicks::Clicks;
use crate::worlds::shop::Shop;
use crate::{Outcome, open};

pub fn print() -> Outcome {
    println!("| World | Results | MB held | MB at the peak |");
    let clicks = Clicks::new(0.15, 0).with_id_and_time();
    print_rows(
        "Clicks, with an id and a time",
        clicks,
        &[100_000, 1_000_000, 10_000_000],
    )?;
    print_rows(
        "A shop of 100,000 items",
        Shop::new(100_000, 0, 0),
        &[0, 1_000_000],
    )
}

/// Prints a row at each of `stops`. The world's arms must not change.
fn print_rows(name: &str, mut world: impl Environment, stops: &[u64]) -> Outcome {
    let rng = &mut Generator::seed_from_u64(0);
    let (mut bandit, mut held, mut peak) = (None, 0, 0);
    let mut plays = 0;
    for &stop in stops {
        let mut play_on = || -> Outcome {
            let bandit = match &mut bandit {
                Some(bandit) => bandit,
                None => bandit.insert(open(&world)?),
            };
            for play in plays..stop {
                world.arrive(play, rng);
                let context = world.context();
                let arm = match world.eligible() {
                    Some(arms) => bandit.select_among(&context, arms)?,
                    None => bandit.select(&context)?,
                };
                bandit.update(&context, arm, world.reward(arm, play, rng))?;
            }
            Ok(())
        };
        let mut outcome = Ok(());
        let heap = allocation_counter::measure(|| outcome = play_on());
        outcome?;
        peak = peak.max(held + heap.bytes_max as i64);
        (held, plays) = (held + heap.bytes_current, stop);
        println!(
            "| {name} | {stop} | {:.1} | {:.1} |",
            held as f64 / 1e6,
            peak as f64 / 1e6
        );
    }
    Ok(())
}
