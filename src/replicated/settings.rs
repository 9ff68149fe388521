//! The settings that a bandit is created with, and comparing those of a replica that joins.

use std::fmt::Debug;

use serde::{Deserialize, Serialize};

use crate::bandit::shared::learner::Ending;
use crate::policy::PolicyConfig;
use crate::{Error, RewardScale};

/// `None` or `false` stands for a setting that was left unset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub is_contextual: bool,
    pub scale: Option<RewardScale>,
    pub half_life: Option<u64>,
    pub detects_changes: bool,
    pub floor: Option<f64>,
    pub policy: Option<PolicyName>,
    pub prior: Option<(f64, f64)>,
}

/// What tells one policy from another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PolicyName {
    BuiltIn(PolicyConfig),
    Custom(String),
}

impl Settings {
    /// Each way in which these settings contradict the `stored` ones.
    pub fn differences(&self, stored: &Self) -> Vec<String> {
        let kind = |settings: &Self| match settings.is_contextual {
            true => "ContextualBandit",
            false => "Bandit",
        };
        if self.is_contextual != stored.is_contextual {
            return vec![format!("it is a {}, not a {}", kind(stored), kind(self))];
        }
        let ends = |settings: &Self| settings.scale.map(|scale| (scale.worst(), scale.best()));
        let detects = self.detects_changes.then_some(true);
        let policy = match &stored.policy {
            // A user's policy cannot be built from its name, so every replica must bring it.
            Some(PolicyName::Custom(_)) if self.policy.is_none() => {
                Some(PolicyName::BuiltIn(PolicyConfig::default()))
            }
            _ => self.policy.clone(),
        };
        [
            difference("scale", ends(stored), ends(self)),
            difference("half_life", stored.half_life, self.half_life),
            difference("detect_changes", Some(stored.detects_changes), detects),
            difference("floor", stored.floor, self.floor),
            difference("policy", stored.policy.clone(), policy),
            difference("prior", stored.prior, self.prior),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// The amount that a play earns by ending so, or `None` if it was cancelled.
    #[inline]
    pub fn amount(&self, ending: Ending) -> Option<f64> {
        match ending {
            Ending::Result { value, is_yes_no } => {
                RewardScale::admit(self.scale, value, is_yes_no).ok()
            }
            Ending::Failed => Some(self.scale.map_or(0.0, |scale| scale.worst())),
            Ending::Cancelled => None,
        }
    }

    /// The amount that a reward stands for, if the bandit takes it.
    pub fn admit<R: crate::Reward>(&self, reward: R) -> Result<f64, Error> {
        RewardScale::admit(self.scale, reward.value(), R::IS_YES_NO)
    }
}

fn difference<T: Debug + PartialEq>(
    name: &str,
    stored: Option<T>,
    given: Option<T>,
) -> Option<String> {
    let given = given.filter(|given| Some(given) != stored.as_ref())?;
    let stored = stored.map_or("unset".to_owned(), |stored| format!("{stored:?}"));
    Some(format!("{name} is {stored}, not {given:?}"))
}

/// Fails if there are any `differences`.
pub(super) fn refuse(differences: Vec<String>) -> Result<(), Error> {
    if differences.is_empty() {
        return Ok(());
    }
    let differences = differences.join("; ");
    Err(Error::SettingsDiffer { differences })
}
