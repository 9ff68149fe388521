//! The type that a service holds.

use std::fmt;
use std::sync::Arc;

use super::definition::records::ArmChange;
use super::definition::ticket::Ticket;
use super::reporting::history::{Slot, history};
use super::reporting::report::Report;
use super::serving::assignment::{Assignment, Conversion};
use super::syncing::contents::Contents;
use super::syncing::replica::Replica;
use crate::Error;
use crate::mutex::lock;
use crate::store::replica::{Background, Health, Syncing};

/// One replica of an experiment that any number of threads and processes share through a store.
///
/// Open it once at start-up, and after any fork. Clones are cheap, and are the same replica.
/// `assign`, `visit`, `convert`, `convert_value`, `report` and `health` never wait for the store, so
/// they are safe to call in async code. The other methods do wait.
///
/// Unless it was built with [`manual_sync`](super::ExperimentBuilder::manual_sync), it syncs each
/// second on threads that all experiments share, and dropping the last clone syncs once more.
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
    pub(super) fn start(replica: Replica, manual_sync: bool) -> Result<Self, Error> {
        let replica = Arc::new(replica);
        replica.start()?;
        let background = (!manual_sync).then(|| Background::start(&replica));
        Ok(Self {
            background: background.transpose()?.map(Arc::new),
            replica,
        })
    }

    /// Chooses an arm by the current weights, and counts a view of it.
    ///
    /// The view is a failure unless its ticket is [converted](Self::convert) within the window.
    /// For people who may come back, use [`visit`](Self::visit).
    pub fn assign(&self) -> Assignment {
        self.replica.requests.assign()
    }

    /// Keeps a returning visitor on the arm of their `ticket`, and counts no new view.
    ///
    /// With no ticket, an invalid one or one for a retired arm, this is [`assign`](Self::assign).
    /// Either way, give the visitor the ticket of the result. Text that is no valid ticket is counted
    /// in [`Health::unusable_tickets`]; for a user's id, call [`visit_user`](Self::visit_user).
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
        match ticket {
            Some(text) => self.replica.requests.visit(text),
            None => self.assign(),
        }
    }

    /// Gives the user with this `id` one arm, one ticket and one view, on any device and replica,
    /// even if two ask at once. If their arm has been retired, they get a new view.
    ///
    /// **It waits for one round trip to the store**, so call it from async code as you would any
    /// blocking call. To save the trip, keep the ticket in the session and [`visit`](Self::visit).
    /// The id may be any text, and is stored only as a hash keyed with the experiment's secret.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] for an id that is empty or longer than
    /// [`MAX_USER_BYTES`](super::MAX_USER_BYTES), and any error of the store. It is safe to repeat.
    ///
    /// # Examples
    ///
    /// ```
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// # let experiment = Experiment::builder("headline", ["a", "b"]).open(MemoryStore::new())?;
    /// let on_the_phone = experiment.visit_user("u42")?;
    /// assert_eq!(experiment.visit_user("u42")?.arm(), on_the_phone.arm());
    ///
    /// // At the checkout.
    /// if let Some(ticket) = experiment.ticket_of("u42")? {
    ///     experiment.convert(&ticket)?;
    /// }
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn visit_user(&self, id: impl AsRef<str>) -> Result<Assignment, Error> {
        self.replica.visit_user(id.as_ref())
    }

    /// The ticket that [`visit_user`](Self::visit_user) gave this user, if it has counted them. It
    /// counts no view, and waits for one round trip to the store.
    ///
    /// # Errors
    ///
    /// As for [`visit_user`](Self::visit_user).
    pub fn ticket_of(&self, id: impl AsRef<str>) -> Result<Option<Ticket>, Error> {
        self.replica.ticket_of(id.as_ref())
    }

    /// Counts the view of `ticket` as a success: once, however often and to whichever replicas the
    /// ticket is sent.
    ///
    /// # Errors
    ///
    /// Nothing is counted after any of these.
    ///
    /// - [`Error::InvalidTicket`] if this experiment did not sign it.
    /// - [`Error::MixedConversions`] if the experiment has values.
    /// - [`Error::BufferFull`] if too many conversions already wait for the store.
    /// - [`Error::Deleted`], [`Error::Forked`], [`Error::StoreFormat`] or [`Error::SettingsDiffer`]
    ///   if this replica can store nothing any more. An outage is no error here.
    pub fn convert(&self, ticket: &Ticket) -> Result<Conversion, Error> {
        self.replica.requests.convert(ticket, None)
    }

    /// Says that the view of `ticket` has earned `total` so far, in an experiment with
    /// [`values`](super::ExperimentBuilder::values).
    ///
    /// The view counts once, for the largest total sent within the window, to whichever replicas
    /// and in whatever order. So after a second order, send the sum of both. Totals are rounded to
    /// a millionth, and then summed exactly.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] unless `total` is from 0 to [`MAX_VALUE`](super::MAX_VALUE),
    /// [`Error::MixedConversions`] if the experiment has no values, and otherwise as for
    /// [`convert`](Self::convert).
    ///
    /// # Examples
    ///
    /// ```
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// let experiment = Experiment::builder("price", ["low", "high"])
    ///     .values(500.0)
    ///     .open(MemoryStore::new())?;
    /// let ticket = experiment.assign().ticket();
    /// experiment.convert_value(&ticket, 59.90)?;
    /// experiment.convert_value(&ticket, 59.90 + 20.0)?;
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn convert_value(&self, ticket: &Ticket, total: f64) -> Result<Conversion, Error> {
        self.replica.requests.convert(ticket, Some(total))
    }

    /// Stores this replica's events, then takes in the other replicas' and the current weights.
    ///
    /// After `Ok`, every earlier view and conversion of this replica is stored exactly once.
    ///
    /// # Errors
    ///
    /// - [`Error::Store`] if the store cannot be reached. The events wait for the next sync.
    /// - [`Error::EventsExpired`], once, if some had waited too long. The rest are stored.
    /// - [`Error::EventsLost`], once, if the store has lost data. The replica has rejoined.
    /// - [`Error::StoreFormat`] if a newer release has written to the store.
    /// - [`Error::Deleted`] or [`Error::Forked`], for good.
    pub fn sync(&self) -> Result<(), Error> {
        self.replica.sync()?;
        self.replica.tell_caller()
    }

    /// Stores this replica's events, as dropping would, but returns the result. Other clones
    /// carry on.
    ///
    /// # Errors
    ///
    /// As for [`sync`](Self::sync). To be able to try again, sync before you close.
    pub fn close(self) -> Result<(), Error> {
        if let Some(mut background) = self.background.and_then(Arc::into_inner) {
            background.stop();
        }
        match Arc::strong_count(&self.replica) {
            1 => self.replica.last_sync()?,
            _ => self.replica.sync()?,
        }
        self.replica.tell_caller()
    }

    /// Adds an arm, with an even share of the traffic at first. Other replicas start to show it
    /// at their next sync, so they must be able to.
    ///
    /// # Errors
    ///
    /// [`Error::DuplicateArm`] or [`Error::RetiredArm`] if the experiment has ever had the name,
    /// [`Error::OutOfRange`] or [`Error::TooManyArms`] past the limits, [`Error::Finished`], and
    /// any error of the store. If the store's reply was lost, the arm may have been added.
    pub fn add_arm(&self, name: impl AsRef<str>) -> Result<(), Error> {
        self.replica
            .change_arms(|_| Some(ArmChange::Add(name.as_ref().to_owned())))
    }

    /// Stops showing an arm, for good. It keeps its results, and its tickets still convert.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownArm`], [`Error::RetiredArm`], [`Error::LastArm`] or [`Error::Finished`], and
    /// any error of the store. If the store's reply was lost, the arm may have been retired.
    pub fn retire_arm(&self, name: impl AsRef<str>) -> Result<(), Error> {
        self.replica
            .change_arms(|_| Some(ArmChange::Retire(name.as_ref().to_owned())))
    }

    /// Ends the experiment, for good. Everyone is shown `arm`, by other replicas from their next
    /// sync, and no more views are counted. Conversions of earlier views still count, and the
    /// report and the verdict stay. Finishing again with the same arm does nothing.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownArm`] or [`Error::RetiredArm`], [`Error::Finished`] if it was finished with
    /// another arm, and any error of the store. It is safe to repeat.
    ///
    /// # Examples
    ///
    /// ```
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// # let experiment = Experiment::builder("headline", ["a", "b"]).open(MemoryStore::new())?;
    /// experiment.finish("b")?;
    /// assert_eq!(experiment.assign().arm(), "b");
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn finish(&self, arm: impl AsRef<str>) -> Result<(), Error> {
        let arm = arm.as_ref();
        self.replica.change_arms(|state| {
            let journal = state.journal();
            let is_done =
                (journal.finished).is_some_and(|end| journal.id(arm) == Ok(end.arm.into()));
            (!is_done).then(|| ArmChange::Finish(arm.to_owned(), state.results.conclusion(journal)))
        })
    }

    /// The results of all replicas and the verdict, as of the last sync. Look as often as you like.
    pub fn report(&self) -> Report {
        let state = lock(&self.replica.state);
        Report::new(state.journal(), &state.results)
    }

    /// Each arm's counts and weights in each slot of time that has views, oldest first.
    ///
    /// A replica holds only the slots that can still change, which are those of the last day and
    /// window. For an older experiment this waits for the store, and costs by its age. If the store
    /// fails, the result is only those recent slots, and the failure goes to the log and to
    /// [`health`](Self::health); [`try_history`](Self::try_history) returns it instead.
    pub fn history(&self) -> Vec<Slot> {
        self.try_history().unwrap_or_else(|error| {
            self.replica.note_partial_history(error);
            slots(&lock(&self.replica.state).contents)
        })
    }

    /// The whole [`history`](Self::history), or an error.
    ///
    /// # Errors
    ///
    /// Any error of the store.
    pub fn try_history(&self) -> Result<Vec<Slot>, Error> {
        self.replica.requests.standing.check_process()?;
        let state = lock(&self.replica.state);
        if state.results.settled() == 0 {
            return Ok(slots(&state.contents));
        }
        drop(state);
        Ok(slots(&self.replica.read_archive()?))
    }

    /// Whether events are being stored, for a health check. Failures also go to the `log` crate.
    ///
    /// # Examples
    ///
    /// ```
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// # let experiment = Experiment::builder("headline", ["a", "b"]).open(MemoryStore::new())?;
    /// assert_eq!(experiment.health().error, None);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn health(&self) -> Health {
        let mut health = self.replica.health();
        if let Some(background) = &self.background {
            background.check(&mut health);
        }
        health
    }
}

fn slots(Contents { journal, cells, .. }: &Contents) -> Vec<Slot> {
    history(journal, cells.iter().map(|(&cell, &counts)| (cell, counts)))
}

impl fmt::Debug for Experiment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Experiment")
            .field("name", &self.replica.name)
            .finish_non_exhaustive()
    }
}
