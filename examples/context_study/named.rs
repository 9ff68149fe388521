//! The table of worlds that have names.

use multiarm::Error;
use multiarm::sim::Late;

use crate::trial::{Trial, mean, stuck};
use crate::worlds::clicks::Clicks;
use crate::worlds::correlated::Correlated;
use crate::worlds::latency::{Dependence, Latency};
use crate::worlds::segmented::{new_arm, outage, prices, rare_segment, sales};
use crate::worlds::shop::{Shop, VISITORS};
use crate::worlds::tokens::Tokens;

/// A name, and a trial from a seed.
type Named = (&'static str, fn(u64) -> Result<Trial, Error>);

/// Worlds in which each segment has a clear best arm, so that a run can be called stuck.
#[rustfmt::skip]
const EVENTS: [Named; 9] = [
    ("rare-segment", |seed| Trial::play(rare_segment()?, 100_000, None, seed)),
    ("prices", |seed| Trial::play(prices()?, 100_000, None, seed)),
    ("offset", |seed| Trial::play(sales(-1.0)?, 60_000, None, seed)),
    ("late-misses", |seed| Trial::play(Late::misses(sales(0.0)?, 3_000), 60_000, None, seed)),
    ("both", |seed| Trial::play(Late::misses(sales(-1.0)?, 3_000), 60_000, None, seed)),
    ("outage", |seed| Trial::play(outage(100_000)?, 300_000, Some(0), seed)),
    ("new-arm", |seed| Trial::play(new_arm(200_000)?, 300_000, None, seed)),
    ("correlated", |seed| Trial::play(Correlated::default(), 100_000, None, seed)),
    ("tokens", |seed| Trial::play(Tokens::default(), 20_000, None, seed)),
];

/// Worlds whose effects are drawn from the seed, so that some arms nearly tie.
#[rustfmt::skip]
const DRAWN: [Named; 12] = [
    ("clicks-0", |seed| Trial::play(Clicks::new(0.0, seed), 100_000, None, seed)),
    ("clicks-0.15", |seed| Trial::play(Clicks::new(0.15, seed), 100_000, None, seed)),
    ("clicks-0.5", |seed| Trial::play(Clicks::new(0.5, seed), 100_000, None, seed)),
    ("user-id", |seed| Trial::play(Clicks::new(0.15, seed).with_id_and_time(), 100_000, None, seed)),
    ("slow-misses", |seed| Trial::play(Late::misses(Clicks::new(0.15, seed), 5_000), 100_000, None, seed)),
    ("latency-nothing", |seed| Trial::play(Latency::new(Dependence::Nothing, seed), 20_000, None, seed)),
    ("latency-each", |seed| Trial::play(Latency::new(Dependence::Each, seed), 20_000, None, seed)),
    ("latency-pair", |seed| Trial::play(Latency::new(Dependence::Pair, seed), 20_000, None, seed)),
    ("shop", |seed| Trial::play(Shop::usual(seed), VISITORS, None, seed)),
    ("shop-undescribed", |seed| Trial::play(Shop::usual(seed).undescribed(), VISITORS, None, seed)),
    ("flat-shop", |seed| Trial::play(Shop::usual(seed).flat(), VISITORS, None, seed)),
    ("flat-shop-undescribed", |seed| Trial::play(Shop::usual(seed).flat().undescribed(), VISITORS, None, seed)),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    EVENTS.iter().chain(&DRAWN).map(|(name, _)| *name)
}

/// Prints a row for each world that is `wanted`.
pub fn print(wanted: impl Fn(&str) -> bool, runs: u64) -> Result<(), Error> {
    println!(
        "| World | Mean reward | Regret | Worst run | Stuck of {runs} | Covered | A `Bandit` for each segment | Stuck |"
    );
    for (worlds, can_stick) in [(&EVENTS[..], true), (&DRAWN[..], false)] {
        for (name, play) in worlds.iter().filter(|(name, _)| wanted(name)) {
            let trials = (0..runs).map(play).collect::<Result<Vec<_>, _>>()?;
            let regrets = trials.iter().map(|trial| trial.contextual.regret);
            let shown = |count: usize| {
                if can_stick {
                    count.to_string()
                } else {
                    String::new()
                }
            };
            let [ours, theirs] = stuck(&trials).map(shown);
            println!(
                "| {name} | {:.4} | {:.0} | {:.0} | {ours} | {:.1}% | {:.0} | {theirs} |",
                mean(&trials, |trial| trial.contextual.reward).mean,
                mean(&trials, |trial| trial.contextual.regret),
                regrets.fold(0.0, f64::max),
                100.0 * mean(&trials, |trial| trial.coverage).mean,
                mean(&trials, |trial| trial.segmented.regret),
            );
        }
    }
    Ok(())
}
