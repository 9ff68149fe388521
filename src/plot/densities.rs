//! What is believed about each arm's rate.

use std::fmt::Display;

use super::figure::{Axis, Figure, Series, leading};
use crate::error::Error;
use crate::posterior::Posterior;

/// The mass left out at each end of an arm.
const TAIL: f64 = 0.001;
/// An arm spread wider than this is nearly flat, and does not set the zoom if another can.
const VAGUE: f64 = 0.7;
/// Points on the whole axis, and as many again on an arm's own mass.
const POINTS: u32 = 120;

/// Each named arm's posterior density, zoomed to where the leading arms' mass is.
///
/// ```
/// let mut bandit = multiarm::Bandit::new(["plain", "bold"])?;
/// bandit.record_plays("plain", 30, 1_000)?;
/// bandit.record_plays("bold", 45, 1_000)?;
/// let svg = multiarm::plot::densities("Headlines", bandit.iter())?;
/// assert!(svg.contains("bold"));
/// # Ok::<(), multiarm::Error>(())
/// ```
///
/// # Errors
/// If there are no arms.
pub fn densities<'a>(
    title: &str,
    arms: impl IntoIterator<Item = (impl Display, &'a Posterior)>,
) -> Result<String, Error> {
    let arms = arms.into_iter().map(|(name, posterior)| {
        (
            name,
            Arm {
                posterior,
                mass: posterior.between_tails(TAIL),
            },
        )
    });
    // Arms are ranked by the rate that they surely have, so that untried ones do not lead.
    let arms = leading(arms, |arm| arm.mass.0)?;
    let named = || arms.0.iter().map(|(_, arm)| arm);
    let all_vague = named().all(Arm::is_vague);
    let in_view = named().filter(|arm| all_vague || !arm.is_vague());
    let tight = Axis::spanning("Rate", in_view.flat_map(|arm| [arm.mass.0, arm.mass.1]));
    let margin = 0.05 * (tight.high - tight.low);
    let view = (
        (tight.low - margin).max(0.0),
        (tight.high + margin).min(1.0),
    );
    let ceiling = 1.05 * named().map(|arm| arm.height(view)).fold(1.0, f64::max);

    let x = Axis::spanning("Rate", [view.0, view.1]).in_percent();
    let y = Axis::spanning("Probability density", [0.0, ceiling]);
    let figure = Figure::of(title, x, y, arms, |arm| {
        let mut rates: Vec<f64> = across(view)
            .chain(across(arm.mass).map(|rate| rate.clamp(view.0, view.1)))
            .collect();
        rates.sort_by(f64::total_cmp);
        let line = rates
            .into_iter()
            .map(|rate| (rate, arm.density(rate).min(ceiling)))
            .collect();
        Series {
            line,
            ..Series::default()
        }
    });
    figure.render()
}

fn across((low, high): (f64, f64)) -> impl Iterator<Item = f64> {
    (0..=POINTS).map(move |point| low + (high - low) * f64::from(point) / f64::from(POINTS))
}

struct Arm<'a> {
    posterior: &'a Posterior,
    mass: (f64, f64),
}

impl Arm<'_> {
    fn is_vague(&self) -> bool {
        self.mass.1 - self.mass.0 > VAGUE
    }

    fn density(&self, rate: f64) -> f64 {
        self.posterior.density(rate).unwrap_or(0.0)
    }

    /// How high the curve goes, short of any infinite spike at an end.
    fn height(&self, (low, high): (f64, f64)) -> f64 {
        let (rise, fall) = (self.posterior.alpha() - 1.0, self.posterior.beta() - 1.0);
        if rise >= 0.0 && fall >= 0.0 && rise + fall > 0.0 {
            return self.density((rise / (rise + fall)).clamp(low, high));
        }
        let inset = 0.01 * (high - low);
        self.density(low + inset).max(self.density(high - inset))
    }
}
