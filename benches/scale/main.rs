//! What grows with size: options, policies, changing arms, rankings, analysis and parallel runs.
//!
//! Each ratio is of timings made back to back. An argument keeps the sections that it names.

mod analysis;
mod options;
mod policies;
mod size;
mod timing;

fn main() {
    let filter = std::env::args()
        .nth(1)
        .filter(|word| word != "--bench")
        .unwrap_or_default();
    let sections: &[(&str, fn())] = &[
        ("options", options::options),
        ("refitting", options::refitting),
        ("sharing", options::sharing),
        ("filtering", options::filtering),
        ("policies", policies::rounds),
        ("half-life", policies::half_life),
        ("turnover", policies::turnover),
        ("slowest", size::slowest_call),
        ("memory", size::memory),
        ("ranking", size::ranking),
        ("engines", size::engines),
        ("analysis", analysis::analysis),
        #[cfg(feature = "rayon")]
        ("parallel", parallel),
    ];
    for (name, run) in sections.iter().filter(|(name, _)| name.contains(&filter)) {
        println!("\n{name}");
        run();
    }
}

#[cfg(feature = "rayon")]
fn parallel() {
    use multiarm::policy::Thompson;
    use multiarm::sim::{Bernoulli, Simulation};

    use crate::timing::{median, seconds};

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
    let (one, two) = median(7, |_| (on(1), on(2)));
    println!(
        "  10,000 runs of 2,000 plays: {two:.2} s on two threads, {:.2}× one thread",
        one / two
    );
}
