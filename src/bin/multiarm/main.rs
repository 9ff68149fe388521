//! The operator's command: see, steer and stop what is in a store.
//!
//! `arguments` reads the command line, `catalog` finds what a name refers to, `commands` acts on it,
//! and `terminal` does all printing and asking. It uses only the library's public API.

mod arguments;
mod catalog;
mod commands;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    match commands::run(arguments::Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", terminal::line(&error));
            ExitCode::FAILURE
        }
    }
}
