//! How noisy rewards are, compared with yes/no rewards of the same mean.

/// Stands in for the squared errors that the first few results cannot show. Its weight falls as
/// the square of their number.
const PRIOR_ERROR: f64 = 0.2;

/// Keeps the weight of a result finite when rewards are exact.
const LEAST: f64 = 1e-12;

/// Running means from which the dispersion follows.
///
/// A reward `r` from 0 to 1 with mean `p` has E(r − p)² + E r(1 − r) = p(1 − p), which is the
/// variance of a yes/no reward. So the first term's share of the sum is the dispersion, and it is
/// exactly 1 if all rewards are 0 or 1.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Dispersion {
    pub count: f64,
    /// The mean of r.
    pub reward: f64,
    /// The mean of (r − p)², where p was predicted before r was seen.
    pub error: f64,
    /// The mean of r(1 − r).
    pub interior: f64,
}

impl Dispersion {
    #[inline]
    pub fn value(&self) -> f64 {
        if self.interior == 0.0 {
            return 1.0;
        }
        let error = self.error + PRIOR_ERROR / (self.count * (self.count + 1.0));
        (error / (error + self.interior)).max(LEAST)
    }

    /// A factor on deviations, from 1 for yes/no rewards to 2 for precise ones such as latencies.
    /// It reaches 2 when the noise has an eighth of the deviation of a yes/no reward.
    pub fn widening(&self) -> f64 {
        self.value().powf(-1.0 / 6.0).min(2.0)
    }

    /// Adds a result. The means stand for at most about `window` results.
    #[inline]
    pub fn observe(&mut self, reward: f64, predicted: f64, window: f64) {
        // The n-th result has weight n, since early errors are mostly those of the model.
        self.count = (self.count + 1.0).min(window);
        let step = 2.0 / (self.count + 1.0);
        let error = reward - predicted;
        self.reward += step * (reward - self.reward);
        self.error += step * (error * error - self.error);
        self.interior += step * (reward * (1.0 - reward) - self.interior);
    }

    /// Restates the means for rewards that have become `offset + slope × reward`.
    pub fn rescale(&mut self, offset: f64, slope: f64) {
        if self.count == 0.0 {
            return;
        }
        // With r² = r − r(1 − r), the new r(1 − r) is linear in the old r and r(1 − r).
        let ends = [offset, offset + slope].map(|end| (end * (1.0 - end)).max(0.0));
        self.interior =
            ends[0] * (1.0 - self.reward) + ends[1] * self.reward + slope * slope * self.interior;
        self.error *= slope * slope;
        self.reward = (offset + slope * self.reward).clamp(0.0, 1.0);
    }
}
