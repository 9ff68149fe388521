//! Attributes of arms, vectors and tags.

use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Generator, RewardScale};
use rand_distr::StandardNormal;

use crate::{assert_negative, bandit, leader, rates, rng};

fn visitor(taste: usize) -> Context {
    Context::new().category("taste", taste)
}

fn item(genre: usize, price: usize) -> Context {
    Context::new()
        .category("genre", genre)
        .number("price", price)
}

/// A shop of 120 items, in which visitors buy their own genre, and cheap items.
fn shop() -> ContextualBandit<usize> {
    let builder = ContextualBandit::builder(0..120).scale(RewardScale::new(0, 20).unwrap());
    let (mut shop, mut rng) = (builder.seed(1).build().unwrap(), rng());
    for arm in 0..120 {
        shop.set_attributes(arm, &item(arm % 3, arm % 10)).unwrap();
    }
    for _ in 0..4_000 {
        let taste = rng.random_range(0..3);
        let candidates = [(); 8].map(|()| rng.random_range(0..120));
        let slate = shop
            .select_many_among(&visitor(taste), candidates, 2)
            .unwrap();
        for (position, arm) in slate.into_iter().enumerate() {
            let appeal = if arm % 3 == taste { 0.5 } else { 0.1 };
            let chance = appeal * (1.0 - 0.07 * (arm % 10) as f64) / (position + 1) as f64;
            let shown = visitor(taste).category("position", position);
            shop.update(&shown, arm, 10 * u8::from(rng.random_bool(chance)))
                .unwrap();
        }
    }
    shop
}

/// How often the first of two arms is chosen, in 100 choices.
fn preference(shop: &mut ContextualBandit<usize>, context: &Context, arms: [usize; 2]) -> usize {
    let is_first = |_: &u32| {
        let decision = shop.decide_among(context, arms).unwrap();
        shop.cancel(decision.arm).unwrap();
        decision.arm == arms[0]
    };
    (0..100).filter(is_first).count()
}

#[test]
fn a_new_item_is_ranked_by_its_attributes_which_may_change() {
    let mut shop = shop();
    for (arm, attributes) in [(200, item(0, 1)), (201, item(1, 1)), (202, item(0, 9))] {
        shop.add_arm(arm).unwrap();
        shop.set_attributes(arm, &attributes).unwrap();
    }
    assert!(preference(&mut shop, &visitor(0), [200, 201]) > 80);
    assert!(preference(&mut shop, &visitor(1), [200, 201]) < 20);
    assert!(preference(&mut shop, &visitor(0), [200, 202]) > 80);
    shop.set_attributes(200, &item(2, 1)).unwrap();
    assert!(preference(&mut shop, &visitor(2), [200, 201]) > 80);
}

#[test]
fn an_items_own_results_overcome_its_attributes() {
    let mut shop = shop();
    for arm in [200, 201] {
        shop.add_arm(arm).unwrap();
        shop.set_attributes(arm, &item(arm - 200, 1)).unwrap();
    }
    let shown = visitor(0).category("position", 0);
    shop.record_amounts(&shown, 200, 1_000, 100.0, 1_000.0)
        .unwrap();
    shop.record_amounts(&shown, 201, 1_000, 3_000.0, 30_000.0)
        .unwrap();
    let found = rates(&shop, &shown);
    assert!(
        found[120] < 0.2 * found[121] && (found[121] - 3.0).abs() < 0.3,
        "{:?}",
        &found[120..]
    );
}

#[test]
fn influences_name_the_attributes_and_pairs_that_matter() {
    let influences = shop().influences();
    let names: Vec<_> = influences
        .iter()
        .map(|each| each.feature.as_str())
        .collect();
    assert!(
        names[..2].contains(&"taste × genre") && names[..2].contains(&"price"),
        "{influences:?}"
    );
    assert!(!names.contains(&"position"));
}

#[test]
fn results_from_before_an_arm_was_described_get_its_first_attributes() {
    let mut bandit = bandit(41);
    for arm in 0..40 {
        bandit
            .record(&Context::new(), arm, [10, 40][arm % 2], 60)
            .unwrap();
    }
    for arm in 0..41 {
        bandit
            .set_attributes(
                arm,
                &Context::new().category("odd", arm % 2 == 1 || arm == 40),
            )
            .unwrap();
    }
    assert!((rates(&bandit, &Context::new())[40] - 0.4).abs() < 0.03);
}

#[test]
fn attributes_given_to_update_are_ignored() {
    let choices = |describes: bool| -> Vec<_> {
        let (mut bandit, mut rng) = (bandit(50), rng());
        let play = |_| {
            let arm = bandit.select(&visitor(0)).unwrap();
            let context = if describes {
                item(arm % 7, arm)
            } else {
                Context::new()
            };
            let clicked = rng.random_bool(0.02 + 0.05 * (arm % 7) as f64);
            bandit
                .update(&context.category("taste", 0), arm, clicked)
                .unwrap();
            arm
        };
        (0..10_000).map(play).collect()
    };
    for describes in [false, true] {
        let best = choices(describes)[5_000..]
            .iter()
            .filter(|&&arm| arm % 7 == 6)
            .count();
        assert!(best > 4_000, "{best}");
    }
}

fn gaussian(length: usize, rng: &mut Generator) -> Vec<f32> {
    (0..length).map(|_| rng.sample(StandardNormal)).collect()
}

#[test]
fn a_vector_is_learned_at_any_norm_and_origin() {
    for (norm, origin) in [(1.0, 0.0), (1e-12, 0.0), (1e12, 3e13)] {
        assert_negative(4, |seed| {
            let (mut bandit, mut rng) = (bandit(3), Generator::seed_from_u64(seed));
            let centres = [(); 3].map(|()| gaussian(37, &mut rng));
            let mut wrong = 0.0;
            for _ in 0..600 {
                let (topic, noise) = (rng.random_range(0..3), gaussian(37, &mut rng));
                let vector = centres[topic]
                    .iter()
                    .zip(noise)
                    .map(|(a, b)| origin + norm * (a + b));
                let context = Context::new().vector("prompt", &vector.collect::<Vec<_>>());
                let arm = bandit.select(&context).unwrap();
                bandit.update(&context, arm, arm == topic).unwrap();
                wrong += f64::from(arm != topic) / 600.0;
            }
            // Chance is wrong two times in three.
            wrong - 0.2
        });
    }
}

#[test]
fn a_visitors_embedding_meets_those_of_items_never_played() {
    // Short vectors meet coordinate by coordinate, and long ones by their dot product.
    for (length, sign) in [(4, -1.0), (100, 1.0)] {
        let (mut bandit, mut rng, mut right) = (bandit(1), rng(), 0);
        for play in 0..1_500 {
            let [taste, first, second] = [(); 3].map(|()| gaussian(length, &mut rng));
            let arms = [2 * play + 1, 2 * play + 2];
            let appeal = [&first, &second].map(|item| {
                let products = item.iter().zip(&taste).map(|(a, b)| a * b);
                // With a sign of −1, the dot product says nothing.
                products
                    .zip([1.0, sign].iter().cycle())
                    .map(|(a, b)| a * b)
                    .sum::<f32>()
            });
            for (arm, vector) in arms.into_iter().zip([first, second]) {
                bandit.add_arm(arm).unwrap();
                bandit
                    .set_attributes(arm, &Context::new().vector("text", &vector))
                    .unwrap();
            }
            let context = Context::new().vector("taste", &taste);
            let place = bandit.select_among(&context, arms).unwrap() - arms[0];
            bandit
                .update(&context, arms[place], appeal[place] > 0.0)
                .unwrap();
            right += u32::from(play >= 1_000 && appeal[place] > appeal[1 - place]);
        }
        // Chance gives 250, with a deviation of 11.
        assert!(right > 400, "{length}: {right}");
        assert_eq!(bandit.influences()[0].feature, "taste × text");
    }
}

#[test]
fn tags_are_learned_in_any_order_and_number() {
    let (mut bandit, mut rng) = (bandit(2), rng());
    // Where one tag alone matters, its prior can take several thousand plays to widen.
    for _ in 0..20_000 {
        let tags: Vec<u32> = (0..rng.random_range(0..6))
            .map(|_| rng.random_range(0..12))
            .collect();
        let context = Context::new().tags("likes", &tags);
        let arm = bandit.select(&context).unwrap();
        let rate = [0.4, if tags.contains(&7) { 0.8 } else { 0.1 }][arm];
        bandit.update(&context, arm, rng.random_bool(rate)).unwrap();
    }
    let likes = |tags: &[u32]| Context::new().tags("likes", tags);
    assert_eq!(
        [[1, 7], [1, 2]].map(|tags| leader(&bandit, &likes(&tags))),
        [1, 0]
    );
    assert_eq!(
        rates(&bandit, &likes(&[7, 1, 7])),
        rates(&bandit, &likes(&[1, 7]))
    );
    assert_eq!(rates(&bandit, &likes(&[])), rates(&bandit, &Context::new()));
}

#[test]
fn adding_describing_and_removing_an_item_visit_no_other() {
    let mut shop = shop();
    let mut cycle = || {
        shop.add_arm(500).unwrap();
        shop.set_attributes(500, &item(1, 1)).unwrap();
        shop.remove_arm(500).unwrap();
    };
    cycle();
    let usage = allocation_counter::measure(cycle);
    assert!(usage.bytes_total < 1_000, "{usage:?}");
}
