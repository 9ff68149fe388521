//! What a simulation returns.

use super::estimate::Estimate;
use crate::scale::RewardScale;

/// How a policy did, averaged over the runs of a [`Simulation`](super::Simulation).
///
/// Rewards and regret are in the units of the environment's scale, if it has one.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Summary {
    /// The sum of a run's rewards.
    pub winnings: Estimate,
    /// The sum over a run's plays of how much worse the chosen arm's rate is than the best.
    pub regret: Estimate,
    /// The regret that 99% of runs stay within.
    pub regret_p99: f64,
    /// The share of runs whose final choice is not the best arm. That choice is the committed arm
    /// where there is one, and otherwise the one of best posterior mean. With context, it
    /// is the choice for the run's last visitor.
    pub identification_error: Estimate,
    /// The share of runs in whose last quarter some [segment](super::Environment::segment) mostly
    /// got a wrong arm, if the environment has segments.
    pub stuck: Option<Estimate>,
    /// Each arm's share of the plays.
    pub shares: Vec<Estimate>,
    /// The course of a run, at evenly spaced plays up to the last.
    pub curve: Vec<Checkpoint>,
    /// The figure asked for with [`measure`](super::Simulation::measure) or
    /// [`measure_contextual`](super::Simulation::measure_contextual).
    pub measured: Option<Estimate>,
    /// The environment's scale, if its rewards are amounts.
    pub scale: Option<RewardScale>,
}

/// The state of a run after some of its plays.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Checkpoint {
    /// The plays so far.
    pub plays: u64,
    /// The mean reward so far.
    pub payout_rate: Estimate,
    /// The regret so far.
    pub regret: Estimate,
    /// Each arm's share of the plays since the checkpoint before.
    pub shares: Vec<Estimate>,
}
