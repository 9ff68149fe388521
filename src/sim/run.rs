//! One run.

use std::collections::BTreeMap;

use super::environment::Environment;
use crate::error::{Error, require_unit};
use crate::{Bandit, Generator};

/// What one run did.
pub(super) struct Trace {
    /// The winnings and the regret so far, at each checkpoint.
    pub totals: Vec<(f64, f64)>,
    /// Each arm's plays since the checkpoint before, checkpoint by checkpoint.
    pub plays: Vec<u64>,
    /// The chance that the arm believed in at the end is not the best.
    pub misidentified: f64,
}

/// Plays up to the last of `checkpoints`, and leaves `bandit` with every reward.
pub(super) fn play(
    bandit: &mut Bandit<usize>,
    mut environment: impl Environment,
    checkpoints: &[u64],
    rng: &mut Generator,
) -> Result<Trace, Error> {
    let arms = environment.arms();
    environment.start(rng);
    let mut plays = vec![0; arms * checkpoints.len()];
    let mut totals = Vec::with_capacity(checkpoints.len());
    // Rewards on their way, by the play after which they arrive and the play that earned them.
    let mut late = BTreeMap::new();
    let (mut winnings, mut regret, mut first) = (0.0, 0.0, 0);
    for (&end, plays) in checkpoints.iter().zip(plays.chunks_mut(arms)) {
        for play in first..end {
            let arm = bandit.select();
            regret +=
                environment.best_rate(play) - require_unit("a rate", environment.rate(arm, play))?;
            let reward = environment.reward(arm, play, rng);
            winnings += reward;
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
        totals.push((winnings, regret));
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

/// A bandit believes in its commitment, or else in any one of the highest posterior means.
fn misidentified(bandit: &Bandit<usize>, environment: &impl Environment, play: u64) -> f64 {
    let best = environment.best_rate(play);
    let wrong = |&arm: &usize| f64::from(environment.rate(arm, play) < best);
    if let Some(arm) = bandit.commitment() {
        return wrong(arm);
    }
    let highest = bandit
        .iter()
        .map(|(_, posterior)| posterior.mean())
        .fold(0.0, f64::max);
    let believed = || {
        bandit
            .iter()
            .filter(|(_, posterior)| posterior.mean() == highest)
    };
    believed().map(|(arm, _)| wrong(arm)).sum::<f64>() / believed().count() as f64
}
