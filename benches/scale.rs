//! What grows with size: rankings, a million arms, a half-life, analysis and parallel runs.
//!
//! Each ratio is of timings made back to back. An argument keeps the sections that it names.

use std::hint::black_box;
use std::time::Instant;

use allocation_counter::measure;
use multiarm::analysis::compare;
use multiarm::policy::PolicyConfig;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Builder, Generator, Posterior, Prior};
use rand_distr::Beta;

fn main() {
    let filter = std::env::args()
        .nth(1)
        .filter(|word| word != "--bench")
        .unwrap_or_default();
    let sections: &[(&str, fn())] = &[
        ("ranking", ranking),
        ("million", million),
        ("half-life", half_life),
        ("analysis", analysis),
        #[cfg(feature = "rayon")]
        ("parallel", parallel),
    ];
    for (name, run) in sections.iter().filter(|(name, _)| name.contains(&filter)) {
        println!("\n{name}");
        run();
    }
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_secs_f64()
}

/// Of seven pairs of timings, the one with the median ratio.
fn median(pair: impl FnMut(u64) -> (f64, f64)) -> (f64, f64) {
    let mut pairs: Vec<_> = (0..7).map(pair).collect();
    pairs.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    pairs[3]
}

fn rate(arm: usize, arms: usize) -> f64 {
    0.02 + 0.1 * arm as f64 / (arms - 1) as f64
}

/// A bandit whose arms each have this many plays, at rates spread over 2 to 12%.
fn seasoned(builder: Builder<usize>, plays: u64, seed: u64) -> Bandit<usize> {
    let mut bandit = builder.seed(seed).build().unwrap();
    let arms = bandit.arm_count();
    for arm in 0..arms {
        bandit
            .record_plays(arm, (rate(arm, arms) * plays as f64).round() as u64, plays)
            .unwrap();
    }
    bandit
}

/// Nanoseconds for each of `rounds` rounds.
fn round_time(bandit: &mut Bandit<usize>, rounds: u32) -> f64 {
    let (arms, mut luck) = (bandit.arm_count(), Generator::seed_from_u64(u64::MAX));
    let mut round = |_| {
        let arm = bandit.select();
        bandit
            .update(arm, luck.random::<f64>() < rate(arm, arms))
            .unwrap();
    };
    1e9 * seconds(|| (0..rounds).for_each(&mut round)) / f64::from(rounds)
}

fn betas<'a>(posteriors: impl IntoIterator<Item = &'a Posterior>) -> Vec<Beta<f64>> {
    posteriors
        .into_iter()
        .map(|arm| Beta::new(arm.alpha(), arm.beta()).unwrap())
        .collect()
}

fn ranking() {
    const ARMS: usize = 10_000;
    let (plain, ours) = median(|seed| {
        let (mut bandit, mut rng) = (
            seasoned(Bandit::builder(0..ARMS), 1_000, seed),
            Generator::seed_from_u64(!seed),
        );
        let betas = betas(bandit.iter().map(|(_, posterior)| posterior));
        let mut full_draw = |_| {
            let mut draws: Vec<_> = betas
                .iter()
                .map(|beta| -rng.sample(beta))
                .zip(0..ARMS)
                .collect();
            draws.select_nth_unstable_by(10, |a, b| a.0.total_cmp(&b.0));
            draws[..10].sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            black_box(draws);
        };
        let plain = seconds(|| (0..50).for_each(&mut full_draw)) / 50.0;
        let mut slate = |_| {
            for arm in bandit.select_many(10) {
                bandit
                    .update(arm, rng.random::<f64>() < rate(arm, ARMS))
                    .unwrap();
            }
        };
        (
            plain,
            seconds(|| (0..10_000).for_each(&mut slate)) / 10_000.0,
        )
    });
    println!(
        "  10 of 10,000 arms, with their updates: {:.1} µs, {:.0}× a full draw",
        1e6 * ours,
        plain / ours
    );
}

fn million() {
    const ARMS: usize = 1_000_000;
    println!("  build: {:.3} s", seconds(|| Bandit::new(0..ARMS)));
    let bytes =
        measure(|| _ = round_time(&mut seasoned(Bandit::builder(0..ARMS), 1_000, 0), 10_000));
    println!(
        "  peak memory: {} bytes an arm",
        bytes.bytes_max / ARMS as u64
    );
    let mut warm_up = 0.0;
    let (large, small) = median(|seed| {
        let [mut large, mut small] =
            [ARMS, 1_000].map(|arms| seasoned(Bandit::builder(0..arms), 1_000, seed));
        warm_up = round_time(&mut large, 100) * 100e-9;
        round_time(&mut small, 100);
        (
            round_time(&mut large, 500_000),
            round_time(&mut small, 100_000),
        )
    });
    println!("  the first 100 rounds, which build the index: {warm_up:.2} s in all");
    println!(
        "  a round after those: {large:.0} ns, {:.1}× one at 1,000 arms",
        large / small
    );
}

fn half_life() {
    use PolicyConfig::*;

    // At 100 arms from a cold start. Without fading, posteriors narrow and rounds get cheaper, so
    // only in the first stretch do both bandits hold about the same evidence.
    for policy in [
        Thompson,
        EpsilonGreedy { epsilon: 0.1 },
        EpsilonDecreasing {
            warm_up: 100,
            scale: None,
        },
        Ucb1,
        KlUcb,
        Gittins { horizon: None },
    ] {
        let ratios = [10_000, 100_000, 1_000_000].map(|rounds| {
            let (fading, steady) = median(|seed| {
                let builder = || Bandit::builder(0..100).policy(policy.build().unwrap());
                let time = |builder| round_time(&mut seasoned(builder, 0, seed), rounds);
                (time(builder().half_life(5_000)), time(builder()))
            });
            format!(
                "{:.2}× ({fading:.0} ns) over {rounds} rounds",
                fading / steady
            )
        });
        println!("  {policy:?}: {}", ratios.join(", "));
    }
}

fn analysis() {
    let posterior = |rate: f64, plays: f64| {
        Posterior::new(Prior::default(), rate * plays, (1.0 - rate) * plays).unwrap()
    };
    let three = [
        posterior(0.10, 6_400.0),
        posterior(0.101, 28_000.0),
        posterior(0.095, 5_600.0),
    ];
    let (sampled, exact) = median(|seed| {
        let (betas, mut rng, mut wins) = (betas(&three), Generator::seed_from_u64(seed), [0; 3]);
        let mut draw = |_| {
            let draws = betas.iter().map(|beta| rng.sample(beta)).enumerate();
            wins[draws.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0] += 1;
        };
        let sampled = seconds(|| (0..100_000).for_each(&mut draw)) / 10.0;
        black_box(wins);
        (
            sampled,
            seconds(|| (0..200).for_each(|_| _ = black_box(compare(black_box(&three))))) / 200.0,
        )
    });
    println!(
        "  3 arms: {:.0} µs, {:.0}× 10,000 Monte Carlo draws",
        1e6 * exact,
        sampled / exact
    );

    for arms in [1_000, 10_000] {
        let part = |arm| arm as f64 / arms as f64;
        let layouts: [(&str, &dyn Fn(usize) -> Posterior); 4] = [
            ("spread", &|arm| posterior(rate(arm, arms), 1e3)),
            ("all in contention", &|arm| {
                posterior(0.05 + 0.001 * part(arm), 1e4)
            }),
            ("narrow and far apart", &|arm| {
                posterior(0.01 + 0.98 * part(arm), 1e12)
            }),
            ("of every width", &|arm| {
                posterior(0.05, 1e14_f64.powf(part(arm)))
            }),
        ];
        for (name, layout) in layouts {
            let posteriors: Vec<_> = (0..arms).map(layout).collect();
            let mut time = 0.0;
            let bytes = measure(|| time = seconds(|| compare(&posteriors))).bytes_max;
            println!(
                "  {arms} arms, {name}: {:.1} ms, {:.1} MB",
                1e3 * time,
                bytes as f64 / 1e6
            );
        }
    }
}

#[cfg(feature = "rayon")]
fn parallel() {
    use multiarm::policy::Thompson;
    use multiarm::sim::{Bernoulli, Simulation};

    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .unwrap();
        let machines = Bernoulli::new([0.5, 0.4]).unwrap();
        pool.install(|| {
            seconds(|| {
                Simulation::new(machines, 2_000)
                    .runs(10_000)
                    .run(Thompson::new)
            })
        })
    };
    let (one, two) = median(|_| (on(1), on(2)));
    println!(
        "  10,000 runs of 2,000 plays: {two:.2} s on two threads, {:.2}× one thread",
        one / two
    );
}
