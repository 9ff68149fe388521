//! A headline test as a web app. `routes` shows how a service uses an experiment, and the other
//! modules write its pages.

mod chart;
mod pages;
mod results;
mod routes;
pub mod setup;
mod words;

pub use routes::router;
