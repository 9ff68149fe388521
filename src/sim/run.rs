//! One run.

use std::collections::BTreeMap;
use std::ops::Range;

use super::environment::{Environment, direction};
use super::learner::Learner;
use crate::Generator;
use crate::error::{Error, require, require_unit};

/// What one run did.
pub(super) struct Trace {
    /// The totals so far, at each checkpoint.
    pub totals: Vec<Totals>,
    /// For each checkpoint in turn, each arm's plays since the checkpoint before.
    pub plays: Vec<u64>,
    /// The chance that the bandit's final choice is not the best arm.
    pub misidentified: f64,
    /// Whether some segment mostly got a wrong arm in the last quarter, if there are segments.
    pub stuck: Option<bool>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Totals<T = f64> {
    pub winnings: T,
    pub regret: T,
}

/// Plays up to the last of `checkpoints`, and then gives `learner` the rewards that are still due.
/// It must start with the arms that are live at play 0.
pub(super) fn play(
    learner: &mut impl Learner,
    environment: &mut impl Environment,
    checkpoints: &[u64],
    rng: &mut Generator,
) -> Result<Trace, Error> {
    let (arms, scale) = (environment.arms(), environment.scale());
    let sign = direction(scale);
    let length = checkpoints[checkpoints.len() - 1];
    let last_quarter = length - length.div_ceil(4);
    let mut live = checked(environment.live(0), 0..0, arms)?;
    for arm in live.clone() {
        learner.describe(arm, environment)?;
    }
    let mut plays = vec![0; arms * checkpoints.len()];
    let mut totals = Vec::with_capacity(checkpoints.len());
    // For each segment, its wrong plays less its right ones in the last quarter.
    let mut excess_wrong = BTreeMap::<usize, i64>::new();
    // Delayed rewards, keyed by the play after which each arrives, and then by the one that earned
    // it.
    let mut late = BTreeMap::new();
    let (mut so_far, mut first) = (Totals::default(), 0);
    for (&end, plays) in checkpoints.iter().zip(plays.chunks_mut(arms)) {
        for play in first..end {
            let now = environment.live(play);
            if now != live {
                let now = checked(now, live.clone(), arms)?;
                for arm in live.end..now.end {
                    learner.add(arm)?;
                    learner.describe(arm, environment)?;
                }
                (live.start..now.start).try_for_each(|arm| learner.remove(arm))?;
                live = now;
            }
            environment.arrive(play, rng);
            let (arm, visit) = learner.choose(environment)?;
            let rate = environment.rate(arm, play);
            if scale.is_some() {
                require(rate.is_finite(), "a rate", rate, "finite")?;
            } else {
                require_unit("a rate", rate)?;
            }
            let regret = sign * (environment.best_rate(play) - rate);
            so_far.regret += regret;
            if let Some(segment) = environment.segment().filter(|_| play >= last_quarter) {
                let wrong = regret > environment.tolerance();
                *excess_wrong.entry(segment).or_default() += if wrong { 1 } else { -1 };
            }
            let reward = environment.reward(arm, play, rng);
            so_far.winnings += reward;
            plays[arm] += 1;
            let delay = environment.delay(play);
            if delay == 0 && late.is_empty() {
                learner.learn(visit, arm, reward)?;
                continue;
            }
            late.insert((play.saturating_add(delay), play), (visit, arm, reward));
            // The last play is followed by all that is still due.
            let heard = if play + 1 == length { u64::MAX } else { play };
            while let Some(due) = late.first_entry().filter(|next| next.key().0 <= heard) {
                let (visit, arm, reward) = due.remove();
                if live.contains(&arm) {
                    learner.learn(visit, arm, reward)?;
                }
            }
        }
        totals.push(so_far);
        first = end;
    }
    Ok(Trace {
        totals,
        plays,
        misidentified: misidentified(learner, environment, length - 1)?,
        stuck: excess_wrong.into_values().max().map(|excess| excess > 0),
    })
}

/// Passes on the live arms, if they may follow those of `before` in an environment of `arms` arms.
#[cold]
fn checked(live: Range<usize>, before: Range<usize>, arms: usize) -> Result<Range<usize>, Error> {
    for (name, value, allowed) in [
        ("the end of the live arms", live.end, before.end..=arms),
        (
            "the first live arm",
            live.start,
            before.start..=live.end.saturating_sub(1),
        ),
    ] {
        let expected = format!("from {} to {}", allowed.start(), allowed.end());
        require(allowed.contains(&value), name, value as f64, expected)?;
    }
    Ok(live)
}

/// The final choice is one at random among the eligible arms of highest score.
fn misidentified(
    learner: &impl Learner,
    environment: &impl Environment,
    play: u64,
) -> Result<f64, Error> {
    let mut scores = learner.scores(environment)?;
    if let Some(eligible) = environment.eligible() {
        scores.retain(|(arm, _)| eligible.contains(arm));
    }
    let highest = scores.iter().map(|&(_, score)| score).reduce(f64::max);
    scores.retain(|&(_, score)| Some(score) == highest);
    let (best, sign) = (environment.best_rate(play), direction(environment.scale()));
    let wrong = |&&(arm, _): &&(usize, f64)| sign * environment.rate(arm, play) < sign * best;
    Ok(scores.iter().filter(wrong).count() as f64 / scores.len() as f64)
}
