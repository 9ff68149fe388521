//! The scenarios of the study.

use crate::scenario::{Drift, Scenario};

/// The scenarios with equal arms, in which any winner is a false one. Most have ten conversions a
/// period.
pub fn equal_arms(rate: f64, arms: usize) -> Vec<(&'static str, Scenario)> {
    let with = |drift| Scenario {
        views_a_period: (10.0 / rate) as u64,
        ..Scenario::new(&vec![rate; arms], drift)
    };
    let added = Scenario {
        rates: vec![rate; arms + 1],
        ..with(Drift::Doubling)
    };
    let trickle = Scenario {
        views_a_period: 1,
        periods: 400,
        ..with(Drift::Doubling)
    };
    let out_of_touch = Scenario {
        out_of_touch: Some(20..80),
        ..with(Drift::Doubling)
    };
    let swings = Scenario {
        views_a_period: (2.0 / rate) as u64,
        ..with(Drift::DailySwings).over_days(4)
    };
    vec![
        ("steady", with(Drift::Steady)),
        ("doubling", with(Drift::Doubling)),
        ("halving", with(Drift::Halving)),
        ("oscillating", with(Drift::Oscillating)),
        ("doubling, an arm added midway", added),
        ("doubling, one view a period", trickle),
        ("doubling, a replica out of touch", out_of_touch),
        ("opposite daily swings", swings),
    ]
}

/// Equal arms. Every ten periods, a new one replaces the one that is behind.
pub fn challengers(count: usize) -> Scenario {
    Scenario {
        initial_arms: 2,
        joining_every: 10,
        replaces_losers: true,
        periods: 10 * (count as u64 + 1),
        views_a_period: 500,
        ..Scenario::new(&vec![0.1; count + 2], Drift::Steady)
    }
}

/// Arms that earn the same: 10% order about 10, and 1% order about 100.
pub fn equal_revenue(cap: f64, drift: Drift) -> Scenario {
    Scenario {
        values: Some((cap, vec![10.0, 100.0])),
        views_a_period: 500,
        ..Scenario::new(&[0.1, 0.01], drift)
    }
}

/// Three prices. The middle one earns a sixth more than the others, and the lowest sells most.
pub fn prices(cap: f64, explore: f64) -> Scenario {
    Scenario {
        values: Some((cap, vec![30.0, 42.0, 54.0])),
        explore,
        views_a_period: 5_000,
        periods: 400,
        stop: |run| run.winner.is_some(),
        ..Scenario::new(&[0.036, 0.03, 0.02], Drift::Steady)
    }
}

/// One arm converts 4% at once. The other converts 3% at once, and 4% more the next day.
pub fn slow_converter() -> Scenario {
    Scenario {
        late_rates: vec![0.0, 0.04],
        views_a_period: 200,
        ..Scenario::new(&[0.04, 0.03], Drift::Steady).over_days(3)
    }
}

/// Arms of 3, 3 and 4%, each of which converts a third as much again, three periods late.
pub fn harmless_lateness() -> Scenario {
    Scenario {
        late_rates: vec![0.01, 0.01, 0.04 / 3.0],
        late_by: 3,
        views_a_period: 600,
        periods: 140,
        stop: |run| run.winner.is_some(),
        ..Scenario::new(&[0.03, 0.03, 0.04], Drift::Steady)
    }
}

/// Steady rates with one best arm, which is the last.
pub fn races(explore: f64) -> [(&'static str, Scenario); 3] {
    let race = |rates: &[f64], views_a_period, periods| Scenario {
        explore,
        views_a_period,
        periods,
        ..Scenario::new(rates, Drift::Steady)
    };
    let eight = [0.02, 0.02, 0.02, 0.02, 0.02, 0.02, 0.028, 0.035];
    [
        (
            "2, 2.5, 3, 4%",
            race(&[0.02, 0.025, 0.03, 0.04], 1_000, 200),
        ),
        ("5, 5.5%", race(&[0.05, 0.055], 2_000, 300)),
        ("six at 2%, 2.8, 3.5%", race(&eight, 1_000, 400)),
    ]
}

/// Two arms, until a verdict or three million views.
pub fn long_duel(rates: [f64; 2], explore: f64) -> Scenario {
    Scenario {
        explore,
        periods: 1_000,
        views_a_period: 3_000,
        stop: |run| run.verdict.is_some(),
        ..Scenario::new(&rates, Drift::Steady)
    }
}

/// Three arms fall from 4% to 2%, and then one that is 25% better joins them.
pub fn newcomer() -> Scenario {
    Scenario {
        initial_arms: 3,
        ..Scenario::new(&[0.03, 0.03, 0.03, 0.0375], Drift::Halving)
    }
}

/// Steady rates and 50 views a period, for two weeks.
pub fn quiet_site() -> Scenario {
    Scenario {
        views_a_period: 50,
        ..Scenario::new(&[0.02, 0.025, 0.03, 0.04], Drift::Steady).over_days(14)
    }
}
