//! Contexts that are one vector, beside LinUCB. The arm of a vector's class pays 1, and the others 0.

use std::path::Path;

use multiarm::Generator;
use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::sim::Estimate;

use crate::Outcome;
use crate::datasets::{Cell, Dataset};
use crate::linucb::{LinUcb, dot};
use crate::timing::{micros, print_row, print_slowest};
use crate::worlds::normal;

/// LinUCB takes minutes with vectors that are longer than this.
const LONGEST_FOR_LINUCB: usize = 512;

struct Vectors {
    arms: usize,
    /// Each vector, and the arm that pays for it.
    rows: Vec<(Vec<f32>, usize)>,
}

/// A vector of normal draws, whose norm is about 1.
fn direction(rng: &mut Generator, length: usize) -> Vec<f32> {
    let deviation = (length as f64).sqrt().recip();
    (0..length).map(|_| normal(rng, deviation) as f32).collect()
}

impl Vectors {
    /// Twelve classes, each a cloud around its own centre.
    fn clouds(length: usize, rows: usize) -> Self {
        let (rng, arms) = (&mut Generator::seed_from_u64(0), 12);
        let centres: Vec<_> = (0..arms).map(|_| direction(rng, length)).collect();
        let row = |_| {
            let (arm, noise) = (rng.random_range(0..arms), direction(rng, length));
            let mixed = centres[arm]
                .iter()
                .zip(noise)
                .map(|(centre, noise)| 0.3 * centre + noise);
            (mixed.collect(), arm)
        };
        Self {
            rows: (0..rows).map(row).collect(),
            arms,
        }
    }

    fn length(&self) -> usize {
        self.rows[0].0.len()
    }

    fn map(&self, change: impl Fn(&[f32]) -> Vec<f32>) -> Self {
        let rows = self.rows.iter().map(|(vector, arm)| (change(vector), *arm));
        Self {
            arms: self.arms,
            rows: rows.collect(),
        }
    }

    /// The same vectors, all scaled by one factor so that their mean norm is `norm`.
    fn with_norm(&self, norm: f32) -> Self {
        let norms = self
            .rows
            .iter()
            .map(|(vector, _)| dot(vector, vector).sqrt());
        let factor = norm * self.rows.len() as f32 / norms.sum::<f32>();
        self.map(|vector| {
            vector
                .iter()
                .map(|coordinate| factor * coordinate)
                .collect()
        })
    }

    /// The mean reward over one pass.
    fn play(&self, seed: u64, mut mark: impl FnMut()) -> Outcome<f64> {
        let mut bandit = ContextualBandit::builder(0..self.arms).seed(seed).build()?;
        let mut wins = 0.0;
        mark();
        for (vector, paying) in &self.rows {
            let context = Context::new().vector("embedding", vector);
            let arm = bandit.select(&context)?;
            bandit.update(&context, arm, arm == *paying)?;
            wins += f64::from(arm == *paying);
            mark();
        }
        Ok(wins / self.rows.len() as f64)
    }

    /// LinUCB's mean reward over the first `rows`.
    fn play_linucb(&self, alpha: f32, rows: usize) -> f32 {
        let mut learner = LinUcb::new(self.arms, self.length(), alpha);
        let round = |(vector, paying): &(Vec<f32>, usize)| {
            learner.round(vector, |arm| f32::from(arm == *paying))
        };
        self.rows[..rows].iter().map(round).sum::<f32>() / rows as f32
    }
}

pub fn print_speed() -> Outcome {
    const ROWS: usize = 4_000;
    println!("Microseconds for a round with a vector and 12 arms, over {ROWS} rounds");
    for length in [96, 384, 1_024, 4_096] {
        let vectors = Vectors::clouds(length, ROWS);
        // Each of LinUCB's rounds costs the same, so a few are enough.
        let linucb = || micros(ROWS / 8, || Ok(vectors.play_linucb(1.0, ROWS / 8)));
        let theirs = (length <= LONGEST_FOR_LINUCB).then(linucb).transpose()?;
        let time = micros(ROWS, || vectors.play(0, || ()))?;
        print_row(
            &format!("{length} long"),
            time,
            theirs.map(|time| ("LinUCB", time)),
        );
        if length == 384 {
            print_slowest(|mark| vectors.play(0, mark))?;
        }
    }
    Ok(())
}

/// Plays a file's vectors as they are, and in forms that other embeddings have.
pub fn print_rewards(file: &str, with_linucb: bool) -> Outcome {
    const SEEDS: u64 = 3;
    const ALPHAS: [f32; 3] = [0.3, 1.0, 2.0];
    let set = Dataset::read(Path::new(file)).map_err(|error| format!("{file}: {error}"))?;
    let number = |cell: &Cell| match cell {
        Cell::Number(number) => Ok(*number as f32),
        Cell::Category(text) => Err(format!(
            "{file}: {text:?} is in a column that is not all numbers"
        )),
    };
    let mut rows = Vec::new();
    for row in &set.rows {
        rows.push((
            row.cells.iter().map(number).collect::<Result<_, _>>()?,
            row.arm,
        ));
    }
    let given = Vectors {
        arms: set.arms,
        rows,
    };
    let (unit, length) = (given.with_norm(1.0), given.length());

    let rng = &mut Generator::seed_from_u64(0);
    let centre = direction(rng, length);
    let shifted = unit.map(|vector| {
        vector
            .iter()
            .zip(&centre)
            .map(|(x, centre)| x + 2.0 * centre)
            .collect()
    });
    let axes: Vec<_> = (0..(4 * length).min(4_096))
        .map(|_| direction(rng, length))
        .collect();
    let longer = unit.map(|vector| axes.iter().map(|axis| dot(axis, vector)).collect());
    let shorter = unit.map(|vector| vector[..length.div_ceil(4)].to_vec());

    println!("Mean reward over one pass. LinUCB gets norms of 1, and the best α of {ALPHAS:?}.");
    println!("| Vectors | Length | ContextualBandit | LinUCB |");
    for (name, vectors, compared) in [
        ("With a norm of 1", unit, true),
        ("As in the file", given, false),
        ("Far from the origin", shifted, true),
        (
            "The first quarter, with a norm of 0.05",
            shorter.with_norm(0.05),
            true,
        ),
        (
            "Projected to a greater length, with a norm of 30",
            longer.with_norm(30.0),
            true,
        ),
    ] {
        let ours = (0..SEEDS).map(|seed| vectors.play(seed, || ()));
        let ours = ours.collect::<Outcome<Estimate>>()?;
        print!("| {name} | {} | {ours:.3} | ", vectors.length());
        if with_linucb && compared && vectors.length() <= LONGEST_FOR_LINUCB {
            let unit = vectors.with_norm(1.0);
            let rewards = ALPHAS.map(|alpha| unit.play_linucb(alpha, unit.rows.len()));
            print!("{:.3} ", rewards.into_iter().fold(0.0, f32::max));
        }
        println!("|");
    }
    Ok(())
}
