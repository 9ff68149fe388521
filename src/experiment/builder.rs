//! Creating an experiment, or joining one that exists.

use std::time::Duration;

use super::catalog::load;
use super::definition::journal::Journal;
use super::definition::records::{Definition, encode};
use super::definition::settings::{
    Explicit, Guardrail, MAX_ACTIVE_ARMS, MAX_ARMS, Settings, check_arms, check_guardrails,
    check_name, quoted,
};
use super::definition::ticket::Secret;
use super::handle::Experiment;
use super::syncing::replica::Replica;
use super::syncing::state::State;
use crate::error::require_unit;
use crate::store::Store;
use crate::store::replica::system_random;
use crate::{Error, Prior};

/// The settings of an [`Experiment`], from [`Experiment::builder`].
///
/// All but [`seed`](Self::seed) and [`manual_sync`](Self::manual_sync) are stored when the
/// experiment is created, and all but [`exposure`](Self::exposure) are then fixed. A replica that
/// leaves one unset takes the stored value.
/// Durations count in whole milliseconds, from one up to ten years.
#[derive(Debug, Clone)]
#[must_use = "a builder does nothing until `open`"]
pub struct ExperimentBuilder {
    name: String,
    arms: Vec<String>,
    explicit: Explicit,
    pub(super) seed: Option<u64>,
    manual_sync: bool,
    /// What a plan is to suppose of some guardrails: their names, and each arm's rate.
    pub(super) guardrail_rates: Vec<(String, Vec<f64>)>,
}

impl Experiment {
    /// Starts to describe the experiment called `name`, which compares `arms`.
    pub fn builder(
        name: impl AsRef<str>,
        arms: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> ExperimentBuilder {
        // One arm past the limit is enough to refuse the list, even an endless one.
        let arms = arms.into_iter().take(MAX_ARMS + 1);
        ExperimentBuilder {
            name: name.as_ref().to_owned(),
            arms: arms.map(|arm| arm.as_ref().to_owned()).collect(),
            explicit: Explicit::default(),
            seed: None,
            manual_sync: false,
            guardrail_rates: Vec::new(),
        }
    }

    /// Opens the experiment called `name` with the arms and settings that it has in `store`, as a
    /// worker that only converts would. It waits for the store, and never creates. It may write: to
    /// only read, call [`report`](super::report).
    ///
    /// # Errors
    ///
    /// [`Error::UnknownExperiment`] if there is none, and any error of the [`Store`].
    ///
    /// # Examples
    ///
    /// ```
    /// use multiarm::experiment::{Experiment, MemoryStore};
    ///
    /// let store = MemoryStore::new();
    /// Experiment::builder("headline", ["a", "b"]).open(store.clone())?;
    /// assert_eq!(Experiment::join("headline", store.clone())?.report().arms().len(), 2);
    /// assert!(Experiment::join("typo", store).is_err());
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn join(name: impl AsRef<str>, store: impl Store) -> Result<Self, Error> {
        let name = name.as_ref();
        let state = load(&store, name)?;
        Self::start(
            Replica::new(name.to_owned(), Box::new(store), state, None),
            false,
        )
    }
}

impl ExperimentBuilder {
    /// How long one set of weights lasts. The default is ten minutes.
    pub fn period(mut self, period: Duration) -> Self {
        self.explicit.period = Some(period);
        self
    }

    /// How long after a view a conversion counts. The default is an hour; email needs days.
    ///
    /// A view affects the weights at once, and the verdict once its window has passed.
    pub fn window(mut self, window: Duration) -> Self {
        self.explicit.window = Some(window);
        self
    }

    /// The length of your audience's rhythm. The default is a day, and zero is none.
    ///
    /// Verdicts rest on whole cycles, so that an arm does not win for being best in the morning.
    pub fn cycle(mut self, cycle: Duration) -> Self {
        self.explicit.cycle = Some(cycle);
        self
    }

    /// The share of traffic spent on arms that the leader has not yet been shown to beat, from 0.05
    /// to 1. The default is 0.3.
    ///
    /// More gives a verdict sooner, and earns less meanwhile. 1 is an even split.
    pub fn explore(mut self, share: f64) -> Self {
        self.explicit.explore = Some(share);
        self
    }

    /// What the weights assume of each arm's rate before any data. The default is Beta(1, 1).
    pub fn prior(mut self, prior: Prior) -> Self {
        self.explicit.prior = Some((prior.alpha(), prior.beta()));
        self
    }

    /// Makes the weights follow arms whose rates change, by halving the force of results each
    /// `half_life`. The report and the verdict still use all results. The default is none.
    pub fn half_life(mut self, half_life: Duration) -> Self {
        self.explicit.half_life = Some(Some(half_life));
        self
    }

    /// The error rate of verdicts, from 1e-9 to 0.5. The default is 0.05. The guide to verdicts
    /// states the guarantee.
    pub fn alpha(mut self, alpha: f64) -> Self {
        self.explicit.alpha = Some(alpha);
        self
    }

    /// The lift too small to care about, from 0 to 1, for
    /// [`Verdict::GoodEnough`](super::Verdict::GoodEnough). The default, 0.05, treats a rate of
    /// 2.1% as no better than 2%.
    pub fn margin(mut self, margin: f64) -> Self {
        self.explicit.margin = Some(margin);
        self
    }

    /// Optimises the value of each view, such as its revenue, in place of the conversion rate.
    /// Conversions then go to [`add_value`](Experiment::add_value) or
    /// [`convert_value`](Experiment::convert_value).
    ///
    /// `cap`, from 0.001 to [`MAX_VALUE`](super::MAX_VALUE), is the most that one view can count
    /// for in the weights and the verdict. The report shows the true sums too. A cap just above
    /// the largest usual total gives the quickest verdict.
    pub fn values(mut self, cap: f64) -> Self {
        self.explicit.cap = Some(Some(cap));
        self
    }

    /// Measures lifts against this arm, and not against the leader. It must be one of the arms that
    /// the experiment is created with. Exposure, pausing and guardrails need a control.
    pub fn control(mut self, arm: impl AsRef<str>) -> Self {
        self.explicit.control = Some(arm.as_ref().to_owned());
        self
    }

    /// The share of new visitors who take part at first, from 0 to 1. The others see the control, and
    /// are not counted. The default is 1.
    ///
    /// Only [`set_exposure`](Experiment::set_exposure) changes it later, so a restart undoes nothing.
    pub fn exposure(mut self, share: f64) -> Self {
        self.explicit.exposure = Some(share);
        self
    }

    /// Watches for a harm, such as a refund, that you [`record`](Experiment::record). An experiment
    /// may have up to [`MAX_GUARDRAILS`](super::MAX_GUARDRAILS), and a name given twice takes its
    /// last tolerance.
    ///
    /// `tolerance`, from 0 to 100, is how much more of the harm than the control an arm may have for
    /// each view: 0.5 is 50% more. An arm that is shown to be past it is stopped, and a verdict names
    /// only an arm that is shown to be within it.
    ///
    /// # Examples
    ///
    /// ```
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// let experiment = Experiment::builder("checkout", ["old", "new"])
    ///     .control("old")
    ///     .guardrail("refund", 0.5)
    ///     .open(MemoryStore::new())?;
    /// experiment.record(&experiment.assign().ticket(), "refund")?;
    /// assert!(!experiment.report().arm("new").unwrap().stopped);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn guardrail(mut self, name: impl AsRef<str>, tolerance: f64) -> Self {
        let (name, guardrails) = (name.as_ref().to_owned(), &mut self.explicit.guardrails);
        guardrails.retain(|earlier| earlier.name != name);
        guardrails.push(Guardrail { name, tolerance });
        self
    }

    /// Makes one thread's choices repeatable, for tests. Ticket ids and the secret stay random.
    ///
    /// Replicas with the same seed choose in step, which verdicts do not allow for.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Leaves syncing to you: it does not sync in the background, and dropping does not flush.
    pub fn manual_sync(mut self) -> Self {
        self.manual_sync = true;
        self
    }

    /// Creates the experiment in `store`, or joins it if it is there. It waits for the store: two
    /// round trips to create, and one to join, at any age.
    ///
    /// On joining, the stored arms stand, whichever of them the builder lists: results are kept,
    /// added arms stay active, and retired arms stay retired.
    ///
    /// # Errors
    ///
    /// - [`Error::OutOfRange`] for a setting or the length of a name.
    /// - [`Error::NoArms`], [`Error::DuplicateArm`] or [`Error::TooManyArms`] for the list of arms,
    ///   and [`Error::UnknownArm`] for a control that is not in it.
    /// - [`Error::NoControl`] for a guardrail or an exposure without a control.
    /// - [`Error::SettingsDiffer`] for a setting that is not the stored one, or an arm that the
    ///   stored experiment has never had.
    /// - Any error of the [`Store`].
    pub fn open(self, store: impl Store) -> Result<Experiment, Error> {
        self.settings()?;
        let state = State::load(&store, &self.name)?.or_else(|now| {
            // A definition that could not be read back is never stored.
            self.journal()?;
            let definition = encode(&self.definition(now)?);
            State::create(&store, &self.name, system_random(), &definition)
        })?;
        self.check_against(state.journal())?;
        let replica = Replica::new(self.name, Box::new(store), state, self.seed);
        Experiment::start(replica, self.manual_sync)
    }

    /// The journal of a new experiment at time 0, with no store.
    pub(super) fn journal(&self) -> Result<Journal, Error> {
        self.definition(0).and_then(Journal::of)
    }

    /// Checks what can be checked without the store.
    fn settings(&self) -> Result<Settings, Error> {
        check_name(&self.name)?;
        check_arms(&self.arms, MAX_ARMS)?;
        self.explicit
            .control
            .as_deref()
            .map_or(Ok(()), check_name)?;
        check_guardrails(&self.explicit.guardrails)?;
        require_unit("exposure", self.explicit.exposure.unwrap_or(1.0))?;
        let (settings, _) = self.explicit.over(Settings::default());
        settings.check().map(|()| settings)
    }

    fn definition(&self, created: u64) -> Result<Definition, Error> {
        let mut settings = self.settings()?;
        check_arms(&self.arms, MAX_ACTIVE_ARMS)?;
        if let Some(control) = &self.explicit.control {
            let id = self.arms.iter().position(|arm| arm == control);
            let id = id.ok_or_else(|| Error::UnknownArm {
                arm: quoted(control),
            })?;
            settings.control = Some(id as u16);
        }
        Ok(Definition {
            created,
            settings,
            arms: self.arms.clone(),
            secret: Secret::random(),
            guardrails: self.explicit.guardrails.clone(),
            exposure: self.explicit.exposure.unwrap_or(1.0),
        })
    }

    fn check_against(&self, stored: &Journal) -> Result<(), Error> {
        let (_, mut differences) = self.explicit.over(stored.settings);
        let control = (stored.settings.control).map(|id| &stored.arms[usize::from(id)].name);
        let given = self.explicit.control.as_ref();
        if given.is_some() && given != control {
            differences.push(format!("control is {control:?}, not {given:?}"));
        }
        if control.is_none() && self.explicit.exposure.is_some_and(|share| share < 1.0) {
            return Err(Error::NoControl {
                needed_for: "exposure",
            });
        }
        for Guardrail { name, tolerance } in &self.explicit.guardrails {
            match stored.guardrails.iter().find(|known| known.name == *name) {
                None => differences.push(format!("it has no guardrail {name:?}")),
                Some(known) if known.tolerance != *tolerance => differences.push(format!(
                    "the tolerance on {name:?} is {:?}, not {tolerance:?}",
                    known.tolerance
                )),
                Some(_) => {}
            }
        }
        for arm in self.arms.iter().filter(|arm| stored.id(arm).is_err()) {
            differences.push(format!("it has no arm {arm:?}, which `add_arm` would add"));
        }
        if differences.is_empty() {
            return Ok(());
        }
        let differences = differences.join("; ");
        Err(Error::SettingsDiffer { differences })
    }
}
