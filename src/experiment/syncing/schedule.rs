//! How often an experiment syncs in the background.

use std::time::Duration;

use super::replica::Replica;
use crate::Error;
use crate::experiment::definition::journal::Status;
use crate::mutex::lock;

/// The time between syncs, unless periods are shorter.
const INTERVAL: Duration = Duration::from_secs(1);

/// An experiment to which nothing has been added for this long syncs half as often.
const IDLE: Duration = Duration::from_secs(5);

/// The time between syncs of a deleted experiment, and of a finished one whose last window has
/// passed. Only late conversions can still arrive, and they can wait.
const RESTING: Duration = Duration::from_secs(30);

pub(super) fn interval(replica: &Replica) -> Duration {
    let routing = replica.requests.routing.load();
    let busy = INTERVAL.min(Duration::from_millis(routing.calendar.period));
    let now = routing.clock.time;
    let is_over =
        matches!(routing.status, Status::Finished(end) if now > end.time + routing.calendar.window);
    if replica.requests.standing.check_storable() == Err(Error::Deleted) {
        RESTING
    } else if replica.quiet_for() < IDLE || lock(&replica.requests.conversions).len() > 0 {
        busy
    } else if is_over {
        RESTING
    } else {
        2 * busy
    }
}
