//! The policies that play the arm of highest index.

mod gittins;
mod kl_ucb;
mod policy;
mod ucb1;

pub use gittins::Gittins;
pub use kl_ucb::KlUcb;
pub use ucb1::Ucb1;
