//! Many Beta densities at the same quadrature nodes, for one exponential each.

use std::array;

use super::density::Beta;
use super::exp::exp_each;
use super::gauss::{NODES, Rule};
use super::point::Point;

/// The nodes of a Gauss–Legendre rule on an interval of log-odds, from its top down.
///
/// At an offset δ from the top, where the rate is p, a log density has changed by
/// αδ − (α + β) ln(1 + p(exp δ − 1)). The logarithm is the same for every arm, so it is taken once.
/// The two terms are only about √(α + β) times their difference, so few digits cancel at any count.
/// Above a rate of 1/2 the mirror image, with β, −δ and 1 − p, keeps that true.
pub(crate) struct Panel {
    mirrored: bool,
    offsets: [f64; NODES],
    logs: [f64; NODES],
}

impl Panel {
    /// A panel for arms whose α + β is at most `largest_total`.
    pub fn new(top: &Point, width: f64, largest_total: f64) -> Self {
        let mirrored = top.logit > 0.0;
        let (from, span) = match mirrored {
            true => (top.mirrored(), width),
            false => (*top, -width),
        };
        let offsets = Rule::get().nodes.map(|node| span * node);
        // α + β magnifies the rounding of a logarithm near 0, so large counts get the slower form.
        let quick = largest_total < 2_048.0 && width < 40.0;
        let precise_log = |offset: f64| {
            // On a very wide panel p may underflow and exp δ overflow, while their product does
            // neither. Beside exp δ, the 1 is then lost in rounding.
            if offset > 40.0 {
                (from.q * (from.logit + offset).exp()).ln_1p()
            } else {
                (from.p * offset.exp_m1()).ln_1p()
            }
        };
        let logs = match quick {
            true => exp_each(offsets).map(|growth| (from.q + from.p * growth).ln()),
            false => offsets.map(precise_log),
        };
        Self {
            mirrored,
            offsets,
            logs,
        }
    }

    /// The density at each node, given its log at the top.
    #[inline]
    pub fn densities(&self, shapes: Beta, ln_at_top: f64) -> [f64; NODES] {
        let shape = if self.mirrored {
            shapes.beta
        } else {
            shapes.alpha
        };
        let change = |i: usize| shape * self.offsets[i] - shapes.total() * self.logs[i];
        exp_each(array::from_fn(|i| ln_at_top + change(i)))
    }
}
