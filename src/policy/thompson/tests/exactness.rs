//! Every way of choosing has the probabilities of the definition.

use rand::RngExt;

use super::comparison::{
    DRAWS, LIMIT, TOP, against_quadrature, check_many, check_one, plain_draw, tally,
};
use super::{SMALL_SHARDS, Table};
use crate::math::Variates;
use crate::policy::thompson::cache::Single;
use crate::policy::thompson::plain;
use crate::policy::thompson::sampler::MAX_ARMS;
use crate::policy::thompson::thinning::Found;
use crate::policy::{Arms, Change, Policy};

type Shapes = Vec<(f64, f64)>;

fn spread(arms: u32, (low, high): (f64, f64), plays: f64, prior: f64) -> Shapes {
    let rate = |arm| low + (high - low) * f64::from(arm) / f64::from(arms - 1);
    (0..arms)
        .map(|arm| (prior + rate(arm) * plays, prior + (1.0 - rate(arm)) * plays))
        .collect()
}

fn states() -> Vec<(&'static str, Shapes)> {
    let with = |mut shapes: Shapes, leader| {
        shapes.push(leader);
        shapes
    };
    vec![
        ("spread", spread(100, (0.02, 0.12), 1e3, 1.0)),
        ("equal", spread(80, (0.07, 0.07), 1e3, 1.0)),
        ("cold", spread(80, (0.0, 0.0), 0.0, 1.0)),
        (
            "shapes of 0.01",
            (0..80)
                .map(|arm| (0.01, 0.01 + 1e-4 * f64::from(arm)))
                .collect(),
        ),
        (
            "no successes",
            (0..80).map(|arm| (0.3, 50.0 + f64::from(arm))).collect(),
        ),
        ("near 1", spread(80, (0.99, 1.0), 1e3, 0.5)),
        ("huge", spread(80, (0.03, 0.030_001), 1e12, 1.0)),
        (
            "lone leader",
            with(spread(80, (0.03, 0.06), 400.0, 1.0), (240.0, 1_900.0)),
        ),
        (
            "narrow leader",
            with(spread(80, (0.03, 0.05), 200.0, 1.0), (9e10, 9.1e11)),
        ),
    ]
}

/// Single rounds, a late batch, fractions, fading, a collapse of the last arm, and changes of arms.
fn disturb(table: &mut Table) {
    for round in 0..300 {
        let batch: Vec<_> = (0..if round == 100 { 200 } else { 1 })
            .map(|_| table.select())
            .collect();
        for arm in batch {
            let rate = table.posteriors[arm].mean();
            let reward = if round % 50 == 7 {
                rate
            } else {
                f64::from(table.rng.random_bool(rate))
            };
            table.record(arm, reward, 1);
        }
    }
    let last = table.posteriors.len() - 1;
    let every_third: Vec<_> = (0..last).step_by(3).collect();
    table.revise(&every_third, |old| (0.7 * old.alpha, 0.7 * old.beta));
    // Steady rewards narrow a posterior by far more than their number.
    table.record(last - 2, table.posteriors[last - 2].mean(), 1_000);
    let leader = table.shapes()[last];
    table.revise(&[last], |old| (old.alpha, 1.4 * old.beta));
    table.remove(last - 1);
    table.remove(3);
    table.add((leader.alpha, leader.beta));
}

/// The log-odds of the median draw in place `rank`: far too high a threshold for that place.
fn median_draw(table: &mut Table, rank: usize) -> f64 {
    let mut draws: Vec<_> = (0..201).map(|_| plain_draw(table, rank)).collect();
    draws.sort_by(|a, b| a.value.total_cmp(&b.value));
    draws[100].value.logit()
}

#[test]
fn select_is_exact_on_the_path_that_it_picks() {
    for (name, shapes) in states() {
        let mut table = Table::new(&shapes, 1);
        check_one(&mut table, name);
        let sampled = table.scheduler().sampler().is_some();
        assert!(sampled, "{name} should use a sampler");
        disturb(&mut table);
        check_one(&mut table, name);
    }
}

#[test]
fn select_many_is_exact_on_the_path_that_it_picks() {
    for (name, shapes) in states() {
        let mut table = Table::new(&shapes, 2);
        check_many(&mut table, name);
        let shards = table.policy.cache.ranked.as_ref().unwrap().shards();
        assert!(shards[0].sampler().is_some(), "{name} should use a sampler");
        table.shard(SMALL_SHARDS + 1);
        table.select_many(TOP);
        disturb(&mut table);
        check_many(&mut table, name);
    }
}

/// A forced sampler is never rebuilt, so this also tests it as the updates leave it.
#[test]
fn both_are_exact_when_half_the_selections_fall_back() {
    for (name, shapes) in states() {
        let mut table = Table::new(&shapes, 3);
        let logits = [0, TOP - 1, 3 * TOP].map(|rank| median_draw(&mut table, rank));
        table.force(logits[0]);
        table.force_shards(&logits);
        for _ in 0..2 {
            check_one(&mut table, name);
            check_many(&mut table, name);
            disturb(&mut table);
        }
    }
}

#[test]
fn a_lone_direct_arm_that_often_falls_below_is_exact() {
    let cases = [
        ((30.0, 70.0), 0.24),
        ((45.0, 105.0), 0.25),
        ((4.0, 0.5), 0.3),
        ((0.6, 0.05), 0.6),
    ];
    for (leader, threshold) in cases {
        let mut table = Table::new(&[(20.0, 90.0), (19.0, 85.0), leader], 4);
        let logit = f64::ln(threshold / (1.0 - threshold));
        assert_eq!(table.force(logit).direct, [2]);
        let counts = tally(3, 20 * DRAWS, || table.select());
        assert!(against_quadrature(&table, &counts) < LIMIT);
    }
}

/// The bandit grows past the limit of one sampler, so its shards are of the real size.
#[test]
fn select_is_exact_in_shards_before_and_after_the_leader_goes() {
    let mut table = Table::new(&spread(MAX_ARMS as u32, (0.02, 0.12), 1e3, 1.0), 7);
    (0..500).for_each(|_| table.add((24.0, 200.0)));
    table.add((21e3, 79e3));
    assert!(matches!(table.policy.cache.single, Single::Sharded(_)));
    for _ in 0..2 {
        let counts = tally(table.posteriors.len(), DRAWS, || table.select());
        assert!(against_quadrature(&table, &counts) < LIMIT);
        table.remove(table.posteriors.len() - 1);
    }
}

#[test]
fn a_policy_that_misses_calls_is_exact() {
    let misses: [fn(&mut Table); 4] = [
        |table| table.record(0, 1.0, 200),
        |table| table.revise(&[1], |_| (14.0, 86.0)),
        |table| table.add((14.0, 86.0)),
        |table| table.remove(99),
    ];
    for miss in misses {
        let mut table = Table::new(&states()[0].1, 8);
        table.force(-2.0);
        table.connected = false;
        miss(&mut table);
        table.connected = true;
        table.record(table.posteriors.len() - 1, 0.0, 1);
        table.announce(Change::Faded);
        table.remove(table.posteriors.len() - 1);
        let counts = tally(table.posteriors.len(), DRAWS / 10, || table.select());
        assert!(against_quadrature(&table, &counts) < LIMIT);
    }
}

#[test]
fn a_filter_gives_the_choices_and_chances_of_the_eligible_arms_alone() {
    let all = states().swap_remove(0).1;
    let eligible = [3, 80, 85, 88, 90];
    let alone = Table::new(&eligible.map(|arm| all[arm]), 9);
    let mut table = Table::new(&all, 9);
    let arms = Arms::new(&table.posteriors).unwrap();
    let arms = arms.among(&eligible).unwrap();
    let place = |arm| eligible.binary_search(&arm).unwrap();

    let (policy, rng) = (&mut table.policy, &mut table.rng);
    let one = tally(5, DRAWS, || place(policy.select(&arms, rng)));
    let many = tally(5, DRAWS, || place(policy.select_many(&arms, 2, rng)[0]));
    assert!(against_quadrature(&alone, &one) < LIMIT);
    assert!(against_quadrature(&alone, &many) < LIMIT);

    let chances = policy.probabilities(&arms).unwrap();
    let expected = policy.probabilities(&Arms::new(&alone.posteriors).unwrap());
    assert_eq!(eligible.map(|arm| chances[arm]).to_vec(), expected.unwrap());
    assert!((0..all.len()).all(|arm| eligible.contains(&arm) || chances[arm] == 0.0));
}

/// Thinned arms share the wins with one direct arm, whose share shows any error in their mass.
#[test]
fn the_comparison_notices_an_envelope_that_is_off_by_five_percent() {
    for factor in [0.95, 1.0, 1.05] {
        let mut table = Table::new(&states()[8].1, 5);
        for state in &mut table.force(f64::ln(0.085 / 0.915)).states {
            state.density *= factor;
        }
        let counts = tally(table.posteriors.len(), 2 * DRAWS, || table.select());
        let found = against_quadrature(&table, &counts);
        assert_eq!(found < LIMIT, factor == 1.0, "{factor}: {found}");
    }
}

#[test]
fn the_comparison_notices_a_fallback_that_is_skipped_or_starts_afresh() {
    let mut table = Table::new(&states()[0].1, 6);
    let logit = median_draw(&mut table, 0);
    let (sampler, shapes) = (table.force(logit).clone(), table.shapes());
    let prepared = table.scheduler().prepared(&shapes).to_vec();
    for afresh in [false, true] {
        let counts = tally(shapes.len(), 2 * DRAWS, || {
            let first_point = Variates::get().exponential(&mut table.rng);
            match sampler.best_above(
                (&shapes, &prepared),
                first_point,
                &mut Vec::new(),
                &mut table.rng,
            ) {
                Found::Winner(arm) => arm,
                Found::Below(_) if afresh => {
                    plain::best(prepared.iter().enumerate(), &mut table.rng).arm
                }
                Found::Below(best_direct) => best_direct.arm,
            }
        });
        let found = against_quadrature(&table, &counts);
        assert!(found > LIMIT, "{afresh}: {found}");
    }
}
