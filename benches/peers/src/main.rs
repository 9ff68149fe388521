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
const PEERS: [Peer; 3] = [Peer::Irithyll, Peer::Rill, Peer::Trashpanda];
const REPEATS: u64 = 7;

#[derive(Clone, Copy)]
enum Peer {
    Irithyll,
    Rill,
    Trashpanda,
}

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
            let peer = fastest_peer(&scenario);
            let compare = |seed| {
                let ours = time_ours(&scenario, seed);
                (time_peer(&scenario, peer, seed) / ours, ours)
            };
            let mut timings: Vec<_> = (1..=REPEATS).map(compare).collect();
            timings.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (ratio, ours) = timings[timings.len() / 2];
            format!("{ratio:.*}× ({ours:.0} ns)", usize::from(ratio < 20.0))
        });
        println!("| {} | {} |", scenario.name, cells.join(" | "));
    }
}

/// The peer with the best of two timings each.
fn fastest_peer(scenario: &Scenario) -> Peer {
    let best = |peer| time_peer(scenario, peer, 1).min(time_peer(scenario, peer, 2));
    let timings = PEERS.map(|peer| (best(peer), peer));
    let fastest = timings.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    fastest.expect("there are peers").1
}

fn time_ours(scenario: &Scenario, seed: u64) -> f64 {
    if scenario.twist == Twist::Strings {
        scenario.time(multiarm::<String>(scenario, seed), seed)
    } else {
        scenario.time(multiarm::<usize>(scenario, seed), seed)
    }
}

/// Two of the peers take only integers, so in the row of string arms they keep to those.
fn time_peer(scenario: &Scenario, peer: Peer, seed: u64) -> f64 {
    match (scenario.rule, peer) {
        (Rule::Thompson, Peer::Irithyll) => scenario.time(irithyll_thompson(scenario), seed),
        (Rule::Thompson, Peer::Rill) => scenario.time(rill_thompson(scenario, seed), seed),
        (Rule::Thompson, Peer::Trashpanda) if scenario.twist == Twist::Strings => {
            scenario.time(panda_thompson::<String>(scenario, seed), seed)
        }
        (Rule::Thompson, Peer::Trashpanda) => {
            scenario.time(panda_thompson::<usize>(scenario, seed), seed)
        }
        (Rule::Greedy, Peer::Irithyll) => scenario.time(irithyll_greedy(scenario, seed), seed),
        (Rule::Greedy, Peer::Rill) => scenario.time(rill_greedy(scenario, seed), seed),
        (Rule::Greedy, Peer::Trashpanda) => {
            scenario.time(panda_greedy::<usize>(scenario, seed), seed)
        }
    }
}
