//! Which arm is best, how sure that is, and what stopping now would cost.
//!
//! Every figure is computed by quadrature, not by sampling: the same input gives the same
//! answer, to about nine decimal places. [`Bandit::report`](crate::Bandit::report) gathers them
//! in a table, and one arm's density, CDF and quantiles are methods of
//! [`Posterior`](crate::Posterior).

mod compare;
mod marginal;
mod sweep;

pub use compare::{Standing, compare};
