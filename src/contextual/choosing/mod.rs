//! From a model's scores to choices, and to what a report says of them.

mod highest;
mod index;
mod influence;
mod lottery;

pub(super) use highest::{Draw, mean_at_highest, win_probabilities};
pub(super) use index::Indexes;
pub use influence::Influence;
pub(super) use influence::influences;
pub(super) use lottery::Lottery;
