//! The type that a service holds.

use std::fmt;
use std::sync::Arc;

use super::definition::journal::Change;
use super::definition::ticket::Ticket;
use super::mutex::lock;
use super::reporting::history::{Slot, history};
use super::reporting::report::Report;
use super::serving::assignment::{Assignment, Conversion};
use super::syncing::background::Background;
use super::syncing::replica::{Health, Replica};
use crate::Error;

/// One replica of an experiment that any number of threads and processes share through a store.
///
/// Open it once at start-up. Clones are cheap, and are the same replica. Only opening, syncing,
/// closing and changing arms wait for the store; the other methods are safe to call in async code.
///
/// Unless it was built with [`manual_sync`](super::ExperimentBuilder::manual_sync), a thread syncs
/// it each second, and dropping the last clone syncs once more.
///
/// # Examples
///
/// ```
/// use multiarm::experiment::{Experiment, MemoryStore};
///
/// let experiment = Experiment::builder("headline", ["a", "b", "c"]).open(MemoryStore::new())?;
///
/// // A visitor arrives with no cookie.
/// let shown = experiment.visit(None);
/// let cookie = shown.ticket().to_string();
///
/// // They click.
/// experiment.convert(&cookie.parse()?)?;
///
/// experiment.sync()?;
/// let report = experiment.report();
/// assert_eq!(report.arm(shown.arm()).unwrap().conversions, 1);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone)]
pub struct Experiment {
    replica: Arc<Replica>,
    background: Option<Arc<Background>>,
}

impl Experiment {
    pub(super) fn new(replica: Arc<Replica>, background: Option<Background>) -> Self {
        Self {
            replica,
            background: background.map(Arc::new),
        }
    }

    /// Chooses an arm by the current weights, and counts a view of it.
    ///
    /// The view is a failure unless its ticket is [converted](Self::convert) within the window.
    /// For people who may come back, use [`visit`](Self::visit).
    pub fn assign(&self) -> Assignment {
        self.replica.desk.assign()
    }

    /// Keeps a returning visitor on the arm of their `ticket`, and counts no new view.
    ///
    /// With no ticket, an invalid one or one for a retired arm, this is [`assign`](Self::assign).
    /// Either way, give the visitor the ticket of the result.
    ///
    /// # Examples
    ///
    /// ```
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// # let experiment = Experiment::builder("headline", ["a", "b"]).open(MemoryStore::new())?;
    /// let first = experiment.visit(None);
    /// let cookie = first.ticket().to_string();
    /// assert_eq!(experiment.visit(Some(&cookie)).arm(), first.arm());
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn visit(&self, ticket: Option<&str>) -> Assignment {
        ticket
            .and_then(|text| self.replica.desk.recall(text))
            .unwrap_or_else(|| self.assign())
    }

    /// Counts the view of `ticket` as a success: once, however often and to whichever replicas the
    /// ticket is sent.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTicket`] if this experiment did not sign it, and [`Error::BufferFull`] if
    /// too many conversions already wait for the store. Nothing is counted.
    pub fn convert(&self, ticket: &Ticket) -> Result<Conversion, Error> {
        self.replica.desk.convert(ticket)
    }

    /// Stores this replica's events, then takes in the other replicas' and the current weights.
    ///
    /// After `Ok`, every earlier view and conversion of this replica is stored exactly once.
    ///
    /// # Errors
    ///
    /// - [`Error::Store`] if the store cannot be reached. The events wait for the next sync.
    /// - [`Error::EventsExpired`], once, if some had waited too long. The rest are stored.
    /// - [`Error::StoreReset`] if the store has lost data, and from then on. Open the store and
    ///   the experiment again to go on from what the store now has.
    /// - [`Error::StoreFormat`] if a newer release has written to the store.
    pub fn sync(&self) -> Result<(), Error> {
        self.replica.sync()
    }

    /// Syncs a last time, as dropping would, but returns the result. Other clones carry on.
    ///
    /// # Errors
    ///
    /// As for [`sync`](Self::sync). To be able to try again, sync before you close.
    pub fn close(self) -> Result<(), Error> {
        if let Some(mut background) = self.background.and_then(Arc::into_inner) {
            background.stop();
        }
        self.replica.sync()
    }

    /// Adds an arm, with an even share of the traffic at first. Other replicas start to show it
    /// at their next sync, so they must be able to.
    ///
    /// # Errors
    ///
    /// [`Error::DuplicateArm`] or [`Error::RetiredArm`] if the experiment has ever had the name,
    /// [`Error::OutOfRange`] or [`Error::TooManyArms`] past the limits, and any error of the store.
    /// If the store's reply was lost, the arm may have been added.
    pub fn add_arm(&self, name: impl AsRef<str>) -> Result<(), Error> {
        self.replica
            .change_arms(&Change::Add(name.as_ref().to_owned()))
    }

    /// Stops showing an arm, for good. It keeps its results, and its tickets still convert.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownArm`], [`Error::RetiredArm`] or [`Error::LastArm`], and any error of the
    /// store. If the store's reply was lost, the arm may have been retired.
    pub fn retire_arm(&self, name: impl AsRef<str>) -> Result<(), Error> {
        self.replica
            .change_arms(&Change::Retire(name.as_ref().to_owned()))
    }

    /// The results of all replicas and the verdict, as of the last sync. Look as often as you like.
    pub fn report(&self) -> Report {
        Report::new(&lock(&self.replica.state))
    }

    /// Each arm's counts in each slot of time that has any, oldest first, as of the last sync.
    ///
    /// Unlike [`report`](Self::report), this costs by the age of the experiment.
    pub fn history(&self) -> Vec<Slot> {
        history(&lock(&self.replica.state))
    }

    /// How syncing is going, for a health check. Failures also go to the `log` crate.
    pub fn health(&self) -> Health {
        self.replica.health()
    }
}

impl fmt::Debug for Experiment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Experiment")
            .field("name", &self.replica.name)
            .finish_non_exhaustive()
    }
}
