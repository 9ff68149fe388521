//! Replays past tests with each strategy, and prints the clicks that it would have lost.
//!
//! The argument is a CSV file of `test,arm,impressions,clicks`. Each test is played once, for its
//! total impressions, with its observed rates taken as the true ones.
//!
//! `--encoding windows-1250` names the encoding of a file that is not in Unicode.

#[path = "../common/arguments.rs"]
mod arguments;
#[path = "../common/mod.rs"]
mod common;
mod history;
#[path = "../common/table.rs"]
mod table;

use std::process::ExitCode;

use arguments::Arguments;
use common::Outcome;
use history::{History, Test};
use multiarm::policy::{FixedExploration, Gittins, Policy, Thompson, Uniform};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::sim::{Bernoulli, Estimate, Simulation};
use multiarm::{Generator, Prior};
use rand_distr::{Beta, Binomial};

/// Makes a policy for a test with this many impressions and arms.
type Strategy = fn(u64, u64) -> Box<dyn Policy>;

fn main() -> ExitCode {
    common::finish(run())
}

fn run() -> Outcome {
    let arguments = Arguments::parse(&["--encoding"])?;
    let tests = match arguments.read(|text| Ok(History::read(text)?))? {
        Some(history) => {
            println!("{history}");
            history.tests()
        }
        None => {
            println!("No file was given, so these tests are generated. Pass a CSV file of");
            println!("test,arm,impressions,clicks to replay your own.\n");
            generate()?
        }
    };

    let (flat, fitted) = (Prior::default(), Prior::fit(tests.iter().flatten())?);
    let best: Estimate = tests
        .iter()
        .map(|test| impressions(test) as f64 * rates(test).fold(0.0, f64::max))
        .collect();
    println!(
        "{} tests, {} arms",
        tests.len(),
        tests.iter().map(Vec::len).sum::<usize>()
    );
    println!(
        "Fitted prior: Beta({:.4}, {:.2}), a mean of {:.2}%",
        fitted.alpha(),
        fitted.beta(),
        100.0 * fitted.mean()
    );
    println!(
        "Always showing the best arm would earn {:.1} clicks a test\n",
        best.mean
    );

    let strategies: [(&str, Prior, Strategy); 5] = [
        ("Even split", flat, |_, _| Uniform::new().into()),
        ("A/B test on the first quarter", flat, |plays, arms| {
            FixedExploration::new(plays / 4 / arms).into()
        }),
        ("Thompson", flat, |_, _| Thompson::new().into()),
        ("Thompson, fitted prior", fitted, |_, _| {
            Thompson::new().into()
        }),
        ("Gittins, fitted prior", fitted, |plays, _| {
            Gittins::with_horizon(plays).into()
        }),
    ];
    println!("{:<30}{:>20}", "strategy", "clicks lost a test");
    for (name, prior, strategy) in strategies {
        println!("{name:<30}{:20.1}", replay(&tests, prior, strategy)?);
    }
    Ok(())
}

fn replay(tests: &[Test], prior: Prior, strategy: Strategy) -> Outcome<Estimate> {
    let mut progress = common::progress_bar();
    let replay_one = |(number, test): (u64, &Test)| {
        let plays = impressions(test);
        let simulation = Simulation::new(Bernoulli::new(rates(test))?, plays);
        let mut simulation = simulation.runs(1).checkpoints(1).prior(prior).seed(number);
        let summary = simulation.run(|| strategy(plays, test.len() as u64))?;
        progress(number, tests.len() as u64);
        Ok(summary.regret.mean)
    };
    (1..).zip(tests).map(replay_one).collect()
}

fn impressions(test: &Test) -> u64 {
    test.iter().map(|&(_, views)| views).sum()
}

fn rates(test: &Test) -> impl Iterator<Item = f64> {
    test.iter()
        .map(|&(clicks, views)| clicks as f64 / views as f64)
}

/// Headline tests of two to six arms, with click rates near 2%.
fn generate() -> Outcome<Vec<Test>> {
    const VIEWS: u64 = 3_000;
    let (mut rng, rates) = (Generator::seed_from_u64(1), Beta::new(6.0, 294.0)?);
    let mut test = || -> Outcome<Test> {
        let arms = rng.random_range(2..=6);
        let mut arm = || {
            let clicks = Binomial::new(VIEWS, rng.sample(rates))?;
            Ok((rng.sample(clicks), VIEWS))
        };
        (0..arms).map(|_| arm()).collect()
    };
    (0..300).map(|_| test()).collect()
}
