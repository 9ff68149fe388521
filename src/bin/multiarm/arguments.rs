//! The command line. The doc comments here are the command's help.

use clap::{Args, Parser, Subcommand};
use jiff::{SignedDuration, Timestamp};

use crate::catalog::Kind;

/// See, steer and stop the experiments and replicated bandits in a store.
///
/// Running programs follow a change at their next sync, which is within about a second.
#[derive(Parser)]
#[command(name = "multiarm", version)]
pub struct Arguments {
    /// An SQLite file, or a Redis or PostgreSQL URL
    // A URL may hold a password, which the help must not show.
    #[arg(long, global = true, env = "MULTIARM_STORE", hide_env_values = true)]
    pub store: Option<String>,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub json: bool,
    /// Do not ask before what cannot be undone
    #[arg(long, short, global = true)]
    pub yes: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the experiments and bandits
    List,
    /// Show the results of an experiment or a bandit
    Report(Target),
    #[command(flatten)]
    Change(Change),
    /// Delete an experiment or a bandit, with all its results (asks first)
    Delete(Target),
}

#[derive(Args)]
pub struct Target {
    pub name: String,
    /// Which is meant, if an experiment and a bandit have the same name
    #[arg(long)]
    pub kind: Option<Kind>,
}

/// The commands that change an experiment.
#[derive(Subcommand)]
pub enum Change {
    /// Show everyone the control, and count no views
    Pause { experiment: String },
    /// End a pause
    Resume { experiment: String },
    /// Set the share of visitors who take part; the others see the control
    Exposure {
        experiment: String,
        /// Such as 25% or 0.25
        #[arg(value_parser = share)]
        share: f64,
    },
    /// Leave the views of some time out of the results (asks first)
    Exclude {
        experiment: String,
        /// Such as 2027-03-01T14:00Z, 2027-03-01T15:00+01:00 or "3h ago"
        #[arg(value_parser = time)]
        from: Timestamp,
        /// The same, or "now"
        #[arg(value_parser = time)]
        until: Timestamp,
    },
    /// Add an arm, which every running program must be able to show
    AddArm { experiment: String, arm: String },
    /// Stop showing an arm, for good (asks first)
    RetireArm { experiment: String, arm: String },
    /// End the test, and show everyone one arm (asks first)
    Finish { experiment: String, arm: String },
    /// Remove what links a user's id to their view (asks first)
    ForgetUser { experiment: String, user: String },
}

impl Change {
    /// The name of the experiment to change.
    pub fn experiment(&self) -> &str {
        match self {
            Self::Pause { experiment }
            | Self::Resume { experiment }
            | Self::Exposure { experiment, .. }
            | Self::Exclude { experiment, .. }
            | Self::AddArm { experiment, .. }
            | Self::RetireArm { experiment, .. }
            | Self::Finish { experiment, .. }
            | Self::ForgetUser { experiment, .. } => experiment,
        }
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (number, whole) = text
        .strip_suffix('%')
        .map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse().ok().map(|number: f64| number / whole);
    share
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or("expected from 0% to 100%, or from 0 to 1")
}

/// A time with no offset is refused, since the operator's zone may not be the server's.
fn time(text: &str) -> Result<Timestamp, &'static str> {
    let ago = || {
        let length: SignedDuration = text.strip_suffix("ago")?.trim().parse().ok()?;
        Timestamp::now().checked_sub(length).ok()
    };
    let now = || (text == "now").then(Timestamp::now);
    text.parse().ok().or_else(ago).or_else(now).ok_or(
        "expected a time with its offset, such as 2027-03-01T14:00Z; \
         or hours or minutes, such as \"3h ago\"; or \"now\"",
    )
}
