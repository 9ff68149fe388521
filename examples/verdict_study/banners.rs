//! Four banners, of which the oldest is replaced each week, for years.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::Duration;

use multiarm::Error;
use multiarm::experiment::ExperimentBuilder;
use multiarm::rand::RngExt;

use crate::site::{DAY, HOUR, Site, builder, place};

const BANNERS: usize = 4;
const VIEWS_AN_HOUR: f64 = 600.0;

#[derive(Debug, Clone)]
pub struct Banners {
    /// The range from which each banner's first rate is drawn.
    pub first_rates: RangeInclusive<f64>,
    /// The days in which a banner's rate halves. It is infinite for banners that do not tire.
    pub half_life: f64,
    /// The rate of a fifth arm, which stays for good and does not tire.
    pub evergreen: Option<f64>,
    /// The experiment's own `half_life`, if it has one.
    pub forgets_in: Option<Duration>,
    pub weeks: u32,
    pub period: Duration,
}

/// What one run showed.
pub struct Outcome {
    /// The last year's expected clicks, as a share of the best possible.
    pub earned: f64,
    /// The same for an even split.
    pub earned_evenly: f64,
    /// The largest error of any arm's reported rate, as a share of the true mean over its views.
    /// The first arms are left out, since theirs are corrected to be comparable.
    pub worst_rate_error: f64,
}

#[derive(Default)]
struct Arm {
    first_rate: f64,
    added: Duration,
    views: f64,
    expected_clicks: f64,
}

impl Banners {
    /// Five years, at the default settings.
    pub fn new(first_rates: RangeInclusive<f64>, half_life: f64) -> Self {
        Self {
            first_rates,
            half_life,
            evergreen: None,
            forgets_in: None,
            weeks: 5 * 52,
            period: HOUR / 6,
        }
    }

    pub fn run(&self, seed: u64) -> Result<Outcome, Error> {
        let kept = usize::from(self.evergreen.is_some());
        let initial = kept + BANNERS;
        let builder =
            (self.forgets_in.into_iter()).fold(builder(initial), ExperimentBuilder::half_life);
        let mut site = Site::<()>::open(builder, self.period, seed)?;
        let new_arm = |site: &mut Site<()>| Arm {
            first_rate: site.rng.random_range(self.first_rates.clone()),
            added: site.age(),
            ..Arm::default()
        };
        let mut arms: Vec<_> = (0..initial).map(|_| new_arm(&mut site)).collect();
        let mut active: VecDeque<_> = (0..initial).collect();
        let views = (VIEWS_AN_HOUR * self.period.div_duration_f64(HOUR)).round();
        let (mut earned, mut best, mut even) = (0.0, 0.0, 0.0);
        let mut rates = vec![0.0; initial + self.weeks as usize];

        for week in 1..=self.weeks {
            if week > 1 {
                site.experiment.add_arm(arms.len().to_string())?;
                active.push_back(arms.len());
                arms.push(new_arm(&mut site));
                let oldest = active.remove(kept).expect("there are banners");
                site.experiment.retire_arm(oldest.to_string())?;
            }
            if week + 51 == self.weeks {
                (earned, best, even) = (0.0, 0.0, 0.0);
            }
            while site.age() < week * 7 * DAY {
                for &id in &active {
                    let days = (site.age() - arms[id].added).div_duration_f64(DAY);
                    let tired = arms[id].first_rate * (-days / self.half_life).exp2();
                    rates[id] = self.evergreen.filter(|_| id == 0).unwrap_or(tired);
                }
                let now = active.iter().map(|&id| rates[id]);
                best += views * now.clone().fold(0.0, f64::max);
                even += views * now.sum::<f64>() / initial as f64;
                for _ in 0..views as u64 {
                    let shown = site.experiment.assign();
                    let id = place(shown.arm());
                    earned += rates[id];
                    arms[id].views += 1.0;
                    arms[id].expected_clicks += rates[id];
                    if site.rng.random_bool(rates[id]) {
                        site.experiment.convert(&shown.ticket())?;
                    }
                }
                site.end_period(|_, ()| Ok(()))?;
            }
        }

        let report = site.experiment.report();
        let added = report.arms().iter().zip(&arms).skip(initial);
        // Fewer clicks than this are too noisy to show a bias.
        let errors = added
            .filter(|(_, arm)| arm.expected_clicks >= 400.0)
            .map(|(line, arm)| {
                (line.rate.unwrap_or(0.0) * arm.views / arm.expected_clicks - 1.0).abs()
            });
        Ok(Outcome {
            earned: earned / best,
            earned_evenly: even / best,
            worst_rate_error: errors.fold(0.0, f64::max),
        })
    }
}
