//! Checks on numbers that were read back.

use crate::error::{Error, require};
use crate::sums::Sums;

/// Far more plays than any bandit makes, and far from overflow.
pub(super) const MAX_TIME: u64 = 1 << 60;

pub(super) fn read_sums(
    [successes, failures, products]: [f64; 3],
    plays: u64,
) -> Result<Sums, Error> {
    let sums = Sums {
        successes,
        failures,
        products,
    };
    sums.check(plays).map(|()| sums)
}

pub(super) fn one_for_each_arm(name: &'static str, found: usize, arms: usize) -> Result<(), Error> {
    let allowed = format_args!("the number of arms, {arms}");
    require(found == arms, name, found as f64, allowed).map(drop)
}

pub(super) fn finite_count(name: &'static str, count: f64) -> Result<f64, Error> {
    let ok = count >= 0.0 && count.is_finite();
    require(ok, name, count, "finite and at least 0")
}

pub(super) fn at_most(name: &'static str, count: u64, most: u64) -> Result<u64, Error> {
    let allowed = format_args!("at most {most}");
    require(count <= most, name, count as f64, allowed).map(|_| count)
}
