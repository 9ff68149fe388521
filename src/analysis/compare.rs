//! Each arm's chance of being the best, and the cost of settling for it.

use super::sweep::{Goal, sweep};
use crate::math::Beta;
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
    let arms: Vec<_> = posteriors.iter().map(Beta::from).collect();
    let Some(leader) = highest_mean(&arms) else {
        return Vec::new();
    };
    let (chances, leaders_loss) = sweep(&arms, leader, Goal::Standings);
    // Every loss is E[max] less the arm's mean, so one integral gives them all.
    let standing = |(posterior, prob_best): (&Posterior, f64)| Standing {
        prob_best,
        expected_loss: leaders_loss + (posteriors[leader].mean() - posterior.mean()).max(0.0),
    };
    let chances = normalized(chances);
    posteriors.iter().zip(chances).map(standing).collect()
}

/// Each arm's probability of being the best, to within 1e-6, in a fraction of the time of
/// [`compare`].
pub(crate) fn chances_of_best(arms: &[Beta]) -> Vec<f64> {
    highest_mean(arms).map_or_else(Vec::new, |leader| {
        normalized(sweep(arms, leader, Goal::Chances).0)
    })
}

fn highest_mean(arms: &[Beta]) -> Option<usize> {
    // Odds keep apart means that would both round to 1.
    let odds = |arm: &usize| arms[*arm].alpha / arms[*arm].beta;
    (0..arms.len()).max_by(|a, b| odds(a).total_cmp(&odds(b)))
}

/// Removes the quadrature's error from the total, so that the chances sum to 1.
fn normalized(mut chances: Vec<f64>) -> Vec<f64> {
    let total: f64 = chances.iter().sum();
    chances.iter_mut().for_each(|chance| *chance /= total);
    chances
}
