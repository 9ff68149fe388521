//! The evaluation of logs.

mod coverage;
mod estimates;
mod worlds;
