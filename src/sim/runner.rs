//! Many runs.

use std::fmt;
use std::ops::Range;

use rand::Rng;
#[cfg(feature = "rayon")]
use rayon::prelude::*;

use super::environment::Environment;
use super::learner::{Learner, Segmented};
use super::run::play;
use super::summary::Summary;
use super::tally::Tally;
use crate::contextual::{self, ContextualBandit};
use crate::error::{Error, require};
use crate::policy::Policy;
use crate::rng::generator;
use crate::scale::RewardScale;
use crate::{Bandit, Generator, Prior};

/// Runs are played in batches of about this many plays, and their traces are then tallied in order.
/// So memory is bounded, and the result does not depend on which thread played what.
const BATCH_PLAYS: u64 = 4_000_000;
/// The most numbers that a batch's traces hold, unless each thread's one trace needs more.
const BATCH_NUMBERS: u64 = 200_000;

type Measure<'a> = Box<dyn Fn(&Bandit<usize>) -> f64 + Sync + 'a>;
type ContextualMeasure<'a, E> =
    Box<dyn Fn(&ContextualBandit<usize>, &mut E, &mut Generator) -> f64 + Sync + 'a>;

/// Plays a policy many times over in an [`Environment`].
///
/// With feature `rayon` the runs go in parallel, with exactly the same result.
///
/// ```
/// use multiarm::policy::{Thompson, Uniform};
/// use multiarm::sim::{Bernoulli, Simulation};
///
/// let mut simulation = Simulation::new(Bernoulli::new([0.5, 0.4])?, 2_000).runs(50);
/// let (even, thompson) = (simulation.run(Uniform::new)?, simulation.run(Thompson::new)?);
/// println!("${:.1} against ${:.1}", thompson.winnings, even.winnings);
/// assert!(thompson.regret.mean < even.regret.mean / 2.0);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[must_use]
pub struct Simulation<'a, E> {
    schedule: Schedule<'a, E>,
    options: Options,
    measure: Option<Measure<'a>>,
    contextual_measure: Option<ContextualMeasure<'a, E>>,
}

/// What is played, and how often.
struct Schedule<'a, E> {
    environment: E,
    plays: u64,
    runs: u64,
    checkpoints: u64,
    seed: u64,
    progress: Box<dyn FnMut(u64, u64) + 'a>,
}

/// The settings of the bandits.
#[derive(Clone, Copy)]
struct Options {
    scale: Option<RewardScale>,
    prior: Option<Prior>,
    half_life: Option<u64>,
    detect_changes: bool,
}

impl<'a, E: Environment + Clone + Sync> Simulation<'a, E> {
    /// A simulation whose runs each make `plays` plays.
    pub fn new(environment: E, plays: u64) -> Self {
        Self {
            options: Options {
                scale: environment.scale(),
                prior: None,
                half_life: None,
                detect_changes: false,
            },
            schedule: Schedule {
                environment,
                plays,
                runs: 1_000,
                checkpoints: 100,
                seed: 0,
                progress: Box::new(|_, _| {}),
            },
            measure: None,
            contextual_measure: None,
        }
    }

    /// How many runs to average over: 1,000 unless set.
    pub fn runs(mut self, runs: u64) -> Self {
        self.schedule.runs = runs;
        self
    }

    /// How many points the curve has: 100 unless set, and at most one for each play.
    pub fn checkpoints(mut self, checkpoints: u64) -> Self {
        self.schedule.checkpoints = checkpoints;
        self
    }

    /// The seed of all the runs: 0 unless set. Policies that are run with one seed get the same
    /// random numbers from the environment, which makes their comparison sharper.
    pub fn seed(mut self, seed: u64) -> Self {
        self.schedule.seed = seed;
        self
    }

    /// The bandits' [prior](crate::Builder::prior). A contextual bandit always learns its own.
    pub fn prior(mut self, prior: Prior) -> Self {
        self.options.prior = Some(prior);
        self
    }

    /// The bandits' [half-life](crate::Builder::half_life).
    pub fn half_life(mut self, plays: u64) -> Self {
        self.options.half_life = Some(plays);
        self
    }

    /// Makes the bandits [detect changes](crate::Builder::detect_changes).
    pub fn detect_changes(mut self) -> Self {
        self.options.detect_changes = true;
        self
    }

    /// A figure of your own to take from each run's final bandit, for [`Summary::measured`].
    pub fn measure(mut self, figure: impl Fn(&Bandit<usize>) -> f64 + Sync + 'a) -> Self {
        self.measure = Some(Box::new(figure));
        self
    }

    /// The same for [`run_contextual`](Self::run_contextual). The figure is also given the run's
    /// environment and generator, so that it can try the bandit on further visitors.
    pub fn measure_contextual(
        mut self,
        figure: impl Fn(&ContextualBandit<usize>, &mut E, &mut Generator) -> f64 + Sync + 'a,
    ) -> Self {
        self.contextual_measure = Some(Box::new(figure));
        self
    }

    /// Called now and then, on the caller's thread, with the runs finished and the runs in all.
    pub fn progress(mut self, report: impl FnMut(u64, u64) + 'a) -> Self {
        self.schedule.progress = Box::new(report);
        self
    }

    /// Plays all the runs, each with a [`Bandit`] that has a fresh policy from `policy`. It sees no
    /// context.
    ///
    /// # Errors
    /// If the plays, runs, checkpoints or half-life are zero, or the environment has no arms or
    /// gives a rate or reward that is not finite or, with no scale, not from 0 to 1.
    pub fn run<P: Into<Box<dyn Policy>>>(
        &mut self,
        policy: impl Fn() -> P + Sync,
    ) -> Result<Summary, Error> {
        let (options, measure) = (self.options, &self.measure);
        self.schedule.run(
            |arms, seed| options.bandit(arms, policy().into(), seed),
            |bandit, _, _| measure.as_ref().map(|figure| figure(bandit)),
        )
    }

    /// Plays all the runs, each with a [`Bandit`] for each [segment](Environment::segment).
    ///
    /// # Errors
    /// As for [`run`](Self::run).
    pub fn run_segmented<P: Into<Box<dyn Policy>>>(
        &mut self,
        policy: impl Fn() -> P + Sync,
    ) -> Result<Summary, Error> {
        let options = self.options;
        let build = |arms, seed| options.bandit(arms, policy().into(), seed);
        self.schedule.run(
            |arms, seed| Ok(Segmented::new(&build, arms, seed)),
            |_, _, _| None,
        )
    }

    /// Plays all the runs, each with a [`ContextualBandit`] that is told each visitor's
    /// [context](Environment::context). `configure` may add settings to its builder.
    ///
    /// # Errors
    /// As for [`run`](Self::run), or if a context or a setting is invalid.
    pub fn run_contextual(
        &mut self,
        configure: impl Fn(contextual::Builder<usize>) -> contextual::Builder<usize> + Sync,
    ) -> Result<Summary, Error> {
        let (options, measure) = (self.options, &self.contextual_measure);
        self.schedule.run(
            |arms, seed| configure(options.contextual(arms, seed)).build(),
            |bandit, environment, rng| Some(measure.as_ref()?(bandit, environment, rng)),
        )
    }
}

impl Options {
    fn bandit(
        self,
        arms: Range<usize>,
        policy: Box<dyn Policy>,
        seed: u64,
    ) -> Result<Bandit<usize>, Error> {
        let mut builder = Bandit::builder(arms).policy(policy).seed(seed);
        if let Some(scale) = self.scale {
            builder = builder.scale(scale);
        }
        if let Some(prior) = self.prior {
            builder = builder.prior(prior);
        }
        if let Some(plays) = self.half_life {
            builder = builder.half_life(plays);
        }
        if self.detect_changes {
            builder = builder.detect_changes();
        }
        builder.build()
    }

    fn contextual(self, arms: Range<usize>, seed: u64) -> contextual::Builder<usize> {
        let mut builder = ContextualBandit::builder(arms).seed(seed);
        if let Some(scale) = self.scale {
            builder = builder.scale(scale);
        }
        if let Some(plays) = self.half_life {
            builder = builder.half_life(plays);
        }
        if self.detect_changes {
            builder = builder.detect_changes();
        }
        builder
    }
}

impl<E: Environment + Clone + Sync> Schedule<'_, E> {
    /// Plays each run with a learner that `build` makes from its first arms and a seed.
    fn run<L: Learner>(
        &mut self,
        build: impl Fn(Range<usize>, u64) -> Result<L, Error> + Sync,
        measure: impl Fn(&L, &mut E, &mut Generator) -> Option<f64> + Sync,
    ) -> Result<Summary, Error> {
        for (name, count) in [
            ("the number of plays", self.plays),
            ("the number of runs", self.runs),
            ("the number of checkpoints", self.checkpoints),
        ] {
            require(count > 0, name, count as f64, "at least 1")?;
        }
        let points = self.checkpoints.min(self.plays);
        let place =
            |point| (u128::from(point) * u128::from(self.plays) / u128::from(points)) as u64;
        let checkpoints: Vec<u64> = (1..=points).map(place).collect();
        let (arms, scale) = (self.environment.arms(), self.environment.scale());

        let one_run = |(bandit_seed, world_seed): (u64, u64)| {
            let (mut environment, mut rng) =
                (self.environment.clone(), generator(Some(world_seed)));
            environment.start(&mut rng);
            let mut learner = build(environment.live(0), bandit_seed)?;
            let trace = play(&mut learner, &mut environment, &checkpoints, &mut rng)?;
            Ok((trace, measure(&learner, &mut environment, &mut rng)))
        };

        #[cfg(feature = "rayon")]
        let threads = rayon::current_num_threads() as u64;
        #[cfg(not(feature = "rayon"))]
        let threads = 1;
        let runs_per_thread =
            (BATCH_PLAYS / self.plays).min(BATCH_NUMBERS / points / (arms as u64 + 2));
        let mut seeds = generator(Some(self.seed));
        let mut tally = Tally::new(arms, &checkpoints);
        let mut done = 0;
        while done < self.runs {
            let size = (threads * runs_per_thread.max(1)).min(self.runs - done);
            let batch: Vec<_> = (0..size)
                .map(|_| (seeds.next_u64(), seeds.next_u64()))
                .collect();
            #[cfg(feature = "rayon")]
            let batch = batch.into_par_iter().with_max_len(8);
            #[cfg(not(feature = "rayon"))]
            let batch = batch.into_iter();
            for outcome in batch.map(one_run).collect::<Vec<Result<_, Error>>>() {
                let (trace, measured) = outcome?;
                tally.add(&trace, measured);
            }
            done += size;
            (self.progress)(done, self.runs);
        }
        Ok(tally.finish(scale))
    }
}

impl<E: fmt::Debug> fmt::Debug for Simulation<'_, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulation")
            .field("environment", &self.schedule.environment)
            .field("plays", &self.schedule.plays)
            .field("runs", &self.schedule.runs)
            .finish_non_exhaustive()
    }
}
