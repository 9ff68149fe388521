//! Six arms and their requests, and one way to play both kinds of bandit.

use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::rngs::StdRng;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::replicated::{Replicable, Replicated};
use multiarm::{Bandit, Play, Shared};
use rand_distr::StandardNormal;

pub const ARMS: usize = 6;

/// The log-odds of a typical arm: routes answer 90% of requests, and stories get 4% of clicks.
pub const ROUTES: f64 = 2.2;
pub const STORIES: f64 = -3.2;

pub struct Request {
    pub context: Context,
    pub rates: [f64; ARMS],
}

/// Requests with a region of 4, a device of 3 and a size. Each arm has an effect on the log-odds
/// with a deviation of 0.3, and with context so has each feature on each arm.
pub fn requests<B: Kind>(level: f64, seed: u64, count: usize) -> Vec<Request> {
    let mut rng = StdRng::seed_from_u64(seed);
    let effects =
        [[(); 9]; ARMS].map(|arm| arm.map(|()| 0.3 * rng.sample::<f64, _>(StandardNormal)));
    let request = |_| {
        let (region, device) = (rng.random_range(0..4), rng.random_range(0..3));
        let size: f64 = rng.sample(StandardNormal);
        let rate = |effects: [f64; 9]| {
            let by_context = effects[1 + region] + effects[5 + device] + effects[8] * size;
            let score = level + effects[0] + by_context * f64::from(B::HAS_CONTEXT);
            1.0 / (1.0 + (-score).exp())
        };
        let context = Context::new()
            .category("region", region)
            .category("device", device);
        Request {
            context: context.number("size", size),
            rates: effects.map(rate),
        }
    };
    (0..count).map(request).collect()
}

pub trait Kind: Replicable<Arm = usize> {
    const NAME: &'static str;
    const HAS_CONTEXT: bool;

    fn build(arms: usize, seed: u64, detects_changes: bool) -> Self;
    fn shared(self) -> Shared<Self>;
    fn play_shared(shared: &Shared<Self>, context: &Context) -> Play<usize, Self>;
    fn play(replica: &Replicated<Self>, context: &Context) -> Play<usize, Self>;
    /// A play of one of the first `ARMS` arms.
    fn play_first(replica: &Replicated<Self>, context: &Context) -> Play<usize, Self>;
    fn tell(replica: &Replicated<Self>, context: &Context, arm: usize, is_hit: bool);
    fn summary(&self, context: &Context) -> multiarm::analysis::Report<usize>;
}

impl Kind for Bandit<usize> {
    const NAME: &'static str = "Bandit";
    const HAS_CONTEXT: bool = false;

    fn build(arms: usize, seed: u64, detects_changes: bool) -> Self {
        let builder = Self::builder(0..arms).seed(seed);
        let builder = if detects_changes {
            builder.detect_changes()
        } else {
            builder
        };
        builder.build().unwrap()
    }

    fn shared(self) -> Shared<Self> {
        self.share()
    }

    fn play_shared(shared: &Shared<Self>, _: &Context) -> Play<usize> {
        shared.play()
    }

    fn play(replica: &Replicated<Self>, _: &Context) -> Play<usize> {
        replica.play()
    }

    fn play_first(replica: &Replicated<Self>, _: &Context) -> Play<usize> {
        replica.play_among(0..ARMS).unwrap()
    }

    fn tell(replica: &Replicated<Self>, _: &Context, arm: usize, is_hit: bool) {
        replica.update(arm, is_hit).unwrap();
    }

    fn summary(&self, _: &Context) -> multiarm::analysis::Report<usize> {
        self.report()
    }
}

impl Kind for ContextualBandit<usize> {
    const NAME: &'static str = "ContextualBandit";
    const HAS_CONTEXT: bool = true;

    fn build(arms: usize, seed: u64, detects_changes: bool) -> Self {
        let builder = Self::builder(0..arms).seed(seed);
        let builder = if detects_changes {
            builder.detect_changes()
        } else {
            builder
        };
        builder.build().unwrap()
    }

    fn shared(self) -> Shared<Self> {
        self.share()
    }

    fn play_shared(shared: &Shared<Self>, context: &Context) -> Play<usize, Self> {
        shared.play(context).unwrap()
    }

    fn play(replica: &Replicated<Self>, context: &Context) -> Play<usize, Self> {
        replica.play(context).unwrap()
    }

    fn play_first(replica: &Replicated<Self>, context: &Context) -> Play<usize, Self> {
        replica.play_among(context, 0..ARMS).unwrap()
    }

    fn tell(replica: &Replicated<Self>, context: &Context, arm: usize, is_hit: bool) {
        replica.update(context, arm, is_hit).unwrap();
    }

    fn summary(&self, context: &Context) -> multiarm::analysis::Report<usize> {
        self.report(context).unwrap()
    }
}

impl Request {
    /// Ends a play of it by a `draw` from 0 to 1, and gives the regret.
    pub fn answer<B: Kind>(&self, play: Play<usize, B>, draw: f64) -> f64 {
        let rate = self.rates[*play.arm()];
        play.finish(draw < rate).unwrap();
        self.rates.iter().copied().fold(0.0, f64::max) - rate
    }
}
