//! The policies that play the arm of highest index, an optimistic estimate of its rate.
//!
//! `policy` makes the choice, and `rule` is what `gittins`, `kl_ucb` and `ucb1` each supply to it.
//! `lost` discounts plays that are never answered. `cache` and `trees` only save time.

mod cache;
mod gittins;
mod kl_ucb;
mod lost;
mod policy;
mod rule;
#[cfg(test)]
mod tests;
mod trees;
mod ucb1;

pub use gittins::Gittins;
pub use kl_ucb::KlUcb;
pub use policy::IndexPolicy;
pub use ucb1::Ucb1;
