//! Creating an experiment, or joining one that exists.

use std::sync::Arc;
use std::time::Duration;

use super::definition::journal::{Definition, check_arms, encode};
use super::definition::settings::{Explicit, MAX_ACTIVE_ARMS, MAX_ARMS, Settings, check_name};
use super::definition::ticket::Secret;
use super::handle::Experiment;
use super::store::{Cursor, Store};
use super::syncing::background::Background;
use super::syncing::replica::Replica;
use super::syncing::state::{State, read_all};
use crate::{Error, Prior};

/// The settings of an [`Experiment`], from [`Experiment::builder`].
///
/// All but [`seed`](Self::seed) and [`manual_sync`](Self::manual_sync) are stored when the
/// experiment is created, and are then fixed. A replica that leaves one unset takes the stored
/// value. Durations count in whole milliseconds, from one up to ten years.
#[derive(Debug, Clone)]
#[must_use = "a builder does nothing until `open`"]
pub struct ExperimentBuilder {
    name: String,
    arms: Vec<String>,
    explicit: Explicit,
    seed: Option<u64>,
    manual_sync: bool,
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
        }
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
    /// A view affects the weights and the verdict only once its window has passed.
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

    /// The share of traffic that is spread evenly, from 0.05 to 1. The default is 0.2.
    ///
    /// More gives a verdict sooner, and earns less meanwhile. 1 is an A/B test.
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

    /// The most that the chance of ever seeing a wrong verdict may be, from 1e-9 to 0.5. The
    /// default is 0.05.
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

    /// Makes one thread's choices repeatable, for tests. Ticket ids and the secret stay random.
    ///
    /// Replicas with the same seed choose in step, which verdicts do not allow for.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Leaves syncing to you: there is no background thread, and dropping does not flush.
    pub fn manual_sync(mut self) -> Self {
        self.manual_sync = true;
        self
    }

    /// Creates the experiment in `store`, or joins it if it is there.
    ///
    /// On joining, the stored arms stand, whichever of them the builder lists: results are kept,
    /// added arms stay active, and retired arms stay retired.
    ///
    /// # Errors
    ///
    /// - [`Error::OutOfRange`] for a setting or the length of a name.
    /// - [`Error::NoArms`], [`Error::DuplicateArm`] or [`Error::TooManyArms`] for the list of arms.
    /// - [`Error::SettingsDiffer`] for a setting that is not the stored one, or an arm that the
    ///   stored experiment has never had.
    /// - Any error of the [`Store`].
    pub fn open(self, store: impl Store) -> Result<Experiment, Error> {
        let state = self.load(&store)?;
        let replica = Arc::new(Replica::new(self.name, Box::new(store), state, self.seed));
        replica.exchange()?;
        let background = if self.manual_sync {
            None
        } else {
            Some(Background::start(&replica)?)
        };
        Ok(Experiment::new(replica, background))
    }

    fn load(&self, store: &dyn Store) -> Result<State, Error> {
        check_name(&self.name)?;
        check_arms(&self.arms, MAX_ARMS)?;
        let (settings, _) = self.explicit.over(Settings::default());
        settings.check()?;

        let (mut changes, mut clock) = read_all(store, &self.name, Cursor::default())?;
        if changes.records.is_empty() {
            check_arms(&self.arms, MAX_ACTIVE_ARMS)?;
            let (created, arms, secret) = (changes.now, self.arms.clone(), Secret::random());
            let record = encode(&Definition {
                created,
                settings,
                arms,
                secret,
            });
            store.append(
                &self.name,
                Cursor {
                    id: rand::random(),
                    ..Cursor::default()
                },
                &record,
            )?;
            // Another replica may have got there first, and then its definition stands.
            (changes, clock) = read_all(store, &self.name, Cursor::default())?;
        }

        let state = State::new(&changes, clock)?;
        let (_, mut differences) = self.explicit.over(state.journal.settings);
        let unknown = self
            .arms
            .iter()
            .filter(|arm| state.journal.id(arm).is_err());
        differences
            .extend(unknown.map(|arm| format!("it has no arm {arm:?}, which `add_arm` would add")));
        if !differences.is_empty() {
            return Err(Error::SettingsDiffer {
                differences: differences.join("; "),
            });
        }
        Ok(state)
    }
}
