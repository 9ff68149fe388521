//! The site as its visitors and its operator meet it.

mod browser;
mod clicks;
mod command;
mod results;
mod support;
