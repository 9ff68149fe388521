//! Tail probabilities and quantiles, in bounded time at any counts.
//!
//! A tail comes from the continued fraction of DiDonato and Morris (1992), which is written in
//! terms of the distance from the mean and so suffers no cancellation at large counts. It
//! converges in a few dozen terms, except near the middle of a narrow distribution. There the
//! tail is taken from three standard deviations out, and the gap is closed by quadrature.

use super::density::Beta;
use super::gauss::Rule;
use super::point::Point;
use super::root::find_root;

/// With both shapes above this, the fraction is too slow near the middle.
const NARROW: f64 = 100.0;
/// The half-width of that middle, in standard deviations.
const MIDDLE: f64 = 3.0;
const MAX_TERMS: u32 = 400;
/// Beyond these log-odds a rate rounds to 0 or 1.
const LOGITS: (f64, f64) = (-746.0, 746.0);

impl Beta {
    /// The probability of a value at or below `at`, and the density there, given [`Self::peak`].
    pub fn cdf_and_density(&self, at: &Point, peak: f64) -> (f64, f64) {
        let density = peak * self.ln_relative(at).exp();
        // The fraction converges quickly for p < (α + 1) / (α + β + 2), which is this test.
        let cdf = if self.decay(at) < at.q - at.p {
            self.lower_tail(at, density, peak)
        } else {
            1.0 - self.mirrored().lower_tail(&at.mirrored(), density, peak)
        };
        (cdf.clamp(0.0, 1.0), density)
    }

    /// The log-odds below which lies `probability`, which is in (0, 1).
    pub fn quantile(&self, probability: f64) -> f64 {
        if probability > 0.5 {
            return -self.mirrored().quantile(1.0 - probability);
        }
        let target = probability.ln();
        // About the normal quantile. The log of the CDF is concave, so Newton's method is safe.
        let deviations = (-2.0 * target).sqrt() - 1.0;
        let start = self.mode() - deviations * self.width().min(1.0);
        let peak = self.peak();
        find_root(LOGITS, start, 1e-9, |logit| {
            let (cdf, density) = self.cdf_and_density(&Point::from_logit(logit), peak);
            (cdf.ln() - target, density / cdf)
        })
    }

    /// The CDF at a point below the middle.
    fn lower_tail(&self, at: &Point, density: f64, peak: f64) -> f64 {
        let narrow = self.alpha.min(self.beta) > NARROW;
        if !narrow || self.decay(at) * self.width() < -MIDDLE {
            return density / self.fraction(at);
        }
        let edge = Point::from_logit(self.mode() - MIDDLE * self.width());
        let gap = at.logit - edge.logit;
        let rule = Rule::get();
        let relative = |at: &Point| self.ln_relative(at).exp();
        let values = rule
            .nodes
            .map(|x| relative(&Point::from_logit(edge.logit + gap * x)));
        peak * (relative(&edge) / self.fraction(&edge) + gap * rule.integral(&values))
    }

    /// The density over the CDF, as the continued fraction b₁ + a₂/(b₂ + a₃/(b₃ + …)), where
    /// `above` is each a and `below` each b.
    fn fraction(&self, at: &Point) -> f64 {
        let (a, b, x) = (self.alpha, self.beta, at.p);
        let distance = 1.0 - self.decay(at);
        // The last two convergents, scaled so that the newer has a denominator of 1.
        let mut value = a * distance / (a + 1.0);
        let (mut numerator, mut denominator) = (1.0, 0.0);
        for term in 1..MAX_TERMS {
            let m = f64::from(term);
            let step = x / (a + 2.0 * m - 1.0);
            let shared = m * (b - m) * step;
            let above = (a + (m - 1.0)) * (a + b + (m - 1.0)) * shared * step;
            let below = m + shared + (a + m) * (distance + m * (1.0 + at.q)) / (a + 2.0 * m + 1.0);
            let scale = 1.0 / (below + above * denominator);
            let next = (below * value + above * numerator) * scale;
            if (next - value).abs() <= 1e-15 * next {
                return next;
            }
            (numerator, denominator, value) = (value * scale, scale, next);
        }
        value
    }
}
