//! Normal and exponential variates by the ziggurat method (Marsaglia and Tsang, 2000).
//!
//! rand_distr has the same method, but as a call that sends the generator's state through memory,
//! which is half the cost of a Beta draw. Here the common case is a few inlined instructions, and
//! the rare one takes the generator by value, so a caller's loop can keep it in registers.

use std::sync::LazyLock;

use rand::{Rng, RngExt};

use crate::rng::Generator;

const LAYERS: usize = 256;

/// The tables for both distributions.
#[derive(Debug)]
pub(crate) struct Variates {
    normal: Ziggurat,
    exponential: Ziggurat,
}

impl Variates {
    #[inline]
    pub fn get() -> &'static Self {
        // Each pair of numbers is the tail's start and a layer's area, for 256 layers.
        static TABLES: LazyLock<Variates> = LazyLock::new(|| Variates {
            normal: Ziggurat::new(3.654_152_885_361_009, 4.928_673_233_974_655e-3, bell, |y| {
                (-2.0 * y.ln()).sqrt()
            }),
            exponential: Ziggurat::new(
                7.697_117_470_131_05,
                3.949_659_822_581_557e-3,
                |x| (-x).exp(),
                |y| -y.ln(),
            ),
        });
        &TABLES
    }

    /// A standard normal variate, and four further random bits.
    #[inline(always)]
    pub fn normal(&self, rng: &mut Generator) -> (f64, u32) {
        let bits = rng.next_u64();
        let layer = bits as usize % LAYERS;
        let mut z = (f64::from_bits(2_f64.to_bits() | bits >> 12) - 3.0) * self.normal.edges[layer];
        if z.abs() >= self.normal.edges[layer + 1] {
            (z, *rng) = self.finish_normal(z, layer, rng.clone());
        }
        (z, (bits >> 8) as u32 & 0xf)
    }

    /// An exponential variate of mean 1.
    #[inline(always)]
    pub fn exponential(&self, rng: &mut Generator) -> f64 {
        let bits = rng.next_u64();
        let layer = bits as usize % LAYERS;
        let mut x =
            (f64::from_bits(1_f64.to_bits() | bits >> 12) - 1.0) * self.exponential.edges[layer];
        if x >= self.exponential.edges[layer + 1] {
            (x, *rng) = self.finish_exponential(x, layer, rng.clone());
        }
        x
    }

    #[cold]
    #[inline(never)]
    fn finish_normal(&self, z: f64, layer: usize, mut rng: Generator) -> (f64, Generator) {
        if layer > 0 {
            let kept = self.normal.height(layer, &mut rng) < bell(z);
            return (if kept { z } else { self.normal(&mut rng).0 }, rng);
        }
        let start = self.normal.edges[1];
        loop {
            let beyond = self.exponential(&mut rng) / start;
            if 2.0 * self.exponential(&mut rng) > beyond * beyond {
                return ((start + beyond).copysign(z), rng);
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn finish_exponential(&self, x: f64, layer: usize, mut rng: Generator) -> (f64, Generator) {
        if layer > 0 && self.exponential.height(layer, &mut rng) < (-x).exp() {
            return (x, rng);
        }
        let start = if layer == 0 {
            self.exponential.edges[1]
        } else {
            0.0
        };
        (start + self.exponential(&mut rng), rng)
    }
}

fn bell(z: f64) -> f64 {
    (-0.5 * z * z).exp()
}

/// A stack of rectangles of equal area that covers a falling curve. The lowest stands in for the
/// tail too.
#[derive(Debug)]
struct Ziggurat {
    /// Each layer's width, and then zero.
    edges: [f64; LAYERS + 1],
    /// The curve at those widths.
    heights: [f64; LAYERS + 1],
}

impl Ziggurat {
    fn new(tail: f64, area: f64, curve: fn(f64) -> f64, inverse: fn(f64) -> f64) -> Self {
        let mut edges = [0.0; LAYERS + 1];
        (edges[0], edges[1]) = (area / curve(tail), tail);
        for layer in 1..LAYERS - 1 {
            edges[layer + 1] = inverse(curve(edges[layer]) + area / edges[layer]);
        }
        Self {
            edges,
            heights: edges.map(curve),
        }
    }

    /// A uniform height within a layer.
    fn height(&self, layer: usize, rng: &mut Generator) -> f64 {
        let (bottom, top) = (self.heights[layer], self.heights[layer + 1]);
        bottom + (top - bottom) * rng.random::<f64>()
    }
}
