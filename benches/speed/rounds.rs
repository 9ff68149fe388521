//! Select, update and the whole round, for each policy, beside a plain loop of Beta draws.
//!
//! Rates are spread over 2 to 12%, and each arm starts with 1,000 plays.

use std::hash::Hash;
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion};
use multiarm::policy::PolicyConfig::{self, *};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Generator};
use rand_distr::Beta;

const ARMS: [usize; 5] = [2, 3, 10, 100, 1_000];
const PLAYS: u64 = 1_000;
/// A bandit is replaced after this many rounds, so that every sample meets the same states.
const LIFETIME: u64 = 20_000;
const POLICIES: [(&str, PolicyConfig); 9] = [
    ("thompson", Thompson),
    ("epsilon_greedy", EpsilonGreedy { epsilon: 0.1 }),
    (
        "epsilon_decreasing",
        EpsilonDecreasing {
            warm_up: 100,
            scale: None,
        },
    ),
    (
        "fixed_exploration",
        FixedExploration {
            plays_each: 2 * PLAYS,
        },
    ),
    ("win_stay", WinStayLoseShift),
    ("uniform", Uniform),
    ("ucb1", Ucb1),
    ("kl_ucb", KlUcb),
    ("gittins", Gittins { horizon: None }),
];

trait Name: Clone + Eq + Hash {
    const KIND: &str;

    fn from_id(id: usize) -> Self;

    fn id(&self) -> usize;
}

impl Name for usize {
    const KIND: &str = "integer";

    fn from_id(id: usize) -> Self {
        id
    }

    fn id(&self) -> usize {
        *self
    }
}

impl Name for String {
    const KIND: &str = "string";

    fn from_id(id: usize) -> Self {
        format!("headline-{id}")
    }

    fn id(&self) -> usize {
        self["headline-".len()..].parse().unwrap()
    }
}

fn rates(arms: usize) -> Vec<f64> {
    (0..arms)
        .map(|arm| 0.02 + 0.1 * arm as f64 / (arms - 1) as f64)
        .collect()
}

/// Times `rounds` calls of `round`, on states made off the clock.
fn time<S>(
    rounds: u64,
    state: impl Fn(u64) -> S,
    mut round: impl FnMut(&mut S, &mut Generator),
) -> Duration {
    let mut luck = Generator::seed_from_u64(u64::MAX);
    let lifetime = |first: u64| {
        let mut state = state(first);
        let start = Instant::now();
        (first..rounds.min(first + LIFETIME)).for_each(|_| round(&mut state, &mut luck));
        start.elapsed()
    };
    (0..rounds).step_by(LIFETIME as usize).map(lifetime).sum()
}

fn seasoned<A: Name>(policy: PolicyConfig, rates: &[f64], plays: u64, seed: u64) -> Bandit<A> {
    let builder = Bandit::builder((0..rates.len()).map(A::from_id));
    let mut bandit = builder
        .policy(policy.build().unwrap())
        .seed(seed)
        .build()
        .unwrap();
    for (arm, rate) in rates.iter().enumerate() {
        bandit
            .record_plays(A::from_id(arm), (rate * plays as f64) as u64, plays)
            .unwrap();
    }
    bandit
}

fn round<A: Name>(bandit: &mut Bandit<A>, rates: &[f64], luck: &mut Generator) {
    let arm = bandit.select();
    let reward = luck.random::<f64>() < rates[arm.id()];
    bandit.update(arm, reward).unwrap();
}

/// Thompson sampling as one would write it by hand.
pub fn plain_loop(criterion: &mut Criterion) {
    for rates in ARMS.map(rates) {
        let shapes = |_| {
            Vec::from_iter(
                rates
                    .iter()
                    .map(|rate| [1.0 - rate, *rate].map(|share| 1.0 + share * PLAYS as f64)),
            )
        };
        let round = |shapes: &mut Vec<[f64; 2]>, rng: &mut Generator| {
            let draws = shapes
                .iter()
                .map(|&[beta, alpha]| rng.sample(Beta::new(alpha, beta).unwrap()));
            let (arm, _) = draws
                .enumerate()
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .unwrap();
            shapes[arm][usize::from(rng.random::<f64>() < rates[arm])] += 1.0;
        };
        let name = format!("round/plain_loop/integer/{}", rates.len());
        criterion.bench_function(&name, |b| {
            b.iter_custom(|rounds| time(rounds, shapes, round))
        });
    }
}

pub fn policies(criterion: &mut Criterion) {
    for (name, policy) in POLICIES {
        for rates in ARMS.map(rates) {
            operations::<usize>(criterion, name, policy, &rates);
            operations::<String>(criterion, name, policy, &rates);
        }
    }
}

fn operations<A: Name>(criterion: &mut Criterion, name: &str, policy: PolicyConfig, rates: &[f64]) {
    let id = |operation| format!("{operation}/{name}/{}/{}", A::KIND, rates.len());
    let bandit = |seed| seasoned::<A>(policy, rates, PLAYS, seed);
    criterion.bench_function(&id("round"), |b| {
        b.iter_custom(|rounds| time(rounds, bandit, |bandit, luck| round(bandit, rates, luck)));
    });
    criterion.bench_function(&id("select"), |b| {
        b.iter_custom(|rounds| time(rounds, bandit, |bandit, _| _ = black_box(bandit.select())));
    });
    // The updates answer a batch of earlier selections, and so have to look their arms up.
    let with_batch = |seed| {
        let mut bandit = bandit(seed);
        let batch: Vec<_> = (0..256).map(|_| bandit.select()).collect();
        (bandit, batch)
    };
    criterion.bench_function(&id("update"), |b| {
        b.iter_custom(|rounds| {
            time(rounds, with_batch, |(bandit, batch), luck| {
                let arm = &batch[usize::from(luck.random::<u8>())];
                bandit
                    .update(arm, luck.random::<f64>() < rates[arm.id()])
                    .unwrap();
            })
        });
    });
}

/// A Gittins round at ten arms, as the counts grow.
pub fn large_counts(criterion: &mut Criterion) {
    let (mut group, rates) = (criterion.benchmark_group("gittins_by_plays"), rates(10));
    for plays in [0, 1_000, 1_000_000, 1_000_000_000, 1_000_000_000_000] {
        for (name, horizon) in [("no_horizon", None), ("horizon", Some(LIFETIME))] {
            let bandit = |seed| seasoned::<usize>(Gittins { horizon }, &rates, plays, seed);
            group.bench_function(BenchmarkId::new(name, plays), |b| {
                b.iter_custom(|rounds| {
                    time(rounds, bandit, |bandit, luck| round(bandit, &rates, luck))
                });
            });
        }
    }
}
