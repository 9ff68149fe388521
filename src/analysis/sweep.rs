//! The quadrature behind P(best) and expected loss.
//!
//! With densities f and CDFs F, arm i is best with probability ∫ fᵢ ∏ⱼ≠ᵢ Fⱼ, and the leader
//! loses ∫ F (1 − ∏ others' F) dp. The sweep runs down the log-odds in Gauss–Legendre panels, each
//! narrow enough for every arm that has mass in it. An arm's CDF is 1 less the running integral of
//! its density, so only the current panel is held in memory.
//!
//! An arm joins when the sweep reaches its mass. Once the product of the rivals' CDFs vanishes no
//! arm can gain any more, and only the leader's loss still grows. Arms far below the best are never
//! touched.
//!
//! The constants that set the panels' widths are empirical: the tests hold them to closed forms, to
//! reference values and to a total probability of 1.

use std::array;

use crate::math::{Beta, NODES, Panel, Point, Rule};

type Values = [f64; NODES];

/// What a sweep is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    /// The chances and the leader's loss, to about 1e-9.
    Standings,
    /// The chances alone, to 1e-6.
    Chances,
}

/// Each arm's chance of being best, and the expected loss of `leader`, the arm of highest mean.
/// The loss is 0 unless it is part of the goal.
pub(super) fn sweep(shapes: &[Beta], leader: usize, goal: Goal) -> (Vec<f64>, f64) {
    // A density `depth` below its peak, in logs, counts as zero, and so does a probability that
    // small. What is dropped adds up over the arms. Panels are `stretch` times their usual width.
    let (depth, stretch) = match goal {
        Goal::Standings => (36.0, 1.0),
        Goal::Chances => (15.0 + (shapes.len() as f64).ln(), 1.3),
    };
    let negligible = f64::exp(-depth);
    let arm = |(position, &shapes)| Arm::new(position, shapes, depth);
    let mut rivals: Vec<Arm> = shapes.iter().enumerate().map(arm).collect();
    let mut leader = rivals.swap_remove(leader);
    // Some arm is certainly above the floor, so an arm that lies below it cannot be best.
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
    let scale = stretch / (1.0 + 0.25 * (rivals.len() as f64).ln());
    let largest_total = shapes.iter().map(Beta::total).fold(0.0, f64::max);
    let rule = Rule::get();
    let mut loss = 0.0;
    let mut top = leader.high.max(rivals[0].high);
    while top > leader.low {
        let at = Point::from_logit(top);
        let bottom = next_edge(&at, scale, [&mut leader].into_iter().chain(&mut rivals));
        let width = top - bottom;
        let panel = Panel::new(&at, width, largest_total);
        leader.enter(&panel, width, bottom);

        // Each arm needs the product of all the other CDFs. Going up the list multiplies its
        // density by those before it, and coming back supplies those after it.
        let joined = rivals.partition_point(|arm| arm.high > bottom);
        let mut before = leader.cdf;
        for arm in &mut rivals[..joined] {
            arm.enter(&panel, width, bottom);
            arm.density = times(&arm.density, &before);
            before = times(&before, &arm.cdf);
        }
        // Once the rivals are dropped, the product of their CDFs is zero.
        let mut after = [f64::from(!rivals.is_empty()); NODES];
        for arm in rivals[..joined].iter().rev() {
            chances[arm.position] += width * rule.integral(&times(&arm.density, &after));
            after = times(&after, &arm.cdf);
        }
        chances[leader.position] += width * rule.integral(&times(&leader.density, &after));

        if goal == Goal::Standings {
            // dp/dt is pq, which is also the density of a uniform rate's log-odds.
            let ln_jacobian = UNIFORM.ln_relative(&at) + f64::ln(0.25);
            let jacobian = panel.densities(UNIFORM, ln_jacobian);
            let beaten = array::from_fn(|i| (1.0 - after[i]) * jacobian[i]);
            loss += width * rule.integral(&times(&leader.cdf, &beaten));
        } else if before[NODES - 1] < negligible {
            // The chance that the best draw lies further down is the product of all the CDFs.
            break;
        }
        if after[NODES - 1] < negligible || bottom <= floor {
            rivals.clear();
        }
        top = bottom;
    }
    (chances, loss)
}

const UNIFORM: Beta = Beta {
    alpha: 1.0,
    beta: 1.0,
};

/// The lowest that a panel starting at `top` may reach, with the arms' widths times `scale`. It
/// leaves `ln_at_top` set in every arm that has mass in that panel.
fn next_edge<'a>(top: &Point, scale: f64, arms: impl Iterator<Item = &'a mut Arm>) -> f64 {
    let widest = top.logit - smooth_width(top.logit);
    arms.fold(widest, |edge, arm| {
        if arm.high <= edge {
            return edge;
        }
        let ln_relative = arm.shapes.ln_relative(top);
        arm.ln_at_top = arm.ln_peak + ln_relative;
        // A panel either stops short of an arm's mass, or is narrow enough for it.
        let width = if arm.high < top.logit {
            let high = Point::from_logit(arm.high);
            arm.panel_width(&high, arm.shapes.ln_relative(&high))
        } else {
            arm.panel_width(top, ln_relative)
        };
        edge.max(arm.high.min(top.logit - scale * width))
    })
}

/// The widest panel at this distance from a bend of unit size, which every density has at its
/// mode and at a rate of 1/2. Further off, the log density is nearly straight.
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
    /// The log of the density at the mode, and at the top of the current panel.
    ln_peak: f64,
    ln_at_top: f64,
    /// The log-odds between which all its mass lies.
    low: f64,
    high: f64,
    /// The mass above the current panel.
    passed: f64,
    density: Values,
    cdf: Values,
}

impl Arm {
    fn new(position: usize, shapes: Beta, depth: f64) -> Self {
        Self {
            position,
            shapes,
            mode: shapes.mode(),
            ln_peak: shapes.peak().ln(),
            ln_at_top: f64::NEG_INFINITY,
            low: -shapes.mirrored().fallen_by(depth, 0.1),
            high: shapes.fallen_by(depth, 0.1),
            passed: 0.0,
            density: [0.0; NODES],
            cdf: [1.0; NODES],
        }
    }

    /// A width over which the density changes as much as a normal one does in about two standard
    /// deviations, starting from a point where its log is `ln_relative` to the peak's.
    fn panel_width(&self, at: &Point, ln_relative: f64) -> f64 {
        let deviations = (-2.0 * ln_relative).max(0.0).sqrt();
        let by_slope = (2.0 + 2.0 * deviations) / self.shapes.decay(at).abs();
        let by_bend = 2.0 / self.shapes.curvature(at).sqrt();
        by_slope
            .min(by_bend)
            .min(smooth_width(at.logit - self.mode))
    }

    /// Takes the density and the CDF at the nodes of the next panel down.
    fn enter(&mut self, panel: &Panel, width: f64, bottom: f64) {
        if self.high <= bottom {
            return;
        }
        let rule = Rule::get();
        self.density = panel.densities(self.shapes, self.ln_at_top);
        let running = rule.running_integrals(&self.density);
        self.cdf = running.map(|mass| (1.0 - self.passed - width * mass).clamp(0.0, 1.0));
        self.passed += width * rule.integral(&self.density);
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::analysis::chances_of_best;
    use crate::rng::{Generator, generator};

    /// Arms that overlap, with shapes of every size and widths up to 100 times apart, best first.
    fn rivals(count: usize, rng: &mut Generator) -> Vec<Beta> {
        let largest = [2.0, 12.0][rng.random_range(0..2)];
        let [alpha, beta] = [(); 2].map(|()| 10_f64.powf(rng.random_range(-2.0..largest)));
        let variety = [0.1, 1.0, 4.0][rng.random_range(0..3)];
        let rival = |_| {
            let shrink = 10_f64.powf(rng.random_range(-variety..0.0));
            let [alpha, beta] = [alpha, beta].map(|shape| (shape * shrink).max(0.01));
            Beta {
                alpha: alpha + rng.random::<f64>() * alpha.sqrt(),
                beta,
            }
        };
        let mut arms: Vec<_> = (0..count).map(rival).collect();
        arms.sort_by(|a, b| b.mode().total_cmp(&a.mode()));
        arms
    }

    /// Callers rescale the chances, which would hide any mass that the sweep had missed.
    #[test]
    fn the_chances_sum_to_one_before_any_rescaling() {
        let mut rng = generator(Some(1));
        for _ in 0..2_000 {
            let arms = rivals(5, &mut rng);
            let total: f64 = sweep(&arms, 0, Goal::Standings).0.iter().sum();
            assert!((total - 1.0).abs() < 1e-9, "{arms:?}: {total}");
        }
    }

    #[test]
    fn the_quick_chances_are_within_a_millionth_of_the_precise_ones() {
        let mut rng = generator(Some(2));
        for (count, cases) in [(2, 4_000), (3, 3_000), (5, 2_000), (30, 200), (1_000, 10)] {
            for _ in 0..cases {
                let arms = rivals(count, &mut rng);
                let precise = sweep(&arms, 0, Goal::Standings).0;
                let errors = chances_of_best(&arms).into_iter().zip(precise);
                let worst = errors.fold(0.0, |worst, (a, b)| f64::max(worst, (a - b).abs()));
                assert!(worst < 1e-6, "{arms:?}: {worst}");
            }
        }
    }
}
