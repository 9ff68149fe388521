//! A table of where the arms stand.

use std::fmt;

use super::compare::compare;
use crate::posterior::Posterior;
use crate::scale::RewardScale;
use crate::text::{grouped, one_line, write_table};

/// Where each arm of a bandit stands, as plain data that displays as a table.
///
/// ```
/// let mut bandit = multiarm::Bandit::new(["plain", "bold"])?;
/// bandit.record_plays("plain", 30, 1_000)?;
/// bandit.record_plays("bold", 45, 1_000)?;
///
/// let report = bandit.report();
/// println!("{report}");
/// assert_eq!(report.leader().unwrap().arm, "bold");
/// assert!(report.arms[0].prob_best < 0.05);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Report<A> {
    /// One row for each arm, in the bandit's order.
    pub arms: Vec<ArmReport<A>>,
    /// The bandit's scale. If it has one, rates, intervals and losses are in its units.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub scale: Option<RewardScale>,
}

/// One row of a [`Report`].
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ArmReport<A> {
    /// The arm.
    pub arm: A,
    /// How many results it has had.
    pub plays: u64,
    /// Its estimated rate, or amount for each play: the posterior mean.
    pub rate: f64,
    /// The 95% credible interval of its rate, with equal tails and the lower end first.
    pub interval: (f64, f64),
    /// The probability that its rate is the best.
    pub prob_best: f64,
    /// The reward per play expected to be lost by keeping it instead of the true best.
    pub expected_loss: f64,
    /// The last change in its results, if the bandit [detects](crate::Builder::detect_changes) those.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub change: Option<ChangePoint>,
    /// How its results depend on its plays in flight, if a [shared](crate::Bandit::share) bandit has
    /// found that they do. The other figures are over all loads.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub load: Option<LoadEffect>,
    /// Whether its plays have stopped ending, so that a shared bandit only probes it.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "std::ops::Not::not"))]
    pub stalled: bool,
}

/// How an arm does with few plays in flight, and with many.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct LoadEffect {
    /// The number of other plays in flight from which a play does worse.
    pub in_flight: u64,
    /// The rate, or mean amount, of plays that started with fewer in flight.
    pub rate_below: f64,
    /// That of plays that started with that many or more.
    pub rate_from: f64,
}

/// The last change that was detected in an arm's results.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct ChangePoint {
    /// How many changes the arm has had, this one included.
    pub count: u64,
    /// The arm's rate, or mean amount, before the change.
    pub rate_before: f64,
    /// How many results it has had since. Its other figures rest on those alone.
    pub plays_since: u64,
    /// Whether it has fallen and is being probed until it recovers.
    pub probing: bool,
}

impl<A> Report<A> {
    pub(crate) fn new(
        arms: impl Iterator<Item = A>,
        posteriors: &[Posterior],
        scale: Option<RewardScale>,
    ) -> Self {
        let units = scale.unwrap_or(RewardScale::UNIT);
        let rows = arms.zip(posteriors).zip(compare(posteriors));
        let arms = rows.map(|((arm, posterior), standing)| {
            let (worse, better) = posterior.between_tails(0.025);
            let (worse, better) = (units.amount(worse), units.amount(better));
            ArmReport {
                arm,
                plays: posterior.plays(),
                rate: units.amount(posterior.mean()),
                interval: (worse.min(better), worse.max(better)),
                prob_best: standing.prob_best,
                expected_loss: standing.expected_loss * units.range(),
                change: None,
                load: None,
                stalled: false,
            }
        });
        Self {
            arms: arms.collect(),
            scale,
        }
    }

    /// The arm to keep if you stopped now: the one of least expected loss, or `None` if several
    /// tie for that.
    pub fn leader(&self) -> Option<&ArmReport<A>> {
        let direction = self.scale.map_or(1.0, |scale| scale.best() - scale.worst());
        let merit = |row: &ArmReport<A>| row.rate * direction.signum();
        let best = self
            .arms
            .iter()
            .max_by(|a, b| merit(a).total_cmp(&merit(b)))?;
        (self.arms.iter().filter(|row| row.rate == best.rate).count() == 1).then_some(best)
    }
}

impl<A: fmt::Display> fmt::Display for Report<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rate, factor, unit, least_digits, most_digits) = match self.scale {
            None => ("rate", 100.0, "%", 2.0, 8.0),
            Some(_) => ("mean", 1.0, "", 0.0, 15.0),
        };
        // Enough decimals to show the narrowest interval's width to two digits.
        let widths = self.arms.iter().map(|row| row.interval.1 - row.interval.0);
        let narrowest = factor * widths.fold(f64::INFINITY, f64::min);
        let digits = (1.0 - narrowest.log10()).ceil();
        let digits = digits.clamp(least_digits, most_digits) as usize;
        let figure = |value: f64| format!("{:.digits$}{unit}", factor * value);
        let header = [
            "arm",
            "plays",
            rate,
            "95% interval",
            "P(best)",
            "expected loss",
        ];
        let rows = self.arms.iter().map(|row| {
            [
                one_line(&row.arm),
                grouped(row.plays),
                figure(row.rate),
                format!("{} to {}", figure(row.interval.0), figure(row.interval.1)),
                chance(row.prob_best),
                figure(row.expected_loss),
            ]
        });
        write_table(f, header, rows)?;
        for row in &self.arms {
            let name = one_line(&row.arm);
            if let Some(change) = row.change {
                let (before, plays) = (figure(change.rate_before), grouped(change.plays_since));
                write!(
                    f,
                    "\n{name} changed from {before}, {plays} of its plays ago"
                )?;
                if change.probing {
                    f.write_str(", and is being probed")?;
                }
            }
            if let Some(load) = row.load {
                let (below, from) = (figure(load.rate_below), figure(load.rate_from));
                let plays = grouped(load.in_flight);
                write!(
                    f,
                    "\n{name} goes from {below} to {from} with {plays} or more plays in flight"
                )?;
            }
            if row.stalled {
                write!(f, "\n{name} has stopped answering, and is being probed")?;
            }
        }
        Ok(())
    }
}

/// A probability that is never rounded to a certainty.
fn chance(probability: f64) -> String {
    match probability {
        ..0.001 => "<0.1%".to_owned(),
        ..=0.999 => format!("{:.1}%", 100.0 * probability),
        _ => ">99.9%".to_owned(),
    }
}
