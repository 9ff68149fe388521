//! What a visitor is shown, and what became of their conversion.

use std::fmt;
use std::sync::Arc;

use crate::experiment::definition::ticket::{Secret, Ticket, View};

/// What an assignment needs to know of its arm.
///
/// Each thread has its own, on its own cache lines, so that threads share no reference count.
#[repr(align(128))]
pub(crate) struct Label {
    pub name: Box<str>,
    /// The name that the ticket carries, which is empty for one of the initial arms.
    pub name_in_ticket: Box<str>,
    /// Whether the arm is shown in place of the view's own.
    pub is_substitute: bool,
    pub secret: Secret,
}

/// The arm to show a visitor, from [`assign`](crate::experiment::Experiment::assign) or
/// [`visit`](crate::experiment::Experiment::visit).
#[derive(Clone)]
pub struct Assignment {
    pub(crate) label: Arc<Label>,
    pub(crate) view: View,
}

impl Assignment {
    /// The arm's name.
    pub fn arm(&self) -> &str {
        &self.label.name
    }

    /// The chance that this arm had of being chosen, when it was. Log it to weigh results yourself.
    ///
    /// It is the chance among the visitors who take part, and 1 where nothing was left to chance.
    pub fn probability(&self) -> f64 {
        if self.label.is_substitute || !self.is_counted() {
            1.0
        } else {
            f64::from_bits(self.view.probability_bits)
        }
    }

    /// Whether the ticket stands for a view that was counted. It does not for a preview, or for a
    /// visitor who is outside the exposure or first came while the experiment was not running.
    pub fn is_counted(&self) -> bool {
        self.view.is_counted()
    }

    /// The ticket to give the visitor, and to [`convert`](crate::experiment::Experiment::convert) later.
    pub fn ticket(&self) -> Ticket {
        self.label
            .secret
            .sign(self.view, &self.label.name_in_ticket)
    }
}

impl fmt::Debug for Assignment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assignment")
            .field("arm", &self.arm())
            .field("probability", &self.probability())
            .finish_non_exhaustive()
    }
}

/// The result of [`convert`](crate::experiment::Experiment::convert).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Conversion {
    /// It came within the window. The view counts as one success, however often it is sent.
    Accepted,
    /// It came after the window, and adds nothing to the arm's conversions or rate.
    ///
    /// For a day after the window, a view that had not converted is tallied as
    /// [`late`](crate::experiment::ArmReport::late), once. After that it cannot be told from a
    /// repeat, and is tallied as [`overdue`](crate::experiment::ArmReport::overdue).
    ///
    /// This is also the result for a ticket that is [not counted](Assignment::is_counted), which
    /// adds nothing at all.
    Late,
}
