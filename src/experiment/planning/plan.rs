//! The forecast that a user asks a builder for.

use std::fmt;
use std::time::Duration;

use super::audience::Audience;
use super::run::{Run, Traffic};
use crate::Error;
use crate::error::{require, require_unit};
use crate::experiment::ExperimentBuilder;
use crate::experiment::definition::journal::Journal;
use crate::experiment::definition::records::Conclusion;
use crate::experiment::definition::settings::guardrail_place;
use crate::experiment::reporting::figures::roughly;
use crate::rng::generator;
use crate::text::grouped;

/// A plan makes as many runs as its budget allows, within these.
const FEWEST_RUNS: usize = 60;
const MOST_RUNS: usize = 2_000;

/// The budget, in steps times arms. It is counted rather than timed, so that a plan repeats.
const WORK: usize = 200_000;

/// Unless told otherwise, a plan supposes that every arm has a guardrail's event in this share of as
/// many views as convert on the control.
const SUPPOSED_HARM: f64 = 0.1;

/// How long an experiment will take to reach its first verdict, and what it will cost until then.
/// From [`ExperimentBuilder::plan`]; the [guide to verdicts](crate::guides::verdicts) has recipes.
///
/// Either kind of verdict ends a run. To plan for a winner alone, set a
/// [`margin`](ExperimentBuilder::margin) of 0. `Display` gives the plan in words.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Plan {
    /// The time by which half of the runs have a verdict. It is [`Duration::MAX`] if that takes
    /// over ten years, or over ten billion views.
    pub median: Duration,
    /// The time by which 80% have one, likewise.
    pub percentile_80: Duration,
    /// The mean of what is lost until the verdict, against always showing the best arm: in
    /// conversions, or in value for [`plan_values`](ExperimentBuilder::plan_values).
    pub lost: f64,
    /// That loss, as a share of what the best arm would have earned.
    pub lost_share: f64,
    /// The share of runs whose first verdict is a winner, rather than an arm that is good enough.
    pub winner_chance: f64,
    /// The share of runs in which a guardrail stops an arm before the verdict.
    pub stop_chance: f64,
    /// How many runs were simulated. The times have a standard error of about 0.8/√`runs` of
    /// themselves.
    pub runs: usize,
    #[cfg_attr(feature = "serde", serde(skip))]
    has_values: bool,
    #[cfg_attr(feature = "serde", serde(skip))]
    supposes_harms: bool,
}

impl ExperimentBuilder {
    /// For [`plan`](Self::plan) alone: the share of each arm's views that will have the event of the
    /// guardrail called `name`, in the arms' order.
    ///
    /// Without it, a plan supposes on every arm a tenth of the control's conversion rate, and says so.
    pub fn guardrail_rates(mut self, name: impl AsRef<str>, rates: &[f64]) -> Self {
        self.guardrail_rates
            .push((name.as_ref().to_owned(), rates.to_vec()));
        self
    }

    /// Forecasts this experiment, if its arms convert at `rates`, in their order, and it gets
    /// `views_a_day` evenly around the clock, of which its [`exposure`](Self::exposure) take part.
    ///
    /// It runs the real rules on simulated counts, which takes about a second and needs no store.
    /// The same builder always gives the same plan. Every conversion counts the same here, even
    /// for an experiment with values: see [`plan_values`](Self::plan_values).
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] unless there is one rate from 0 to 1 for each of at least two arms,
    /// and from one to a billion views a day. Also as [`open`](Self::open), for the settings. The same
    /// goes for [`guardrail_rates`](Self::guardrail_rates), which can give [`Error::UnknownGuardrail`].
    ///
    /// # Examples
    ///
    /// ```
    /// use std::time::Duration;
    /// use multiarm::experiment::Experiment;
    ///
    /// let plan = Experiment::builder("signup", ["old", "new"]).plan(&[0.02, 0.04], 20_000)?;
    /// assert!(plan.median < Duration::from_secs(2 * 86_400));
    /// println!("{plan}");
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn plan(&self, rates: &[f64], views_a_day: u64) -> Result<Plan, Error> {
        let audience =
            |&rate: &f64| Ok(Audience::new(require_unit("a rate", rate)?, [].into_iter()));
        let audiences = rates.iter().map(audience).collect::<Result<_, Error>>()?;
        self.simulate(audiences, views_a_day, None)
    }

    /// As [`plan`](Self::plan), for an experiment with values. Each arm comes with its conversion
    /// rate and a sample of the totals that its conversions will have, such as past orders.
    ///
    /// # Errors
    ///
    /// As for `plan`, and [`Error::OutOfRange`] if the builder has no cap, a sample is empty, or a
    /// total is negative or not finite.
    ///
    /// # Examples
    ///
    /// ```
    /// use multiarm::experiment::Experiment;
    ///
    /// let builder = Experiment::builder("price", ["low", "high"]).values(200.0);
    /// let plan = builder.plan_values(&[(0.04, [20.0, 40.0]), (0.035, [40.0, 80.0])], 50_000)?;
    /// println!("{plan}");
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn plan_values(
        &self,
        arms: &[(f64, impl AsRef<[f64]>)],
        views_a_day: u64,
    ) -> Result<Plan, Error> {
        let cap = self.journal()?.settings.cap.unwrap_or(0.0);
        require(
            cap > 0.0,
            "the cap",
            cap,
            "set with `values`, to plan with values",
        )?;
        let mut audiences = Vec::new();
        for (rate, totals) in arms {
            let totals = totals.as_ref();
            require(
                !totals.is_empty(),
                "the number of an arm's totals",
                0.0,
                "at least 1",
            )?;
            for &total in totals {
                require(
                    total >= 0.0 && total.is_finite(),
                    "a total",
                    total,
                    "finite and not negative",
                )?;
            }
            let shares_of_cap = totals.iter().map(|total| total / cap);
            audiences.push(Audience::new(require_unit("a rate", *rate)?, shares_of_cap));
        }
        self.simulate(audiences, views_a_day, Some(cap))
    }

    fn simulate(
        &self,
        mut audiences: Vec<Audience>,
        views_a_day: u64,
        cap: Option<f64>,
    ) -> Result<Plan, Error> {
        let journal = self.journal()?;
        let (arms, views_a_day) = (journal.arms.len(), views_a_day as f64);
        require(
            arms >= 2,
            "the number of arms",
            arms as f64,
            "at least 2, for a verdict",
        )?;
        require_one_each(audiences.len(), arms)?;
        require(
            (1.0..=1e9).contains(&views_a_day),
            "views a day",
            views_a_day,
            "from 1 to a billion",
        )?;

        let exposure = journal.exposure;
        require(exposure > 0.0, "exposure", exposure, "above 0, for a plan")?;
        let supposes_harms = self.add_harms(&journal, &mut audiences)?;

        let traffic = Traffic {
            audiences,
            views_a_day: views_a_day * exposure,
        };
        let mut rng = generator(Some(self.seed.unwrap_or(0)));
        let guardrails = journal.guardrails.len();
        let (mut runs, mut work) = (Vec::new(), 0);
        while runs.len() < FEWEST_RUNS || (runs.len() < MOST_RUNS && work < WORK) {
            let mut journal = self.journal()?;
            // Simulated totals are shares of the cap.
            journal.settings.cap = cap.and(Some(1.0));
            let run = traffic.run(journal, &mut rng)?;
            work += run.steps * arms * (1 + guardrails);
            runs.push(run);
        }
        Ok(Plan::new(&traffic, &runs, cap, supposes_harms))
    }

    /// Gives each audience its rate on each guardrail, and returns whether any had to be supposed.
    fn add_harms(&self, journal: &Journal, audiences: &mut [Audience]) -> Result<bool, Error> {
        let control = usize::from(journal.settings.control.unwrap_or_default());
        let supposed = vec![SUPPOSED_HARM * audiences[control].rate; journal.guardrails.len()];
        let mut is_given = vec![false; supposed.len()];
        (audiences.iter_mut()).for_each(|audience| audience.harms.clone_from(&supposed));
        for (name, rates) in &self.guardrail_rates {
            let place = guardrail_place(&journal.guardrails, name)?;
            require_one_each(rates.len(), audiences.len())?;
            for (audience, &rate) in audiences.iter_mut().zip(rates) {
                audience.harms[place] = require_unit("a rate", rate)?;
            }
            is_given[place] = true;
        }
        Ok(is_given.contains(&false))
    }
}

fn require_one_each(rates: usize, arms: usize) -> Result<f64, Error> {
    let allowed = format_args!("{arms}, one for each arm");
    require(rates == arms, "the number of rates", rates as f64, allowed)
}

impl Plan {
    fn new(traffic: &Traffic, runs: &[Run], cap: Option<f64>, supposes_harms: bool) -> Self {
        let mean =
            |figure: &dyn Fn(&Run) -> f64| runs.iter().map(figure).sum::<f64>() / runs.len() as f64;
        let mut times: Vec<u64> = runs.iter().filter_map(|run| Some(run.verdict?.1)).collect();
        times.sort_unstable();
        let percentile = |percent: usize| {
            let time = times.get(runs.len() * percent / 100);
            time.map_or(Duration::MAX, |&time| Duration::from_millis(time))
        };
        let lost = mean(&|run| run.lost);
        let views = mean(&|run| {
            traffic.views_until(run.verdict.map_or(traffic.time_limit(), |(_, time)| time))
        });
        Self {
            median: percentile(50),
            percentile_80: percentile(80),
            lost: lost * cap.unwrap_or(1.0),
            lost_share: lost / (views * traffic.best_reward()).max(f64::MIN_POSITIVE),
            winner_chance: mean(&|run| {
                f64::from(matches!(run.verdict, Some((Conclusion::Winner(_), _))))
            }),
            stop_chance: mean(&|run| f64::from(run.stopped)),
            runs: runs.len(),
            supposes_harms,
            has_values: cap.is_some(),
        }
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.median == Duration::MAX {
            return f.write_str("Most runs reach no verdict in ten years or ten billion views.");
        }
        write!(
            f,
            "Half of runs have a verdict within {}",
            roughly(self.median)
        )?;
        if self.percentile_80 == Duration::MAX {
            write!(f, ", but over 20% reach none.")?;
        } else {
            write!(f, ", and 80% within {}.", roughly(self.percentile_80))?;
        }
        let unit = if self.has_values {
            "in value"
        } else {
            "conversions"
        };
        write!(
            f,
            "\nUntil then the test loses {} {unit}, or {:.1}% of what the best arm would earn.",
            grouped(self.lost.round() as u64),
            self.lost_share * 100.0,
        )?;
        // Without this, a user would expect a winner by those times.
        if self.winner_chance < 0.95 {
            write!(
                f,
                "\nThat first verdict names a winner in {:.0}% of runs; any other is \"good enough\".\n\
                 To plan for a winner, set the margin to 0.",
                self.winner_chance * 100.0,
            )?;
        }
        if self.stop_chance >= 0.005 {
            let percent = self.stop_chance * 100.0;
            write!(f, "\nA guardrail stops an arm in {percent:.0}% of runs.")?;
        }
        if self.supposes_harms {
            f.write_str(
                "\nThis supposes one guardrail event for each ten conversions of the control, on \
                 every arm.\nGive your own rates with `guardrail_rates`.",
            )?;
        }
        Ok(())
    }
}
