//! Times a round in multiarm and in three other crates, and prints the ratios as a table.
//!
//! An argument keeps only the rows whose names contain it.

mod players;
mod scenario;

use players::{
    irithyll_greedy, irithyll_thompson, multiarm, panda_greedy, panda_thompson, rill_greedy,
    rill_thompson,
};
use scenario::{Rule, Scenario, Twist};

const ARMS: [usize; 6] = [2, 3, 10, 100, 1_000, 10_000];
const REPEATS: u64 = 7;

fn main() {
    let filter = std::env::args().nth(1).unwrap_or_default();
    println!(
        "| Arms | {} |",
        ARMS.map(|arms| arms.to_string()).join(" | ")
    );
    println!("|---|{}", "---|".repeat(ARMS.len()));
    for scenario in scenario::ALL
        .iter()
        .filter(|scenario| scenario.name.contains(&filter))
    {
        let cells = ARMS.map(|arms| {
            let scenario = Scenario { arms, ..*scenario };
            // Each ratio is of timings made back to back, so that it survives a noisy machine.
            let mut timings: Vec<_> = (1..=REPEATS).map(|seed| compare(&scenario, seed)).collect();
            timings.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (ratio, ours) = timings[timings.len() / 2];
            format!("{ratio:.*}× ({ours:.0} ns)", usize::from(ratio < 20.0))
        });
        println!("| {} | {} |", scenario.name, cells.join(" | "));
    }
}

/// The fastest peer's time over ours, and ours.
fn compare(scenario: &Scenario, seed: u64) -> (f64, f64) {
    let strings = scenario.twist == Twist::Strings;
    let ours = if strings {
        scenario.time(multiarm::<String>(scenario, seed), seed)
    } else {
        scenario.time(multiarm::<usize>(scenario, seed), seed)
    };
    // Two of the peers take only integers, so in the row of string arms they keep to those.
    let peers = match scenario.rule {
        Rule::Thompson => [
            scenario.time(irithyll_thompson(scenario), seed),
            scenario.time(rill_thompson(scenario, seed), seed),
            if strings {
                scenario.time(panda_thompson::<String>(scenario, seed), seed)
            } else {
                scenario.time(panda_thompson::<usize>(scenario, seed), seed)
            },
        ],
        Rule::Greedy => [
            scenario.time(irithyll_greedy(scenario, seed), seed),
            scenario.time(rill_greedy(scenario, seed), seed),
            scenario.time(panda_greedy::<usize>(scenario, seed), seed),
        ],
    };
    (peers.into_iter().fold(f64::INFINITY, f64::min) / ours, ours)
}
