//! All that is kept of a log: a few running sums.

use super::row::Logged;

/// A weight below this counts as zero, since its square could not be held.
const MIN_WEIGHT: f64 = 1e-150;

/// How many unusual rewards are counted, and so how many make a log rich in them.
const ENOUGH_UNUSUAL: usize = 10;

pub(super) struct Sums {
    /// Every row's reward, whatever its weight.
    pub rewards: Rewards,
    /// The rewards, each counted by its weight.
    pub by_weight: WeightedMoments,
    /// The rewards, each counted by the square of its weight.
    pub by_square: WeightedMoments,
    pub max_weight: f64,
    /// The rewards of the rows that have weight.
    pub variety: Variety,
    /// Whether every reward is a `bool`.
    pub is_yes_no: bool,
    /// The sum of the rows' unsupported shares.
    pub unsupported: f64,
    /// The sum of the doubly robust terms (Dudík, Langford and Li, 2011).
    pub doubly_robust: f64,
}

impl Sums {
    pub fn new(first_reward: f64) -> Self {
        Self {
            rewards: Rewards::new(first_reward),
            by_weight: WeightedMoments::default(),
            by_square: WeightedMoments::default(),
            max_weight: 0.0,
            variety: Variety::default(),
            is_yes_no: true,
            unsupported: 0.0,
            doubly_robust: 0.0,
        }
    }

    #[inline]
    pub fn add(&mut self, row: &Logged) {
        let weight = row.weight();
        self.rewards.add(row.reward);
        self.is_yes_no &= row.is_yes_no;
        self.unsupported += row.unsupported;
        if weight >= MIN_WEIGHT {
            self.variety.add(row.reward);
            self.by_weight.add(row.reward, weight);
            self.by_square.add(row.reward, weight * weight);
            self.max_weight = self.max_weight.max(weight);
        }
        if let Some(predicted) = row.predictions {
            self.doubly_robust +=
                predicted.new_policy + weight * (row.reward - predicted.logged_arm);
        }
    }

    /// The self-normalised estimate, or the plain mean if no row has weight.
    pub fn value(&self) -> f64 {
        let mean = if self.max_weight > 0.0 {
            self.by_weight.mean
        } else {
            self.rewards.moments().0
        };
        // Rounding must not take a mean outside its rewards.
        mean.clamp(self.rewards.least, self.rewards.greatest)
    }

    /// Kish's effective sample size.
    pub fn effective_plays(&self) -> f64 {
        if self.max_weight > 0.0 {
            self.by_weight.total.powi(2) / self.by_square.total
        } else {
            0.0
        }
    }
}

/// Counts of the first few distinct rewards. A reward is unusual if it is not the commonest.
#[derive(Default)]
pub(super) struct Variety {
    counts: [(f64, u64); ENOUGH_UNUSUAL + 1],
}

impl Variety {
    #[inline]
    fn add(&mut self, reward: f64) {
        // With every place taken, there are enough unusual rewards whichever is the commonest.
        if self.counts[ENOUGH_UNUSUAL].1 > 0 {
            return;
        }
        let mut places = self.counts.iter_mut();
        if let Some(place) = places.find(|(seen, count)| *count == 0 || *seen == reward) {
            *place = (reward, place.1 + 1);
        }
    }

    pub fn has_enough_unusual(&self) -> bool {
        let counts = self.counts.map(|(_, count)| count);
        let commonest = counts.into_iter().fold(0, u64::max);
        counts.into_iter().sum::<u64>() - commonest >= ENOUGH_UNUSUAL as u64
    }
}

/// A running weighted mean and sum of squared deviations, which does not cancel (West, 1979).
#[derive(Default)]
pub(super) struct WeightedMoments {
    pub total: f64,
    pub mean: f64,
    squares: f64,
}

impl WeightedMoments {
    #[inline]
    fn add(&mut self, value: f64, weight: f64) {
        let before = self.total;
        self.total += weight;
        let (deviation, share) = (value - self.mean, weight / self.total);
        self.mean += share * deviation;
        self.squares += before * share * deviation * deviation;
    }

    /// The weighted mean of (value − `centre`)².
    pub fn variance_about(&self, centre: f64) -> f64 {
        self.squares / self.total + (self.mean - centre).powi(2)
    }
}

/// The range of the rewards, and the sums of their first three powers.
pub(super) struct Rewards {
    pub count: u64,
    pub least: f64,
    pub greatest: f64,
    /// Powers are of the distance from this reward, so that a large offset does not cancel.
    origin: f64,
    powers: [f64; 3],
}

impl Rewards {
    fn new(origin: f64) -> Self {
        Self {
            count: 0,
            least: origin,
            greatest: origin,
            origin,
            powers: [0.0; 3],
        }
    }

    #[inline]
    fn add(&mut self, reward: f64) {
        self.count += 1;
        self.least = self.least.min(reward);
        self.greatest = self.greatest.max(reward);
        let distance = reward - self.origin;
        self.powers[0] += distance;
        self.powers[1] += distance * distance;
        self.powers[2] += distance * distance * distance;
    }

    /// The mean, the variance and the third central moment.
    pub fn moments(&self) -> (f64, f64, f64) {
        let [first, second, third] = self.powers.map(|sum| sum / self.count as f64);
        let variance = second - first * first;
        let skew = third - 3.0 * first * variance - first.powi(3);
        (self.origin + first, variance, skew)
    }
}
