//! Worlds that are drawn at random, each from its number.
//!
//! The log-odds of a success is a sum of effects of the arm, of one or two categories, and of any
//! further features. A world's family gives it one difficulty for certain. Most others may come as well.

mod features;

use std::fmt;
use std::ops::Range;

use multiarm::contextual::Context;
use multiarm::rand::distr::weighted::WeightedIndex;
use multiarm::rand::{Rng, RngExt, SeedableRng};
use multiarm::sim::Environment;
use multiarm::{Generator, RewardScale};

use super::{log_uniform, logistic, logit, noise, normal, normals};
use features::{Attributes, Extra};

const SMALLEST_SEGMENT: f64 = 0.003;

/// The chance that a world has a difficulty that is not its family's.
const MIXING: f64 = 0.15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Segments,
    Amounts,
    Late,
    Outage,
    NewArm,
    Numbers,
    Useless,
    Attributes,
    Vectors,
    Tags,
}

pub const FAMILIES: [Family; 10] = [
    Family::Segments,
    Family::Amounts,
    Family::Late,
    Family::Outage,
    Family::NewArm,
    Family::Numbers,
    Family::Useless,
    Family::Attributes,
    Family::Vectors,
    Family::Tags,
];

/// Turns a chance of success into an amount: `offset + unit × size`.
#[derive(Clone)]
struct Amounts {
    offset: f64,
    /// Negative if lower amounts are better.
    unit: f64,
    /// If so, each play has a size around the rate. If not, a success has a size around 1.
    dense: bool,
    sigma: f64,
    scale: RewardScale,
}

#[derive(Clone)]
pub struct RandomWorld {
    pub plays: u64,
    arms: usize,
    base_rate: f64,
    spread: f64,
    /// A cell is a pair of a segment and a device.
    devices: usize,
    cells: WeightedIndex<f64>,
    shares: Vec<f64>,
    /// For each cell, each arm's log-odds.
    log_odds: Vec<Vec<f64>>,
    amounts: Option<Amounts>,
    miss_lag: u64,
    /// An arm, and the plays in which it always fails.
    outage: Option<(usize, Range<u64>)>,
    last_arm_from: u64,
    extra: Option<Extra>,
    attributes: Option<Attributes>,
    useless: bool,
    // The present visitor.
    cell: usize,
    chances: Vec<f64>,
    token: u64,
    succeeded: bool,
}

impl RandomWorld {
    pub fn new(family: Family, number: u64) -> Self {
        let rng = &mut Generator::seed_from_u64(number << 8 | family as u64);
        let has = |rng: &mut Generator, other| rng.random_bool(MIXING) || family == other;
        let described = family == Family::Attributes;
        let arms = rng.random_range(if described { 8..=40 } else { 2..=8 });
        let segments = rng.random_range(2..=12);
        let devices = if rng.random() { 3 } else { 1 };
        let base_rate = logistic(rng.random_range(logit(0.001)..logit(0.99)));
        // Rare outcomes need more plays before anything can be learned.
        let plays = (300.0 / base_rate.min(1.0 - base_rate)).clamp(20_000.0, 100_000.0) as u64;
        let part = |rng: &mut Generator, low, high| {
            (rng.random_range::<f64, _>(low..high) * plays as f64) as u64
        };

        let sizes: Vec<_> = (0..segments)
            .map(|_| log_uniform(rng, 0.001, 1.0))
            .collect();
        let free = (1.0 - SMALLEST_SEGMENT * segments as f64) / sizes.iter().sum::<f64>();
        let share =
            |cell: usize| (SMALLEST_SEGMENT + free * sizes[cell / devices]) / devices as f64;
        let shares: Vec<_> = (0..segments * devices).map(share).collect();

        let spread = f64::from(rng.random_bool(0.75)) * log_uniform(rng, 0.1, 1.0);
        let mut log_odds = draw_log_odds(rng, [arms, segments, devices], base_rate, spread);
        let attributes = described.then(|| Attributes::new(rng, &mut log_odds, devices));
        let overall = |arm: &usize| {
            let cells = shares.iter().zip(&log_odds);
            cells
                .map(|(share, row)| share * logistic(row[*arm]))
                .sum::<f64>()
        };
        let leader = (0..arms).max_by(|a, b| overall(a).total_cmp(&overall(b)));
        let start = part(rng, 0.1, 0.5);
        let down = start..start + part(rng, 0.002, 0.02);
        Self {
            amounts: has(rng, Family::Amounts).then(|| Amounts::new(rng)),
            miss_lag: u64::from(has(rng, Family::Late)) * part(rng, 0.005, 0.06),
            outage: leader.filter(|_| family == Family::Outage).zip(Some(down)),
            last_arm_from: u64::from(has(rng, Family::NewArm)) * part(rng, 0.2, 0.6),
            extra: match family {
                Family::Numbers => Some(Extra::numbers(rng, arms)),
                Family::Vectors => Some(Extra::vector(rng, arms)),
                Family::Tags => Some(Extra::tags(rng, arms)),
                _ => None,
            },
            attributes,
            useless: has(rng, Family::Useless),
            cells: WeightedIndex::new(&shares).expect("the shares are positive"),
            plays,
            arms,
            base_rate,
            spread,
            devices,
            shares,
            log_odds,
            cell: 0,
            chances: vec![0.0; arms],
            token: 0,
            succeeded: false,
        }
    }

    /// The arm whose rate changes during a run, if one does.
    pub fn unsteady_arm(&self) -> Option<usize> {
        Some(self.outage.as_ref()?.0)
    }

    fn amount(&self, size: f64) -> f64 {
        let amounts = self.amounts.as_ref();
        amounts.map_or(size, |amounts| amounts.offset + amounts.unit * size)
    }
}

/// Each cell's log-odds for each arm. `spread` is the deviation of what changes the best arm.
fn draw_log_odds(rng: &mut Generator, sizes: [usize; 3], rate: f64, spread: f64) -> Vec<Vec<f64>> {
    let [arms, segments, devices] = sizes;
    let (between_arms, between_values) = (rng.random_range(0.1..0.5), rng.random_range(0.0..0.6));
    let by_arm = normals(rng, arms, between_arms);
    let mut effects = |values: usize, spread: f64| -> Vec<Vec<f64>> {
        let row = |_| {
            let shared = normal(rng, between_values);
            (0..arms).map(|_| shared + normal(rng, spread)).collect()
        };
        (0..values).map(row).collect()
    };
    let mut by_segment = effects(segments, spread);
    let by_device = effects(devices, if devices > 1 { spread / 2.0 } else { 0.0 });
    // One effect may be far larger than the others suggest, and effects may not add up.
    if rng.random_bool(0.3) {
        let (segment, arm) = (rng.random_range(0..segments), rng.random_range(0..arms));
        by_segment[segment][arm] += rng.random_range(1.0..2.5);
    }
    let joint = f64::from(rng.random_bool(0.2)) * spread / 2.0;
    let row = |cell: usize| {
        let one = |arm: usize| {
            let own = by_segment[cell / devices][arm] + by_device[cell % devices][arm];
            logit(rate) + by_arm[arm] + own + normal(rng, joint)
        };
        (0..arms).map(one).collect()
    };
    (0..segments * devices).map(row).collect()
}

impl Amounts {
    fn new(rng: &mut Generator) -> Self {
        let unit = log_uniform(rng, 0.1, 1_000.0) * if rng.random() { 1.0 } else { -1.0 };
        let offset = f64::from(rng.random_bool(0.7)) * unit * rng.random_range(-3.0..3.0);
        // The stated scale may start below a miss, and may end short of the largest amounts.
        let below = f64::from(rng.random::<bool>()) * rng.random_range(0.0..0.3);
        let above = rng.random_range(1.0..4.0);
        let dense = rng.random_bool(0.3);
        Self {
            offset,
            unit,
            dense,
            sigma: f64::from(dense || rng.random()) * rng.random_range(0.2..0.8),
            scale: RewardScale::new(offset - below * unit, offset + above * unit)
                .expect("the ends differ"),
        }
    }
}

impl Environment for RandomWorld {
    fn arms(&self) -> usize {
        self.arms
    }

    fn scale(&self) -> Option<RewardScale> {
        Some(self.amounts.as_ref()?.scale)
    }

    fn live(&self, play: u64) -> Range<usize> {
        0..self.arms - usize::from(play < self.last_arm_from)
    }

    fn arrive(&mut self, play: u64, rng: &mut Generator) {
        (self.cell, self.token) = (rng.sample(&self.cells), rng.next_u64());
        self.chances.copy_from_slice(&self.log_odds[self.cell]);
        if let Some(extra) = &mut self.extra {
            extra.draw(rng, &mut self.chances);
        }
        for chance in &mut self.chances {
            *chance = logistic(*chance);
        }
        if let Some((arm, _)) = self
            .outage
            .as_ref()
            .filter(|(_, down)| down.contains(&play))
        {
            self.chances[*arm] = 0.0;
        }
    }

    fn context(&self) -> Context {
        let mut context = Context::new().category("segment", self.cell / self.devices);
        if self.devices > 1 {
            context = context.category("device", self.cell % self.devices);
        }
        if let Some(extra) = &self.extra {
            context = extra.add_to(context);
        }
        if self.useless {
            context = context
                .category("referrer", self.token % 50)
                .category("user", (self.token >> 8) % 20_000)
                .number("hour", (self.token >> 32) % 24);
        }
        context
    }

    fn attributes(&self, arm: usize) -> Option<Context> {
        match &self.attributes {
            Some(attributes) => Some(attributes.of(arm)),
            None => self.extra.as_ref()?.attributes(arm),
        }
    }

    fn segment(&self) -> Option<usize> {
        Some(self.cell)
    }

    /// A gap that an even split of the cell's plays could not show is no fault: that is one within
    /// four standard errors of yes/no results.
    fn tolerance(&self) -> f64 {
        let best = self.chances.iter().copied().fold(0.0, f64::max);
        let each = self.shares[self.cell] * self.plays as f64 / self.arms as f64;
        let variance = best * (1.0 - best) + 1.0 / each;
        (self.amount(4.0 * (2.0 * variance / each).sqrt()) - self.amount(0.0)).abs()
    }

    fn rate(&self, arm: usize, _: u64) -> f64 {
        self.amount(self.chances[arm])
    }

    fn reward(&mut self, arm: usize, _: u64, rng: &mut Generator) -> f64 {
        self.succeeded = rng.random::<f64>() < self.chances[arm];
        let size = match &self.amounts {
            Some(amounts) if amounts.dense => self.chances[arm] * noise(rng, amounts.sigma),
            Some(amounts) => f64::from(self.succeeded) * noise(rng, amounts.sigma),
            None => f64::from(self.succeeded),
        };
        self.amount(size)
    }

    fn delay(&self, _: u64) -> u64 {
        if self.succeeded { 0 } else { self.miss_lag }
    }
}

impl fmt::Display for RandomWorld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (arms, cells, rate) = (self.arms, self.shares.len(), 100.0 * self.base_rate);
        write!(f, "{} plays, {arms} arms, {cells} cells", self.plays)?;
        write!(f, ", rate {rate:.1}%, spread {:.2}", self.spread)?;
        if let Some(Amounts { dense, scale, .. }) = &self.amounts {
            let kind = if *dense { "dense" } else { "sparse" };
            write!(
                f,
                ", {kind} amounts from {:.1} to {:.1}",
                scale.worst(),
                scale.best()
            )?;
        }
        if self.miss_lag > 0 {
            write!(f, ", misses {} late", self.miss_lag)?;
        }
        if let Some((_, down)) = &self.outage {
            write!(f, ", outage in {down:?}")?;
        }
        if self.last_arm_from > 0 {
            write!(f, ", new arm at {}", self.last_arm_from)?;
        }
        if let Some(extra) = &self.extra {
            write!(f, ", {extra}")?;
        }
        if let Some(attributes) = &self.attributes {
            write!(f, ", {attributes}")?;
        }
        if self.useless {
            write!(f, ", useless features")?;
        }
        Ok(())
    }
}
