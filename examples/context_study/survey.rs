//! The tables of random worlds: each family, the worst worlds, and the stuck ones.

use std::ops::Range;

use multiarm::Error;
use multiarm::sim::Estimate;

use crate::trial::{Trial, mean, ratio, stuck};
use crate::worlds::random::{Family, RandomWorld};

/// How many of the worst worlds are played again and listed.
const WORST: usize = 6;

/// The worst of many worlds are partly the unluckiest, so they get this many times the runs again.
const REPLAYS: u64 = 4;

struct Played {
    family: Family,
    number: u64,
    world: RandomWorld,
    trials: Vec<Trial>,
}

fn play(family: Family, number: u64, runs: Range<u64>) -> Result<Played, Error> {
    let world = RandomWorld::new(family, number);
    let trial = |run| {
        Trial::play(
            world.clone(),
            world.plays,
            world.unsteady_arm(),
            number << 32 | run,
        )
    };
    Ok(Played {
        family,
        number,
        trials: runs.map(trial).collect::<Result<_, _>>()?,
        world,
    })
}

/// Plays the worlds with these `numbers` in each of the `families`.
pub fn print(families: &[Family], numbers: &[u64], runs: u64) -> Result<(), Error> {
    println!(
        "Regret as a multiple of that of a `Bandit` for each segment, with {runs} runs of each world\n"
    );
    println!(
        "| Family | Worlds | Geometric mean | Worst | Over 4 | Stuck runs | Theirs | Covered |"
    );
    let mut all = Vec::new();
    for &family in families {
        for &number in numbers {
            all.push(play(family, number, 0..runs)?);
        }
        print_row(&format!("{family:?}"), &all[all.len() - numbers.len()..]);
    }
    print_row("All", &all);

    all.sort_by(|a, b| ratio(&b.trials).total_cmp(&ratio(&a.trials)));
    let fresh = REPLAYS * runs;
    println!("\n| Worst worlds | Ratio | In {fresh} fresh runs | Regret | Stuck | What it is |");
    for played in all.iter().take(WORST) {
        let again = play(played.family, played.number, runs..runs + fresh)?.trials;
        println!(
            "| {:?} {} | {:.2} | {:.2} | {:.1} | {} | {} |",
            played.family,
            played.number,
            ratio(&played.trials),
            ratio(&again),
            mean(&again, |trial| trial.contextual.regret),
            stuck(&again)[0],
            played.world,
        );
    }

    println!("\n| Worlds with stuck runs | Stuck | Theirs | Ratio | What it is |");
    for played in &all {
        if let [ours @ (1..), theirs] = stuck(&played.trials) {
            let (family, number, world) = (played.family, played.number, &played.world);
            let ratio = ratio(&played.trials);
            println!("| {family:?} {number} | {ours} | {theirs} | {ratio:.2} | {world} |");
        }
    }
    Ok(())
}

fn print_row(name: &str, worlds: &[Played]) {
    let ratios = || worlds.iter().map(|played| ratio(&played.trials));
    let trials: Vec<_> = worlds
        .iter()
        .flat_map(|played| played.trials.clone())
        .collect();
    let logarithm: Estimate = ratios().map(f64::ln).collect();
    let [ours, theirs] = stuck(&trials);
    println!(
        "| {name} | {} | {:.2} ± {:.2} | {:.2} | {} | {ours} of {} | {theirs} | {:.1}% |",
        worlds.len(),
        logarithm.mean.exp(),
        logarithm.mean.exp() * logarithm.std_error,
        ratios().fold(0.0, f64::max),
        ratios().filter(|&ratio| ratio > 4.0).count(),
        trials.len(),
        100.0 * mean(&trials, |trial| trial.coverage).mean,
    );
}
