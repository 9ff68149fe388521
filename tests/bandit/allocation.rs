//! Memory, counted by the allocator.

use allocation_counter::measure;

use crate::{POLICIES, bandit};

#[test]
fn no_round_allocates_from_the_first_on() {
    for policy in POLICIES {
        for arms in [1, 2, 3, 10, 300] {
            let mut bandit = bandit(policy, arms, 1);
            let counted = measure(|| {
                for round in 0..10_000 {
                    let arm = bandit.select();
                    bandit.update(arm, round % (arm + 2) == 0).unwrap();
                }
            });
            assert_eq!(counted.count_total, 0, "{policy:?} with {arms} arms");
        }
    }
}

/// The allocator counts only this thread, so the runs must be played on it.
#[cfg(not(feature = "rayon"))]
#[test]
fn a_simulation_keeps_only_a_few_bytes_for_each_run() {
    use multiarm::policy::Uniform;
    use multiarm::sim::{Bernoulli, Simulation};

    let peak = |runs, plays| {
        let mut simulation = Simulation::new(Bernoulli::new([0.5, 0.4]).unwrap(), plays).runs(runs);
        measure(|| drop(simulation.run(Uniform::new).unwrap())).bytes_max
    };
    let small = peak(1_000, 100);
    assert!(peak(1_000, 3_000) <= small);
    assert!(peak(20_000, 100) <= small + 32 * 20_000);
}
