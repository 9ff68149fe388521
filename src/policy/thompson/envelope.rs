//! An upper bound on one arm's density beyond the threshold, for rejection sampling.
//!
//! In log-odds t, a Beta density f has ln f(t) = α ln p + β ln q + a constant, where p is the rate
//! and q = 1 − p. Its second derivative is −(α + β)pq, so it is concave for all shapes, and lies
//! below its tangent at the threshold τ:
//!
//! ```text
//! f(τ + x) ≤ f(τ) exp(−decay · x)        where decay = βp − αq at τ
//! ```
//!
//! The *envelope* is the right-hand side, on the side of τ where it falls: above τ for an arm whose
//! mode is below it, and the other way round. Its *mass*, or integral, is f(τ) / |decay|. A point
//! is proposed from it by taking x = E / decay, for an exponential variate E.

use crate::math::{Beta, Point};

#[derive(Clone, Copy)]
pub(super) struct Envelope<'a> {
    pub shapes: Beta,
    pub threshold: &'a Point,
    /// The arm's density at the threshold.
    pub density: f64,
}

impl Envelope<'_> {
    /// The mass above the threshold, which is infinite unless the arm's mode is below it.
    #[inline]
    pub fn mass_above(&self) -> f64 {
        let decay = self.shapes.decay(self.threshold);
        if decay > 0.0 {
            self.density / decay
        } else {
            f64::INFINITY
        }
    }

    /// Whether to accept a proposal `offset` from the threshold, given a `uniform` variate. The arm
    /// makes a proposal with `hit_probability`, which is at least the envelope's mass.
    ///
    /// Proposals at x have density hit_probability · |decay| · exp(−decay · x), which is at least
    /// the envelope. Each is accepted with probability f(τ + x) over that, so accepted points have
    /// density f exactly.
    #[inline(always)]
    pub fn accepts(&self, offset: f64, hit_probability: f64, uniform: f64) -> bool {
        // With gap = the tangent less ln f at the proposal, the test is level < f(τ) exp(−gap).
        let at = self.threshold;
        let level = uniform * hit_probability * self.shapes.decay(at).abs();

        // A squeeze settles most cases without logarithms. The gap is the curvature (α + β)pq
        // integrated twice, so it would be `quadratic` if the curvature were constant. Over a
        // distance d, pq changes by at most a factor exp(±d).
        let quadratic = 0.5 * self.shapes.curvature(at) * offset * offset;
        let distance = offset.abs();

        // Integrating exp(−d) ≥ 1 − d twice bounds the gap from below, and exp(g) ≥ 1 + g + g²/2.
        let least = quadratic * (1.0 - distance / 3.0).max(0.0);
        if level * (1.0 + least * (1.0 + 0.5 * least)) >= self.density {
            return false;
        }
        // Integrating exp(d) twice bounds the gap from above by the factor 2(eᵈ − 1 − d) / d²,
        // which is at most 1 + d/2 while d ≤ 1. Moving away from a rate of 1/2, pq only falls, so
        // there the bound holds at any distance. Last, exp(−g) ≥ 1 − g + g²/2 − g³/6.
        let most = quadratic * (1.0 + 0.5 * distance);
        let bounded = distance <= 1.0 || offset * at.logit >= 0.0;
        if bounded && level < self.density * (1.0 - most * (1.0 - most * (0.5 - most / 6.0))) {
            return true;
        }
        level < self.density * (-self.gap(offset)).exp()
    }

    /// The tangent less the log density, `offset` from the threshold.
    #[cold]
    fn gap(self, offset: f64) -> f64 {
        let (shapes, at) = (&self.shapes, self.threshold);
        let proposal = Point::from_logit(at.logit + offset);
        shapes.ln_relative(at) - shapes.ln_relative(&proposal) - shapes.decay(at) * offset
    }
}

/// How far an arm's mode is from the threshold, as a number w that bounds the envelope's mass
/// without the cost of a density. It is about z²/2 at z standard deviations.
///
/// Take a mode above the threshold, with n = α + β and the mean m = α/n > p.
///
/// - ln f falls from the mode to the threshold by n times the Kullback–Leibler divergence of p from
///   m, which is ∫ (m − x) / (x(1 − x)) dx from p to m. There x(1 − x) ≤ mq, so the fall is at
///   least n(m − p)² / 2mq = decay² / 2αq. That is w.
/// - By Stirling's bounds, f at the mode is at most √(αβ / 2πn), and β/n < q.
///
/// So the mass, f(τ) / |decay|, is at most exp(−w) / √(4πw). A mode below the threshold is the
/// mirror image. The number is kept as a fraction, to save a division.
#[derive(Clone, Copy)]
pub(super) struct Separation {
    numerator: f64,
    denominator: f64,
}

impl Separation {
    /// The separation of an arm whose mode is above the threshold, if w > 1/2. The mass of its
    /// envelope is then below 1/4.
    #[inline(always)]
    pub fn above(shapes: Beta, threshold: &Point) -> Option<Self> {
        let decay = shapes.decay(threshold);
        let (numerator, denominator) = (-decay * decay.abs(), 2.0 * shapes.alpha * threshold.q);
        (2.0 * numerator > denominator).then_some(Self {
            numerator,
            denominator,
        })
    }

    /// The same, for an arm whose mode is below the threshold.
    #[inline(always)]
    pub fn below(shapes: Beta, threshold: &Point) -> Option<Self> {
        Self::above(shapes.mirrored(), &threshold.mirrored())
    }

    /// Whether `exponential` is certainly at least −ln(1 − mass).
    ///
    /// For a mass below 1/4, that is under −ln(3/4) / (1/4) = 1.151 times the mass. And w² times
    /// the bound on the mass peaks at w = 3/2, where it is 0.1157. So it is under 1 / (7.5 w²).
    #[inline(always)]
    pub fn rules_out_proposal(&self, exponential: f64) -> bool {
        7.5 * exponential * self.numerator.powi(2) > self.denominator.powi(2)
    }
}
