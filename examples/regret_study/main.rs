//! The tables of regret under changes, on amounts and in catalogues, for `docs/studies.md`.
//!
//! An argument keeps the table that it names: `changes`, `amounts` or `catalogues`.

mod amounts;
mod catalogues;
mod changes;
mod mean;

use multiarm::{Bandit, Builder, Prior};

use crate::mean::Mean;

type Options<'a> = &'a dyn Fn(Builder<usize>) -> Builder<usize>;

fn main() {
    let wanted = std::env::args().nth(1).unwrap_or_default();
    let tables: [(&str, fn()); 3] = [
        ("changes", print_changes),
        ("amounts", print_amounts),
        ("catalogues", print_catalogues),
    ];
    for (_, print) in tables.iter().filter(|(name, _)| name.contains(&wanted)) {
        print();
        println!();
    }
}

fn changes_found(bandit: &Bandit<usize>) -> u64 {
    let changes = bandit.report().arms.into_iter();
    changes.filter_map(|row| Some(row.change?.count)).sum()
}

fn print_changes() {
    const RUNS: u64 = 100;
    println!(
        "| World | Default | Half-life 5,000 | `detect_changes` | Later share | Changes found |"
    );
    for world in changes::WORLDS {
        let play = |options: Options| -> Vec<_> {
            (0..RUNS).map(|seed| world.run(options, seed)).collect()
        };
        let regret = |runs: &[changes::Run]| runs.iter().map(|run| run.regret).collect::<Mean>();
        let detecting = play(&Builder::detect_changes);
        let share: Mean = detecting
            .iter()
            .map(|run| 100.0 * run.later_share)
            .collect();
        let found: u64 = detecting.iter().map(|run| changes_found(&run.bandit)).sum();
        println!(
            "| {} | {} | {} | {} | {:.1}% | {:.2} |",
            world.name,
            regret(&play(&|builder| builder)),
            regret(&play(&|builder| builder.half_life(5_000))),
            regret(&detecting),
            share.value,
            found as f64 / RUNS as f64,
        );
    }
}

fn print_amounts() {
    const RUNS: u64 = 300;
    println!(
        "| World | Scale | Regret | Worst run | Gaussian Thompson | Interval covers | False changes |"
    );
    for world in amounts::WORLDS {
        let runs: Vec<_> = (0..RUNS)
            .map(|seed| world.run(|builder| builder, seed))
            .collect();
        let regret: Mean = runs.iter().map(|run| run.regret).collect();
        let worst_run = runs.iter().map(|run| run.regret).fold(0.0, f64::max);
        let gaussian: Mean = (0..RUNS).map(|seed| world.gaussian_regret(seed)).collect();
        let covered = runs.iter().filter(|run| run.covered).count();
        let watched = (0..100).map(|seed| world.run(Builder::detect_changes, seed));
        let alarmed = watched.filter(|run| changes_found(&run.bandit) > 0).count();
        let (worst, best) = world.scale;
        println!(
            "| {} | {worst} to {best} | {regret} | {worst_run:.0} | {gaussian} | {:.1}% | {alarmed}% |",
            world.name,
            100.0 * covered as f64 / RUNS as f64,
        );
    }
}

fn print_catalogues() {
    println!("| Arms | Half-life | Beta(1, 1) | The true prior | Learned |");
    for world in &catalogues::WORLDS {
        for half_life in [None, Some(5_000)] {
            let regret = |prior: Option<Prior>| -> Mean {
                let options = |builder: Builder<usize>| {
                    let builder = prior.into_iter().fold(builder, Builder::prior);
                    half_life.into_iter().fold(builder, Builder::half_life)
                };
                (0..60).map(|seed| world.regret(options, seed)).collect()
            };
            println!(
                "| {} | {} | {} | {} | {} |",
                world.name,
                half_life.map_or("none".into(), |plays| plays.to_string()),
                regret(Some(Prior::default())),
                regret(Some(world.true_prior())),
                regret(None),
            );
        }
    }
    println!("\n| One arm, among 300 | Beta(1, 1) | Learned |");
    for rates in [
        (0.9, 0.02),
        (0.5, 0.02),
        (0.2, 0.02),
        (0.1, 0.01),
        (0.9, 0.3),
    ] {
        let plays = |options: Options| -> Mean {
            (0..100)
                .map(|seed| catalogues::plays_to_find(rates, options, seed))
                .collect()
        };
        let flat = plays(&|builder| builder.prior(Prior::default()));
        let learned = plays(&|builder| builder);
        println!("| {} among {} | {flat} | {learned} |", rates.0, rates.1);
    }
}
