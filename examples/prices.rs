//! Three prices: the one that converts best is not the one that earns most.
//! With feature `plot` it writes charts too.

#[cfg(feature = "plot")]
#[path = "common/charts.rs"]
mod charts;
mod common;

use std::process::ExitCode;

use common::Outcome;
use multiarm::policy::{Thompson, Uniform};
use multiarm::rand::SeedableRng;
use multiarm::sim::{Amounts, Bernoulli, Environment, Payout, Simulation, Summary};
use multiarm::{Bandit, Generator, RewardScale};

const NAMES: [&str; 3] = ["low", "mid", "high"];
/// The share of visitors who buy at each price, and their median order in dollars.
const BUYERS: [f64; 3] = [0.036, 0.030, 0.020];
const ORDERS: [f64; 3] = [30.0, 42.0, 54.0];
const VISITORS: u64 = 100_000;
const RUNS: u64 = 100;

fn main() -> ExitCode {
    common::finish(run())
}

fn run() -> Outcome {
    let revenue = |price: usize| Payout::log_normal(ORDERS[price], 0.8)?.with_chance(BUYERS[price]);
    let payouts = [revenue(0)?, revenue(1)?, revenue(2)?];
    let dollars = RewardScale::new(0, 200)?;
    let shop = Amounts::new(dollars, payouts)?;

    println!("{:<6}{:>8}{:>22}", "price", "buy", "revenue a visitor");
    for (price, name) in NAMES.into_iter().enumerate() {
        let revenue = format!("${:.2}", shop.rate(price, 0));
        println!("{name:<6}{:>7.1}%{revenue:>22}", 100.0 * BUYERS[price]);
    }

    let even = simulation(shop.clone()).run(Uniform::new)?;
    let by_purchases = simulation(Bernoulli::new(BUYERS)?).run(Thompson::new)?;
    let by_revenue = simulation(shop.clone()).run(Thompson::new)?;
    println!("\nMeans of {RUNS} runs of {VISITORS} visitors, ± one standard error\n");
    let heading = "share of visitors (%): low, mid, high";
    println!("{:<24}{heading:>42}{:>16}", "strategy", "revenue lost");
    print_row("Even split", &even, &shop);
    print_row("Thompson on purchases", &by_purchases, &shop);
    print_row("Thompson on revenue", &by_revenue, &shop);

    let bandit = one_run(dollars, shop)?;
    println!("\nWhat one run on revenue ends up believing, in dollars a visitor\n");
    println!("{}", bandit.report());

    #[cfg(feature = "plot")]
    {
        use multiarm::plot;

        let policies = [("Thompson on revenue", &by_revenue), ("Even split", &even)];
        charts::save(&[
            (
                "prices_densities",
                plot::bandit_densities("Dollars a visitor, at three prices", &bandit)?,
            ),
            (
                "prices_regret",
                plot::regret("Dollars lost against the best price", policies)?,
            ),
        ])?;
    }
    Ok(())
}

fn simulation<E: Environment + Clone + Sync>(environment: E) -> Simulation<'static, E> {
    Simulation::new(environment, VISITORS)
        .runs(RUNS)
        .progress(common::progress_bar())
}

/// The revenue lost follows from the shares, whatever the strategy was trying to earn.
fn print_row(strategy: &str, summary: &Summary, shop: &Amounts) {
    print!("{strategy:<24}");
    let mut lost = 0.0;
    for (price, share) in summary.shares.iter().enumerate() {
        print!("{:14.1}", share.scaled(100.0));
        lost += share.mean * VISITORS as f64 * (shop.best_rate(0) - shop.rate(price, 0));
    }
    println!("{:>16}", format!("${lost:.0}"));
}

/// The loop that a shop writes, with simulated visitors.
fn one_run(dollars: RewardScale, mut shop: Amounts) -> Outcome<Bandit<&'static str>> {
    let mut bandit = Bandit::builder(NAMES).scale(dollars).seed(1).build()?;
    let mut rng = Generator::seed_from_u64(2);
    for visitor in 0..VISITORS {
        let name = bandit.select();
        let price = NAMES.iter().position(|&known| known == name);
        let spent = shop.reward(price.ok_or("unknown price")?, visitor, &mut rng);
        bandit.update(name, spent)?;
    }
    Ok(bandit)
}
