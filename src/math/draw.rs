//! Exact Beta draws, as the ratio of two Gamma variates (Marsaglia and Tsang, 2000).
//!
//! A Gamma variate is d·(1 + c·z)³ for a normal z, kept with a probability that nears 1 as the
//! shape grows. For c·z > −1/2 that probability is at least 1 − 0.17·c²·z⁴, so the logarithms
//! of the full test are almost never needed. The two variates are kept or redrawn together, which
//! leaves them independent and saves a uniform draw.

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::density::Beta;
use crate::rng::Generator;

/// A drawn rate, in a form that keeps its order however close it is to 0 or 1.
///
/// It holds p / (1 − p) where an `f64` can, and continues linearly in the log-odds beyond that.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) struct Odds(f64);

impl Odds {
    /// Below every draw.
    pub const LEAST: Self = Self(f64::NEG_INFINITY);
    /// The log-odds at which the linear part starts, and the odds there.
    const EDGE: f64 = 600.0;
    const EDGE_ODDS: f64 = 3.773_020_300_929_94e260;

    #[inline]
    pub fn from_logit(logit: f64) -> Self {
        Self(if logit < -Self::EDGE {
            logit
        } else if logit > Self::EDGE {
            Self::EDGE_ODDS * (logit - Self::EDGE + 1.0)
        } else {
            logit.exp()
        })
    }

    #[inline]
    pub fn logit(self) -> f64 {
        if self.0 < 0.0 {
            self.0
        } else if self.0 > Self::EDGE_ODDS {
            self.0 / Self::EDGE_ODDS + Self::EDGE - 1.0
        } else {
            self.0.ln()
        }
    }

    pub fn total_cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.0.total_cmp(&other.0)
    }
}

/// One side of the ratio, with its constant kept between draws.
#[derive(Clone, Copy, Debug)]
struct Gamma {
    shape: f64,
    c: f64,
}

impl Gamma {
    #[inline]
    fn new(shape: f64) -> Self {
        let c = 1.0 / (9.0 * Self::d(shape)).sqrt();
        Self { shape, c }
    }

    /// A shape below 1 is drawn as that shape plus 1, and then shrunk.
    #[inline]
    fn d(shape: f64) -> f64 {
        if shape < 1.0 {
            shape + 2.0 / 3.0
        } else {
            shape - 1.0 / 3.0
        }
    }

    /// The log of the factor that does the shrinking.
    fn ln_shrink(&self, rng: &mut Generator) -> f64 {
        if self.shape < 1.0 {
            -rng.sample::<f64, _>(Exp1) / self.shape
        } else {
            0.0
        }
    }

    /// The log of the probability of keeping `z`.
    fn ln_keep(&self, z: f64) -> f64 {
        let w = self.c * z;
        if w <= -1.0 {
            return f64::NEG_INFINITY;
        }
        0.5 * z * z + Self::d(self.shape) * (3.0 * w.ln_1p() - w * (3.0 + w * (3.0 + w)))
    }
}

/// Draws from one Beta distribution.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sampler {
    x: Gamma,
    y: Gamma,
}

impl Sampler {
    #[inline]
    pub fn new(shapes: Beta) -> Self {
        Self {
            x: Gamma::new(shapes.alpha),
            y: Gamma::new(shapes.beta),
        }
    }

    #[inline]
    pub fn shapes(&self) -> Beta {
        Beta {
            alpha: self.x.shape,
            beta: self.y.shape,
        }
    }

    #[inline(always)]
    pub fn draw(&self, rng: &mut Generator) -> Odds {
        let (x, y) = loop {
            let zx: f64 = rng.sample(StandardNormal);
            let zy: f64 = rng.sample(StandardNormal);
            let u: f64 = rng.random();
            let (wx, wy) = (self.x.c * zx, self.y.c * zy);
            let doubt = 0.17 * ((wx * zx).powi(2) + (wy * zy).powi(2));
            if (u > doubt && wx > -0.5 && wy > -0.5) || self.keeps(zx, zy, u) {
                break ((1.0 + wx).powi(3), (1.0 + wy).powi(3));
            }
        };
        if self.x.shape >= 1.0 && self.y.shape >= 1.0 {
            return Odds((self.x.shape - 1.0 / 3.0) * x / ((self.y.shape - 1.0 / 3.0) * y));
        }
        self.shrink(x / y, rng)
    }

    #[cold]
    fn keeps(&self, zx: f64, zy: f64, u: f64) -> bool {
        (1.0 - u).ln() < self.x.ln_keep(zx) + self.y.ln_keep(zy)
    }

    /// Finishes a draw that has a shape below 1.
    fn shrink(&self, ratio: f64, rng: &mut Generator) -> Odds {
        let odds = ratio * Gamma::d(self.x.shape) / Gamma::d(self.y.shape);
        let shift = self.x.ln_shrink(rng) - self.y.ln_shrink(rng);
        if shift.abs() < 0.5 * Odds::EDGE {
            Odds(odds * shift.exp())
        } else {
            Odds::from_logit(odds.ln() + shift)
        }
    }
}
