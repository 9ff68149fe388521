//! Timing passes of many rounds, and single calls.

use std::time::Instant;

use crate::Outcome;

/// Each time is the least of this many passes.
pub const PASSES: usize = 3;

/// The microseconds for each of the `rounds` that `pass` plays.
pub fn micros<T>(rounds: usize, mut pass: impl FnMut() -> Outcome<T>) -> Outcome<f64> {
    let mut least = f64::INFINITY;
    for _ in 0..PASSES {
        let start = Instant::now();
        let result = pass()?;
        least = least.min(start.elapsed().as_secs_f64());
        drop(result);
    }
    Ok(1e6 * least / rounds as f64)
}

/// Prints the slowest round of a pass, beside the median. `pass` calls its argument before its first
/// round and after each one.
///
/// Every pass does the same work, so each round's least time leaves out the system's interruptions.
pub fn print_slowest<T>(mut pass: impl FnMut(&mut dyn FnMut()) -> Outcome<T>) -> Outcome {
    let mut least = Vec::new();
    for _ in 0..PASSES {
        let mut marks = Vec::with_capacity(least.len() + 1);
        pass(&mut || marks.push(Instant::now()))?;
        least.resize(marks.len() - 1, f64::INFINITY);
        for (least, ends) in least.iter_mut().zip(marks.windows(2)) {
            *least = least.min(1e6 * (ends[1] - ends[0]).as_secs_f64());
        }
    }
    let mut rounds: Vec<_> = least.into_iter().zip(1..).collect();
    rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (median, (slowest, number)) = (rounds[rounds.len() / 2].0, rounds[rounds.len() - 1]);
    let (name, ratio) = (
        format!("  its slowest round, number {number}"),
        slowest / median,
    );
    println!("{name:<44}{slowest:>10.2}  {ratio:.0} times the median");
    Ok(())
}

/// Prints a time in microseconds, and how many times as long a `peer` takes.
pub fn print_row(name: &str, micros: f64, peer: Option<(&str, f64)>) {
    print!("{name:<44}{micros:>10.2}");
    if let Some((peer, theirs)) = peer {
        print!(
            "  {peer} takes {theirs:.2}, which is {:.1} times as long",
            theirs / micros
        );
    }
    println!();
}
