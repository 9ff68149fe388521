//! From a policy's settings to the policy.

use super::{
    EpsilonDecreasing, EpsilonGreedy, FixedExploration, Gittins, KlUcb, Policy, PolicyConfig,
    Thompson, Ucb1, Uniform, WinStayLoseShift,
};
use crate::error::Error;

impl PolicyConfig {
    /// The policy that these settings describe.
    ///
    /// # Errors
    /// If the policy's constructor refuses a setting.
    pub fn build(&self) -> Result<Box<dyn Policy>, Error> {
        Ok(match *self {
            Self::Thompson => Thompson::new().into(),
            Self::Uniform => Uniform::new().into(),
            Self::WinStayLoseShift => WinStayLoseShift::new().into(),
            Self::EpsilonGreedy { epsilon } => EpsilonGreedy::new(epsilon)?.into(),
            Self::EpsilonDecreasing { warm_up, scale } => {
                EpsilonDecreasing::with_scale(warm_up, scale.unwrap_or(1.0))?.into()
            }
            Self::FixedExploration { plays_each } => FixedExploration::new(plays_each).into(),
            Self::Ucb1 => Ucb1::new().into(),
            Self::KlUcb => KlUcb::new().into(),
            Self::Gittins { horizon } => horizon
                .map_or_else(Gittins::new, Gittins::with_horizon)
                .into(),
        })
    }
}
