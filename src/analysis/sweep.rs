//! The quadrature behind P(best) and expected loss.
//!
//! With densities f and CDFs F, arm i is best with probability ∫ fᵢ ∏ⱼ≠ᵢ Fⱼ, and the leader
//! loses ∫ F (1 − ∏ others' F) dp. The sweep runs down the log-odds in Gauss–Legendre panels, each
//! narrow enough for every arm that has mass in it. An arm's CDF is 1 less the running integral of
//! its density, so only the current panel is held in memory.
//!
//! An arm joins when the sweep reaches its mass. Once the product of the rivals' CDFs vanishes no
//! arm can gain any more, and only the leader goes on. Arms far below the best are never touched.

use std::array;

use crate::math::{Beta, NODES, Point, Rule};

/// A density this far below its peak, in logs, counts as zero.
const DEPTH: f64 = 36.0;
/// So does a probability below this.
const NEGLIGIBLE: f64 = 1e-16;

type Values = [f64; NODES];

/// Each arm's chance of being best, and the expected loss of `leader`, the arm of highest mean.
pub(super) fn sweep(shapes: &[Beta], leader: usize) -> (Vec<f64>, f64) {
    let mut rivals: Vec<Arm> = shapes.iter().enumerate().map(Arm::new).collect();
    let mut leader = rivals.swap_remove(leader);
    let floor = rivals
        .iter()
        .fold(leader.low, |floor, arm| floor.max(arm.low));
    rivals.retain(|arm| arm.high > floor);
    rivals.sort_by(|a, b| b.high.total_cmp(&a.high));
    let mut chances = vec![0.0; shapes.len()];
    if rivals.is_empty() {
        chances[leader.position] = 1.0;
        return (chances, 0.0);
    }

    // The maximum of many arms is more sharply placed than any one of them.
    let crowding = 1.0 + 0.25 * (rivals.len() as f64).ln();
    let rule = Rule::get();
    let mut loss = 0.0;
    let mut top = leader.high.max(rivals[0].high);
    while top > leader.low {
        let bottom = next_edge(top, crowding, [&leader].into_iter().chain(&rivals));
        let width = top - bottom;
        let points = rule.nodes.map(|x| Point::from_logit(top - width * x));
        leader.enter(&points, width, bottom);

        // Going up the list leaves in each arm the product of the CDFs before it; coming back
        // supplies the product of those after it.
        let joined = rivals.partition_point(|arm| arm.high > bottom);
        let mut before = leader.cdf;
        for arm in &mut rivals[..joined] {
            arm.enter(&points, width, bottom);
            arm.density = times(&arm.density, &before);
            before = times(&before, &arm.cdf);
        }
        let mut after = [f64::from(!rivals.is_empty()); NODES];
        for arm in rivals[..joined].iter().rev() {
            chances[arm.position] += width * rule.integral(&times(&arm.density, &after));
            after = times(&after, &arm.cdf);
        }
        chances[leader.position] += width * rule.integral(&times(&leader.density, &after));
        let beaten = array::from_fn(|i| (1.0 - after[i]) * points[i].p * points[i].q);
        loss += width * rule.integral(&times(&leader.cdf, &beaten));

        if after[NODES - 1] < NEGLIGIBLE || bottom <= floor {
            rivals.clear();
        }
        top = bottom;
    }
    (chances, loss)
}

/// The lowest that a panel starting at `top` may reach.
fn next_edge<'a>(top: f64, crowding: f64, arms: impl Iterator<Item = &'a Arm>) -> f64 {
    let at = Point::from_logit(top);
    let widest = top - smooth_width(top);
    arms.fold(widest, |edge, arm| {
        if arm.high <= edge {
            return edge;
        }
        // A panel either stops short of an arm's mass, or is narrow enough for it.
        let width = if arm.high < top {
            arm.panel_width(&Point::from_logit(arm.high))
        } else {
            arm.panel_width(&at)
        };
        edge.max(arm.high.min(top - width / crowding))
    })
}

/// The widest panel at this distance from a bend of unit size, which every density has at its
/// mode and at a rate of 1/2.
fn smooth_width(distance: f64) -> f64 {
    1.75 + 0.35 * distance.abs()
}

fn times(a: &Values, b: &Values) -> Values {
    array::from_fn(|i| a[i] * b[i])
}

struct Arm {
    position: usize,
    shapes: Beta,
    mode: f64,
    peak: f64,
    /// The log-odds between which all its mass lies.
    low: f64,
    high: f64,
    /// The mass above the current panel.
    passed: f64,
    density: Values,
    cdf: Values,
}

impl Arm {
    fn new((position, &shapes): (usize, &Beta)) -> Self {
        Self {
            position,
            shapes,
            mode: shapes.mode(),
            peak: shapes.peak(),
            low: -shapes.mirrored().fallen_by(DEPTH, 0.1),
            high: shapes.fallen_by(DEPTH, 0.1),
            passed: 0.0,
            density: [0.0; NODES],
            cdf: [1.0; NODES],
        }
    }

    /// A width over which the density changes as much as a normal one does in about two standard
    /// deviations.
    fn panel_width(&self, at: &Point) -> f64 {
        let deviations = (-2.0 * self.shapes.ln_relative(at)).max(0.0).sqrt();
        let by_slope = (2.0 + 2.0 * deviations) / self.shapes.decay(at).abs();
        let by_bend = 2.0 / self.shapes.curvature(at).sqrt();
        by_slope
            .min(by_bend)
            .min(smooth_width(at.logit - self.mode))
    }

    /// Takes the density and the CDF at the nodes of the next panel down.
    fn enter(&mut self, points: &[Point; NODES], width: f64, bottom: f64) {
        if self.high <= bottom {
            return;
        }
        let rule = Rule::get();
        let logs = points.each_ref().map(|at| self.shapes.ln_relative(at));
        self.density = logs.map(|log| self.peak * log.exp());
        let running = rule.running_integrals(&self.density);
        self.cdf = running.map(|mass| (1.0 - self.passed - width * mass).clamp(0.0, 1.0));
        self.passed += width * rule.integral(&self.density);
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::rng::generator;

    /// Callers rescale the chances, which would hide any mass that the sweep had missed.
    #[test]
    fn the_chances_sum_to_one_before_any_rescaling() {
        let mut rng = generator(Some(1));
        for _ in 0..2_000 {
            let [alpha, beta] = [(); 2].map(|()| 10_f64.powf(rng.random_range(-2.0..12.0)));
            let mut rival = |_| {
                let shrink = 10_f64.powf(rng.random_range(-4.0..0.0));
                let [alpha, beta] = [alpha, beta].map(|shape| (shape * shrink).max(0.01));
                Beta {
                    alpha: alpha + rng.random::<f64>() * alpha.sqrt(),
                    beta,
                }
            };
            let mut arms: Vec<_> = (0..5).map(&mut rival).collect();
            arms.sort_by(|a, b| b.mode().total_cmp(&a.mode()));
            let total: f64 = sweep(&arms, 0).0.iter().sum();
            assert!((total - 1.0).abs() < 1e-9, "{arms:?}: {total}");
        }
    }
}
