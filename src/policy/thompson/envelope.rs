//! A bound on one arm's density beyond the threshold.
//!
//! The log density of the log-odds is concave for all shapes, so its tangent at the threshold lies
//! above it everywhere. The envelope is that tangent on the side where it falls: an exponential
//! tail, above the threshold for an arm that peaks below it, and the other way round.

use crate::math::{Beta, Point};

#[derive(Clone, Copy)]
pub(super) struct Envelope<'a> {
    pub shapes: Beta,
    pub threshold: &'a Point,
    /// The arm's density at the threshold.
    pub density: f64,
}

impl Envelope<'_> {
    /// The mass above the threshold, which is infinite unless the arm peaks below it.
    #[inline]
    pub fn mass_above(&self) -> f64 {
        let decay = self.shapes.decay(self.threshold);
        if decay > 0.0 {
            self.density / decay
        } else {
            f64::INFINITY
        }
    }

    /// Whether to keep a point `offset` from the threshold, proposed with probability `cover`,
    /// which is at least the envelope's mass.
    ///
    /// Kept points have exactly the arm's own density.
    #[inline(always)]
    pub fn accepts(&self, offset: f64, hit_probability: f64, uniform: f64) -> bool {
        let at = self.threshold;
        let decay = self.shapes.decay(at);
        let level = uniform * hit_probability * decay.abs();

        // The gap between tangent and log density is about quadratic: the curvature changes by at
        // most a factor e per unit, and only grows toward a rate of 1/2. That settles most cases.
        let (gap, distance) = (
            0.5 * self.shapes.curvature(at) * offset * offset,
            offset.abs(),
        );
        let least = gap * (1.0 - distance / 3.0).max(0.0);
        if level * (1.0 + least * (1.0 + 0.5 * least)) >= self.density {
            return false;
        }
        let most = gap * (1.0 + 0.5 * distance);
        let bounded = distance <= 1.0 || offset * at.logit >= 0.0;
        if bounded && level < self.density * (1.0 - most * (1.0 - most * (0.5 - most / 6.0))) {
            return true;
        }
        level < self.density * self.ratio(offset)
    }

    /// The density over the envelope, `offset` from the threshold.
    #[cold]
    fn ratio(self, offset: f64) -> f64 {
        let (shapes, at) = (&self.shapes, self.threshold);
        let fall =
            shapes.ln_relative(at) - shapes.ln_relative(&Point::from_logit(at.logit + offset));
        (shapes.decay(at) * offset - fall).exp()
    }
}
