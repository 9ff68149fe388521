//! The results, and a logistic model that is fitted to them. Nothing here chooses.
//!
//! `cells` keeps the results, each with the `profile` of its arm. `fit` makes the `weights` from the
//! cells, through `design`, `solver`, `priors` and `quota`, and `thinning` bounds the cells. Between
//! fits, `step` follows each result roughly. `estimate` and `misfit` say how sure a score is, and
//! `late` allows for plays whose results are slow to come. The `learner` holds all this, and decides
//! when to fit.

mod baseline;
mod cells;
mod design;
mod estimate;
mod fit;
mod item;
mod late;
mod learner;
mod logistic;
mod misfit;
mod priors;
mod profile;
mod quota;
mod residual;
mod solver;
mod step;
#[cfg(test)]
mod tests;
mod thinning;
mod weights;

#[cfg(feature = "serde")]
pub(super) use baseline::Baseline;
pub(super) use cells::{Cells, within};
pub(super) use item::Item;
pub(super) use learner::{Learner, Situation};
pub(super) use logistic::{logistic, logit};
pub(super) use profile::Profile;
pub(super) use quota::OWED_SHARE;
pub(super) use step::Subject;
pub(super) use weights::{Block, Lanes, Model};
