//! Users by id. The store keeps each user's view, so that every replica gives them the same one.

use std::time::Instant;

use super::replica::Replica;
use crate::Error;
use crate::experiment::definition::cells::Metric;
use crate::experiment::definition::journal::Status;
use crate::experiment::definition::settings::check_user;
use crate::experiment::definition::ticket::{NO_ARM, PREVIEW, Ticket, View};
use crate::experiment::serving::assignment::Assignment;
use crate::experiment::serving::routing::Routing;
use crate::store::Enrollment;
use crate::store::replica::Syncing;

/// A view to keep for a user.
#[derive(Clone)]
struct Offer {
    ticket: Ticket,
    view: View,
    /// Whether the store is to count it. A cookie's view has been counted already.
    is_new: bool,
}

impl Offer {
    fn new(shown: &Assignment) -> Self {
        Self {
            ticket: shown.ticket(),
            view: shown.view,
            is_new: shown.is_counted(),
        }
    }

    fn of_cookie(routing: &Routing, text: &str) -> Option<Self> {
        let ticket = text.parse().ok()?;
        let (view, _) = routing.verify(&ticket).ok()?;
        Some(Self {
            ticket,
            view,
            is_new: false,
        })
    }

    /// Whether it takes part in an arm that is not retired, and so may replace a stored view.
    fn is_live(&self, routing: &Routing) -> bool {
        self.view.is_counted() && !routing.is_retired(self.view.arm)
    }
}

impl Replica {
    pub fn log_in(&self, id: &str, text: Option<&str>) -> Result<Assignment, Error> {
        self.for_user(id, || {
            let (admitted, held_out, routing) = self.requests.offer();
            let mut cookie = text.and_then(|text| Offer::of_cookie(&routing, text));
            if text.is_some() && cookie.is_none() {
                self.requests.note_unusable_ticket();
            }
            if let Some(preview) = cookie.take_if(|cookie| cookie.view.period == PREVIEW)
                && let Some(shown) = routing.recall(&preview.ticket)?
            {
                return Ok(shown);
            }
            let newcomer = held_out.unwrap_or_else(|| admitted.clone());
            let live_cookie = cookie.clone().filter(|cookie| cookie.is_live(&routing));

            let stored = match routing.status {
                Status::Finished(end) => {
                    // A user keeps their ticket for as long as a conversion of it could count.
                    let last = end.time + routing.calendar.retention();
                    match &live_cookie {
                        _ if routing.clock.at(Instant::now()) > last => None,
                        Some(cookie) => Some(self.enroll(id, &routing, cookie, false)?),
                        None => self.find_ticket(id)?,
                    }
                }
                _ => {
                    let offer = cookie.unwrap_or_else(|| Offer::new(&newcomer));
                    Some(self.enroll(id, &routing, &offer, false)?)
                }
            };
            let Some(stored) = stored else {
                return Ok(newcomer);
            };
            if let Some(shown) = routing.recall(&stored)? {
                return Ok(shown);
            }
            // Only the stored view could tell that this user is now due to take part.
            let offer = live_cookie.unwrap_or_else(|| Offer::new(&admitted));
            let stored = self.enroll(id, &routing, &offer, true)?;
            Ok(routing.recall(&stored)?.unwrap_or(admitted))
        })
    }

    /// Returns the user's ticket, which is the offer's if they had none. A live offer also replaces
    /// a view of a retired arm and, if `admits`, one that was held out.
    fn enroll(
        &self,
        id: &str,
        routing: &Routing,
        offer: &Offer,
        admits: bool,
    ) -> Result<Ticket, Error> {
        let retired = (0..routing.names.len() as u16).filter(|&arm| routing.is_retired(arm));
        let replaced = retired.chain(admits.then_some(NO_ARM));
        let is_live = offer.is_live(routing);
        let enrollment = Enrollment {
            user: routing.secret.hash_user(id),
            last_record: routing.last_record.clone(),
            cell: (offer.is_new).then(|| Metric::Conversion.cell(&routing.calendar, &offer.view)),
            view: offer.ticket.to_record(),
            retired: replaced.filter(|_| is_live).collect(),
        };
        let view = self.store.enroll(&self.name, routing.cursor, &enrollment)?;
        routing.secret.sign_record(&view)
    }

    pub fn forget_user(&self, id: &str) -> Result<(), Error> {
        self.for_user(id, || {
            let routing = self.requests.routing.load_full();
            let user = routing.secret.hash_user(id);
            self.store.forget(&self.name, routing.cursor, user)
        })
    }

    pub fn ticket_of(&self, id: &str) -> Result<Option<Ticket>, Error> {
        self.for_user(id, || self.find_ticket(id))
    }

    fn find_ticket(&self, id: &str) -> Result<Option<Ticket>, Error> {
        let routing = self.requests.routing.load_full();
        let user = routing.secret.hash_user(id);
        let view = self.store.user(&self.name, routing.cursor, user)?;
        view.map(|view| routing.secret.sign_record(&view))
            .transpose()
    }

    /// Makes `request`. If the store finds this replica out of date, it syncs and asks once more.
    fn for_user<T>(&self, id: &str, request: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
        check_user(id)?;
        self.requests.standing.check_storable()?;
        let result = match request() {
            Err(Error::StoreReset | Error::Deleted) => self.sync().and_then(|()| request()),
            result => result,
        };
        if let Err(error @ Error::Store { .. }) = &result {
            self.monitor().note_failed_request(error);
        }
        result
    }
}
