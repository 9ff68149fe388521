//! Each arm's chance of being the best, and the cost of settling for it.

use super::sweep::sweep;
use crate::posterior::Posterior;

/// How one arm stands against the others.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Standing {
    /// The probability that this arm's rate is the highest.
    pub prob_best: f64,
    /// The reward per play expected to be lost by keeping this arm instead of the true best.
    pub expected_loss: f64,
}

/// The standing of each posterior, in the order given. The time is linear in their number.
///
/// ```
/// use multiarm::analysis::compare;
/// use multiarm::{Posterior, Prior};
///
/// let none_of = |plays| Posterior::new(Prior::default(), 0.0, plays);
/// let standings = compare(&[none_of(10.0)?, none_of(25.0)?]);
/// assert!((standings[0].prob_best - 26.0 / 37.0).abs() < 1e-9);
/// # Ok::<(), multiarm::Error>(())
/// ```
pub fn compare(posteriors: &[Posterior]) -> Vec<Standing> {
    let arms: Vec<_> = posteriors.iter().map(Posterior::shapes).collect();
    // Log-odds keep apart means that would both round to 1.
    let by_mean = |a: &usize, b: &usize| arms[*a].mode().total_cmp(&arms[*b].mode());
    let Some(leader) = (0..arms.len()).max_by(by_mean) else {
        return Vec::new();
    };
    let (chances, leaders_loss) = sweep(&arms, leader);
    let total: f64 = chances.iter().sum();
    // Every loss is E[max] less the arm's mean, so one integral gives them all.
    let standing = |(posterior, chance): (&Posterior, f64)| Standing {
        prob_best: chance / total,
        expected_loss: leaders_loss + (posteriors[leader].mean() - posterior.mean()).max(0.0),
    };
    posteriors.iter().zip(chances).map(standing).collect()
}
