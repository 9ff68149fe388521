//! Criterion benchmarks. Pass a filter, as in `cargo bench --bench speed -- round/thompson`.

mod analysis;
mod rounds;

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};

criterion_group! {
    name = benches;
    config = Criterion::default()
        .sample_size(20)
        .nresamples(2_000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400));
    targets = rounds::plain_loop, rounds::policies, rounds::large_counts, analysis::reading
}
criterion_main!(benches);
