//! How each policy's cost grows with the arms.

use multiarm::policy::PolicyConfig;

use crate::timing::{median, plain, round_time, seasoned, seconds};

pub const POLICIES: [(&str, PolicyConfig); 8] = [
    ("Thompson", PolicyConfig::Thompson),
    ("Gittins", PolicyConfig::Gittins { horizon: None }),
    ("KL-UCB", PolicyConfig::KlUcb),
    ("UCB1", PolicyConfig::Ucb1),
    ("ε-greedy", PolicyConfig::EpsilonGreedy { epsilon: 0.1 }),
    (
        "ε-decreasing",
        PolicyConfig::EpsilonDecreasing {
            warm_up: 1_000,
            scale: None,
        },
    ),
    (
        "Fixed exploration",
        PolicyConfig::FixedExploration { plays_each: 10 },
    ),
    ("Win-stay, lose-shift", PolicyConfig::WinStayLoseShift),
];

fn time(policy: PolicyConfig, arms: usize, half_life: Option<u64>, seed: u64) -> f64 {
    let mut builder = plain(arms, seed).policy(policy.build().unwrap());
    if let Some(plays) = half_life {
        builder = builder.half_life(plays);
    }
    round_time(seasoned(builder, 0), 100_000)
}

/// A round at 10,000 arms, against one at 100.
pub fn rounds() {
    for (name, policy) in POLICIES {
        let time = |arms, seed| time(policy, arms, None, seed);
        let (large, small) = median(5, |seed| (time(10_000, seed), time(100, seed)));
        println!(
            "  {name}: {small:.0} ns, then {large:.0} ns, {:.1}×",
            large / small
        );
    }
}

/// A round with a half-life of 5,000, against one without.
pub fn half_life() {
    for (name, policy) in POLICIES {
        let ratios = [100, 100_000, 1_000_000].map(|arms| {
            let time = |half_life, seed| time(policy, arms, half_life, seed);
            let (fading, steady) = median(3, |seed| (time(Some(5_000), seed), time(None, seed)));
            format!("{:.1}× ({fading:.0} ns) at {arms} arms", fading / steady)
        });
        println!("  {name}: {}", ratios.join(", "));
    }
}

/// Adding n arms to a bandit in use and removing the n old ones. A ratio of 10 is linear.
pub fn turnover() {
    for (name, policy) in POLICIES {
        let time = |arms: usize, seed| {
            let mut bandit = seasoned(plain(arms, seed).policy(policy.build().unwrap()), 5);
            for _ in 0..2_000 {
                let arm = bandit.select();
                bandit.update(arm, false).unwrap();
            }
            seconds(|| {
                (arms..2 * arms).for_each(|arm| bandit.add_arm(arm).unwrap());
                (0..arms).for_each(|arm| _ = bandit.remove_arm(arm).unwrap());
                bandit.select()
            })
        };
        let (large, small) = median(3, |seed| (time(100_000, seed), time(10_000, seed)));
        println!(
            "  {name}: {:.0} ms at 100,000 arms, {:.0}× that at 10,000",
            1e3 * large,
            large / small
        );
    }
}
