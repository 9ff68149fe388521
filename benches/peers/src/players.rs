//! Each library behind one interface, through its public API, with a fast generator.

use std::hash::Hash;

use irithyll::bandits as iri;
use multiarm::policy::EpsilonGreedy;
use multiarm::{Bandit, Prior};
use rand08::SeedableRng as _;
use rand09::SeedableRng as _;
use rill_ml::bandit as rill;
use trashpanda::policies as panda;

use crate::scenario::{Rule, Scenario};

const EPSILON: f64 = 0.1;

/// An arm's type: an integer, or a string that ends in one.
pub trait Name: Clone + Eq + Hash + 'static {
    fn from_id(id: usize) -> Self;
    fn id(&self) -> usize;
}

impl Name for usize {
    fn from_id(id: usize) -> Self {
        id
    }

    fn id(&self) -> usize {
        *self
    }
}

impl Name for String {
    fn from_id(id: usize) -> Self {
        format!("headline-{id:06}")
    }

    fn id(&self) -> usize {
        self.as_bytes()[9..]
            .iter()
            .fold(0, |id, digit| 10 * id + usize::from(digit - b'0'))
    }
}

pub trait Player {
    type Arm: Name;

    /// Whether every round costs the same.
    const STEADY: bool = true;

    fn select(&mut self) -> Self::Arm;

    fn update(&mut self, arm: &Self::Arm, reward: f64);

    fn record(&mut self, arm: &Self::Arm, successes: u64, failures: u64) {
        for play in 0..successes + failures {
            self.update(arm, f64::from(play < successes));
        }
    }

    /// Libraries with a fixed set of arms are let off.
    fn add(&mut self, _: Self::Arm) {}

    fn remove(&mut self, _: &Self::Arm) {}
}

pub fn multiarm<A: Name>(scenario: &Scenario, seed: u64) -> Bandit<A> {
    let prior = Prior::new(scenario.prior, scenario.prior).unwrap();
    let builder = Bandit::builder((0..scenario.arms).map(A::from_id))
        .prior(prior)
        .seed(seed);
    let builder = match scenario.rule {
        Rule::Thompson => builder,
        Rule::Greedy => builder.policy(EpsilonGreedy::new(EPSILON).unwrap()),
    };
    builder.build().unwrap()
}

impl<A: Name> Player for Bandit<A> {
    type Arm = A;

    const STEADY: bool = false;

    #[inline]
    fn select(&mut self) -> A {
        Bandit::select(self)
    }

    #[inline]
    fn update(&mut self, arm: &A, reward: f64) {
        Bandit::update(self, arm, reward).unwrap();
    }

    fn record(&mut self, arm: &A, successes: u64, failures: u64) {
        Bandit::record(self, arm, successes, failures).unwrap();
    }

    fn add(&mut self, arm: A) {
        self.add_arm(arm).unwrap();
    }

    fn remove(&mut self, arm: &A) {
        self.remove_arm(arm).unwrap();
    }
}

pub struct Irithyll<B>(B);

pub fn irithyll_thompson(scenario: &Scenario) -> Irithyll<iri::ThompsonSampling> {
    Irithyll(iri::ThompsonSampling::with_prior(
        scenario.arms,
        scenario.prior,
        scenario.prior,
    ))
}

pub fn irithyll_greedy(scenario: &Scenario, seed: u64) -> Irithyll<iri::EpsilonGreedy> {
    Irithyll(iri::EpsilonGreedy::with_seed(scenario.arms, EPSILON, seed))
}

impl<B: iri::Bandit> Player for Irithyll<B> {
    type Arm = usize;

    #[inline]
    fn select(&mut self) -> usize {
        self.0.select_arm()
    }

    #[inline]
    fn update(&mut self, arm: &usize, reward: f64) {
        self.0.update(*arm, reward);
    }
}

pub struct Rill<B>(B, rand08::rngs::SmallRng);

pub fn rill_thompson(scenario: &Scenario, seed: u64) -> Rill<rill::ThompsonSampling> {
    let mut config = rill::ThompsonConfig::default();
    (config.alpha_prior, config.beta_prior) = (scenario.prior, scenario.prior);
    let bandit = rill::ThompsonSampling::new(scenario.arms, config).unwrap();
    Rill(bandit, rand08::rngs::SmallRng::seed_from_u64(seed))
}

pub fn rill_greedy(scenario: &Scenario, seed: u64) -> Rill<rill::EpsilonGreedy> {
    let mut config = rill::EpsilonGreedyConfig::default();
    (config.epsilon, config.decay) = (EPSILON, 1.0);
    let bandit = rill::EpsilonGreedy::new(scenario.arms, config).unwrap();
    Rill(bandit, rand08::rngs::SmallRng::seed_from_u64(seed))
}

impl<B: rill::Bandit> Player for Rill<B> {
    type Arm = usize;

    #[inline]
    fn select(&mut self) -> usize {
        self.0.select(&mut self.1).unwrap()
    }

    #[inline]
    fn update(&mut self, arm: &usize, reward: f64) {
        self.0.update(*arm, reward).unwrap();
    }
}

pub struct Panda<A, P>(trashpanda::Bandit<A, P>, rand09::rngs::SmallRng);

pub fn panda_thompson<A: Name>(
    scenario: &Scenario,
    seed: u64,
) -> Panda<A, panda::ThompsonSampling<A>> {
    Panda::new(
        scenario,
        panda::ThompsonSampling::with_prior(scenario.prior, scenario.prior),
        seed,
    )
}

pub fn panda_greedy<A: Name>(scenario: &Scenario, seed: u64) -> Panda<A, panda::EpsilonGreedy<A>> {
    Panda::new(scenario, panda::EpsilonGreedy::new(EPSILON), seed)
}

impl<A: Name, P: panda::Policy<A, ()>> Panda<A, P> {
    fn new(scenario: &Scenario, policy: P, seed: u64) -> Self {
        let bandit = trashpanda::Bandit::new((0..scenario.arms).map(A::from_id), policy);
        Self(bandit.unwrap(), rand09::rngs::SmallRng::seed_from_u64(seed))
    }
}

impl<A: Name, P: panda::Policy<A, ()>> Player for Panda<A, P> {
    type Arm = A;

    #[inline]
    fn select(&mut self) -> A {
        self.0.predict_simple(&mut self.1).unwrap()
    }

    #[inline]
    fn update(&mut self, arm: &A, reward: f64) {
        self.0
            .partial_fit_simple(std::slice::from_ref(arm), &[reward])
            .unwrap();
    }

    fn add(&mut self, arm: A) {
        self.0.add_arm(arm).unwrap();
    }

    fn remove(&mut self, arm: &A) {
        self.0.remove_arm(arm).unwrap();
    }
}
