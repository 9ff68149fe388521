//! A built-in policy's settings, as plain data.

/// Names a built-in policy and its settings. With feature `serde` it can be read from a config
/// file, where an unknown name or field is an error.
///
/// ```
/// # #[cfg(feature = "serde")] {
/// use multiarm::{Bandit, policy::PolicyConfig};
///
/// let config: PolicyConfig = toml::from_str("epsilon_greedy = { epsilon = 0.1 }")?;
/// let bandit = Bandit::builder(["a", "b"]).policy(config.build()?).build()?;
///
/// // A policy without settings is just its name.
/// let config: PolicyConfig = serde_json::from_str(r#""thompson""#)?;
/// assert_eq!(config, PolicyConfig::Thompson);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
// Snapshots store the variants by name and by number: only ever add to the end.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "snake_case", deny_unknown_fields)
)]
#[non_exhaustive]
pub enum PolicyConfig {
    /// [`Thompson`](super::Thompson).
    #[default]
    Thompson,
    /// [`Uniform`](super::Uniform).
    Uniform,
    /// [`WinStayLoseShift`](super::WinStayLoseShift).
    WinStayLoseShift,
    /// [`EpsilonGreedy`](super::EpsilonGreedy).
    EpsilonGreedy {
        /// The share of plays spent exploring.
        epsilon: f64,
    },
    /// [`EpsilonDecreasing`](super::EpsilonDecreasing).
    EpsilonDecreasing {
        /// The plays for which ε is 1.
        warm_up: u64,
        /// The c in ε = c / n; 1 if left out.
        scale: Option<f64>,
    },
    /// [`FixedExploration`](super::FixedExploration).
    FixedExploration {
        /// The plays that each arm gets before the commitment.
        plays_each: u64,
    },
    /// [`Ucb1`](super::Ucb1).
    Ucb1,
    /// [`KlUcb`](super::KlUcb).
    KlUcb,
    /// [`Gittins`](super::Gittins).
    Gittins {
        /// The selections that will be made, if known.
        horizon: Option<u64>,
    },
}
