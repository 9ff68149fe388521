//! What the examples share: a progress bar and a way to fail.

use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// Prints an error as its message, where returning it from `main` would print its `Debug` form.
pub fn finish(outcome: Outcome) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// A callback for work done out of a total. It shows a bar on a terminal, until all is done.
pub fn progress_bar() -> impl FnMut(u64, u64) {
    let style = ProgressStyle::with_template("{bar:40} {percent}%").expect("the template is valid");
    let mut current = None;
    move |done, total| {
        let start = || {
            ProgressBar::new(total)
                .with_style(style.clone())
                .with_finish(ProgressFinish::AndClear)
        };
        current.get_or_insert_with(start).set_position(done);
        if done == total {
            current = None;
        }
    }
}
