//! The type that a service holds.

use std::fmt;
use std::sync::Arc;

use super::definition::ticket::Ticket;
use super::reporting::history::{Slot, history};
use super::reporting::report::Report;
use super::serving::assignment::{Assignment, Conversion};
use super::serving::request_path::Event;
use super::syncing::contents::Contents;
use super::syncing::replica::Replica;
use crate::Error;
use crate::mutex::lock;
use crate::store::replica::{Background, Health, Syncing};

/// One replica of an experiment that any number of threads and processes share through a store.
///
/// Open it once at start-up, and after any fork. Clones are cheap, and are the same replica.
/// `assign`, `visit`, `preview`, `convert`, `convert_value`, `add_value`, `record`, `report` and
/// `health` never wait for the store, so they are safe to call in async code. The others do wait.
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
    pub(super) replica: Arc<Replica>,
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
    /// A visitor outside the [exposure](Self::set_exposure) gets the control, and is not counted.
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

    /// Shows `arm` and counts nothing, for checking it. Set the ticket as a tester's cookie, and
    /// [`visit`](Self::visit) and [`log_in`](Self::log_in) keep them on that arm, even if it is
    /// stopped or the experiment is paused.
    ///
    /// # Errors
    ///
    /// [`Error::UnknownArm`] or [`Error::RetiredArm`].
    ///
    /// # Examples
    ///
    /// ```
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// # let experiment = Experiment::builder("headline", ["a", "b"]).open(MemoryStore::new())?;
    /// let cookie = experiment.preview("b")?.ticket().to_string();
    /// let shown = experiment.visit(Some(&cookie));
    /// assert_eq!((shown.arm(), shown.is_counted()), ("b", false));
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn preview(&self, arm: impl AsRef<str>) -> Result<Assignment, Error> {
        self.replica.requests.routing.load().preview(arm.as_ref())
    }

    /// Gives the user with this `id` one arm, one ticket and one view, on any device and replica,
    /// even if two ask at once. If their arm has been retired, they get a new view. If people are
    /// shown an arm before they log in, use [`log_in`](Self::log_in).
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
        self.log_in(id, None)
    }

    /// As [`visit_user`](Self::visit_user), for a visitor who may already hold a `ticket`. A new user
    /// keeps the ticket's view, and a known user keeps their own. Give them the ticket of the result.
    ///
    /// If two devices log in at once, both get the view of the one that reached the store first.
    ///
    /// # Errors
    ///
    /// As for `visit_user`. Text that is no valid ticket is no error, as in [`visit`](Self::visit).
    ///
    /// # Examples
    ///
    /// ```
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// # let experiment = Experiment::builder("headline", ["a", "b"]).open(MemoryStore::new())?;
    /// let ticket = experiment.visit(None).ticket();
    /// assert_eq!(experiment.log_in("u42", Some(&ticket.to_string()))?.ticket(), ticket);
    /// assert_eq!(experiment.ticket_of("u42")?, Some(ticket));
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn log_in(&self, id: impl AsRef<str>, ticket: Option<&str>) -> Result<Assignment, Error> {
        self.replica.log_in(id.as_ref(), ticket)
    }

    /// Removes all that links this user's id to a view, if there is any. The view stays in the
    /// counts, and the user is new if they come again. It waits for one round trip to the store.
    ///
    /// # Errors
    ///
    /// As for [`visit_user`](Self::visit_user).
    pub fn forget_user(&self, id: impl AsRef<str>) -> Result<(), Error> {
        self.replica.forget_user(id.as_ref())
    }

    /// The ticket that this user was given, if they have one. It counts no view, and waits for one
    /// round trip to the store.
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
        self.replica.requests.record(ticket, Event::Conversion)
    }

    /// Says that the view of `ticket` has earned `total` so far, in an experiment with
    /// [`values`](super::ExperimentBuilder::values).
    ///
    /// The view counts once, for the largest total sent within the window, to whichever replicas
    /// and in whatever order. A total of 0 is no conversion. For separate orders and for refunds,
    /// use [`add_value`](Self::add_value). Totals are rounded to a millionth, and then summed exactly.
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
        self.replica.requests.record(ticket, Event::Total(total))
    }

    /// Adds an order to the view of `ticket`, or a refund if `amount` is negative, in an experiment
    /// with [`values`](super::ExperimentBuilder::values).
    ///
    /// Each `id` counts once for the view, in any order and on any replica; if it is sent with
    /// different amounts, the largest counts. The view counts for the sum, held between 0 and the
    /// cap. Amounts are rounded to a millionth, and then summed exactly.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfRange`] if `amount` is beyond ±[`MAX_VALUE`](super::MAX_VALUE), or `id` is empty
    /// or longer than [`MAX_USER_BYTES`](super::MAX_USER_BYTES). Otherwise as for
    /// [`convert_value`](Self::convert_value).
    ///
    /// # Examples
    ///
    /// ```
    /// # use multiarm::experiment::{Experiment, MemoryStore};
    /// # let builder = Experiment::builder("price", ["low"]).values(500.0);
    /// # let experiment = builder.open(MemoryStore::new())?;
    /// let ticket = experiment.assign().ticket();
    /// experiment.add_value(&ticket, "order 17", 59.90)?;
    /// experiment.add_value(&ticket, "refund 17", -9.90)?;
    /// experiment.add_value(&ticket, "order 17", 59.90)?;
    /// experiment.sync()?;
    /// assert_eq!(experiment.report().arms()[0].value, 50.0);
    /// # Ok::<(), multiarm::Error>(())
    /// ```
    pub fn add_value(
        &self,
        ticket: &Ticket,
        id: impl AsRef<str>,
        amount: f64,
    ) -> Result<Conversion, Error> {
        self.replica
            .requests
            .record(ticket, Event::Amount(id.as_ref(), amount))
    }

    /// Says that the view of `ticket` had the harm that a
    /// [`guardrail`](super::ExperimentBuilder::guardrail) watches for. It counts once for each view.
    ///
    /// It counts until a day after the window. After that the result is [`Conversion::Late`], and the
    /// event is [overdue](super::GuardrailReport::overdue).
    ///
    /// # Errors
    ///
    /// [`Error::UnknownGuardrail`], and otherwise as for [`convert`](Self::convert), except that the
    /// experiment may have values.
    pub fn record(&self, ticket: &Ticket, guardrail: impl AsRef<str>) -> Result<Conversion, Error> {
        self.replica
            .requests
            .record(ticket, Event::Guardrail(guardrail.as_ref()))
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

    /// The results of all replicas and the verdict, as of the last sync. Look as often as you like.
    pub fn report(&self) -> Report {
        let state = lock(&self.replica.state);
        Report::new(state.journal(), &state.results)
    }

    /// Each arm's counts and weights in each slot of time that has views, oldest first.
    ///
    /// A replica holds only the slots that can still change, which are those of the last day and
    /// window. For an older experiment this waits for the store, and costs by its age.
    ///
    /// # Errors
    ///
    /// Any error of the store.
    pub fn history(&self) -> Result<Vec<Slot>, Error> {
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
