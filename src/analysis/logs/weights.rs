//! What the mean weight says of a log.
//!
//! A row's expected weight is the new policy's total probability of the arms that could be logged.
//! So a mean short of 1 measures what could not be, or so rarely that it never was. A mean above 1
//! can come only from chance, or from a faulty log.

use super::row::ROUNDING;
use super::sums::Sums;

/// The normal quantile that leaves 2.5% above it.
const TAIL_DEVIATIONS: f64 = 1.96;

/// The expected weight that is let pass, which allows for probabilities logged to two digits.
const MOST_EXPECTED: f64 = 1.05;

/// The logarithm of the odds against chance at which a log is refused: about a billion to one.
const PROOF: f64 = 20.0;

/// The share of the new policy's plays that the log never tried.
pub(super) struct Untried {
    pub share: f64,
    pub at_most: f64,
}

/// It is what the rows declare, unless the weights fall further short than chance explains.
pub(super) fn untried(sums: &Sums) -> Untried {
    let rows = sums.rewards.count as f64;
    let (mean, declared) = (sums.by_weight.total / rows, sums.unsupported / rows);
    let std_error = ((sums.by_square.total / rows - mean * mean).max(0.0) / rows).sqrt();
    // Chance passes √(2 ln n) standard errors in under one log in n. So a rich log, whose interval
    // a false alarm would ruin, almost never raises one, and a poor log is readily doubted.
    let by_chance = (2.0 * sums.effective_plays().max(1.0).ln()).sqrt() * std_error;
    let share = 1.0 - mean;
    if share > declared + by_chance + ROUNDING {
        let at_most = (share + TAIL_DEVIATIONS * std_error).min(1.0);
        return Untried { share, at_most };
    }
    Untried {
        share: declared,
        at_most: declared,
    }
}

/// Says why the log cannot be right, if its weights are too heavy to be chance.
///
/// Let x be a weight over [`MOST_EXPECTED`], less 1. In a sound log x has a mean of at most 0, so
/// for λ below 1 the product of 1 + λx passes e^t with a chance under e^−t, however heavy the tails.
/// Since x ≥ −1, ln(1 + λx) ≥ λx + (λ + ln(1 − λ))x². With S = Σx and V = Σx², the sum of those
/// bounds is greatest at λ = S/(S + V), where it is S − V ln(1 + S/V).
pub(super) fn check(sums: &Sums) -> Result<(), String> {
    let rows = sums.rewards.count as f64;
    let total = sums.by_weight.total / MOST_EXPECTED;
    let excess = total - rows;
    let squares = sums.by_square.total / MOST_EXPECTED.powi(2) - 2.0 * total + rows;
    if excess > 0.0 && excess - squares * (excess / squares).ln_1p() > PROOF {
        return Err(format!(
            "up to here the weights average {:.2}, and not 1; either the logged probabilities are \
             too low, the new policy's add up to over 1, or rows of weight 0 were left out",
            sums.by_weight.total / rows
        ));
    }
    Ok(())
}
