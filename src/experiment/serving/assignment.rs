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
    /// Whether the experiment is finished, so that the arm was not left to chance.
    pub is_final: bool,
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
    pub fn probability(&self) -> f64 {
        if self.label.is_final {
            1.0
        } else {
            f64::from_bits(self.view.probability_bits)
        }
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
    /// For a day after the window, a view that had not converted is tallied as late, once. An older
    /// ticket cannot be told from a repeat, and adds nothing. Nor does one that was given out after
    /// the experiment was finished.
    Late,
}
