//! LinUCB with a model for each arm (Li, Chu, Langford and Schapire, 2010), to compare with.

/// Sums in this many lanes, so that the compiler can use vector instructions.
const LANES: usize = 16;

pub struct LinUcb {
    alpha: f32,
    arms: Vec<Arm>,
}

#[derive(Clone)]
struct Arm {
    /// The inverse of I + Σ x xᵀ, row by row.
    inverse: Vec<f32>,
    /// The ridge estimate.
    weights: Vec<f32>,
    /// The inverse times the last vector offered, which the update needs too.
    gain: Vec<f32>,
}

impl LinUcb {
    pub fn new(arms: usize, length: usize, alpha: f32) -> Self {
        let mut inverse = vec![0.0; length * length];
        inverse
            .iter_mut()
            .step_by(length + 1)
            .for_each(|cell| *cell = 1.0);
        let arm = Arm {
            inverse,
            weights: vec![0.0; length],
            gain: vec![0.0; length],
        };
        Self {
            alpha,
            arms: vec![arm; arms],
        }
    }

    /// Chooses an arm for `vector`, learns its `reward`, and returns that.
    pub fn round(&mut self, vector: &[f32], reward: impl Fn(usize) -> f32) -> f32 {
        let (mut chosen, mut highest) = (0, f32::MIN);
        for (place, arm) in self.arms.iter_mut().enumerate() {
            for (gain, row) in arm.gain.iter_mut().zip(arm.inverse.chunks(vector.len())) {
                *gain = dot(row, vector);
            }
            let bound = dot(&arm.weights, vector) + self.alpha * dot(&arm.gain, vector).sqrt();
            if bound > highest {
                (chosen, highest) = (place, bound);
            }
        }
        // Sherman and Morrison's formula updates the inverse and the estimate.
        let (arm, reward) = (&mut self.arms[chosen], reward(chosen));
        let shrink = (1.0 + dot(&arm.gain, vector)).recip();
        let error = reward - dot(&arm.weights, vector);
        add(&mut arm.weights, shrink * error, &arm.gain);
        for (row, gain) in arm.inverse.chunks_mut(vector.len()).zip(&arm.gain) {
            add(row, -shrink * gain, &arm.gain);
        }
        reward
    }
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
    sums.into_iter().chain(rest).sum()
}

fn add(sum: &mut [f32], factor: f32, vector: &[f32]) {
    for (sum, coordinate) in sum.iter_mut().zip(vector) {
        *sum += factor * coordinate;
    }
}
