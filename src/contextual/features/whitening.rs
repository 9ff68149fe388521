//! Makes the standard scores of correlated numbers uncorrelated.
//!
//! Each score is replaced by what the earlier ones do not predict of it, scaled to a variance of 1.
//! With the covariance factored as LLᵀ (Cholesky), that is L⁻¹x. A small difference between two
//! numbers then has a weight of its own, of an ordinary size.

/// Numbers are whitened in sets of this many, since the cost is the square.
pub(super) const SET: usize = 64;

/// Added to each variance, so that a number which repeats another is not blown up into noise.
const RIDGE: f64 = 1e-3;

/// The sums of products of one set's scores. A missing score counts as its mean, 0.
pub(super) struct Covariance {
    size: usize,
    products: Vec<f64>,
    count: f64,
}

impl Covariance {
    pub fn new(size: usize) -> Self {
        Self {
            size,
            products: vec![0.0; size * size],
            count: 0.0,
        }
    }

    pub fn add(&mut self, scores: &[f32]) {
        self.count += 1.0;
        for (i, row) in self.products.chunks_exact_mut(self.size).enumerate() {
            for (sum, other) in row[..=i].iter_mut().zip(scores) {
                *sum += f64::from(scores[i] * other);
            }
        }
    }

    /// For each number, its row of L up to the diagonal.
    pub fn factor(&self) -> Vec<Vec<f32>> {
        // The correlations are shrunk as if by `size` more contexts that had none.
        let imagined = self.size as f64;
        let total = self.count + imagined;
        let mut rows: Vec<Vec<f64>> = Vec::new();
        for (i, products) in self.products.chunks_exact(self.size).enumerate() {
            let mut row = Vec::with_capacity(i + 1);
            for (earlier, product) in rows.iter().zip(products) {
                let explained: f64 = row.iter().zip(earlier).map(|(a, b)| a * b).sum();
                row.push((product / total - explained) / earlier[row.len()]);
            }
            let variance = ((products[i] + imagined) / total).max(1.0) + RIDGE;
            row.push((variance - row.iter().map(|x| x * x).sum::<f64>()).sqrt());
            rows.push(row);
        }
        let narrow = |row: &Vec<f64>| row.iter().map(|&x| x as f32).collect();
        rows.iter().map(narrow).collect()
    }
}

/// Whitens one `score`, given its `row` of L and the set's whitened scores before it.
#[inline]
pub(super) fn whiten(score: f32, row: &[f32], earlier: &[f32]) -> f32 {
    let (own, others) = row.split_last().expect("a row has its diagonal");
    let predicted: f32 = others.iter().zip(earlier).map(|(a, b)| a * b).sum();
    (score - predicted) / own
}
