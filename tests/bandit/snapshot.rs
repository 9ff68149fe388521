//! Saving, restoring, and policies named in config files.

use multiarm::policy::{Arms, Memory, Policy, PolicyConfig, Thompson, Wrapper};
use multiarm::{Bandit, Error, Generator, Posterior, Prior, RewardScale, Snapshot};
use serde_json::{Value, json};

use crate::{POLICIES, assert_even, bandit, counts, play};

const RATES: [f64; 5] = [0.2, 0.5, 0.3, 0.45, 0.4];
/// One snapshot for each policy, as version 1 wrote them. Never rewrite these files.
const V1_JSON: &str = include_str!("../data/bandits_v1.json");
const V1_POSTCARD: &[u8] = include_bytes!("../data/bandits_v1.postcard");
/// The same for version 2, and then one with every option, and one with a floor and a learned prior.
const V2_JSON: &str = include_str!("../data/bandits_v2.json");
const V2_POSTCARD: &[u8] = include_bytes!("../data/bandits_v2.postcard");
/// For version 3, one for each policy, one with every option, and one whose scale has widened.
const V3_JSON: &str = include_str!("../data/bandits_v3.json");
const V3_POSTCARD: &[u8] = include_bytes!("../data/bandits_v3.postcard");

/// Has fading evidence, fractions, a late arm with its own prior, and unanswered plays.
fn lived_in(policy: PolicyConfig, rounds: usize) -> Bandit<usize> {
    let builder = Bandit::builder(0..4)
        .policy(policy.build().unwrap())
        .seed(1);
    let mut bandit = builder
        .prior(Prior::new(0.5, 2.0).unwrap())
        .half_life(1_000)
        .build()
        .unwrap();
    play(&mut bandit, &RATES, rounds, 1);
    bandit.remove_arm(0).unwrap();
    bandit
        .add_arm_with_prior(4, Prior::new(3.0, 7.0).unwrap())
        .unwrap();
    bandit.update(2, 0.6).unwrap();
    bandit.select_many(3);
    bandit
}

/// Has a widened scale, a half-life, a prior to learn, and an arm that is being probed.
fn with_every_option() -> Bandit<usize> {
    let builder = Bandit::builder(0..2).scale(RewardScale::new(10, 0).unwrap());
    let builder = builder.half_life(1_000).detect_changes();
    let mut bandit = builder.seed(1).build().unwrap();
    bandit.add_arm_with_prior(2, Prior::default()).unwrap();
    for amount in [[1; 40], [20; 40]].concat() {
        bandit.select_among([0]).unwrap();
        bandit.update(0, amount).unwrap();
    }
    assert!(bandit.report().arms[0].change.unwrap().probing);
    bandit
}

fn restore_json(value: Value) -> Result<Bandit<usize>, String> {
    serde_json::from_value(value).map_err(|error| error.to_string())
}

#[test]
fn a_restart_changes_no_decision_rule() {
    for policy in POLICIES {
        for (rounds, more) in [(10, 0), (150, 0), (150, 200), (600, 5)] {
            let mut original = lived_in(policy, rounds);
            play(&mut original, &RATES, more, 2);
            let from_json = serde_json::from_str(&serde_json::to_string(&original).unwrap());
            let from_postcard = postcard::from_bytes(&postcard::to_stdvec(&original).unwrap());
            let mut copies: [Bandit<usize>; 2] = [from_json.unwrap(), from_postcard.unwrap()];
            assert!(
                copies
                    .iter()
                    .all(|copy| copy.snapshot() == original.snapshot())
            );
            for round in 0..400 {
                let law = original.probabilities();
                assert!(
                    copies.iter().all(|copy| copy.probabilities() == law),
                    "{policy:?}, {round}"
                );
                // Thompson's index is not saved, so its draws may differ while its law does not.
                let mut first = None;
                for bandit in copies.iter_mut().chain([&mut original]) {
                    bandit.reseed(round);
                    let chosen = bandit.select();
                    let arm = *first.get_or_insert(chosen);
                    assert!(
                        arm == chosen || policy == PolicyConfig::Thompson,
                        "{policy:?}, {round}"
                    );
                    if arm != chosen {
                        bandit.cancel(chosen).unwrap();
                        bandit.select_among([arm]).unwrap();
                    }
                    bandit.update(arm, round % 3 == 0).unwrap();
                }
            }
        }
    }
}

#[test]
fn version_1_files_open_whole() {
    let stored: Vec<Value> = serde_json::from_str(V1_JSON).unwrap();
    let from_json: Vec<Bandit<usize>> = serde_json::from_str(V1_JSON).unwrap();
    let from_postcard: Vec<Bandit<usize>> = postcard::from_bytes(V1_POSTCARD).unwrap();
    assert_eq!(from_json.len(), POLICIES.len());
    for ((bandit, twin), stored) in from_json.iter().zip(&from_postcard).zip(&stored) {
        assert_eq!(bandit.snapshot(), twin.snapshot());
        let stored = &stored["v1"];
        for ((_, posterior), arm) in bandit.iter().zip(stored["arms"].as_array().unwrap()) {
            let number = |place| arm.pointer(place).unwrap().as_f64().unwrap();
            let alpha = number("/prior/alpha") + number("/successes");
            let beta = number("/prior/beta") + number("/failures");
            assert_eq!((posterior.alpha(), posterior.beta()), (alpha, beta));
            assert_eq!(posterior.plays() as f64, number("/plays"));
        }
        let saved = &serde_json::to_value(bandit).unwrap()["v3"]["bandit"];
        assert_eq!(saved["policy"]["config"], stored["policy"]);
        assert_eq!(saved["prior"], json!([0.5, 2.0]));
        assert_eq!(saved["fade"]["half_life"], 1_000);
        let plays = |field: &str| stored["fade"][field].as_u64().unwrap();
        let since_step = plays("elapsed") + plays("selections");
        let stepped_at = saved["fade"]["stepped_at"].as_u64().unwrap();
        assert_eq!(saved["time"], stepped_at + since_step);
        assert!(bandit.arms().eq(&[3, 1, 2, 4]));
        assert_eq!(
            bandit.posterior(4).unwrap().prior(),
            Prior::new(3.0, 7.0).unwrap()
        );
    }
    assert_eq!(from_json[5].commitment(), Some(&4));
}

#[test]
fn version_2_files_open_whole() {
    let stored: Value = serde_json::from_str(V2_JSON).unwrap();
    let from_json: Vec<Bandit<usize>> = serde_json::from_str(V2_JSON).unwrap();
    let from_postcard: Vec<Bandit<usize>> = postcard::from_bytes(V2_POSTCARD).unwrap();
    assert_eq!(from_json.len(), POLICIES.len() + 2);
    for bandits in [from_json, from_postcard] {
        for (bandit, stored) in bandits.iter().zip(stored.as_array().unwrap()) {
            assert_eq!(
                serde_json::to_value(bandit).unwrap()["v3"]["bandit"],
                stored["v2"]
            );
        }
    }
}

#[test]
fn version_3_files_open_whole() {
    let stored: Value = serde_json::from_str(V3_JSON).unwrap();
    let from_json: Vec<Bandit<usize>> = serde_json::from_str(V3_JSON).unwrap();
    let from_postcard: Vec<Bandit<usize>> = postcard::from_bytes(V3_POSTCARD).unwrap();
    assert_eq!(from_json.len(), POLICIES.len() + 2);
    for bandits in [from_json, from_postcard] {
        assert_eq!(serde_json::to_value(bandits).unwrap(), stored);
    }
}

#[test]
fn the_stated_scale_and_a_prior_within_it_survive() {
    for arms in [3, 40] {
        let scale = RewardScale::new(30_000, 0).unwrap();
        let mut bandit = Bandit::builder(0..arms)
            .scale(scale)
            .seed(1)
            .build()
            .unwrap();
        for play in 0..2_000 {
            let arm = bandit.select();
            bandit.update(arm, 100 + 10 * arm + play % 40).unwrap();
        }
        bandit.update(1, 600_000).unwrap();
        let restored = restore_json(serde_json::to_value(&bandit).unwrap()).unwrap();
        assert_eq!(restored.snapshot(), bandit.snapshot());
        for (_, posterior) in &bandit {
            let read: Posterior =
                postcard::from_bytes(&postcard::to_stdvec(posterior).unwrap()).unwrap();
            assert!((read.variance() / posterior.variance() - 1.0).abs() < 1e-6);
            assert_eq!(read.mean(), posterior.mean());
        }
        let restored = restored.share();
        drop(restored.play_among([0]).unwrap());
        bandit.update(0, 30_000).unwrap();
        assert_eq!(restored.lock().posterior(0), bandit.posterior(0));
    }
}

#[test]
fn replicas_of_one_snapshot_do_not_move_in_step() {
    let snapshot = bandit(PolicyConfig::Thompson, 4, 1).snapshot();
    assert_even(
        &counts(4, 500, || snapshot.clone().restore().unwrap().select()),
        "first choices",
    );
}

#[track_caller]
fn assert_refused(mut snapshot: Value, place: &str, bad: Value, cause: &str) {
    *snapshot.pointer_mut(place).unwrap() = bad;
    let message = restore_json(snapshot).unwrap_err();
    assert!(message.contains(cause), "{place}: {message}");
}

#[test]
fn a_corrupt_version_1_file_is_refused_with_its_cause() {
    let good: Vec<Value> = serde_json::from_str(V1_JSON).unwrap();
    let typo = json!({"alpha": 1, "bta": 1});
    for (policy, place, bad, cause) in [
        (0, "arms", json!([]), "no arms"),
        (0, "arms/1/arm", json!(3), "arm 3 appears twice"),
        (0, "arms/1/successes", json!(-1.0), "successes is -1"),
        (0, "arms/1/failures", json!(1e9), "at position 1, the sum"),
        (0, "arms/1/plays", json!(u64::MAX), "at most 1e15"),
        (0, "arms/0/prior/beta", json!(0.0), "beta is 0"),
        (0, "prior/alpha", json!(1e300), "alpha is 1e300"),
        (0, "prior", typo, "unknown field `bta`"),
        (0, "fade/half_life", json!(0), "half-life is 0"),
        (0, "fade/elapsed", json!(u64::MAX), "fading step"),
        (0, "fade", json!(null), "equal to"),
        (0, "policy_counts", json!([1]), "memory"),
        (2, "policy_counts", json!([0, 1, 1, 2]), "one place"),
        (2, "policy_amounts/0", json!(2.0), "shortfall"),
        (3, "policy/epsilon_greedy/epsilon", json!(2), "epsilon is 2"),
        (4, "policy_counts", json!([5, 9, 1]), "position 9"),
        (5, "policy_counts", json!([0, 0, 0, 0, 4]), "commitment"),
        (8, "policy_counts/0", json!(u64::MAX), "the time is"),
        (8, "policy_amounts/0", json!(-1.0), "memory"),
    ] {
        assert_refused(good[policy].clone(), &format!("/v1/{place}"), bad, cause);
    }
}

#[test]
fn a_corrupt_snapshot_is_refused_with_its_cause() {
    let good = serde_json::to_value(lived_in(PolicyConfig::Thompson, 150)).unwrap();
    let huge = || json!(u64::MAX);
    for (place, bad, cause) in [
        ("arms/1/posterior/products", json!(1e3), "sum of products"),
        (
            "arms/1/in_flight",
            huge(),
            "position 1, the number in flight",
        ),
        ("arms/1/fading_lag", huge(), "fading lag"),
        ("policy/selections", huge(), "number of selections"),
        ("time", huge(), "the time is"),
        ("scale", json!([1, 1]), "best value"),
    ] {
        assert_refused(good.clone(), &format!("/v3/bandit/{place}"), bad, cause);
    }
    assert!(
        restore_json(json!({"arms": []}))
            .unwrap_err()
            .contains("multiarm snapshot")
    );
}

#[test]
fn a_newer_snapshot_says_so_in_either_format() {
    assert!(
        restore_json(json!({"v4": {"unheard of": [1]}}))
            .unwrap_err()
            .contains("version is 4, newer")
    );
    let newer: Snapshot<usize> = postcard::from_bytes(&[3, 9, 9, 9]).unwrap();
    assert!(
        newer
            .restore()
            .unwrap_err()
            .to_string()
            .contains("version is 4, newer")
    );
}

#[test]
fn damaged_bytes_are_refused_or_give_a_working_bandit() {
    let plain = POLICIES.map(|policy| lived_in(policy, 150));
    for original in plain.into_iter().chain([with_every_option()]) {
        let (text, bytes) = (
            serde_json::to_vec(&original).unwrap(),
            postcard::to_stdvec(&original).unwrap(),
        );
        assert!(
            (0..text.len())
                .all(|end| serde_json::from_slice::<Bandit<usize>>(&text[..end]).is_err())
        );
        assert!(
            (0..bytes.len())
                .all(|end| postcard::from_bytes::<Bandit<usize>>(&bytes[..end]).is_err())
        );
        for bit in 0..8 * bytes.len() {
            let mut damaged = bytes.clone();
            damaged[bit / 8] ^= 1 << (bit % 8);
            if let Ok(mut bandit) = postcard::from_bytes::<Bandit<usize>>(&damaged) {
                let arm = bandit.select();
                bandit.update(arm, false).unwrap();
            }
        }
    }
}

/// Takes the arms in turn.
struct Cycle(u64);

impl Policy for Cycle {
    fn select(&mut self, arms: &Arms, _: &mut Generator) -> usize {
        self.0 += 1;
        arms.iter().nth(self.0 as usize % arms.count()).unwrap().0
    }

    fn save(&self) -> Memory {
        Memory {
            counts: vec![self.0],
            amounts: Vec::new(),
        }
    }

    fn load(&mut self, memory: &Memory, _: &[Posterior]) -> Result<(), Error> {
        memory.check_lengths(1, 0)?;
        self.0 = memory.counts[0];
        Ok(())
    }
}

#[test]
fn a_users_policy_is_restored_by_passing_it_in() {
    let mut original = Bandit::builder(0..5).policy(Cycle(0)).build().unwrap();
    play(&mut original, &RATES, 2, 1);
    let snapshot = original.snapshot();
    assert!(
        snapshot
            .clone()
            .restore()
            .unwrap_err()
            .to_string()
            .contains("restore_with")
    );
    assert_eq!(snapshot.clone().restore_with(Cycle(0)).unwrap().select(), 3);
    assert!(
        snapshot
            .restore_with(Thompson::new())
            .unwrap()
            .iter()
            .eq(original.iter())
    );
}

/// Saves numbers of either sign, and always chooses the last arm.
struct Signed(Vec<f64>);

impl Policy for Signed {
    fn select(&mut self, arms: &Arms, _: &mut Generator) -> usize {
        arms.count() - 1
    }

    fn save(&self) -> Memory {
        let (counts, amounts) = (vec![7], self.0.clone());
        Memory { counts, amounts }
    }

    fn load(&mut self, memory: &Memory, _: &[Posterior]) -> Result<(), Error> {
        memory.check_lengths(1, self.0.len())?;
        self.0.clone_from(&memory.amounts);
        Ok(())
    }
}

struct Stateless;

impl Policy for Stateless {
    fn select(&mut self, _: &Arms, _: &mut Generator) -> usize {
        0
    }
}

#[test]
fn state_goes_only_to_the_policy_that_saved_it() {
    let saved_by = |policy: Box<dyn Policy>| {
        let mut bandit = Bandit::builder(0..5).policy(policy).build().unwrap();
        play(&mut bandit, &RATES, 2, 1);
        bandit.snapshot()
    };
    let signed = saved_by(Signed(vec![-2.5]).into());
    let same = signed.clone().restore_with(Signed(vec![0.0])).unwrap();
    assert_eq!(same.snapshot(), signed);
    let moved = signed.restore_with(Stateless).unwrap();
    assert_eq!(moved.posterior(4).unwrap().plays(), 2);

    // These two have memories of the same lengths.
    let alike = saved_by(Signed(Vec::new()).into());
    assert_eq!(alike.restore_with(Cycle(0)).unwrap().select(), 1);
    let from_nothing = saved_by(Stateless.into()).restore_with(Cycle(0));
    assert_eq!(from_nothing.unwrap().select(), 1);

    let wrap = |inner| Wrapper::new(inner, |inner, arms, rng| inner.select(arms, rng));
    let wrapped = saved_by(wrap(Cycle(0)).into());
    assert_eq!(wrapped.restore_with(wrap(Cycle(0))).unwrap().select(), 3);
}

#[test]
fn a_users_state_in_version_1_is_given_back_or_left_behind() {
    let saved = |counts: Value| {
        let mut file = serde_json::from_str::<Value>(V1_JSON).unwrap()[0].take();
        file["v1"]["policy"] = json!(null);
        file["v1"]["policy_counts"] = counts;
        serde_json::from_value::<Snapshot<usize>>(file).unwrap()
    };
    // The arms are 3, 1, 2 and 4.
    assert_eq!(
        saved(json!([2])).restore_with(Cycle(0)).unwrap().select(),
        4
    );
    assert_eq!(saved(json!([])).restore_with(Cycle(0)).unwrap().select(), 1);
    assert_eq!(
        saved(json!([2])).restore_with(Stateless).unwrap().select(),
        3
    );
}

#[test]
fn priors_posteriors_and_scales_are_checked_when_read() {
    let posterior = Posterior::from_sums(Prior::new(2.0, 3.0).unwrap(), 4, 2.0, 1.0).unwrap();
    let values = (
        posterior,
        posterior.prior(),
        RewardScale::new(5, 0).unwrap(),
    );
    let bytes = postcard::to_stdvec(&values).unwrap();
    assert_eq!(postcard::from_bytes(&bytes), Ok(values));
    assert!(serde_json::from_value::<Prior>(json!({"alpha": -1, "beta": 1})).is_err());
    assert!(serde_json::from_value::<RewardScale>(json!({"worst": 1, "best": 1})).is_err());
    let mut stored = serde_json::to_value(posterior).unwrap();
    stored["plays"] = json!(1);
    assert!(serde_json::from_value::<Posterior>(stored).is_err());
}

#[test]
fn a_config_file_names_a_policy_and_refuses_typos() {
    #[derive(Debug, serde::Deserialize)]
    struct Settings {
        policy: PolicyConfig,
    }

    let read = |text| toml::from_str::<Settings>(text).map(|settings| settings.policy);
    assert_eq!(read("policy = 'kl_ucb'"), Ok(PolicyConfig::KlUcb));
    assert_eq!(
        read("[policy.gittins]"),
        Ok(PolicyConfig::Gittins { horizon: None })
    );
    let decreasing = PolicyConfig::EpsilonDecreasing {
        warm_up: 100,
        scale: None,
    };
    assert_eq!(
        read("policy.epsilon_decreasing.warm_up = 100"),
        Ok(decreasing)
    );
    for (text, cause) in [
        ("policy = 'thomson'", "unknown variant `thomson`"),
        ("policy.gittins.horizn = 5", "horizn"),
        ("policy.epsilon_greedy = {}", "missing field `epsilon`"),
        ("policy.fixed_exploration.plays_each = -1", "-1"),
    ] {
        assert!(read(text).unwrap_err().message().contains(cause), "{text}");
    }
    assert!(serde_json::from_str::<PolicyConfig>(r#"{"gittins": {"horizn": 5}}"#).is_err());
    assert!(
        read("policy.epsilon_greedy.epsilon = 10")
            .unwrap()
            .build()
            .is_err()
    );
}
