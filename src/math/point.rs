//! A rate in the forms that the formulas need.

/// A rate `p`, its complement `q` and its log-odds, each to full relative precision.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Point {
    pub logit: f64,
    pub p: f64,
    pub q: f64,
}

impl Point {
    #[inline]
    pub fn from_logit(logit: f64) -> Self {
        let odds = (-logit.abs()).exp();
        let large = 1.0 / (1.0 + odds);
        let small = odds * large;
        let (p, q) = if logit < 0.0 {
            (small, large)
        } else {
            (large, small)
        };
        Self { logit, p, q }
    }

    /// The point at rate `p`, where `q` is 1 − `p`.
    pub fn from_rates(p: f64, q: f64) -> Self {
        let logit = (p / q).ln();
        Self { logit, p, q }
    }

    /// The point at 1 − p.
    #[inline]
    pub fn mirrored(&self) -> Self {
        Self {
            logit: -self.logit,
            p: self.q,
            q: self.p,
        }
    }
}
