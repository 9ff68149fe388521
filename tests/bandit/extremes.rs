//! A far worst end, and one extreme amount.

use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Builder, Generator, RewardScale};

fn routes(arms: usize, worst: f64) -> Builder<usize> {
    Bandit::builder(0..arms)
        .scale(RewardScale::new(worst, 0).unwrap())
        .seed(1)
}

fn millis(arm: usize, luck: &mut Generator) -> f64 {
    (100.0 + 10.0 * arm as f64) * luck.random_range(0.6..1.4)
}

/// The share of `plays` that the first and best route gets.
fn route(bandit: &mut Bandit<usize>, plays: u32, luck: &mut Generator) -> f64 {
    let round = |_: &u32| {
        let arm = bandit.select();
        bandit.update(arm, millis(arm, luck)).unwrap();
        arm == 0
    };
    (0..plays).filter(round).count() as f64 / f64::from(plays)
}

/// Each arm's mean and standard deviation, in milliseconds.
fn beliefs(bandit: &Bandit<usize>) -> Vec<[f64; 2]> {
    let scale = bandit.scale().unwrap();
    let in_millis = |(_, arm): (_, &multiarm::Posterior)| {
        [
            scale.amount(arm.mean()),
            scale.worst() * arm.variance().sqrt(),
        ]
    };
    bandit.iter().map(in_millis).collect()
}

#[track_caller]
fn assert_same(first: &[[f64; 2]], second: &[[f64; 2]], deviations: f64) {
    for (a, b) in first.iter().zip(second) {
        assert!(
            (a[0] - b[0]).hypot(a[1] - b[1]) < deviations * a[1],
            "{a:?}, {b:?}"
        );
    }
}

fn fed(arms: usize, worst: f64, is_reversed: bool) -> Bandit<usize> {
    let (mut bandit, mut luck) = (
        routes(arms, worst).build().unwrap(),
        Generator::seed_from_u64(2),
    );
    let mut results: Vec<_> = (0..20 * arms)
        .map(|play| play % (arms - 1))
        .map(|arm| (arm, millis(arm, &mut luck)))
        .collect();
    if is_reversed {
        results.sort_by(|a, b| b.1.total_cmp(&a.1));
    }
    results
        .into_iter()
        .for_each(|(arm, millis)| bandit.update(arm, millis).unwrap());
    bandit
}

#[test]
fn how_far_off_the_worst_end_is_makes_no_difference_nor_does_order() {
    let near = beliefs(&fed(5, 1_000.0, false));
    assert_same(&near, &beliefs(&fed(5, 3e6, false)), 1e-4);
    assert_same(&near, &beliefs(&fed(5, 3e4, true)), 1e-4);
    // A learned prior is revised only when it has moved by a tenth of its deviation.
    assert_same(
        &beliefs(&fed(40, 3e4, false)),
        &beliefs(&fed(40, 3e6, false)),
        0.1,
    );
}

#[test]
fn one_extreme_amount_moves_no_other_arm() {
    for (arms, tolerance) in [(5, 1e-4), (40, 0.1)] {
        for amount in [600_000.0, -600_000.0] {
            let (mut bandit, mut twin) = (fed(arms, 3e4, false), fed(arms, 3e4, false));
            bandit.update(2, amount).unwrap();
            twin.update(2, 120).unwrap();
            // Enough results for a learned prior to be fitted again.
            for each in [&mut bandit, &mut twin] {
                (0..10 * arms).for_each(|play| each.update(3, 110 + play % 41).unwrap());
            }
            let ratio = 1.0 - bandit.scale().unwrap().best() / bandit.scale().unwrap().worst();
            let [mut found, mut expected] = [beliefs(&bandit), beliefs(&twin)];
            found.iter_mut().for_each(|belief| belief[1] *= ratio);
            assert!((found.remove(2)[0] - expected.remove(2)[0]).abs() > 1_000.0);
            assert_same(&found, &expected, tolerance);
        }
    }
}

#[test]
fn an_extreme_amount_has_no_effect_once_it_is_forgotten() {
    let cases = [
        (routes(5, 1e3).half_life(5_000), 3e4),
        (routes(5, 1e3).detect_changes(), 6e5),
    ];
    for (builder, amount) in cases {
        let (mut bandit, mut luck) = (builder.build().unwrap(), Generator::seed_from_u64(2));
        route(&mut bandit, 10_000, &mut luck);
        bandit.select_among([0]).unwrap();
        bandit.update(0, amount).unwrap();
        route(&mut bandit, 130_000, &mut luck);
        // Without the amount, the half-life's own exploring takes about 3% of the plays.
        let share = route(&mut bandit, 20_000, &mut luck);
        assert!(share > 0.95, "{amount}: {share}");
    }
}

#[test]
fn a_dropped_play_costs_the_stated_end_and_not_the_widened_one() {
    let shop = Bandit::builder(["a"]).scale(RewardScale::new(0, 200).unwrap());
    let shop = shop.build().unwrap().share();
    shop.play().finish(-150).unwrap();
    (0..999).for_each(|_| drop(shop.play()));
    let (arm, scale) = {
        let shop = shop.lock();
        (shop.posterior("a").unwrap(), shop.scale().unwrap())
    };
    assert!((scale.amount(arm.successes() / 1e3) + 0.15).abs() < 1e-9);
}

#[test]
fn a_best_end_that_is_far_too_low_gives_way() {
    for seed in 0..40 {
        let scale = RewardScale::new(0, 1).unwrap();
        let mut bandit = Bandit::builder(0..3)
            .scale(scale)
            .seed(seed)
            .build()
            .unwrap();
        let mut luck = Generator::seed_from_u64(!seed);
        for _ in 0..3_000 {
            let arm = bandit.select();
            bandit.update(arm, millis(3 * arm, &mut luck)).unwrap();
        }
        assert!(
            bandit.posterior(2).unwrap().plays() > 2_500,
            "{}",
            bandit.report()
        );
    }
}

#[test]
fn yes_no_rewards_on_a_scale_keep_the_flat_prior() {
    let scaled = Bandit::builder(0..3).scale(RewardScale::new(0, 1).unwrap());
    let [scaled, plain] = [scaled, Bandit::builder(0..3)].map(|builder| {
        crate::play(
            &mut builder.seed(1).build().unwrap(),
            &[0.99, 0.97, 0.9],
            2_000,
            1,
        )
    });
    assert_eq!(scaled, plain);
}

#[test]
fn extreme_amounts_that_recur_count_in_full_when_changes_are_detected() {
    let mut bandit = routes(1, 1e3).detect_changes().build().unwrap();
    for play in 0..10_000 {
        bandit.select();
        bandit
            .update(0, if play % 500 == 499 { 60_000 } else { 100 })
            .unwrap();
    }
    // The first of the twenty counts as 1,000.
    let expected = (9_980.0 * 100.0 + 19.0 * 6e4 + 1e3) / 1e4;
    assert!(
        (bandit.report().arms[0].rate - expected).abs() < 0.1,
        "{}",
        bandit.report()
    );
}
