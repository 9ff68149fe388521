//! A policy built on another.

use std::fmt;

use super::arms::Arms;
use super::contract::Policy;
use super::forward::forward_to_inner;
use crate::rng::Generator;

/// A policy that chooses by a rule of yours, which can consult an inner policy.
///
/// The inner policy hears of every result and change, and its state goes into snapshots, so the rule
/// can neither stop it learning nor lose its place. Restore it with `Snapshot::restore_with`.
/// A rule's probabilities are not known, so [`decide`](crate::Bandit::decide) refuses it.
///
/// ```
/// use multiarm::Bandit;
/// use multiarm::policy::{Thompson, Wrapper};
///
/// // Thompson sampling, but an arm with three plays in flight is passed over if possible.
/// let limited = Wrapper::new(Thompson::new(), |inner, arms, rng| {
///     let eligible = arms.iter().map(|(arm, _)| arm);
///     let free: Vec<usize> = eligible.filter(|&arm| arms.in_flight(arm) < 3).collect();
///     inner.select(&arms.among(&free).unwrap_or(*arms), rng)
/// });
///
/// let mut bandit = Bandit::builder(["a", "b"]).policy(limited).build()?;
/// bandit.record("a", 900, 100)?;
/// assert_eq!((0..6).filter(|_| bandit.select() == "a").count(), 3);
/// # Ok::<(), multiarm::Error>(())
/// ```
pub struct Wrapper<F> {
    inner: Box<dyn Policy>,
    rule: F,
}

impl<F: FnMut(&mut dyn Policy, &Arms, &mut Generator) -> usize> Wrapper<F> {
    /// A policy whose [`select`](Policy::select) is `rule`, given `inner` as its first argument.
    pub fn new(inner: impl Into<Box<dyn Policy>>, rule: F) -> Self {
        let inner = inner.into();
        Self { inner, rule }
    }
}

impl<F> Policy for Wrapper<F>
where
    F: FnMut(&mut dyn Policy, &Arms, &mut Generator) -> usize + Send + Sync,
{
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        (self.rule)(&mut *self.inner, arms, rng)
    }

    forward_to_inner!();
}

impl<F> fmt::Debug for Wrapper<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wrapper")
            .field("inner", &self.inner.name())
            .finish_non_exhaustive()
    }
}
