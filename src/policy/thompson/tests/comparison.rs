//! Compares choice frequencies with the quadrature, and with those of one draw for each arm.

use super::Table;
use crate::analysis::compare;
use crate::math::{Beta, Variates};
use crate::policy::thompson::plain::Draw;

pub const DRAWS: usize = 100_000;
/// The plain loop is slow, so it gets fewer.
const PLAIN_DRAWS: usize = 20_000;
pub const TOP: usize = 3;
/// In standard deviations: a false alarm once in three million comparisons.
pub const LIMIT: f64 = 5.0;

pub fn tally(cells: usize, draws: usize, mut cell: impl FnMut() -> usize) -> Vec<f64> {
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

pub fn against_quadrature(table: &Table, counts: &[f64]) -> f64 {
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

/// The draw in place `rank`, from 0, of one draw for each arm. It shares no code with the rankings.
pub fn plain_draw(table: &mut Table, rank: usize) -> Draw {
    let draw = |(arm, posterior)| Draw {
        arm,
        value: Beta::from(posterior)
            .prepared()
            .draw(Variates::get(), &mut table.rng),
    };
    let mut draws: Vec<_> = table.posteriors.iter().enumerate().map(draw).collect();
    *draws
        .select_nth_unstable_by(rank, |a, b| b.value.total_cmp(&a.value))
        .1
}

/// Compares the arm in place `rank` of a ranking.
fn against_plain(table: &mut Table, counts: &[f64], rank: usize) -> f64 {
    let plain = tally(counts.len(), PLAIN_DRAWS, || plain_draw(table, rank).arm);
    let scale = PLAIN_DRAWS as f64 / counts.iter().sum::<f64>();
    deviate(
        counts
            .iter()
            .zip(plain)
            .map(|(ours, theirs)| (scale * ours - theirs, scale * (ours + theirs))),
    )
}

#[track_caller]
pub fn check_one(table: &mut Table, name: &str) {
    let counts = tally(table.posteriors.len(), DRAWS, || table.select());
    let found = [
        against_quadrature(table, &counts),
        against_plain(table, &counts, 0),
    ];
    assert!(found[0] < LIMIT && found[1] < LIMIT, "{name}: {found:?}");
}

#[track_caller]
pub fn check_many(table: &mut Table, name: &str) {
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
