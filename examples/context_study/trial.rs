//! One run of a contextual bandit, beside a bandit for each segment on the same visitors.

use multiarm::contextual::ContextualBandit;
use multiarm::policy::Thompson;
use multiarm::rand::SeedableRng;
use multiarm::sim::{Environment, Estimate, Simulation, Summary};
use multiarm::{Error, Generator};

/// The further visitors on whom a run's final intervals are checked.
const PROBES: u64 = 20;

#[derive(Clone, Copy)]
pub struct Trial {
    pub contextual: Run,
    pub segmented: Run,
    /// The share of the contextual bandit's 95% intervals that hold the true rate.
    pub coverage: f64,
    /// The regret of one play of a random arm.
    one_guess: f64,
}

#[derive(Clone, Copy)]
pub struct Run {
    /// The mean over its plays.
    pub reward: f64,
    pub regret: f64,
    pub stuck: bool,
}

impl From<&Summary> for Run {
    fn from(summary: &Summary) -> Self {
        Self {
            reward: summary.curve[0].payout_rate.mean,
            regret: summary.regret.mean,
            stuck: summary.stuck.is_some_and(|stuck| stuck.mean > 0.0),
        }
    }
}

impl Trial {
    /// An `unsteady` arm is left out of the coverage, since its interval is of a rate over time.
    pub fn play<E: Environment + Clone + Sync>(
        world: E,
        plays: u64,
        unsteady: Option<usize>,
        seed: u64,
    ) -> Result<Self, Error> {
        let one_guess = regret_of_a_guess(world.clone(), plays);
        let coverage =
            move |bandit: &ContextualBandit<usize>, world: &mut E, rng: &mut Generator| {
                let mut covered = Vec::new();
                for play in plays..plays + PROBES {
                    world.arrive(play, rng);
                    let report = bandit
                        .report(&world.context())
                        .expect("the context is valid");
                    for row in report.arms.iter().filter(|row| Some(row.arm) != unsteady) {
                        let (low, high) = row.interval;
                        covered.push(f64::from((low..=high).contains(&world.rate(row.arm, play))));
                    }
                }
                Estimate::from_iter(covered).mean
            };
        let simulation = Simulation::new(world, plays).runs(1).checkpoints(1);
        let mut simulation = simulation.seed(seed).measure_contextual(coverage);
        let contextual = simulation.run_contextual(|builder| builder)?;
        Ok(Self {
            contextual: Run::from(&contextual),
            segmented: Run::from(&simulation.run_segmented(Thompson::new)?),
            coverage: contextual.measured.expect("it was asked for").mean,
            one_guess,
        })
    }
}

fn regret_of_a_guess(mut world: impl Environment, play: u64) -> f64 {
    let (rng, mut gaps) = (&mut Generator::seed_from_u64(0), Vec::new());
    for _ in 0..PROBES {
        world.arrive(play, rng);
        let best = world.best_rate(play);
        gaps.extend(
            world
                .live(play)
                .map(|arm| (best - world.rate(arm, play)).abs()),
        );
    }
    Estimate::from_iter(gaps).mean
}

pub fn mean(trials: &[Trial], figure: impl Fn(&Trial) -> f64) -> Estimate {
    trials.iter().map(figure).collect()
}

/// The contextual bandit's mean regret, as a multiple of that of a bandit for each segment.
/// Each is charged one guess, since a lucky run can have no regret at all.
pub fn ratio(trials: &[Trial]) -> f64 {
    mean(trials, |trial| trial.contextual.regret + trial.one_guess).mean
        / mean(trials, |trial| trial.segmented.regret + trial.one_guess).mean
}

/// How many runs were stuck, of the contextual bandit's and of the others.
pub fn stuck(trials: &[Trial]) -> [usize; 2] {
    let count = |run: fn(&Trial) -> Run| trials.iter().filter(|trial| run(trial).stuck).count();
    [
        count(|trial| trial.contextual),
        count(|trial| trial.segmented),
    ]
}
