//! A policy of your own, built on the default and tried against it.

use multiarm::policy::{Policy, Thompson, Wrapper};
use multiarm::rand::RngExt;
use multiarm::sim::{Bernoulli, Simulation};
use multiarm::{Bandit, Error};

/// Top-two Thompson sampling, after Russo (COLT 2016), for finding the best arm rather than earning.
///
/// Half of the plays go to Thompson's choice, and half to its choice among the other arms.
fn top_two() -> impl Policy {
    Wrapper::new(Thompson::new(), |thompson, arms, rng| {
        let leader = thompson.select(arms, rng);
        if rng.random_bool(0.5) {
            return leader;
        }
        let eligible = arms.iter().map(|(arm, _)| arm);
        let others: Vec<usize> = eligible.filter(|&arm| arm != leader).collect();
        match arms.among(&others) {
            Ok(challengers) => thompson.select(&challengers, rng),
            Err(_) => leader, // It is the only eligible arm.
        }
    })
}

fn main() -> Result<(), Error> {
    // That rule is enough for filters and rankings too.
    let builder = Bandit::builder(["proven", "poor", "new"]);
    let mut bandit = builder.policy(top_two()).build()?;
    bandit.record_plays("proven", 100, 1_000)?;
    bandit.record_plays("poor", 30, 1_000)?;
    println!("A ranking: {:?}", bandit.select_many(3));
    let choice = bandit.select_among(["proven", "poor"])?;
    println!("A choice without the new arm: {choice:?}\n");

    println!("After 5,000 plays of rates 0.10, 0.08, 0.06 and 0.03");
    println!("{:<10}{:>16}{:>26}", "", "regret", "wrong arm named, in %");
    let machines = Bernoulli::new([0.10, 0.08, 0.06, 0.03])?;
    let mut simulation = Simulation::new(machines, 5_000).runs(2_000);
    for (name, summary) in [
        ("Thompson", simulation.run(Thompson::new)?),
        ("Top-two", simulation.run(top_two)?),
    ] {
        let wrong = summary.identification_error.scaled(100.0);
        println!("{name:<10}{:16.1}{wrong:26.1}", summary.regret);
    }
    Ok(())
}
