//! Choice frequencies, compared with those of one draw for each arm and with the quadrature.

use rand::RngExt;

use super::Table;
use crate::analysis::compare;
use crate::policy::thompson::plain;
use crate::policy::thompson::sampler::Sampler;
use crate::policy::thompson::scheduler::Scheduler;
use crate::policy::thompson::thinning::Found;

const DRAWS: usize = 200_000;
/// The plain loop is slow, so it gets fewer.
const PLAIN_DRAWS: usize = 40_000;
const TOP: usize = 3;
/// In standard deviations: a false alarm once in three million comparisons.
const LIMIT: f64 = 5.0;

type Shapes = Vec<(f64, f64)>;

fn spread(arms: u32, (low, high): (f64, f64), plays: f64, prior: f64) -> Shapes {
    let rate = |arm| low + (high - low) * f64::from(arm) / f64::from(arms - 1);
    (0..arms)
        .map(|arm| (prior + rate(arm) * plays, prior + (1.0 - rate(arm)) * plays))
        .collect()
}

fn states() -> Vec<(&'static str, Shapes)> {
    let with = |mut shapes: Shapes, leader| {
        shapes.push(leader);
        shapes
    };
    vec![
        ("spread", spread(100, (0.02, 0.12), 1e3, 1.0)),
        ("equal", spread(80, (0.07, 0.07), 1e3, 1.0)),
        ("cold", spread(80, (0.0, 0.0), 0.0, 1.0)),
        (
            "shapes of 0.01",
            (0..80)
                .map(|arm| (0.01, 0.01 + 1e-4 * f64::from(arm)))
                .collect(),
        ),
        (
            "no successes",
            (0..80).map(|arm| (0.3, 50.0 + f64::from(arm))).collect(),
        ),
        ("near 1", spread(80, (0.99, 1.0), 1e3, 0.5)),
        ("huge", spread(80, (0.03, 0.030_001), 1e12, 1.0)),
        (
            "lone leader",
            with(spread(80, (0.03, 0.06), 400.0, 1.0), (240.0, 1_900.0)),
        ),
        (
            "narrow leader",
            with(spread(80, (0.03, 0.05), 200.0, 1.0), (9e10, 9.1e11)),
        ),
    ]
}

fn tally(cells: usize, draws: usize, mut cell: impl FnMut() -> usize) -> Vec<f64> {
    let mut counts = vec![0.0; cells];
    (0..draws).for_each(|_| counts[cell()] += 1.0);
    counts
}

/// Pearson's statistic as a normal deviate (Wilson and Hilferty), from each cell's gap and
/// variance. Neighbours are merged into about twenty cells, which keeps it sensitive to trends.
fn deviate(cells: impl Iterator<Item = (f64, f64)>) -> f64 {
    let cells: Vec<_> = cells.collect();
    let least = cells.iter().map(|cell| cell.1).sum::<f64>() / 30.0;
    let mut merged = vec![(0.0, 0.0)];
    for (gap, variance) in cells {
        // A large cell stays apart from the small ones before it.
        let last = merged[merged.len() - 1].1;
        if (last >= least && variance > 0.0) || (variance >= least && last >= 100.0) {
            merged.push((0.0, 0.0));
        }
        let last = merged.last_mut().unwrap();
        *last = (last.0 + gap, last.1 + variance);
    }
    let statistic: f64 = merged
        .iter()
        .map(|(gap, variance)| gap * gap / variance.max(10.0))
        .sum();
    let spread = 2.0 / (9.0 * merged.len() as f64);
    ((statistic / merged.len() as f64).cbrt() - 1.0 + spread) / spread.sqrt()
}

fn against_quadrature(table: &Table, counts: &[f64]) -> f64 {
    let total: f64 = counts.iter().sum();
    let expected = compare(&table.posteriors)
        .into_iter()
        .map(|standing| standing.prob_best * total);
    deviate(
        counts
            .iter()
            .zip(expected)
            .map(|(count, expected)| (count - expected, expected)),
    )
}

/// Compares the arm in place `rank` of a ranking.
fn against_plain(table: &mut Table, counts: &[f64], rank: usize) -> f64 {
    let (shapes, rng) = (&table.policy.shapes, &mut table.rng);
    let plain = tally(shapes.len(), PLAIN_DRAWS, || {
        plain::top(
            plain::draws(shapes, 0..shapes.len(), rng).collect(),
            rank + 1,
        )[rank]
            .arm
    });
    let scale = PLAIN_DRAWS as f64 / counts.iter().sum::<f64>();
    deviate(
        counts
            .iter()
            .zip(plain)
            .map(|(ours, theirs)| (scale * ours - theirs, scale * (ours + theirs))),
    )
}

#[track_caller]
fn check_one(table: &mut Table, name: &str) {
    let counts = tally(table.posteriors.len(), DRAWS, || table.select());
    let found = [
        against_quadrature(table, &counts),
        against_plain(table, &counts, 0),
    ];
    assert!(found[0] < LIMIT && found[1] < LIMIT, "{name}: {found:?}");
}

#[track_caller]
fn check_many(table: &mut Table, name: &str) {
    let arms = table.posteriors.len();
    let mut counts = vec![vec![0.0; arms]; TOP];
    for _ in 0..DRAWS / 2 {
        for (rank, arm) in table.select_many(TOP).into_iter().enumerate() {
            counts[rank][arm] += 1.0;
        }
    }
    let found = [
        against_quadrature(table, &counts[0]),
        against_plain(table, &counts[TOP - 1], TOP - 1),
    ];
    assert!(found[0] < LIMIT && found[1] < LIMIT, "{name}: {found:?}");
}

/// Single rounds, a late batch, fractions, a collapse of the last arm, and changes of arms.
fn disturb(table: &mut Table) {
    for round in 0..300 {
        let batch: Vec<_> = (0..if round == 100 { 200 } else { 1 })
            .map(|_| table.select())
            .collect();
        for arm in batch {
            let rate = table.posteriors[arm].mean();
            let reward = if round % 50 == 7 {
                rate
            } else {
                f64::from(table.rng.random_bool(rate))
            };
            table.record(arm, reward, 1.0 - reward);
        }
    }
    let last = table.posteriors.len() - 1;
    let (alpha, beta) = (
        table.posteriors[last].alpha(),
        table.posteriors[last].beta(),
    );
    table.record(last, 0.0, (0.4 * beta).ceil());
    table.remove(last - 1);
    table.remove(3);
    table.add((alpha.min(1e12), beta.min(1e12)));
}

/// The log-odds of the median draw in place `rank`: far too high a threshold.
fn median_draw(table: &mut Table, rank: usize) -> f64 {
    let (shapes, rng) = (&table.policy.shapes, &mut table.rng);
    let draw = |_| {
        plain::top(
            plain::draws(shapes, 0..shapes.len(), rng).collect(),
            rank + 1,
        )[rank]
            .value
            .logit()
    };
    *(0..201)
        .map(draw)
        .collect::<Vec<_>>()
        .select_nth_unstable_by(100, f64::total_cmp)
        .1
}

fn force(table: &mut Table, logit: f64) -> &mut Sampler {
    table.policy.one.force(&table.policy.shapes, logit)
}

fn force_many(table: &mut Table, logit: f64) -> &mut Sampler {
    let shapes = &table.policy.shapes;
    table
        .policy
        .many
        .insert(Scheduler::new(shapes.len()).into())
        .force(shapes, logit)
}

#[test]
fn select_is_exact_on_the_path_that_it_picks() {
    for (name, shapes) in states() {
        let mut table = Table::new(&shapes, 1);
        check_one(&mut table, name);
        assert!(
            table.policy.one.sampler().is_some(),
            "{name} should be indexed"
        );
        disturb(&mut table);
        check_one(&mut table, name);
    }
}

#[test]
fn select_many_is_exact_on_the_path_that_it_picks() {
    for (name, shapes) in states() {
        let mut table = Table::new(&shapes, 2);
        check_many(&mut table, name);
        assert!(
            table.policy.many.as_ref().unwrap().sampler().is_some(),
            "{name} should be indexed"
        );
        disturb(&mut table);
        check_many(&mut table, name);
    }
}

/// A forced index is never rebuilt, so this also tests it as the updates leave it.
#[test]
fn both_are_exact_when_half_the_selections_fall_back() {
    for (name, shapes) in states() {
        let mut table = Table::new(&shapes, 3);
        let (first, last) = (median_draw(&mut table, 0), median_draw(&mut table, TOP - 1));
        force(&mut table, first);
        force_many(&mut table, last);
        for _ in 0..2 {
            check_one(&mut table, name);
            check_many(&mut table, name);
            disturb(&mut table);
        }
    }
}

#[test]
fn a_lone_direct_arm_that_often_falls_below_is_exact() {
    for (leader, threshold) in [((30.0, 70.0), 0.25), ((0.6, 0.05), 0.6)] {
        let mut table = Table::new(&[(20.0, 80.0), (19.0, 85.0), leader], 4);
        assert_eq!(
            force(&mut table, f64::ln(threshold / (1.0 - threshold))).direct,
            [2]
        );
        let counts = tally(3, 10 * DRAWS, || table.select());
        assert!(against_quadrature(&table, &counts) < LIMIT);
    }
}

/// Cold arms that share the wins with one hot arm, whose share shows any error in their mass.
fn rivalry() -> Table {
    let (_, shapes) = states().swap_remove(8);
    Table::new(&shapes, 5)
}

#[test]
fn the_comparison_notices_an_envelope_that_is_off_by_five_percent() {
    for factor in [0.95, 1.0, 1.05] {
        let mut table = rivalry();
        for state in &mut force(&mut table, f64::ln(0.085 / 0.915)).states {
            state.density *= factor;
        }
        let counts = tally(table.posteriors.len(), DRAWS, || table.select());
        let found = against_quadrature(&table, &counts);
        assert_eq!(found < LIMIT, factor == 1.0, "{factor}: {found}");
    }
}

#[test]
fn the_comparison_notices_a_fallback_that_is_skipped_or_starts_afresh() {
    let mut table = Table::new(&states()[0].1, 6);
    let logit = median_draw(&mut table, 0);
    let mut sampler = force(&mut table, logit).clone();
    let shapes = table.policy.shapes.clone();
    for afresh in [false, true] {
        let counts = tally(shapes.len(), DRAWS, || {
            match sampler.best_above(&shapes, &mut table.rng) {
                Found::Winner(arm) => arm,
                Found::Below(_) if afresh => {
                    plain::best(&shapes, 0..shapes.len(), &mut table.rng).arm
                }
                Found::Below(best_direct) => best_direct.arm,
            }
        });
        let found = against_quadrature(&table, &counts);
        assert!(found > LIMIT, "{afresh}: {found}");
    }
}
