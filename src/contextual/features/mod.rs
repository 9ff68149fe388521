//! From a user's named features to the inputs of a linear model. Nothing here knows of results.
//!
//! A `Context` is packed into `Field`s, which is how it is kept. A `Survey` of many packed contexts
//! gives an `Encoder`, which turns one into `Term`s. A visitor's features and an arm's attributes
//! go the same way, each with an encoder of its own.

mod context;
mod encoder;
mod field;
mod key;
mod names;
mod number;
mod packed;
mod survey;
mod vector;
mod whitening;

pub use context::Context;
pub(crate) use encoder::{ARM, CONSTANT, Encoded, Encoder, Group, Kind, LANES, MINOR_ARM, Term};
pub(crate) use key::{Table, digest};
pub(crate) use names::Names;
pub(crate) use packed::Packed;
pub(crate) use survey::Survey;
pub(crate) use vector::dot;
#[cfg(feature = "serde")]
pub(crate) use {
    field::{Form, Value, fields, is_well_formed, name_of},
    key::Key,
};
