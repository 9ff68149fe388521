//! Which arm is best, how sure that is, and what stopping now would cost.
//!
//! Every figure is computed by quadrature, not by sampling: the same input gives the same
//! answer, to about nine decimal places. [`Bandit::report`](crate::Bandit::report) gathers them
//! in a table, and one arm's density, CDF and quantiles are methods of
//! [`Posterior`](crate::Posterior).
//!
//! [`evaluate`] estimates from a log what another policy would have earned.

mod ab;
mod compare;
mod fit;
mod logs;
mod marginal;
mod report;
mod sweep;

pub use ab::{AbTest, ab_test};
pub(crate) use compare::chances_of_best;
pub use compare::{Standing, compare};
pub use logs::{Evaluation, Logged, evaluate, evaluate_within};
pub use report::{ArmReport, ChangePoint, LoadEffect, Report};
