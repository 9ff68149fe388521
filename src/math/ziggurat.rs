//! Normal and exponential variates by the ziggurat method (Marsaglia and Tsang, 2000).
//!
//! rand_distr has the same method, but as a call that sends the generator's state through memory,
//! which is half the cost of a Beta draw. Here the common case is a few inlined instructions, and
//! the rare one takes the generator by value, so a caller's loop can keep it in registers.

use std::sync::LazyLock;

use rand::{Rng, RngExt};

use crate::rng::Generator;

/// With this many, about one variate in 200 needs more than a comparison.
const LAYERS: usize = 1 << LAYER_BITS;
/// Of a 64-bit word, the lowest bits pick the layer, the next four are spare, and the rest give the
/// position within the layer.
const LAYER_BITS: u32 = 10;

/// The tables for both distributions.
#[derive(Debug)]
pub(crate) struct Variates {
    normal: Ziggurat,
    exponential: Ziggurat,
}

impl Variates {
    #[inline]
    pub fn get() -> &'static Self {
        // Each pair of numbers is the tail's start and a layer's area, solved for so that
        // the top layer ends at the curve's peak.
        static TABLES: LazyLock<Variates> = LazyLock::new(|| Variates {
            normal: Ziggurat::new(4.038_849_846_109_505, 1.226_324_646_353_085e-3, bell, |y| {
                (-2.0 * y.ln()).sqrt()
            }),
            exponential: Ziggurat::new(
                9.256_164_544_265_545,
                9.796_789_906_620_2e-4,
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
        let mut z = (in_binade(2.0, bits) - 3.0) * self.normal.edges[layer];
        if z.abs() >= self.normal.edges[layer + 1] {
            (z, *rng) = self.finish_normal(z, layer, rng.clone());
        }
        (z, (bits >> LAYER_BITS) as u32 & 0xf)
    }

    /// An exponential variate of mean 1.
    #[inline(always)]
    pub fn exponential(&self, rng: &mut Generator) -> f64 {
        let bits = rng.next_u64();
        let layer = bits as usize % LAYERS;
        let mut x = (in_binade(1.0, bits) - 1.0) * self.exponential.edges[layer];
        if x >= self.exponential.edges[layer + 1] {
            (x, *rng) = self.finish_exponential(x, layer, rng.clone());
        }
        x
    }

    /// Settles a `z` that lies beyond the layer above. In the lowest layer that stands for the
    /// tail, which is drawn by Marsaglia's (1964) method.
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

    /// The same for an exponential variate, whose tail is a shifted copy of the whole.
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

/// A uniform number from `start`, a power of two, up to twice that. The word's top 50 bits become
/// the fraction, which is quicker than converting an integer.
#[inline(always)]
fn in_binade(start: f64, bits: u64) -> f64 {
    f64::from_bits(start.to_bits() | (bits >> (LAYER_BITS + 4)) << 2)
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

#[cfg(test)]
mod tests {
    use super::*;

    /// This holds only if the tail's start and the area agree, to many digits.
    #[test]
    fn the_top_layer_has_the_same_area_as_the_others() {
        for Ziggurat { edges, heights } in [&Variates::get().normal, &Variates::get().exponential] {
            let area = |layer: usize| edges[layer] * (heights[layer + 1] - heights[layer]);
            assert!((area(LAYERS - 1) / area(1) - 1.0).abs() < 1e-9);
        }
    }
}
