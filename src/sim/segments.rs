//! Kinds of visitor, for whom the arms differ.

use std::ops::Range;

use rand::RngExt;

use super::environment::Environment;
use crate::contextual::Context;
use crate::error::{Error, require};
use crate::rng::Generator;
use crate::scale::RewardScale;

/// Visitors of several segments, each of which has an environment of its own.
///
/// The context is that of the segment's environment, and a category `segment` that counts from 0.
///
/// ```
/// use multiarm::policy::Thompson;
/// use multiarm::sim::{Bernoulli, Segments, Simulation};
///
/// let desktop = Bernoulli::new([0.30, 0.10])?;
/// let phone = Bernoulli::new([0.10, 0.40])?;
/// let visitors = Segments::new([(0.7, desktop), (0.3, phone)])?;
///
/// let mut simulation = Simulation::new(visitors, 2_000).runs(5);
/// let plain = simulation.run(Thompson::new)?;
/// let contextual = simulation.run_contextual(|builder| builder)?;
/// assert!(contextual.regret.mean < plain.regret.mean / 2.0);
/// assert_eq!(contextual.stuck.unwrap().mean, 0.0);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Segments<E> {
    environments: Vec<E>,
    /// The running total of the segments' sizes.
    ends: Vec<f64>,
    /// The play at which the last arm joins.
    last_arm_from: u64,
    /// The present visitor's segment.
    current: usize,
}

impl<E: Environment> Segments<E> {
    /// Takes each segment's size and environment. Sizes are relative, and need not add up to 1. The
    /// first environment gives the scale, the live arms and their attributes.
    ///
    /// # Errors
    /// If there are no segments, a size is not finite and above 0, or the environments differ in
    /// their number of arms.
    pub fn new(segments: impl IntoIterator<Item = (f64, E)>) -> Result<Self, Error> {
        let (mut ends, environments): (Vec<f64>, Vec<E>) = segments.into_iter().unzip();
        require(
            !ends.is_empty(),
            "the number of segments",
            0.0,
            "at least 1",
        )?;
        let (arms, mut total) = (environments[0].arms(), 0.0);
        for (size, environment) in ends.iter_mut().zip(&environments) {
            total += *size;
            let valid = *size > 0.0 && total.is_finite();
            require(valid, "a segment's size", *size, "finite, and above 0")?;
            let own = environment.arms();
            require(own == arms, "a segment's number of arms", own as f64, arms)?;
            *size = total;
        }
        Ok(Self {
            environments,
            ends,
            last_arm_from: 0,
            current: 0,
        })
    }

    /// Holds the last arm back until this many `plays` have been made.
    #[must_use]
    pub fn last_arm_from(mut self, plays: u64) -> Self {
        self.last_arm_from = plays;
        self
    }

    fn present(&self) -> &E {
        &self.environments[self.current]
    }
}

impl<E: Environment> Environment for Segments<E> {
    fn arms(&self) -> usize {
        self.environments[0].arms()
    }

    fn scale(&self) -> Option<RewardScale> {
        self.environments[0].scale()
    }

    fn rate(&self, arm: usize, play: u64) -> f64 {
        self.present().rate(arm, play)
    }

    fn start(&mut self, rng: &mut Generator) {
        for environment in &mut self.environments {
            environment.start(rng);
        }
    }

    fn reward(&mut self, arm: usize, play: u64, rng: &mut Generator) -> f64 {
        self.environments[self.current].reward(arm, play, rng)
    }

    fn delay(&self, play: u64) -> u64 {
        self.present().delay(play)
    }

    fn live(&self, play: u64) -> Range<usize> {
        let mut live = self.environments[0].live(play);
        if play < self.last_arm_from {
            live.end = live.end.min(self.arms().saturating_sub(1));
        }
        live
    }

    fn arrive(&mut self, play: u64, rng: &mut Generator) {
        let last = self.ends.len() - 1;
        let point = rng.random::<f64>() * self.ends[last];
        self.current = self.ends[..last].partition_point(|&end| end <= point);
        self.environments[self.current].arrive(play, rng);
    }

    fn context(&self) -> Context {
        self.present().context().category("segment", self.current)
    }

    fn attributes(&self, arm: usize) -> Option<Context> {
        self.environments[0].attributes(arm)
    }

    fn eligible(&self) -> Option<&[usize]> {
        self.present().eligible()
    }

    fn segment(&self) -> Option<usize> {
        Some(self.current)
    }

    fn tolerance(&self) -> f64 {
        self.present().tolerance()
    }
}
