//! Gauss–Legendre quadrature, with running integrals at the nodes.

use std::array;
use std::f64::consts::PI;
use std::sync::LazyLock;

pub(crate) const NODES: usize = 12;

/// A rule on [0, 1], with its nodes in increasing order.
#[derive(Debug)]
pub(crate) struct Rule {
    pub nodes: [f64; NODES],
    pub weights: [f64; NODES],
    /// `running[j][i]` is the weight of node `j` in the integral from 0 to node `i`.
    running: [[f64; NODES]; NODES],
}

impl Rule {
    pub fn get() -> &'static Self {
        static RULE: LazyLock<Rule> = LazyLock::new(Rule::compute);
        &RULE
    }

    /// The integral over [0, 1] of the function with these values at the nodes.
    #[inline]
    pub fn integral(&self, values: &[f64; NODES]) -> f64 {
        values.iter().zip(&self.weights).map(|(v, w)| v * w).sum()
    }

    /// Its integrals from 0 to each node.
    #[inline]
    pub fn running_integrals(&self, values: &[f64; NODES]) -> [f64; NODES] {
        let mut sums = [0.0; NODES];
        for (value, weights) in values.iter().zip(&self.running) {
            for (sum, weight) in sums.iter_mut().zip(weights) {
                *sum += value * weight;
            }
        }
        sums
    }

    fn compute() -> Self {
        let n = NODES as f64;
        let slope = |x: f64| {
            let p = legendre(x);
            n * (x * p[NODES] - p[NODES - 1]) / (x * x - 1.0)
        };
        // The nodes are the roots of the last polynomial. From this guess, six Newton steps reach
        // rounding error.
        let roots: [f64; NODES] = array::from_fn(|i| {
            let guess = -(PI * (i as f64 + 0.75) / (n + 0.5)).cos();
            (0..6).fold(guess, |x, _| x - legendre(x)[NODES] / slope(x))
        });
        let weights = roots.map(|x| 1.0 / ((1.0 - x * x) * slope(x).powi(2)));
        // Expand each node's interpolating polynomial in Legendre polynomials, whose integrals
        // are differences of their neighbours.
        let p = roots.map(legendre);
        let running = array::from_fn(|j| {
            array::from_fn(|i| {
                let higher = (1..NODES).map(|k| p[j][k] * (p[i][k + 1] - p[i][k - 1]));
                0.5 * weights[j] * (roots[i] + 1.0 + higher.sum::<f64>())
            })
        });
        let nodes = roots.map(|x| x.midpoint(1.0));
        Self {
            nodes,
            weights,
            running,
        }
    }
}

/// The Legendre polynomials of degree 0 to `NODES` at `x`.
fn legendre(x: f64) -> [f64; NODES + 1] {
    let mut p = [1.0; NODES + 1];
    p[1] = x;
    for degree in 2..=NODES {
        let k = degree as f64;
        p[degree] = ((2.0 * k - 1.0) * x * p[degree - 1] - (k - 1.0) * p[degree - 2]) / k;
    }
    p
}
