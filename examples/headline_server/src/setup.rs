//! The headlines, and the experiment that tests them.

use std::time::Duration;

use multiarm::experiment::{Experiment, ExperimentBuilder};

pub struct Headline {
    pub arm: &'static str,
    pub text: &'static str,
    /// How often simulated visitors click it.
    pub simulated_rate: f64,
}

pub const HEADLINES: [Headline; 3] = [
    Headline {
        arm: "plain",
        text: "City adds night buses on four routes",
        simulated_rate: 0.04,
    },
    Headline {
        arm: "question",
        text: "Could you get home at 3 a.m.?",
        simulated_rate: 0.06,
    },
    Headline {
        arm: "number",
        text: "4 new night buses, and where they stop",
        simulated_rate: 0.09,
    },
];

// Seconds, so that there is something to watch. A real site would keep the defaults.
pub const PERIOD: Duration = Duration::from_secs(2);
pub const WINDOW: Duration = Duration::from_secs(20);

pub fn experiment() -> ExperimentBuilder {
    Experiment::builder("headline", HEADLINES.map(|headline| headline.arm))
        .period(PERIOD)
        .window(WINDOW)
        .cycle(Duration::ZERO)
}

/// An arm's headline. There is none for an arm that another program has added to the store.
pub fn headline(arm: &str) -> Option<&'static Headline> {
    HEADLINES.iter().find(|headline| headline.arm == arm)
}

/// The text to show for an arm.
pub fn text(arm: &str) -> &str {
    headline(arm).map_or(arm, |headline| headline.text)
}
