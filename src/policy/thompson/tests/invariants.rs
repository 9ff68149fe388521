//! What must hold of a sampler after any sequence of changes, and the bounds that it relies on.

use proptest::prelude::*;
use proptest::sample::Index as Pick;
use proptest::test_runner::RngSeed;
use rand::RngExt;

use super::Table;
use crate::math::{Beta, Point};
use crate::policy::Change;
use crate::policy::thompson::envelope::{Envelope, Separation};
use crate::policy::thompson::poisson::width_for;
use crate::policy::thompson::sampler::{MAX_THINNED_MASS, Sampler};

#[derive(Clone, Debug)]
enum Step {
    Rounds(u8, f64),
    Record(Pick, f64, u32),
    Revise(Pick, (f64, f64)),
    Fade(f64),
    Add((f64, f64)),
    Remove(Pick),
    Force(f64),
    AnyChange,
}

fn shapes() -> impl Strategy<Value = (f64, f64)> {
    let wild = || (-1.99..12.0).prop_map(|power| 10_f64.powf(power));
    prop_oneof![8 => (1.0..40.0, 200.0..400.0), 1 => (wild(), wild())]
}

fn step() -> impl Strategy<Value = Step> {
    let reward = prop_oneof![Just(0.0), Just(1.0), 0.0..1.0];
    let plays = prop_oneof![Just(1), 0..5_000_u32];
    prop_oneof![
        4 => (any::<u8>(), 0.0..0.5).prop_map(|(rounds, rate)| Step::Rounds(rounds, rate)),
        4 => (any::<Pick>(), reward, plays).prop_map(|(arm, reward, plays)| Step::Record(arm, reward, plays)),
        2 => (any::<Pick>(), shapes()).prop_map(|(arm, shapes)| Step::Revise(arm, shapes)),
        1 => (0.1..1.0).prop_map(Step::Fade),
        4 => shapes().prop_map(Step::Add),
        4 => any::<Pick>().prop_map(Step::Remove),
        2 => (-4.0..1.0).prop_map(Step::Force),
        1 => Just(Step::AnyChange),
    ]
}

fn apply(step: Step, table: &mut Table) {
    let arms = table.posteriors.len();
    match step {
        Step::Rounds(rounds, rate) => {
            for _ in 0..rounds {
                table.select_many(arms.min(2));
                let (arm, won) = (table.select(), table.rng.random_bool(rate));
                table.record(arm, f64::from(won), 1);
            }
        }
        Step::Record(arm, reward, plays) => table.record(arm.index(arms), reward, plays),
        Step::Revise(arm, shapes) => table.revise(&[arm.index(arms)], |_| shapes),
        Step::Fade(kept) => {
            let all: Vec<_> = (0..arms).collect();
            table.revise(&all, |old| (kept * old.alpha, kept * old.beta));
        }
        Step::Add(shapes) => table.add(shapes),
        Step::Remove(arm) if arms > 1 => table.remove(arm.index(arms)),
        Step::Remove(_) => {}
        Step::Force(logit) => {
            table.force(logit);
            table.force_shards(&[logit, logit - 0.3]);
        }
        Step::AnyChange => {
            table.announce(Change::Faded);
            table.shard(super::SMALL_SHARDS);
        }
    }
}

fn check(sampler: &Sampler, arms: &[Beta]) {
    let mut owned = vec![0; sampler.states.len()];
    for &arm in sampler.process.owners() {
        owned[usize::from(arm)] += 1;
    }
    let direct = sampler.states.iter().filter_map(|state| state.direct);
    assert_eq!(direct.count(), sampler.direct.len());
    assert!(sampler.states.len() >= arms.len());

    for (arm, state) in sampler.states.iter().enumerate() {
        assert_eq!(state.slots, owned[arm]);
        let hit_probability = sampler.process.hit_probability(state.slots);
        assert_eq!(state.hit_probability, hit_probability);
        if let Some(place) = state.direct {
            assert_eq!(usize::from(sampler.direct[usize::from(place)]), arm);
            assert!(arm < arms.len());
        } else if let Some(&shapes) = arms.get(arm) {
            let density = shapes.density(&sampler.threshold);
            let error = (state.density - density).abs();
            assert!(error <= 1e-8 * density + 1e-300, "{state:?}, {density}");
            let mass = sampler.envelope(arm, shapes).mass_above();
            assert!(mass <= hit_probability, "{state:?}, {mass}");
            assert!(hit_probability < 2.0 * MAX_THINNED_MASS, "{state:?}");
        }
    }
}

fn check_all(table: &mut Table) {
    let shapes = table.shapes();
    assert_eq!(table.policy.cache.shapes, shapes);
    let prepared: Vec<_> = shapes.iter().map(|arm| arm.prepared()).collect();
    assert_eq!(table.scheduler().clone().prepared(&shapes), prepared);
    if let Some(sampler) = table.scheduler().sampler() {
        check(sampler, &shapes);
    }
    let shards = table.policy.cache.ranked.as_ref().unwrap().shards();
    let chunks = shapes.chunks(1 << super::SMALL_SHARDS);
    assert_eq!(shards.len(), chunks.len());
    for (shard, own) in shards.iter().zip(chunks) {
        let Some(sampler) = shard.sampler() else {
            continue;
        };
        check(sampler, own);
        for (shapes, state) in own.iter().zip(&sampler.states) {
            assert!(
                state.direct.is_some() || shapes.decay(&sampler.threshold) >= shard.min_decay()
            );
        }
    }
}

#[test]
fn the_width_for_a_probability_is_wide_enough() {
    for step in 0..=1_000 {
        let probability = MAX_THINNED_MASS * f64::from(step) / 1e3;
        assert!(width_for(probability) >= -(-probability).ln_1p());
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
    fn the_samplers_stay_true(start in prop::collection::vec(shapes(), 1..60), steps in prop::collection::vec(step(), 1..40)) {
        let mut table = Table::new(&start, 1);
        apply(Step::Force(-1.8), &mut table);
        for step in steps {
            apply(step, &mut table);
            check_all(&mut table);
        }
    }

    #[test]
    fn a_separation_bounds_the_mass_of_the_envelope(alpha in -2.0..9.0_f64, beta in -2.0..9.0_f64) {
        let shapes = Beta { alpha: 10_f64.powf(alpha), beta: 10_f64.powf(beta) };
        for step in -100..=100 {
            let threshold = &Point::from_logit(shapes.mode() + 0.05 * f64::from(step) * shapes.width().min(5.0));
            let decay = shapes.decay(threshold);
            let mass = shapes.density(threshold) / decay.abs();
            if Separation::below(shapes, threshold).is_some() {
                prop_assert!(decay > 0.0 && mass < 0.25);
            }
            if let Some(separation) = Separation::above(shapes, threshold) {
                prop_assert!(decay < 0.0 && mass < 0.25);
                prop_assert!(!separation.rules_out_proposal(-(-mass).ln_1p()));
            }
        }
    }

    /// The quick bounds in `accepts` agree with the density itself, which the envelope covers.
    #[test]
    fn an_envelope_accepts_in_proportion_to_the_density((alpha, beta) in shapes(), side in -4.0..4.0_f64, reach in 0.0..4.0_f64) {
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
