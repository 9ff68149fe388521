//! Criterion benchmarks. Pass a filter, as in `cargo bench --bench speed -- round/thompson`.

mod analysis;
mod rounds;

use std::time::Duration;

use criterion::Criterion;

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(20)
        .nresamples(2_000)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(400))
        .configure_from_args();
    rounds::plain_loop(&mut criterion);
    rounds::policies(&mut criterion);
    rounds::large_counts(&mut criterion);
    analysis::reading(&mut criterion);
    criterion.final_summary();
}
