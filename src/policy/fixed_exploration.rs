//! Test first, then commit.

use super::memory::ensure;
use super::tournament::TournamentTree;
use super::{Arms, Change, Memory, Outcome, Policy, PolicyConfig};
use crate::error::Error;
use crate::posterior::Posterior;
use crate::rng::Generator;

/// Plays each arm a fixed number of times, and then the one of highest posterior mean for good.
///
/// - It commits only when every arm has that many results, imported ones included. While it
///   waits for late results, it spreads its plays evenly.
/// - When a filter hides the committed arm it plays the best eligible one, and stays committed.
/// - Adding an arm, or removing the committed one, reopens the question.
///
/// ```
/// use multiarm::{Bandit, policy::FixedExploration};
///
/// let mut bandit = Bandit::builder(["a", "b"]).policy(FixedExploration::new(100)).build()?;
/// for _ in 0..1_000 {
///     let arm = bandit.select();
///     bandit.update(arm, arm == "b")?;
/// }
/// assert_eq!(bandit.commitment(), Some(&"b"));
/// assert_eq!(bandit.posterior("a").unwrap().plays(), 100);
/// # Ok::<(), multiarm::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FixedExploration {
    plays_each: u64,
    committed: Option<usize>,
    /// Each arm's plays that have no result yet. Not kept up once committed, like the two below.
    waiting: Vec<u64>,
    least_played: TournamentTree,
    /// How many arms lack results.
    short: usize,
}

/// What the next play is for.
enum Phase {
    Explore,
    Wait,
    Exploit,
}

impl FixedExploration {
    /// Gives each arm `plays_each` plays, and at least one.
    pub fn new(plays_each: u64) -> Self {
        Self {
            plays_each: plays_each.max(1),
            committed: None,
            waiting: Vec::new(),
            least_played: TournamentTree::default(),
            short: 0,
        }
    }

    fn phase(&self, arms: &Arms) -> Phase {
        let lacks_results = |(_, arm): (usize, &Posterior)| arm.plays() < self.plays_each;
        if self.short == 0 || (arms.is_filtered() && !arms.iter().any(lacks_results)) {
            Phase::Exploit
        } else if -self.least_played.highest(arms) < self.plays_each as f64 {
            Phase::Explore
        } else {
            Phase::Wait
        }
    }

    fn set_waiting(&mut self, arm: usize, waiting: u64, posterior: &Posterior) {
        self.waiting[arm] = waiting;
        self.least_played.set(arm, load_score(posterior, waiting));
    }

    fn recount(&mut self, posteriors: &[Posterior]) {
        self.short = posteriors
            .iter()
            .filter(|arm| arm.plays() < self.plays_each)
            .count();
        let score = |arm| load_score(&posteriors[arm], self.waiting[arm]);
        self.least_played.rebuild(posteriors.len(), score);
    }
}

/// Minus an arm's plays, answered or not.
fn load_score(posterior: &Posterior, waiting: u64) -> f64 {
    -((posterior.plays() + waiting) as f64)
}

impl Policy for FixedExploration {
    fn select(&mut self, arms: &Arms, rng: &mut Generator) -> usize {
        if self.short == 0 && self.committed.is_none() {
            self.committed = Some(arms.unfiltered().best_by(rng, |_, arm| arm.mean()));
            self.waiting.fill(0);
        }
        if let Some(arm) = self.committed.filter(|&arm| arms.is_eligible(arm)) {
            return arm;
        }
        let arm = match self.phase(arms) {
            Phase::Explore => self.least_played.pick(arms, rng),
            Phase::Wait => arms.random(rng),
            Phase::Exploit => return arms.best_by(rng, |_, arm| arm.mean()),
        };
        self.set_waiting(arm, self.waiting[arm] + 1, &arms.posteriors()[arm]);
        arm
    }

    fn probabilities(&self, arms: &Arms) -> Option<Vec<f64>> {
        let phase = self.phase(arms);
        Some(
            arms.chances_by(|arm, posterior| match (self.committed, &phase) {
                (Some(committed), _) => f64::from(arm == committed),
                (None, Phase::Explore) => self.least_played.score(arm),
                (None, Phase::Wait) => 0.0,
                (None, Phase::Exploit) => posterior.mean(),
            }),
        )
    }

    fn commitment(&self) -> Option<usize> {
        self.committed
    }

    fn updated(&mut self, arm: usize, outcome: Outcome, posterior: &Posterior) {
        if self.committed.is_some() {
            return;
        }
        let before = posterior.plays() - outcome.plays();
        if before < self.plays_each && self.plays_each <= posterior.plays() {
            self.short -= 1;
        }
        self.set_waiting(
            arm,
            self.waiting[arm].saturating_sub(outcome.plays()),
            posterior,
        );
    }

    fn changed(&mut self, change: Change, posteriors: &[Posterior]) {
        let arms = posteriors.len();
        change.apply(&mut self.waiting, arms, |_| 0);
        match (change, self.committed) {
            (Change::Faded, _) => {}
            (Change::Added, None) => {
                self.short += 1;
                let score = |arm| load_score(&posteriors[arm], self.waiting[arm]);
                self.least_played.follow(change, arms, score);
            }
            _ => {
                let kept = self.committed.filter(|_| change != Change::Added);
                self.committed = kept.and_then(|arm| change.moved(arm, arms));
                self.recount(posteriors);
            }
        }
    }

    fn config(&self) -> Option<PolicyConfig> {
        let plays_each = self.plays_each;
        Some(PolicyConfig::FixedExploration { plays_each })
    }

    /// The counts are each arm's unanswered plays, and then the committed position if there is one.
    fn save(&self) -> Memory {
        let mut counts = self.waiting.clone();
        counts.extend(self.committed.map(|arm| arm as u64));
        Memory {
            counts,
            ..Memory::default()
        }
    }

    fn load(&mut self, memory: &Memory, posteriors: &[Posterior]) -> Result<(), Error> {
        let arms = posteriors.len();
        let committed = memory.counts.get(arms).copied();
        memory.check_lengths(arms + usize::from(committed.is_some()), 0)?;
        if let Some(arm) = committed {
            let ok = arm < arms as u64 && self.short == 0;
            ensure(
                ok,
                format_args!("a commitment to position {arm}, which these arms rule out"),
            )?;
        }
        self.committed = committed.map(|arm| arm as usize);
        self.waiting = memory.counts[..arms].to_vec();
        self.recount(posteriors);
        Ok(())
    }
}
