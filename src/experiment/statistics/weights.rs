//! How to share the traffic among the active arms.

use super::rates::Rates;
use crate::analysis::compare;
use crate::experiment::definition::settings::Settings;
use crate::{Error, Posterior};

/// The weights of the `active` arms, in their order.
///
/// A new arm gets an even share. The others split what is left: `explore` of it evenly, and the
/// rest by the probability that each is the best of them.
pub(super) fn weights(
    rates: &Rates,
    active: &[u16],
    settings: &Settings,
) -> Result<Vec<f64>, Error> {
    let prior = settings.prior()?;
    let established: Vec<usize> = (0..active.len())
        .filter(|&place| rates.is_established(active[place]))
        .collect();
    let posterior = |&place: &usize| {
        let totals = rates.totals(active[place]);
        Posterior::new(
            prior,
            totals.conversions,
            (totals.exposure - totals.conversions).max(0.0),
        )
    };
    let standings = compare(
        &established
            .iter()
            .map(posterior)
            .collect::<Result<Vec<_>, _>>()?,
    );

    let even = 1.0 / active.len() as f64;
    let at_stake = (1.0 - settings.explore) * even * established.len() as f64;
    let mut weights = vec![even; active.len()];
    for (place, standing) in established.into_iter().zip(standings) {
        weights[place] = settings.explore * even + at_stake * standing.prob_best;
    }
    Ok(weights)
}
