//! Users by id. The store keeps each user's view, so that every replica gives them the same one.

use std::time::Instant;

use super::replica::Replica;
use crate::Error;
use crate::experiment::definition::settings::check_user;
use crate::experiment::definition::ticket::Ticket;
use crate::experiment::serving::assignment::Assignment;
use crate::store::Enrollment;
use crate::store::replica::Syncing;

impl Replica {
    pub fn visit_user(&self, id: &str) -> Result<Assignment, Error> {
        self.for_user(id, || {
            let (offered, routing) = self.requests.offer();
            let ticket = match routing.finished {
                None => {
                    let arms = 0..routing.names.len() as u16;
                    let offer = Enrollment {
                        user: routing.secret.hash_user(id),
                        last_record: routing.last_record.clone(),
                        cell: Some(routing.cell(&offered.view)),
                        view: offered.ticket().to_record(),
                        retired: arms.filter(|&arm| !routing.shows(arm)).collect(),
                    };
                    let view = self.store.enroll(&self.name, routing.cursor, &offer)?;
                    Some(routing.secret.sign_record(&view)?)
                }
                // The user keeps their ticket for as long as a conversion of it could count.
                Some(end)
                    if routing.clock.at(Instant::now()) <= end + routing.calendar.retention() =>
                {
                    self.find_ticket(id)?
                }
                Some(_) => None,
            };
            let kept = ticket.map_or(Ok(None), |ticket| routing.recall(&ticket))?;
            Ok(kept.unwrap_or(offered))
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
