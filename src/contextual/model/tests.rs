//! The fit beside a plain dense solver, and thinning beside the totals that it must keep.

use std::collections::BTreeMap;

use rand::RngExt;

use super::cells::Cells;
use super::fit::{Fitted, Request, fit};
use super::item::Item;
use super::logistic::logistic;
use super::profile::Profile;
use super::weights::Model;
use crate::contextual::features::{Context, Encoded, Encoder, Names};
use crate::contextual::pace::{Pace, finish};
use crate::rng::generator;
use crate::scale::RewardScale;
use crate::sums::Sums;

/// Random results with every kind of feature on both sides, and a request to fit them.
fn results(seed: u64, count: usize) -> (Cells, Request) {
    let (mut rng, mut cells) = (generator(Some(seed)), Cells::default());
    let (mut features, mut attributes) = (Names::default(), Names::default());
    let mut context = |names: &mut Names, size: u32| {
        let context = Context::new()
            .category("a", rng.random_range(0..2))
            .category("b", rng.random_range(0..size))
            .number("x", rng.random::<f64>())
            .tags("t", [rng.random_range(0..2), rng.random_range(0..2)])
            .vector("v", &[rng.random(), rng.random()]);
        let packed = context.packed().unwrap().clone();
        names.note(&packed, true, |_| true);
        (packed.words, rng.random::<f64>())
    };
    let profiles = [0, 1, 2].map(|serial| Profile::new(serial, &context(&mut attributes, 1).0));
    for result in 0..count {
        let (words, luck) = context(&mut features, 2);
        let mean = 0.1 + 0.2 * (result % 3) as f64 + 0.3 * (words[1] % 2) as f64;
        let reward = if seed.is_multiple_of(2) {
            f64::from(luck < mean)
        } else {
            mean * luck
        };
        cells.add((&profiles[result % 3], &words), Sums::of(reward), (0, None));
    }
    let request = Request {
        features,
        attributes,
        choosing: true,
        arms: 3,
        stated: RewardScale::UNIT,
        scale: RewardScale::UNIT,
        now: 0,
        half_life: None,
        assumed: Default::default(),
        baseline: None,
        generation: seed + 2,
        afresh: true,
        vector_prior: 0.0,
        max_cells: None,
    };
    (cells, request)
}

fn run(cells: &Cells, request: &Request, slice: usize) -> Fitted {
    let empty = Model::new(Encoder::default(), Encoder::default(), RewardScale::UNIT);
    finish(fit(cells, &empty, request, Pace::new(slice)))
}

/// Solves a positive definite system, given as rows that end with their right sides.
fn eliminate(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    for pivot in 0..rows.len() {
        let leading: Vec<_> = rows[pivot]
            .iter()
            .map(|each| each / rows[pivot][pivot])
            .collect();
        for row in &mut rows {
            let factor = row[pivot];
            row.iter_mut()
                .zip(&leading)
                .for_each(|(each, lead)| *each -= factor * lead);
        }
        rows[pivot] = leading;
    }
    rows.iter().map(|row| row[rows.len()]).collect()
}

#[test]
fn the_fit_agrees_with_a_dense_solver() {
    for seed in 0..4 {
        let (cells, request) = results(seed, 300);
        let model = run(&cells, &request, 1_000).model;

        // Each cell's inputs, by the number of a weight, with its dispersion and the fit's score.
        let (mut numbers, mut priors, mut lines) = (BTreeMap::new(), Vec::new(), Vec::new());
        let (mut context, mut item) = (Encoded::default(), Item::default());
        for cell in &cells.list {
            model.describe(
                &cells.profiles[cell.profile as usize],
                &mut item,
                &mut context,
            );
            model.rows.encode(cells.context(cell), &mut context);
            let (mut terms, mut inputs) = (Vec::new(), Vec::new());
            model.each_term(&context, |term| terms.push(term));
            terms.extend(model.matches(&context, &item));
            for (term, span) in terms
                .iter()
                .flat_map(|term| item.spans().map(move |span| (term, span)))
            {
                let prior = f64::from(model.prior(term.index, span.band));
                span.each(|lane, input| {
                    if prior == 0.0 || input == 0.0 {
                        return;
                    }
                    let number =
                        *numbers
                            .entry((term.index, span.band, lane))
                            .or_insert_with(|| {
                                priors.push(prior);
                                priors.len() - 1
                            });
                    inputs.push((number, f64::from(term.input * input)));
                });
            }
            let dispersion = model.noises[item.column()].dispersion(model.reach);
            lines.push((
                inputs,
                cell.sums,
                dispersion,
                model.estimate(&context, &item),
            ));
        }

        let (size, mut weights) = (priors.len(), vec![0.0; priors.len()]);
        let score = |inputs: &[(usize, f64)], weights: &[f64]| {
            inputs.iter().map(|&(i, x)| x * weights[i]).sum()
        };
        for _ in 0..6 {
            let mut system = vec![vec![0.0; size + 1]; size];
            for (i, row) in system.iter_mut().enumerate() {
                (row[i], row[size]) = (1.0 / priors[i], -weights[i] / priors[i]);
            }
            for (inputs, sums, dispersion, _) in &lines {
                let p = logistic(score(inputs, &weights));
                for &(i, x) in inputs {
                    system[i][size] += x * (sums.successes - sums.count() * p) / dispersion;
                    for &(j, y) in inputs {
                        system[i][j] += x * y * sums.count() * p * (1.0 - p) / dispersion;
                    }
                }
            }
            weights
                .iter_mut()
                .zip(eliminate(system))
                .for_each(|(weight, step)| *weight += step);
        }
        // The priors took one more step, of at most 3%, after the weights had been found.
        for (inputs, _, _, fitted) in &lines {
            let (exact, error) = (
                score(inputs, &weights),
                (fitted.own_variance + fitted.shared_variance).sqrt(),
            );
            assert!(
                (fitted.mean - exact).abs() < 0.03 * error,
                "{seed}: {fitted:?} for {exact}"
            );
        }
    }
}

#[test]
fn slices_change_nothing() {
    let (cells, request) = results(0, 300);
    let [whole, sliced] = [usize::MAX, 1].map(|slice| run(&cells, &request, slice).model);
    assert!((whole.blocks.iter().zip(&sliced.blocks)).all(|(a, b)| a.means == b.means));
}

#[test]
fn thinning_keeps_each_arms_totals() {
    let (cells, mut request) = results(0, 6_000);
    request.max_cells = Some(6_000);
    let kept = run(&cells, &request, usize::MAX).thinned.unwrap().0;
    assert!((2_300..=2_410).contains(&kept.len()), "{}", kept.len());
    let totals = |cells: &Cells, serial| -> Sums {
        let of_arm = cells
            .list
            .iter()
            .filter(|cell| cells.profiles[cell.profile as usize].serial == serial);
        of_arm.map(|cell| cell.sums).sum()
    };
    for serial in 0..3 {
        let (before, after) = (totals(&cells, serial), totals(&kept, serial));
        // The Horvitz–Thompson estimate of the variance that independent draws would leave.
        let of_arm =
            (kept.list.iter()).filter(|cell| kept.profiles[cell.profile as usize].serial == serial);
        let variance: f64 = of_arm
            .map(|cell| f64::from(cell.sampled) * cell.sums.count().powi(2))
            .sum();
        let errors = [
            after.count() - before.count(),
            after.successes - before.successes,
        ];
        assert!(
            errors
                .iter()
                .all(|error| error.abs() < 3.0 * variance.sqrt()),
            "{errors:?} {variance}"
        );
    }
}
