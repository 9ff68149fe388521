//! One run.

use std::collections::BTreeMap;

use super::environment::{Environment, direction};
use crate::error::{Error, require, require_unit};
use crate::{Bandit, Generator};

/// What one run did.
pub(super) struct Trace {
    /// The totals so far, at each checkpoint.
    pub totals: Vec<Totals>,
    /// For each checkpoint in turn, each arm's plays since the checkpoint before.
    pub plays: Vec<u64>,
    /// The chance that the bandit's final choice is not the best arm.
    pub misidentified: f64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Totals<T = f64> {
    pub winnings: T,
    pub regret: T,
}

/// Plays up to the last of `checkpoints`, and then gives `bandit` the rewards that are still due.
pub(super) fn play(
    bandit: &mut Bandit<usize>,
    mut environment: impl Environment,
    checkpoints: &[u64],
    rng: &mut Generator,
) -> Result<Trace, Error> {
    let arms = environment.arms();
    let scale = environment.scale();
    let sign = direction(scale);
    environment.start(rng);
    let mut plays = vec![0; arms * checkpoints.len()];
    let mut totals = Vec::with_capacity(checkpoints.len());
    // Delayed rewards, keyed by the play after which each arrives, and then by the one that earned
    // it.
    let mut late = BTreeMap::new();
    let (mut so_far, mut first) = (Totals::default(), 0);
    for (&end, plays) in checkpoints.iter().zip(plays.chunks_mut(arms)) {
        for play in first..end {
            let arm = bandit.select();
            let rate = environment.rate(arm, play);
            if scale.is_some() {
                require(rate.is_finite(), "a rate", rate, "finite")?;
            } else {
                require_unit("a rate", rate)?;
            }
            so_far.regret += sign * (environment.best_rate(play) - rate);
            let reward = environment.reward(arm, play, rng);
            so_far.winnings += reward;
            plays[arm] += 1;
            let delay = environment.delay(play);
            if delay == 0 && late.is_empty() {
                bandit.update(arm, reward)?;
                continue;
            }
            late.insert((play.saturating_add(delay), play), (arm, reward));
            while let Some(due) = late.first_entry().filter(|next| next.key().0 <= play) {
                let (arm, reward) = due.remove();
                bandit.update(arm, reward)?;
            }
        }
        totals.push(so_far);
        first = end;
    }
    for (arm, reward) in late.into_values() {
        bandit.update(arm, reward)?;
    }
    let misidentified = misidentified(bandit, &environment, first - 1);
    Ok(Trace {
        totals,
        plays,
        misidentified,
    })
}

/// A bandit's final choice is the arm that it has committed to, or else one at random among those
/// of highest posterior mean.
fn misidentified(bandit: &Bandit<usize>, environment: &impl Environment, play: u64) -> f64 {
    let (best, sign) = (environment.best_rate(play), direction(environment.scale()));
    let wrong = |&arm: &usize| f64::from(sign * environment.rate(arm, play) < sign * best);
    if let Some(arm) = bandit.commitment() {
        return wrong(arm);
    }
    let highest = bandit
        .iter()
        .map(|(_, posterior)| posterior.mean())
        .fold(0.0, f64::max);
    let leaders = || {
        bandit
            .iter()
            .filter(|(_, posterior)| posterior.mean() == highest)
    };
    leaders().map(|(arm, _)| wrong(arm)).sum::<f64>() / leaders().count() as f64
}
