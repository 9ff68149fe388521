//! What a random world may have beyond its categories: numbers, a vector or tags for each visitor,
//! and attributes for each arm.

use std::fmt;

use multiarm::Generator;
use multiarm::contextual::Context;
use multiarm::rand::RngExt;

use super::super::{log_uniform, normal, normals};

const NUMBERS: [&str; 10] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];

/// The directions in which a vector varies most.
const THEMES: usize = 4;

/// Features of a visitor that add to each arm's log-odds in a straight line.
#[derive(Clone)]
pub struct Extra {
    kind: Kind,
    /// For each arm, its slope on each of the `parts`.
    slopes: Vec<Vec<f64>>,
    /// The present visitor's features, as the effects see them.
    parts: Vec<f64>,
    /// The same, as the bandit sees them.
    values: Vec<f64>,
}

#[derive(Clone)]
enum Kind {
    /// Numbers that share a common part. Each has a mean and a deviation.
    Numbers {
        correlation: f64,
        units: Vec<(f64, f64)>,
    },
    /// A mix of a few themes and of noise, around a centre, as an embedding is.
    Vector {
        themes: Vec<Vec<f64>>,
        centre: Vec<f64>,
        norm: f64,
        /// Whether each arm is described by a vector of the same space.
        described: bool,
    },
    /// Each tag has this chance of being there.
    Tags { chances: Vec<f64> },
}

impl Extra {
    fn new(kind: Kind, slopes: Vec<Vec<f64>>) -> Self {
        let zeros = vec![0.0; slopes[0].len()];
        Self {
            kind,
            slopes,
            parts: zeros.clone(),
            values: zeros,
        }
    }

    pub fn numbers(rng: &mut Generator, arms: usize) -> Self {
        let count = rng.random_range(2..=NUMBERS.len());
        let slope = rng.random_range(0.2..0.7) / (count as f64).sqrt();
        let unit = |rng: &mut Generator| (normal(rng, 100.0), log_uniform(rng, 0.01, 1_000.0));
        let kind = Kind::Numbers {
            correlation: [0.0, 0.5, 0.95, 0.995][rng.random_range(0..4)],
            units: (0..count).map(|_| unit(rng)).collect(),
        };
        Self::new(
            kind,
            (0..arms).map(|_| normals(rng, count, slope)).collect(),
        )
    }

    /// In a fifth of worlds the vector is useless.
    pub fn vector(rng: &mut Generator, arms: usize) -> Self {
        let length = log_uniform(rng, 8.0, 200.0) as usize;
        let unit = (length as f64).sqrt().recip();
        let themes: Vec<_> = (0..THEMES).map(|_| normals(rng, length, unit)).collect();
        let slope = f64::from(rng.random_bool(0.8)) * rng.random_range(0.2..0.8);
        let mut slopes = vec![vec![0.0; length]; arms];
        for slopes in &mut slopes {
            add_themes(rng, &themes, slope, slopes);
        }
        let offset = rng.random_range(0.0..2.0) * unit;
        let kind = Kind::Vector {
            centre: normals(rng, length, offset),
            norm: log_uniform(rng, 0.1, 100.0),
            described: rng.random() && slope > 0.0,
            themes,
        };
        Self::new(kind, slopes)
    }

    pub fn tags(rng: &mut Generator, arms: usize) -> Self {
        let count = rng.random_range(3..=30);
        let chances: Vec<_> = (0..count).map(|_| log_uniform(rng, 0.01, 0.4)).collect();
        let slope = rng.random_range(0.0..0.6);
        let slopes = (0..arms).map(|_| normals(rng, count, slope)).collect();
        Self::new(Kind::Tags { chances }, slopes)
    }

    /// Draws a visitor's features, and adds their effects to each arm's log-odds.
    pub fn draw(&mut self, rng: &mut Generator, log_odds: &mut [f64]) {
        let (parts, values) = (&mut self.parts, &mut self.values);
        match &self.kind {
            Kind::Numbers { correlation, units } => {
                let common = normal(rng, correlation.sqrt());
                parts.fill_with(|| normal(rng, 1.0));
                let middle = parts.iter().sum::<f64>() / parts.len() as f64;
                for ((value, own), (mean, deviation)) in values.iter_mut().zip(parts).zip(units) {
                    *value = mean + deviation * (common + (1.0 - correlation).sqrt() * *own);
                    // Centred, the own parts can be read exactly from the numbers.
                    *own -= middle;
                }
            }
            Kind::Vector {
                themes,
                centre,
                norm,
                ..
            } => {
                let reach = (parts.len() as f64).sqrt().recip();
                parts.fill_with(|| reach * (2.0 * rng.random::<f64>() - 1.0));
                add_themes(rng, themes, 0.5, parts);
                for ((value, part), centre) in values.iter_mut().zip(parts).zip(centre) {
                    *value = norm * (centre + *part);
                }
            }
            Kind::Tags { chances } => {
                for (part, &chance) in parts.iter_mut().zip(chances) {
                    *part = f64::from(rng.random_bool(chance));
                }
            }
        }
        for (log_odds, slopes) in log_odds.iter_mut().zip(&self.slopes) {
            let terms = slopes.iter().zip(&self.parts);
            *log_odds += terms.map(|(slope, part)| slope * part).sum::<f64>();
        }
    }

    pub fn add_to(&self, context: Context) -> Context {
        match self.kind {
            Kind::Numbers { .. } => {
                let named = NUMBERS.iter().zip(&self.values);
                named.fold(context, |context, (name, &value)| {
                    context.number(name, value)
                })
            }
            Kind::Vector { .. } => context.vector("embedding", &single(&self.values)),
            Kind::Tags { .. } => {
                let present = (0..self.parts.len()).filter(|&tag| self.parts[tag] > 0.0);
                context.tags("likes", present)
            }
        }
    }

    pub fn attributes(&self, arm: usize) -> Option<Context> {
        let described = matches!(
            self.kind,
            Kind::Vector {
                described: true,
                ..
            }
        );
        described.then(|| Context::new().vector("item", &single(&self.slopes[arm])))
    }
}

/// Adds each theme to `vector`, times a normal draw of this deviation.
fn add_themes(rng: &mut Generator, themes: &[Vec<f64>], deviation: f64, vector: &mut [f64]) {
    for theme in themes {
        let weight = normal(rng, deviation);
        for (sum, coordinate) in vector.iter_mut().zip(theme) {
            *sum += weight * coordinate;
        }
    }
}

fn single(vector: &[f64]) -> Vec<f32> {
    vector.iter().map(|&coordinate| coordinate as f32).collect()
}

impl fmt::Display for Extra {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.parts.len();
        match self.kind {
            Kind::Numbers { correlation, .. } => {
                write!(f, "{count} numbers correlated at {correlation}")
            }
            Kind::Vector {
                norm, described, ..
            } => {
                let arms = if described {
                    ", and one for each arm"
                } else {
                    ""
                };
                write!(f, "a vector of {count} with a norm near {norm:.1}{arms}")
            }
            Kind::Tags { .. } => write!(f, "{count} tags"),
        }
    }
}

/// Each arm's kind, and its price in standard deviations of the logarithm.
#[derive(Clone)]
pub struct Attributes {
    arms: Vec<(usize, f64)>,
    /// The deviation of their effects, which is 0 in a quarter of worlds.
    strength: f64,
}

impl Attributes {
    /// Adds their effects, alone and with the segment, to each cell's `log_odds`.
    pub fn new(rng: &mut Generator, log_odds: &mut [Vec<f64>], devices: usize) -> Self {
        let kinds = rng.random_range(2..=6);
        let strength = f64::from(rng.random_bool(0.75)) * rng.random_range(0.1..0.6);
        let arm = |_| (rng.random_range(0..kinds), normal(rng, 1.0));
        let arms: Vec<_> = (0..log_odds[0].len()).map(arm).collect();
        let (by_kind, by_price) = (normals(rng, kinds, strength), normal(rng, strength));
        for segment in log_odds.chunks_mut(devices) {
            let with_kind = normals(rng, kinds, strength);
            let slope = by_price + normal(rng, strength / 2.0);
            for cell in segment {
                for (log_odds, &(kind, price)) in cell.iter_mut().zip(&arms) {
                    *log_odds += by_kind[kind] + with_kind[kind] + slope * price;
                }
            }
        }
        Self { arms, strength }
    }

    pub fn of(&self, arm: usize) -> Context {
        let (kind, price) = self.arms[arm];
        Context::new()
            .category("kind", kind)
            .number("price", 40.0 * (0.5 * price).exp())
    }
}

impl fmt::Display for Attributes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "attributes of strength {:.2}", self.strength)
    }
}
