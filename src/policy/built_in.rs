//! From a policy's settings to the policy.

use super::{
    EpsilonDecreasing, EpsilonGreedy, FixedExploration, Policy, PolicyConfig, Thompson, Uniform,
    WinStayLoseShift,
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
        })
    }
}
