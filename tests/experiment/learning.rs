//! Learning from open windows, and with arms that come and go: a quick part of the study.

use crate::banners::Banners;
use crate::delays::{emails, trial};
use crate::site::{DAY, HOUR};

#[test]
fn traffic_moves_long_before_windows_close() {
    const RUNS: u64 = 12;
    for (world, most) in [
        (trial(), 340.0),
        (emails(DAY), 450.0),
        (emails(2 * HOUR), 550.0),
    ] {
        let runs: Vec<_> = (0..RUNS).map(|seed| world.run(seed).unwrap()).collect();
        let lost = runs.iter().map(|run| run.lost).sum::<f64>() / RUNS as f64;
        assert!(lost <= most && most < world.lost_evenly() / 2.0, "{lost}");
        assert!(runs.iter().all(|run| !run.wrong));
    }
}

/// A rate that rests on 400 clicks has a standard error of 5%, and there are about 100 of them.
#[test]
fn rates_stay_true_and_traffic_follows_them_while_arms_come_and_go() {
    for half_life in [14.0, f64::INFINITY] {
        let world = Banners {
            weeks: 104,
            period: 3 * HOUR,
            ..Banners::new(0.01..=0.04, half_life)
        };
        let run = world.run(0).unwrap();
        assert!(
            run.earned >= 0.88 && run.earned_evenly < 0.8,
            "{}",
            run.earned
        );
        assert!(0.0 < run.worst_rate_error && run.worst_rate_error < 4.0 * 0.05);
    }
}
