//! Exact Beta draws. The odds of a Beta(α, β) rate are the ratio of Gamma variates with shapes α
//! and β, and each of those comes from the method of Marsaglia and Tsang (2000).
//!
//! With d = shape − 1/3, that method proposes d(1 + w)³, where w = z / 3√d for a normal z, and
//! accepts it with probability exp(z²/2 + d(3 ln(1 + w) − 3w − 3w² − w³)). The terms up to w³
//! cancel, which leaves the exponent −3d(w⁴/4 − w⁵/5 + …). For w > −1/2 the bracket is under 0.43
//! w⁴, and 3d w⁴ = (zw)²/3, so the chance of rejection is under 0.15 (zw)². That *squeeze* nearly
//! always accepts without a logarithm.
//!
//! The two variates are accepted or redrawn together, with the product of their probabilities,
//! which leaves them independent. The uniform variate that decides starts as eight bits left over
//! from the normals, and gets the rest of its bits only when the squeeze cannot tell.

use rand::RngExt;

use super::density::Beta;
use super::odds::Odds;
use super::ziggurat::Variates;
use crate::rng::Generator;

/// The squeeze's factor, as derived above.
const SQUEEZE: f64 = 0.15;

/// A Beta distribution with its square roots and divisions done, ready for many draws.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PreparedBeta {
    /// Both shapes are at least 1.
    Large(GammaRatio),
    Small(Beta),
}

impl PreparedBeta {
    #[inline(always)]
    pub fn draw(&self, variates: &Variates, rng: &mut Generator) -> Odds {
        match self {
            Self::Large(ratio) => Odds::new(ratio.draw(variates, rng)),
            Self::Small(shapes) => {
                // By value, so that the caller's generator can stay in registers.
                let odds;
                (odds, *rng) = draw_small(*shapes, variates, rng.clone());
                odds
            }
        }
    }
}

impl Beta {
    #[inline(always)]
    pub fn prepared(self) -> PreparedBeta {
        if self.alpha >= 1.0 && self.beta >= 1.0 {
            PreparedBeta::Large(GammaRatio::new(self.alpha, self.beta))
        } else {
            PreparedBeta::Small(self)
        }
    }
}

/// The ratio of two Gamma variates whose shapes are at least 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct GammaRatio {
    /// 1 / 3√d, for the numerator and the denominator.
    scales: [f64; 2],
}

impl GammaRatio {
    #[inline(always)]
    fn new(alpha: f64, beta: f64) -> Self {
        // The root and the reciprocal do not wait for each other, as they would in 1 / √x.
        let scale = |x: f64| x.sqrt() * x.recip();
        Self {
            scales: [alpha, beta].map(|shape| scale(9.0 * shape - 3.0)),
        }
    }

    #[inline(always)]
    fn draw(&self, variates: &Variates, rng: &mut Generator) -> f64 {
        loop {
            let (zx, high_bits) = variates.normal(rng);
            let (zy, low_bits) = variates.normal(rng);
            let (wx, wy) = (zx * self.scales[0], zy * self.scales[1]);
            // The uniform variate is at least this over 256, and the pair is rejected if it is
            // below the chance of rejection.
            let leading_bits = f64::from(high_bits << 4 | low_bits);
            let bound = 256.0 * SQUEEZE * ((zx * wx).powi(2) + (zy * wy).powi(2));
            let lower = if wx < wy { wx } else { wy };
            if (leading_bits >= bound && lower > -0.5)
                || self.accepts([zx, zy], (leading_bits + rng.random::<f64>()) / 256.0)
            {
                // Each d is 1 / (9 scale²).
                let [x, y] = [(wx, self.scales[1]), (wy, self.scales[0])]
                    .map(|(w, other)| (1.0 + w).powi(3) * other.powi(2));
                return x / y;
            }
        }
    }

    /// The full test of two normal variates.
    #[cold]
    #[inline(never)]
    fn accepts(self, normals: [f64; 2], uniform: f64) -> bool {
        let ln_chance = |side: usize| {
            let (z, scale) = (normals[side], self.scales[side]);
            // At w = −1 the chance is zero, as it must be for a proposal that is not positive.
            let (w, d) = ((z * scale).max(-1.0), 1.0 / (9.0 * scale * scale));
            0.5 * z * z + d * (3.0 * w.ln_1p() - w * (3.0 + w * (3.0 + w)))
        };
        (1.0 - uniform).ln() < ln_chance(0) + ln_chance(1)
    }
}

/// A Gamma variate of shape a < 1 is one of shape a + 1, times exp(−exponential / a).
#[inline(never)]
fn draw_small(shapes: Beta, variates: &Variates, mut rng: Generator) -> (Odds, Generator) {
    let mut raise = |shape: f64| match shape {
        ..1.0 => (shape + 1.0, variates.exponential(&mut rng) / shape),
        _ => (shape, 0.0),
    };
    let ((alpha, down), (beta, up)) = (raise(shapes.alpha), raise(shapes.beta));
    let odds = GammaRatio::new(alpha, beta).draw(variates, &mut rng);
    // A larger shift could take the odds out of the range of an `f64`.
    let shift = up - down;
    let shifted = if shift.abs() < 300.0 {
        Odds::new(odds * shift.exp())
    } else {
        Odds::from_logit(odds.ln() + shift)
    };
    (shifted, rng)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_squeeze_accepts_only_what_the_full_test_would() {
        for shape in [1.0, 1.5, 4.0, 70.0, 1e4] {
            let ratio = GammaRatio::new(shape, shape);
            for step in (-600..600).filter(|step: &i32| step.abs() > 10) {
                let z = 0.01 * f64::from(step);
                let (w, normals) = (z * ratio.scales[0], [z, 0.0]);
                let bound = SQUEEZE * (z * w).powi(2);
                assert!(w <= -0.5 || bound >= 1.0 || ratio.accepts(normals, bound));
            }
        }
    }
}
