//! What the shared form needs of a bandit.

use std::hash::Hash;
use std::panic::RefUnwindSafe;

use crate::bandit::load::Start;
use crate::bandit::table::ArmTable;
use crate::error::Error;

/// A kind of bandit that can be [shared](super::Shared). It cannot be implemented outside this crate.
// It knows arms by their positions. Choosing is left out, since each kind has calls of its own.
pub trait Learner {
    /// The type of its arms.
    type Arm: Clone + Eq + Hash;

    /// What a play keeps from its start until its result.
    #[doc(hidden)]
    type Context;

    #[doc(hidden)]
    fn table(&self) -> &ArmTable<Self::Arm>;

    /// Makes the play of `arm` that has just been chosen one of the shared form.
    #[doc(hidden)]
    fn start_play(&mut self, arm: usize) -> Start;

    /// Ends a play. If its result is refused, it is cancelled.
    #[doc(hidden)]
    fn end_play(
        &mut self,
        arm: usize,
        context: &Self::Context,
        start: Start,
        ending: Ending,
    ) -> Result<(), Error>;
}

/// Is told of each play that a shared bandit ends, while the bandit is still locked.
pub(crate) trait Recorder<Context>: Send + Sync + RefUnwindSafe {
    /// `serial` is that of the play's arm.
    fn record(&self, serial: u64, context: &Context, ending: Ending);
}

/// How a play ends.
#[derive(Clone, Copy, Debug)]
pub enum Ending {
    /// With a result, in the user's units.
    Result {
        value: f64,
        is_yes_no: bool,
    },
    /// At the stated worst end of the scale.
    Failed,
    Cancelled,
}
