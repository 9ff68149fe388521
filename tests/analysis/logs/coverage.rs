//! How often the interval covers the truth, and how wide it is. `--nocapture` prints the figures.

use multiarm::Generator;
use multiarm::analysis::{Evaluation, Logged, evaluate, evaluate_within};
use multiarm::rand::{RngExt, SeedableRng};
use rand_distr::LogNormal;

use super::worlds::{ARMS, Row, World};

const FEW_RUNS: u64 = 150;
#[cfg(feature = "experiment")]
const MANY_RUNS: u64 = 2_000;

const NEW_POLICIES: [(&str, [f64; ARMS]); 3] = [
    ("uniform", [1.0 / 3.0; ARMS]),
    ("first arm", [1.0, 0.0, 0.0]),
    ("last arm", [0.0, 0.0, 1.0]),
];

/// The half-width of the normal interval of the self-normalised estimate.
fn normal_margin(log: &[Row], policy: [f64; ARMS], value: f64) -> f64 {
    let (mut total, mut squares) = (0.0, 0.0);
    for row in log {
        let weight = policy[row.arm] / row.probability;
        total += weight;
        squares += (weight * (row.reward - value)).powi(2);
    }
    1.96 * squares.sqrt() / total
}

/// What became of one new policy, over many logs of one world.
#[derive(Default)]
struct Tally {
    name: String,
    covered: u64,
    covered_by_normal: u64,
    /// The width over the normal interval's, in each log that is rich: it has 2,000 effective plays
    /// or more, and none untried.
    widths: Vec<f64>,
    /// The rich logs of width over 1.5 in which the normal interval misses the truth.
    wide_for_cause: usize,
}

/// Evaluates each new policy on many logs. With a `mean_order`, their rewards are amounts.
fn tally(
    world: World,
    mean_order: Option<f64>,
    logs: impl Iterator<Item = Vec<Row>>,
) -> [Tally; 3] {
    let mut tallies = NEW_POLICIES.map(|(policy, _)| Tally {
        name: format!("{world:?}, {policy}"),
        ..Tally::default()
    });
    for log in logs {
        for ((_, policy), tally) in NEW_POLICIES.into_iter().zip(&mut tallies) {
            let logged = |row: &Row| match mean_order {
                Some(_) => Logged::new(row.reward, row.probability, policy[row.arm]),
                None => Logged::new(row.reward > 0.0, row.probability, policy[row.arm]),
            };
            let worth = mean_order.unwrap_or(1.0);
            let estimate = evaluate(log.iter().map(logged)).unwrap();
            let ((low, high), truth) = (estimate.interval, worth * world.value(policy));
            let margin = normal_margin(&log, policy, estimate.value);
            tally.covered += u64::from(low <= truth && truth <= high);
            let normal_covers = (estimate.value - truth).abs() <= margin;
            tally.covered_by_normal += u64::from(normal_covers);
            if estimate.effective_plays >= 2_000.0 && estimate.untried == 0.0 {
                let width = (high - low) / (2.0 * margin);
                tally.widths.push(width);
                tally.wide_for_cause += usize::from(width > 1.5 && !normal_covers);
            }
        }
    }
    tallies
}

/// Together, the cases must cover the truth in 93% of runs. Each alone may fall short of 95% by
/// four standard errors, which with 2,000 runs is 93% too.
fn check(logger: &str, runs: u64, tallies: Vec<Tally>) {
    let share = |count: u64| count as f64 / runs as f64;
    let least = 0.95 - 4.0 * (0.95 * 0.05 / runs as f64).sqrt();
    let overall = share(tallies.iter().map(|tally| tally.covered).sum()) / tallies.len() as f64;
    let wide_for_cause: usize = tallies.iter().map(|tally| tally.wide_for_cause).sum();
    let mut widths = Vec::new();
    for mut tally in tallies {
        let figures = format!(
            "{logger}, {}: covers {:.3}, and the normal interval {:.3}; \
             median width {:.2?} in {} rich logs",
            tally.name,
            share(tally.covered),
            share(tally.covered_by_normal),
            median(&mut tally.widths),
            tally.widths.len(),
        );
        println!("{figures}");
        assert!(share(tally.covered) >= least, "{figures}");
        if tally.widths.len() >= 30 {
            assert!(median(&mut tally.widths) <= Some(1.5), "{figures}");
        }
        widths.extend(tally.widths);
    }
    let wide = widths.iter().filter(|&&width| width > 1.5).count();
    let (rich, width) = (widths.len(), median(&mut widths).unwrap());
    println!(
        "{logger}: covers {overall:.3}; median width {width:.2}; over 1.5 in {wide} of {rich} rich \
         logs, in {wide_for_cause} of which the normal interval misses"
    );
    assert!(overall >= 0.93 && width <= 1.5);
}

fn median(values: &mut [f64]) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

fn study_rates(logger: &str, runs: u64, log: fn(&World, u64) -> Vec<Row>) {
    let mut tallies = Vec::new();
    for (rate, plays) in [(0.005, 20_000), (0.3, 6_000)] {
        for drifts in [false, true] {
            let world = World {
                rate,
                drifts,
                plays,
            };
            tallies.extend(tally(world, None, (0..runs).map(|seed| log(&world, seed))));
        }
    }
    check(logger, runs, tallies);
}

fn study_revenue(runs: u64) {
    let (median, sigma) = (42.0_f64, 0.8);
    let orders = LogNormal::new(median.ln(), sigma).unwrap();
    let world = World {
        rate: 0.03,
        drifts: false,
        plays: 20_000,
    };
    let logs = (0..runs).map(|seed| {
        let mut rng = Generator::seed_from_u64(!seed);
        let mut log = world.log_of_epsilon_greedy(seed);
        for row in log.iter_mut().filter(|row| row.reward > 0.0) {
            row.reward = rng.sample(orders);
        }
        log
    });
    let mean_order = median * (sigma * sigma / 2.0).exp();
    check("Revenue", runs, tally(world, Some(mean_order), logs).into());
}

#[test]
fn logs_of_thompson_sampling() {
    study_rates("Thompson", FEW_RUNS, World::log_of_thompson);
}

#[test]
fn logs_of_epsilon_greedy() {
    study_rates("ε-greedy", FEW_RUNS, World::log_of_epsilon_greedy);
}

#[cfg(feature = "experiment")]
#[test]
fn logs_of_an_experiment() {
    study_rates("Experiment", FEW_RUNS, World::log_of_experiment);
}

#[test]
fn logs_of_revenue() {
    study_revenue(FEW_RUNS);
}

#[cfg(feature = "experiment")]
#[test]
#[ignore = "takes most of a minute; it gives the figures in docs/studies.md"]
fn full_study() {
    study_rates("Thompson", MANY_RUNS, World::log_of_thompson);
    study_rates("ε-greedy", MANY_RUNS, World::log_of_epsilon_greedy);
    study_rates("Experiment", MANY_RUNS, World::log_of_experiment);
    study_revenue(MANY_RUNS);
}

/// Checks that the intervals of 2,000 logs cover `truth` in 95%, less four standard errors.
fn check_covers(name: &str, truth: f64, mut estimate: impl FnMut(&mut Generator) -> Evaluation) {
    let mut rng = Generator::seed_from_u64(1);
    let intervals: Vec<_> = (0..2_000).map(|_| estimate(&mut rng).interval).collect();
    let share = |holds: &dyn Fn(f64, f64) -> bool| {
        let count = intervals
            .iter()
            .filter(|(low, high)| holds(*low, *high))
            .count();
        count as f64 / intervals.len() as f64
    };
    let covered = share(&|low, high| low <= truth && truth <= high);
    let finite = share(&|low, high| (high - low).is_finite());
    println!("{name}: covers {covered:.3}, and is finite in {finite:.3}");
    assert!(covered >= 0.93, "{name}: {covered}");
}

/// Checks logs of several lengths, with and without the range of their rewards.
fn check_amounts(name: &str, truth: f64, range: (f64, f64), draw: impl Fn(&mut Generator) -> f64) {
    for rows in [1, 20, 100, 400, 1_000] {
        let log = |rng: &mut Generator| -> Vec<_> {
            (0..rows)
                .map(|_| Logged::new(draw(rng), 0.5, 0.5))
                .collect()
        };
        check_covers(&format!("{name}, {rows} rows"), truth, |rng| {
            evaluate(log(rng)).unwrap()
        });
        check_covers(&format!("{name}, {rows} rows and a range"), truth, |rng| {
            evaluate_within(log(rng), range.0..=range.1).unwrap()
        });
    }
}

#[test]
fn short_logs_of_latency_with_rare_time_outs() {
    let latency = LogNormal::new(100.0_f64.ln(), 0.25).unwrap();
    let usual = 100.0 * (0.25_f64 * 0.25 / 2.0).exp();
    check_amounts("Latency", usual, (0.0, 5_000.0), |rng| rng.sample(latency));
    let draw = |rng: &mut Generator| {
        if rng.random_bool(0.01) {
            5_000.0
        } else {
            rng.sample(latency)
        }
    };
    check_amounts("Time-outs", 0.99 * usual + 50.0, (0.0, 5_000.0), draw);
}

#[test]
fn short_logs_of_rare_sales() {
    let draw = |rng: &mut Generator| if rng.random_bool(0.01) { 49.0 } else { -1.0 };
    check_amounts("Sales at a cost", -0.5, (-1.0, 49.0), draw);
    let draw =
        |rng: &mut Generator| f64::from(rng.random_bool(0.005)) * rng.random_range(4.0..100.0);
    check_amounts("Orders", 0.26, (0.0, 100.0), draw);
}

#[test]
fn a_small_segment_in_which_the_arm_was_never_logged() {
    // The arm pays 50% in a segment of 2%, and 1% in the rest, where it has 5% of the plays.
    check_covers("Unsupported", 0.02 * 0.5 + 0.98 * 0.01, |rng| {
        let row = |_| match (rng.random_bool(0.02), rng.random_bool(0.05)) {
            (true, _) => Logged::new(false, 1.0, 0.0).with_unsupported(1.0),
            (false, true) => Logged::new(rng.random_bool(0.01), 0.05, 1.0),
            (false, false) => Logged::new(false, 0.95, 0.0),
        };
        evaluate((0..20_000).map(row)).unwrap()
    });
}
