//! Reading results.

use std::hint::black_box;

use criterion::Criterion;
use multiarm::Bandit;

pub fn reading(criterion: &mut Criterion) {
    let mut bandit = Bandit::new(0..3).unwrap();
    for (arm, (successes, failures)) in [(46, 338), (3, 76), (0, 37)].into_iter().enumerate() {
        bandit.record(arm, successes, failures).unwrap();
    }
    let posterior = bandit.posterior(0).unwrap();
    criterion.bench_function("analysis/cdf", |b| {
        b.iter(|| posterior.cdf(black_box(0.12)))
    });
    criterion.bench_function("analysis/quantile", |b| {
        b.iter(|| posterior.quantile(black_box(0.025)))
    });
    criterion.bench_function("analysis/probabilities/3", |b| {
        b.iter(|| bandit.probabilities())
    });
    criterion.bench_function("analysis/report/3", |b| b.iter(|| bandit.report()));

    // Five arms that are all in contention, which is the most work.
    let mut bandit = Bandit::new(0..5).unwrap();
    for arm in 0..5 {
        bandit
            .record_plays(arm, 60 + 5 * arm as u64, 1_000)
            .unwrap();
    }
    criterion.bench_function("analysis/probabilities/5", |b| {
        b.iter(|| bandit.probabilities())
    });
    criterion.bench_function("analysis/decide/5", |b| b.iter(|| bandit.decide()));
}
