//! What must hold of an index after any sequence of changes.

use proptest::prelude::*;
use proptest::sample::Index as Pick;
use proptest::test_runner::RngSeed;

use super::Table;
use crate::math::{Beta, Point};
use crate::policy::thompson::envelope::Envelope;
use crate::policy::thompson::sampler::{MAX_THINNED_MASS, Sampler};

#[derive(Clone, Debug)]
enum Step {
    Rounds(u8, f64),
    Record(Pick, u32, u32),
    Fraction(Pick, f64),
    Add((f64, f64)),
    Remove(Pick),
    Force(f64),
}

fn shapes() -> impl Strategy<Value = (f64, f64)> {
    let wild = || (-1.99..12.0).prop_map(|power| 10_f64.powf(power));
    prop_oneof![8 => (1.0..40.0, 200.0..400.0), 1 => (wild(), wild())]
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (any::<u8>(), 0.0..0.5).prop_map(|(rounds, rate)| Step::Rounds(rounds, rate)),
        2 => (any::<Pick>(), 0..50_u32, 0..5_000_u32).prop_map(|(arm, s, f)| Step::Record(arm, s, f)),
        1 => (any::<Pick>(), 0.0..1.0).prop_map(|(arm, reward)| Step::Fraction(arm, reward)),
        2 => shapes().prop_map(Step::Add),
        2 => any::<Pick>().prop_map(Step::Remove),
        1 => (-4.0..1.0).prop_map(Step::Force),
    ]
}

fn check(sampler: &Sampler, arms: &[Beta]) {
    let mut owned = vec![0; sampler.states.len()];
    sampler
        .process
        .owners()
        .iter()
        .for_each(|&arm| owned[arm as usize] += 1);
    for (arm, state) in sampler.states.iter().enumerate() {
        assert_eq!(state.slots, owned[arm]);
        assert_eq!(
            state.hit_probability,
            sampler.process.hit_probability(state.slots)
        );
        let listed = sampler
            .direct
            .iter()
            .filter(|&&direct| direct as usize == arm)
            .count();
        assert_eq!(listed, usize::from(state.direct));
        let Some(shapes) = arms.get(arm) else {
            assert!(!state.direct);
            continue;
        };
        let density = shapes.density(&sampler.threshold);
        assert!(
            (state.density - density).abs() <= 1e-8 * density + 1e-300,
            "{state:?}, {density}"
        );
        let mass = sampler.envelope(arm, *shapes).mass_above();
        assert!(
            state.direct
                || (mass <= state.hit_probability
                    && state.hit_probability < 2.0 * MAX_THINNED_MASS),
            "{state:?}, {mass}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_index_stays_true(start in prop::collection::vec(shapes(), 1..60), steps in prop::collection::vec(step(), 1..40)) {
        let mut table = Table::new(&start, 1);
        table.policy.one.force(&table.policy.shapes, -1.8);
        for step in steps {
            let arms = table.posteriors.len();
            match step {
                Step::Rounds(rounds, rate) => for _ in 0..rounds {
                    table.select_many(arms.min(2));
                    let (arm, reward) = (table.select(), f64::from(rand::RngExt::random_bool(&mut table.rng, rate)));
                    table.record(arm, reward, 1.0 - reward);
                },
                Step::Record(arm, successes, failures) => table.record(arm.index(arms), successes.into(), failures.into()),
                Step::Fraction(arm, reward) => table.record(arm.index(arms), reward, 1.0 - reward),
                Step::Add(shapes) => table.add(shapes),
                Step::Remove(arm) if arms > 1 => table.remove(arm.index(arms)),
                Step::Remove(_) => {}
                Step::Force(logit) => _ = table.policy.one.force(&table.policy.shapes, logit),
            }
            let policy = &table.policy;
            prop_assert!(policy.shapes.iter().copied().eq(table.posteriors.iter().map(|arm| arm.shapes())));
            let schedulers = [&policy.one].into_iter().chain(policy.many.as_deref());
            schedulers.filter_map(|scheduler| scheduler.sampler()).for_each(|sampler| check(sampler, &policy.shapes));
        }
    }

    /// The quick bounds in `keeps` agree with the density itself, which the envelope covers.
    #[test]
    fn an_envelope_keeps_in_proportion_to_the_density((alpha, beta) in shapes(), side in -4.0..4.0_f64, reach in 0.0..4.0_f64) {
        let shapes = Beta { alpha, beta };
        let threshold = &Point::from_logit(shapes.mode() + side * shapes.width());
        let (density, decay) = (shapes.density(threshold), shapes.decay(threshold));
        prop_assume!(density > 1e-200);
        let offset = reach / decay;
        let ratio = shapes.density(&Point::from_logit(threshold.logit + offset)) / (density * f64::exp(-reach));
        let accepts = |uniform| Envelope { shapes, threshold, density }.accepts(offset, density / decay.abs(), uniform);
        prop_assert!(ratio <= 1.0 + 1e-7 && !accepts(ratio + 1e-7));
        prop_assert!(ratio < 1e-7 || accepts(ratio - 1e-7));
    }
}
