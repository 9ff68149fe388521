//! Thompson sampling on three slot machines. With feature `plot` it writes charts too.

#[cfg(feature = "plot")]
#[path = "common/charts.rs"]
mod charts;
mod common;

use std::process::ExitCode;

use common::Outcome;
use multiarm::policy::Thompson;
use multiarm::rand::SeedableRng;
use multiarm::sim::{Bernoulli, Environment, Simulation, Summary};
use multiarm::{Bandit, Generator};

const APART: [f64; 3] = [0.10, 0.06, 0.03];
const CLOSE: [f64; 3] = [0.100, 0.102, 0.098];

fn main() -> ExitCode {
    common::finish(run())
}

fn run() -> Outcome {
    println!(
        "Thompson sampling on three slot machines: means over many runs, ± one standard error\n"
    );
    println!(
        "{:<20}{:>7}{:>7}{:>45}{:>17}",
        "rates", "plays", "runs", "share of plays (%), machine by machine", "payout rate (%)"
    );
    for (rates, plays, runs) in [
        (APART, 500, 10_000),
        (APART, 1_000, 10_000),
        (APART, 10_000, 2_000),
        (CLOSE, 40_000, 1_000),
    ] {
        let summary = simulation(rates, plays, runs)?.run(Thompson::new)?;
        print_row(rates, plays, runs, &summary);
    }

    let bandit = one_run(1_000)?;
    println!(
        "\nWhat one run of 1,000 plays ends up believing\n\n{}",
        bandit.report()
    );
    #[cfg(feature = "plot")]
    draw(&bandit)?;
    Ok(())
}

fn simulation(rates: [f64; 3], plays: u64, runs: u64) -> Outcome<Simulation<'static, Bernoulli>> {
    Ok(Simulation::new(Bernoulli::new(rates)?, plays)
        .runs(runs)
        .progress(common::progress_bar()))
}

fn print_row(rates: [f64; 3], plays: u64, runs: u64, summary: &Summary) {
    print!(
        "{:<20}{plays:>7}{runs:>7}",
        rates.map(|rate| format!("{rate:.3}")).join(" ")
    );
    for share in &summary.shares {
        print!("{:15.1}", share.scaled(100.0));
    }
    println!("{:17.3}", summary.winnings.scaled(100.0 / plays as f64));
}

/// The loop that an application writes, with a machine in place of the real world.
fn one_run(plays: u64) -> Outcome<Bandit<String>> {
    let names = APART.map(|rate| format!("pays {:.0}%", 100.0 * rate));
    let mut bandit = Bandit::builder(names.clone()).seed(1).build()?;
    let (mut machines, mut luck) = (Bernoulli::new(APART)?, Generator::seed_from_u64(2));
    for play in 0..plays {
        let name = bandit.select();
        let machine = names
            .iter()
            .position(|known| *known == name)
            .ok_or("unknown machine")?;
        bandit.update(name, machines.reward(machine, play, &mut luck))?;
    }
    Ok(bandit)
}

#[cfg(feature = "plot")]
fn draw(bandit: &Bandit<String>) -> Outcome {
    use multiarm::plot;
    use multiarm::policy::Uniform;

    let mut simulation = simulation(APART, 5_000, 500)?;
    let (thompson, even) = (
        simulation.run(Thompson::new)?,
        simulation.run(Uniform::new)?,
    );
    let policies = [("Thompson", &thompson), ("Even split", &even)];
    Ok(charts::save(&[
        (
            "slot_densities",
            plot::bandit_densities("Three slot machines after 1,000 plays", bandit)?,
        ),
        (
            "slot_payout",
            plot::payout_rate("Slot machines that pay 10%, 6% and 3%", policies)?,
        ),
        (
            "slot_shares",
            plot::shares("Where Thompson sampling plays", bandit.arms(), &thompson)?,
        ),
    ])?)
}
