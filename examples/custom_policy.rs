//! A policy of your own, tried against the default.

use multiarm::policy::{Arms, Policy, Thompson};
use multiarm::sim::{Bernoulli, Simulation};
use multiarm::{Bandit, Error, Generator};

/// Plays the arm whose posterior mean plus some standard deviations is highest.
struct Hopeful {
    deviations: f64,
}

impl Policy for Hopeful {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        arms.best_by(rng, |_, arm| {
            let variance = arm.mean() * (1.0 - arm.mean()) / (arm.alpha() + arm.beta() + 1.0);
            arm.mean() + self.deviations * variance.sqrt()
        })
    }
}

fn main() -> Result<(), Error> {
    // That one method is enough for filters and rankings too.
    let mut bandit = Bandit::builder(["proven", "poor", "new"])
        .policy(Hopeful { deviations: 2.0 })
        .build()?;
    bandit.record_plays("proven", 100, 1_000)?;
    bandit.record_plays("poor", 30, 1_000)?;
    println!("Ranking: {:?}", bandit.select_many(3));
    println!(
        "Without the new arm: {:?}\n",
        bandit.select_among(["proven", "poor"])?
    );

    println!("Regret over 5,000 plays of rates 0.10, 0.06 and 0.03");
    let mut simulation = Simulation::new(Bernoulli::new([0.10, 0.06, 0.03])?, 5_000);
    println!(
        "{:<24}{:14.1}",
        "Thompson",
        simulation.run(Thompson::new)?.regret
    );
    for deviations in [0.0, 1.0, 2.0, 4.0] {
        let regret = simulation.run(|| Hopeful { deviations })?.regret;
        println!(
            "{:<24}{regret:14.1}",
            format!("Hopeful, {deviations} deviations")
        );
    }
    Ok(())
}
