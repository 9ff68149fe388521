//! The highest of independent normal draws, by quadrature.

use std::f64::consts::{FRAC_1_SQRT_2, PI};

use crate::math::Rule;

/// A normal variate passes this many deviations with a chance below 1e-17.
const REACH: f64 = 8.5;

/// The normal distribution that one arm draws from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Draw {
    pub arm: usize,
    pub mean: f64,
    pub deviation: f64,
}

impl Draw {
    /// The deviation is kept large enough that draws do not tie and panels do not vanish.
    #[inline]
    pub fn new(arm: usize, mean: f64, deviation: f64) -> Self {
        Self {
            arm,
            mean,
            deviation: deviation + 1e-9 * (1.0 + mean.abs()),
        }
    }

    fn top(&self) -> f64 {
        self.mean + REACH * self.deviation
    }

    /// The distribution function and the density at `x`.
    fn at(&self, x: f64) -> (f64, f64) {
        let z = (x - self.mean) / self.deviation;
        let density = (-0.5 * z * z).exp() / ((2.0 * PI).sqrt() * self.deviation);
        (0.5 * libm::erfc(-z * FRAC_1_SQRT_2), density)
    }
}

/// The probability that each draw is the highest, to within about 1e-9.
pub(crate) fn win_probabilities(draws: &[Draw]) -> Vec<f64> {
    let mut probabilities = vec![0.0; draws.len()];
    integrate_highest(draws, |arm, _, mass| probabilities[arm] += mass);
    let total: f64 = probabilities.iter().sum();
    probabilities.iter().map(|part| part / total).collect()
}

/// The mean of `function` of the highest draw. It must be smooth on the scale of the draws.
pub(crate) fn mean_at_highest(draws: &[Draw], function: impl Fn(f64) -> f64) -> f64 {
    let mut sum = 0.0;
    integrate_highest(draws, |_, x, mass| sum += mass * function(x));
    sum
}

/// Calls `visit` with an arm, a quadrature node, and the chance that the arm wins at that node.
///
/// The density with which arm i wins at x is fᵢ(x) ∏ⱼ Fⱼ(x) / Fᵢ(x). The product is negligible below the
/// highest of the draws' lower ends, and a draw stops mattering above its upper end. Each panel is
/// as wide as the narrowest draw that still matters allows, so a draw needs few panels.
fn integrate_highest(draws: &[Draw], mut visit: impl FnMut(usize, f64, f64)) {
    let rule = Rule::get();
    let bottoms = draws.iter().map(|draw| draw.mean - REACH * draw.deviation);
    let mut start = bottoms.fold(f64::NEG_INFINITY, f64::max);
    // The highest of many draws is more concentrated than any one of them.
    let panel = 4.0 / (1.0 + 0.5 * (draws.len() as f64).ln());

    let mut active: Vec<_> = draws.iter().enumerate().collect();
    let mut ratios = Vec::with_capacity(draws.len());
    loop {
        active.retain(|(_, draw)| draw.top() > start);
        let deviations = active.iter().map(|(_, draw)| draw.deviation);
        let Some(width) = deviations.reduce(f64::min).map(|least| panel * least) else {
            return;
        };
        for (node, weight) in rule.nodes.iter().zip(rule.weights) {
            let (x, mut all_below) = (start + width * node, 1.0);
            ratios.clear();
            for (_, draw) in &active {
                let (below, density) = draw.at(x);
                all_below *= below;
                ratios.push(density / below);
            }
            for (&(arm, _), ratio) in active.iter().zip(&ratios) {
                visit(arm, x, width * weight * ratio * all_below);
            }
        }
        start += width;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draw(mean: f64, deviation: f64) -> Draw {
        Draw::new(0, mean, deviation)
    }

    #[test]
    fn two_draws_match_the_closed_form() {
        for deviation in [1e-6, 0.01, 0.3, 1.0, 50.0] {
            for gap in [-4.0, -0.5, 0.0, 1.0, 3.0] {
                let found = win_probabilities(&[draw(gap, 1.0), draw(0.0, deviation)])[0];
                let exact = draw(0.0, 1_f64.hypot(deviation)).at(gap).0;
                assert!((found - exact).abs() < 1e-9, "{found} for {exact}");
            }
        }
    }

    #[test]
    fn many_draws_match_a_fine_grid() {
        let mut draws = vec![draw(0.0, 1.0); 500];
        draws.extend([draw(2.9, 0.1), draw(0.0, 3.0)]);
        let found = win_probabilities(&draws);
        let step = 0.002;
        let on_grid = |x: f64| draws[500].at(x).1 * draws[501].at(x).0 * draws[0].at(x).0.powi(500);
        let exact: f64 = (0..3000).map(|i| step * on_grid(step * i as f64)).sum();
        assert!((found[500] - exact).abs() < 1e-9, "{found:?} for {exact}");
    }
}
