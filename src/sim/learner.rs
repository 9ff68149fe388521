//! The kinds of bandit that a simulation can play.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::Range;

use super::environment::{Environment, direction};
use crate::contextual::{Context, ContextualBandit};
use crate::error::Error;
use crate::{Bandit, Posterior};

/// What a run needs of a bandit.
pub(super) trait Learner {
    /// What must be kept of a visitor until their reward arrives.
    type Visit;

    fn choose(&mut self, environment: &impl Environment) -> Result<(usize, Self::Visit), Error>;

    fn learn(&mut self, visit: Self::Visit, arm: usize, reward: f64) -> Result<(), Error>;

    fn add(&mut self, arm: usize) -> Result<(), Error>;

    /// Tells it the attributes of an arm that it has, if it can use them.
    fn describe(&mut self, _arm: usize, _: &impl Environment) -> Result<(), Error> {
        Ok(())
    }

    fn remove(&mut self, arm: usize) -> Result<(), Error>;

    /// A score for each arm that could be the final choice for the present visitor. The highest
    /// wins.
    fn scores(&self, environment: &impl Environment) -> Result<Vec<(usize, f64)>, Error>;
}

impl Learner for Bandit<usize> {
    type Visit = ();

    #[inline]
    fn choose(&mut self, environment: &impl Environment) -> Result<(usize, ()), Error> {
        let arm = match environment.eligible() {
            Some(arms) => self.select_among(arms)?,
            None => self.select(),
        };
        Ok((arm, ()))
    }

    #[inline]
    fn learn(&mut self, (): (), arm: usize, reward: f64) -> Result<(), Error> {
        self.update(arm, reward)
    }

    fn add(&mut self, arm: usize) -> Result<(), Error> {
        self.add_arm(arm)
    }

    fn remove(&mut self, arm: usize) -> Result<(), Error> {
        self.remove_arm(arm).map(drop)
    }

    fn scores(&self, _: &impl Environment) -> Result<Vec<(usize, f64)>, Error> {
        let committed = self.commitment();
        let score = |(arm, posterior): (&usize, &Posterior)| match committed == Some(arm) {
            true => (*arm, f64::INFINITY),
            false => (*arm, posterior.mean()),
        };
        Ok(self.iter().map(score).collect())
    }
}

impl Learner for ContextualBandit<usize> {
    type Visit = Context;

    fn choose(&mut self, environment: &impl Environment) -> Result<(usize, Context), Error> {
        let context = environment.context();
        let arm = match environment.eligible() {
            Some(arms) => self.select_among(&context, arms)?,
            None => self.select(&context)?,
        };
        Ok((arm, context))
    }

    fn learn(&mut self, context: Context, arm: usize, reward: f64) -> Result<(), Error> {
        self.update(&context, arm, reward)
    }

    fn describe(&mut self, arm: usize, environment: &impl Environment) -> Result<(), Error> {
        match environment.attributes(arm) {
            Some(attributes) => self.set_attributes(arm, &attributes),
            None => Ok(()),
        }
    }

    fn add(&mut self, arm: usize) -> Result<(), Error> {
        self.add_arm(arm)
    }

    fn remove(&mut self, arm: usize) -> Result<(), Error> {
        self.remove_arm(arm).map(drop)
    }

    fn scores(&self, environment: &impl Environment) -> Result<Vec<(usize, f64)>, Error> {
        let sign = direction(environment.scale());
        let rows = self.report(&environment.context())?.arms;
        Ok(rows.iter().map(|row| (row.arm, sign * row.rate)).collect())
    }
}

/// A bandit for each segment, which is built when the segment first appears.
pub(super) struct Segmented<F> {
    build: F,
    live: Range<usize>,
    seed: u64,
    bandits: BTreeMap<Option<usize>, Bandit<usize>>,
}

impl<F> Segmented<F> {
    /// `build` makes a bandit from its arms and a seed.
    pub fn new(build: F, live: Range<usize>, seed: u64) -> Self {
        Self {
            build,
            live,
            seed,
            bandits: BTreeMap::new(),
        }
    }
}

impl<F: Fn(Range<usize>, u64) -> Result<Bandit<usize>, Error>> Learner for Segmented<F> {
    type Visit = Option<usize>;

    fn choose(&mut self, environment: &impl Environment) -> Result<(usize, Self::Visit), Error> {
        let segment = environment.segment();
        let seed = self.seed.wrapping_add(self.bandits.len() as u64);
        let bandit = match self.bandits.entry(segment) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert((self.build)(self.live.clone(), seed)?),
        };
        Ok((bandit.choose(environment)?.0, segment))
    }

    fn learn(&mut self, segment: Self::Visit, arm: usize, reward: f64) -> Result<(), Error> {
        let bandit = self.bandits.get_mut(&segment);
        bandit.expect("it made the choice").update(arm, reward)
    }

    fn add(&mut self, arm: usize) -> Result<(), Error> {
        self.live.end = arm + 1;
        let mut bandits = self.bandits.values_mut();
        bandits.try_for_each(|bandit| bandit.add(arm))
    }

    fn remove(&mut self, arm: usize) -> Result<(), Error> {
        self.live.start = arm + 1;
        let mut bandits = self.bandits.values_mut();
        bandits.try_for_each(|bandit| bandit.remove(arm))
    }

    fn scores(&self, environment: &impl Environment) -> Result<Vec<(usize, f64)>, Error> {
        self.bandits[&environment.segment()].scores(environment)
    }
}
