//! The rows of the tables that mix scenarios of several kinds.

use crate::banners::Banners;
use crate::checkout::{Checkout, Incident};
use crate::delays::{Delayed, emails, trial};
use crate::scenario::Drift::{ChangingLead, DailySwings, Doubling, Oscillating, Steady};
use crate::scenario::Scenario;
use crate::site::{DAY, HOUR};
use crate::worlds::{challengers, equal_revenue, harmless_lateness, prices, races, slow_converter};

/// Scenarios in which the lead changes hands, the arms change, or the test leaves something out.
pub fn hard_cases() -> Vec<(&'static str, Scenario)> {
    let daily = Scenario {
        views_a_period: 100,
        ..Scenario::new(&[0.05; 3], DailySwings).over_days(4)
    };
    let changing = |size| Scenario {
        periods: 180,
        views_a_period: 500,
        ..Scenario::new(&[0.05; 3], ChangingLead(size))
    };
    // A higher cap needs more views before any verdict is possible.
    let high_cap = Scenario {
        views_a_period: 4_000,
        ..equal_revenue(1_000.0, Steady)
    };
    vec![
        ("three arms, each best for a third of the day", daily),
        ("three arms, a lead of 5% changing hands", changing(0.05)),
        ("three arms, a lead of 30% changing hands", changing(0.3)),
        ("thirty challengers in turn", challengers(30)),
        ("equal revenue, steady", equal_revenue(300.0, Steady)),
        ("equal revenue, doubling", equal_revenue(300.0, Doubling)),
        (
            "equal revenue, oscillating",
            equal_revenue(300.0, Oscillating),
        ),
        ("equal revenue, cap 1,000", high_cap),
        ("equal revenue, cap 100", equal_revenue(100.0, Steady)),
        ("equal revenue, cap 20", equal_revenue(20.0, Steady)),
        (
            "three prices, a cap of 30",
            Scenario {
                periods: 40,
                ..prices(30.0, 0.3)
            },
        ),
    ]
}

/// Scenarios in which some conversions come after the window.
pub fn late_cases() -> Vec<(&'static str, Scenario)> {
    let slow = |views_a_period| Scenario {
        views_a_period,
        ..slow_converter()
    };
    let both_slow = Scenario {
        late_rates: vec![0.02, 0.02],
        ..slow(200)
    };
    vec![
        ("4% at once; 3%, and 4% a day later", slow(200)),
        ("the same, with 10,000 views a day", slow(70)),
        ("4% and 3% at once; 2% each a day later", both_slow),
        (
            "3, 3, 4%; a third more within the hour",
            harmless_lateness(),
        ),
    ]
}

/// Experiments to plan, each run until its first verdict.
pub fn planned() -> Vec<(&'static str, Scenario)> {
    let [(_, four), (_, two), (_, eight)] = races(0.3);
    let daily = Scenario {
        views_a_period: 70,
        ..Scenario::new(&[0.03, 0.036, 0.03], Steady).over_days(60)
    };
    let until_verdict = |scenario| Scenario {
        stop: |run| run.verdict.is_some(),
        ..scenario
    };
    vec![
        ("2, 2.5, 3, 4%", until_verdict(four)),
        ("5, 5.5%", until_verdict(two)),
        ("six at 2%, 2.8, 3.5%", until_verdict(eight)),
        ("3, 3.6, 3%, daily cycle", until_verdict(daily)),
        ("three prices", until_verdict(prices(300.0, 0.3))),
    ]
}

/// Many arms with close rates, which take the most work to plan.
pub fn slow_to_plan() -> Vec<(&'static str, Scenario)> {
    let close = |arms: u32| {
        let rates: Vec<_> = (0..arms).map(|arm| 0.03 + 1e-4 * f64::from(arm)).collect();
        Scenario::new(&rates, Steady).over_days(1)
    };
    vec![
        ("8 close arms", close(8)),
        ("16 close arms", close(16)),
        ("32 close arms", close(32)),
    ]
}

/// Worlds whose windows stay open for days.
pub fn delayed() -> Vec<(&'static str, Delayed)> {
    let slower = |best_is_slower, world| Delayed {
        best_is_slower,
        ..world
    };
    vec![
        ("trial", trial()),
        ("emails a day apart", emails(DAY)),
        ("emails 2 h apart", emails(2 * HOUR)),
        (
            "trial; the best arm is 1.5 times as slow",
            slower(1.5, trial()),
        ),
        ("trial; twice as slow", slower(2.0, trial())),
        (
            "emails a day apart; twice as slow",
            slower(2.0, emails(DAY)),
        ),
        (
            "emails 2 h apart; twice as slow",
            slower(2.0, emails(2 * HOUR)),
        ),
    ]
}

/// Banners that come and go for five years.
pub fn banners() -> Vec<(&'static str, Banners)> {
    let varied = |half_life| Banners::new(0.01..=0.04, half_life);
    let evergreen = Banners {
        evergreen: Some(0.025),
        ..varied(14.0)
    };
    let forgetful = Banners {
        forgets_in: Some(2 * DAY),
        ..evergreen.clone()
    };
    vec![
        ("3%, halving in 28 days", Banners::new(0.03..=0.03, 28.0)),
        ("1 to 4%, halving in 14 days", varied(14.0)),
        ("1 to 4%, steady", varied(f64::INFINITY)),
        ("3%, steady", Banners::new(0.03..=0.03, f64::INFINITY)),
        (
            "1 to 4%, halving in 14 days, beside a steady 2.5%",
            evergreen,
        ),
        ("the same, with a `half_life` of 2 days", forgetful),
    ]
}

/// Checkouts in which arm 1 is the wrong one to name, or else is broken for a while.
pub fn checkouts() -> Vec<(&'static str, Checkout)> {
    let refunds = |has_values, guardrails, refund_delay| Checkout {
        has_values,
        guardrails,
        refund_delay,
        ..Checkout::with_refunds()
    };
    let incident = |incident| Checkout {
        incident: Some(incident),
        days: 30,
        ends_at_verdict: true,
        ..Checkout::new(&[0.03, 0.033], &[0.0; 2])
    };
    let overdue = Checkout {
        buy_later: vec![0.02, 0.05],
        views_an_hour: 200,
        days: 16,
        ..Checkout::new(&[0.02, 0.01], &[0.0; 2])
    };
    vec![
        ("refunds, not sent", refunds(false, 0, HOUR / 2)),
        ("refunds as a guardrail", refunds(false, 1, HOUR / 2)),
        (
            "the same, 12 h after the order",
            refunds(false, 1, 12 * HOUR),
        ),
        ("the same, 5 days after", refunds(false, 1, 5 * DAY)),
        ("refunds as amounts", refunds(true, 0, HOUR / 2)),
        (
            "the same, 12 h after the order",
            refunds(true, 0, 12 * HOUR),
        ),
        ("the same, 5 days after", refunds(true, 0, 5 * DAY)),
        ("2% + 2% against 1% + 5%, 14 days later", overdue),
        ("an incident, ignored", incident(Incident::Ignored)),
        ("an incident, excluded", incident(Incident::Excluded)),
        ("an incident, paused", incident(Incident::Paused)),
    ]
}

/// Checkouts in which no arm is past a tolerance, and none is better than the control.
pub fn harmless_checkouts() -> Vec<(&'static str, Checkout)> {
    let short = |buy: &[f64], refunded: &[f64]| Checkout {
        guardrails: 1,
        views_an_hour: 600,
        days: 5,
        ..Checkout::new(buy, refunded)
    };
    let at_tolerance = short(&[0.1; 2], &[0.2, 0.3]);
    let late = Checkout {
        refund_delay: 12 * HOUR,
        ..at_tolerance.clone()
    };
    let many = Checkout {
        guardrails: 8,
        ..short(&[0.1; 3], &[0.2, 0.3, 0.3])
    };
    let net = Checkout {
        has_values: true,
        guardrails: 0,
        ..short(&[0.07, 0.095], &[0.05, 0.3])
    };
    let everything = Checkout {
        has_values: true,
        is_operated: true,
        ..short(&[0.1; 2], &[0.2; 2])
    };
    vec![
        ("equal arms", short(&[0.1; 2], &[0.2; 2])),
        ("exactly at the tolerance", at_tolerance),
        ("the same, with refunds after the window", late),
        ("two arms at the tolerance on eight guardrails", many),
        ("equal net value, with 5% and 30% refunded", net),
        (
            "equal arms; values, exposure, pauses and exclusions",
            everything,
        ),
    ]
}
