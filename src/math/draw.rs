//! Exact Beta draws, as the ratio of two Gamma variates (Marsaglia and Tsang, 2000).
//!
//! With d = shape − 1/3 and s = 3√d, a Gamma variate is d·(1 + z/s)³ for a normal z, kept with a
//! probability that nears 1 as the shape grows. For z/s > −1/2 that probability is at least
//! 1 − 0.17·z⁴/s², so the logarithms of the full test are almost never needed. The two variates
//! are kept or redrawn together, which leaves them independent. The uniform number that decides
//! starts as eight bits left over from the normals, and gets more only when those cannot tell.

use rand::RngExt;

use super::density::Beta;
use super::odds::Odds;
use super::ziggurat::Variates;
use crate::rng::Generator;

impl Beta {
    #[inline(always)]
    pub fn draw(&self, variates: &Variates, rng: &mut Generator) -> Odds {
        if self.alpha >= 1.0 && self.beta >= 1.0 {
            return Odds::new(self.draw_odds(variates, rng));
        }
        let odds;
        (odds, *rng) = self.draw_small(variates, rng.clone());
        odds
    }

    /// For shapes of at least 1.
    #[inline(always)]
    fn draw_odds(&self, variates: &Variates, rng: &mut Generator) -> f64 {
        let (square_x, square_y) = (9.0 * self.alpha - 3.0, 9.0 * self.beta - 3.0);
        let (sx, sy) = (square_x.sqrt(), square_y.sqrt());
        loop {
            let (zx, high) = variates.normal(rng);
            let (zy, low) = variates.normal(rng);
            let leading_bits = f64::from(high << 4 | low);
            let rejection_bound = 256.0 * 0.17 * (zx.powi(4) * square_y + zy.powi(4) * square_x);
            let squeeze = (leading_bits * square_x * square_y >= rejection_bound)
                & (2.0 * zx > -sx)
                & (2.0 * zy > -sy);
            if squeeze
                || accepts(
                    [(zx, sx), (zy, sy)],
                    (leading_bits + rng.random::<f64>()) / 256.0,
                )
            {
                return (sx + zx).powi(3) * sy / ((sy + zy).powi(3) * sx);
            }
        }
    }

    /// A Gamma variate of shape a < 1 is one of shape a + 1, times exp(−exponential / a).
    #[inline(never)]
    fn draw_small(&self, variates: &Variates, mut rng: Generator) -> (Odds, Generator) {
        let mut raise = |shape: f64| match shape {
            ..1.0 => (shape + 1.0, variates.exponential(&mut rng) / shape),
            _ => (shape, 0.0),
        };
        let ((alpha, down), (beta, up)) = (raise(self.alpha), raise(self.beta));
        let (odds, shift) = (
            Self { alpha, beta }.draw_odds(variates, &mut rng),
            up - down,
        );
        let shifted = if shift.abs() < 300.0 {
            Odds::new(odds * shift.exp())
        } else {
            Odds::from_logit(odds.ln() + shift)
        };
        (shifted, rng)
    }
}

/// The full test of two (z, s) pairs against a uniform `u`.
#[cold]
#[inline(never)]
fn accepts(sides: [(f64, f64); 2], u: f64) -> bool {
    let ln_chance = |(z, s): (f64, f64)| {
        let w = (z / s).max(-1.0);
        0.5 * z * z + s * s / 9.0 * (3.0 * w.ln_1p() - w * (3.0 + w * (3.0 + w)))
    };
    (1.0 - u).ln() < ln_chance(sides[0]) + ln_chance(sides[1])
}
