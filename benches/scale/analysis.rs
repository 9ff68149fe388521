//! P(best) by quadrature.

use std::hint::black_box;

use allocation_counter::measure;
use multiarm::analysis::compare;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Generator, Posterior, Prior};

use crate::timing::{betas, median, plain, rate, seasoned, seconds};

pub fn analysis() {
    let posterior = |rate: f64, plays: f64| {
        Posterior::new(Prior::default(), rate * plays, (1.0 - rate) * plays).unwrap()
    };
    let three = [
        posterior(0.10, 6_400.0),
        posterior(0.101, 28_000.0),
        posterior(0.095, 5_600.0),
    ];
    let (sampled, exact) = median(7, |seed| {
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

    for plays in [0, 100, 10_000] {
        let bandit = seasoned(plain(5, 0), plays);
        let time = seconds(|| (0..2_000).for_each(|_| _ = black_box(bandit.probabilities())));
        println!(
            "  probabilities() at 5 arms of {plays} plays: {:.1} µs",
            1e6 * time / 2_000.0
        );
    }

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
