//! The samplers against rand_distr and against exact CDFs.

use rand::RngExt;

use super::{Beta, Point, Variates};
use crate::rng::generator;

/// A Kolmogorov–Smirnov distance times √n passes this by chance once in a million.
const KS_LIMIT: f64 = 2.7;
const SHAPES: [f64; 9] = [0.01, 0.3, 1.0, 1.5, 4.0, 70.0, 1e4, 1e8, 1e12];

fn sorted(count: usize, draw: impl FnMut() -> f64) -> Vec<f64> {
    let mut values: Vec<f64> = std::iter::repeat_with(draw).take(count).collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

/// The scaled distance from `cdf`, looked at in 400 places.
fn distance(values: &[f64], cdf: impl Fn(f64) -> f64) -> f64 {
    let count = values.len() as f64;
    let gaps = values.iter().step_by(values.len() / 400).map(|&value| {
        (values.partition_point(|&other| other <= value) as f64 / count - cdf(value)).abs()
    });
    gaps.fold(0.0, f64::max) * count.sqrt()
}

fn pairs() -> impl Iterator<Item = Beta> {
    SHAPES
        .into_iter()
        .flat_map(|alpha| SHAPES.map(|beta| Beta { alpha, beta }))
}

#[test]
fn draws_match_those_of_rand_distr() {
    const COUNT: usize = 40_000;
    let mut rng = generator(Some(1));
    for shapes in pairs() {
        // A plain rate cannot be told from 0 or 1 beyond these, so both sides are cut there.
        let cut = |rate: f64| rate.clamp(1e-280, 1.0 - 1e-14);
        let plain = rand_distr::Beta::new(shapes.alpha, shapes.beta).unwrap();
        let theirs = sorted(COUNT, || cut(rng.sample(plain)));
        let ours = sorted(COUNT, || {
            cut(Point::from_logit(shapes.prepared().draw(Variates::get(), &mut rng).logit()).p)
        });
        let cdf = |value| theirs.partition_point(|&other| other <= value) as f64 / COUNT as f64;
        let found = distance(&ours, cdf) / 2_f64.sqrt();
        assert!(found < KS_LIMIT, "{shapes:?}: {found}");
    }
}

/// In log-odds, where nothing rounds to 0 or 1.
#[test]
fn draws_follow_the_exact_cdf() {
    let mut rng = generator(Some(2));
    for shapes in pairs() {
        let logits = sorted(200_000, || {
            shapes.prepared().draw(Variates::get(), &mut rng).logit()
        });
        let found = distance(&logits, |logit| {
            shapes
                .cdf_and_density(&Point::from_logit(logit), shapes.peak())
                .0
        });
        assert!(found < KS_LIMIT, "{shapes:?}: {found}");
    }
}

/// Counts in bins a tenth wide, out into the tails, each within five standard errors.
fn check_bins(mut draw: impl FnMut() -> f64, lowest: f64, cdf: impl Fn(f64) -> f64) {
    const COUNT: u32 = 40_000_000;
    let mut bins = [0_u32; 100];
    for _ in 0..COUNT {
        bins[((10.0 * (draw() - lowest)) as usize).min(99)] += 1;
    }
    let below = |bin| match bin {
        0 => 0.0,
        100 => 1.0,
        _ => cdf(lowest + 0.1 * bin as f64),
    };
    for (bin, &count) in bins.iter().enumerate() {
        let expected = f64::from(COUNT) * (below(bin + 1) - below(bin));
        assert!(
            (f64::from(count) - expected).abs() < 5.0 * expected.sqrt(),
            "bin {bin}: {count}, {expected}"
        );
    }
}

#[test]
fn the_ziggurats_have_the_right_shape() {
    let (variates, mut rng) = (Variates::get(), generator(Some(3)));
    check_bins(
        || variates.normal(&mut rng).0,
        -5.0,
        |z| 0.5 * libm::erfc(-z / 2_f64.sqrt()),
    );
    check_bins(|| variates.exponential(&mut rng), 0.0, |x| -(-x).exp_m1());
}
