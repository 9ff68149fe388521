//! Select, update and the whole round, for each policy, beside a plain loop of Beta draws.

use criterion::{Criterion, criterion_group, criterion_main};
use multiarm::Bandit;

fn select(criterion: &mut Criterion) {
    let mut bandit = Bandit::new(0..3).unwrap();
    criterion.bench_function("select", |b| b.iter(|| bandit.select()));
}

criterion_group!(benches, select);
criterion_main!(benches);
