//! What is believed about each arm's rate.

use std::fmt::Display;
use std::hash::Hash;

use super::figure::{Axis, Figure, Series, leading};
use crate::{Bandit, Error, Posterior, RewardScale};

/// The mass left out at each end of an arm.
const TAIL: f64 = 0.001;
/// An arm whose mass is wider than this is nearly flat. It sets the zoom only if all arms are.
const FLAT_WIDTH: f64 = 0.7;
/// A curve has this many points across the axis, and as many again across the arm's own mass.
const POINTS: u32 = 120;

/// The posterior density of each of a bandit's arms, in the units of its scale if it has one.
///
/// ```
/// use multiarm::{Bandit, RewardScale};
///
/// let mut routes = Bandit::builder(["east", "west"]).scale(RewardScale::new(500, 0)?).build()?;
/// routes.update("east", 125)?;
/// let svg = multiarm::plot::bandit_densities("Latency in milliseconds", &routes)?;
/// assert!(!svg.contains('%'));
/// # Ok::<(), multiarm::Error>(())
/// ```
///
/// # Errors
/// If the chart cannot be drawn.
pub fn bandit_densities<A: Clone + Eq + Hash + Display>(
    title: &str,
    bandit: &Bandit<A>,
) -> Result<String, Error> {
    draw(title, bandit.iter(), bandit.scale())
}

/// Each named posterior's density over rates from 0 to 1, zoomed to where the leaders' mass is.
///
/// A posterior does not know its bandit's scale, so for amounts use [`bandit_densities`].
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
    draw(title, arms, None)
}

fn draw<'a>(
    title: &str,
    arms: impl IntoIterator<Item = (impl Display, &'a Posterior)>,
    scale: Option<RewardScale>,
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
    // Arms are ranked by the low end of their mass, so that untried ones do not lead.
    let arms = leading(arms, |arm| arm.mass.0)?;
    let named = || arms.named.iter().map(|(_, arm)| arm);
    let all_flat = named().all(Arm::is_flat);
    let in_view = named().filter(|arm| all_flat || !arm.is_flat());
    let tight = Axis::spanning("Rate", in_view.flat_map(|arm| [arm.mass.0, arm.mass.1]));
    let margin = 0.05 * (tight.high - tight.low);
    let view = (
        (tight.low - margin).max(0.0),
        (tight.high + margin).min(1.0),
    );
    let ceiling = 1.05 * named().map(|arm| arm.height(view)).fold(1.0, f64::max);

    let in_units = |rate: f64| scale.map_or(rate, |scale| scale.amount(rate));
    // Stretching the axis lowers the density, so that the area under each curve stays 1.
    let stretch = (in_units(1.0) - in_units(0.0)).abs();
    let ends = [in_units(view.0), in_units(view.1)];
    let x = match scale {
        Some(_) => Axis::spanning("Mean reward", ends),
        None => Axis::spanning("Rate", ends).in_percent(),
    };
    let y = Axis::spanning("Probability density", [0.0, ceiling / stretch]);
    let figure = Figure::of(title, x, y, arms, |arm| {
        let mut rates: Vec<f64> = across(view)
            .chain(across(arm.mass).map(|rate| rate.clamp(view.0, view.1)))
            .collect();
        rates.sort_by(f64::total_cmp);
        let line = rates
            .into_iter()
            .map(|rate| (in_units(rate), arm.density(rate).min(ceiling) / stretch))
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
    /// The rates between which all but the tails lie.
    mass: (f64, f64),
}

impl Arm<'_> {
    fn is_flat(&self) -> bool {
        self.mass.1 - self.mass.0 > FLAT_WIDTH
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
