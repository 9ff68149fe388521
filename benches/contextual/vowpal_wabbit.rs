//! Runs Vowpal Wabbit, from the Python package `vowpalwabbit`, to compare with.

use std::io::{BufWriter, Write};
use std::process::Command;

use tempfile::NamedTempFile;

use crate::Outcome;
use crate::timing::PASSES;

/// Prints the seconds of one pass, without those of starting Python, its examples and its loss.
const SCRIPT: &str = "
import sys, time, vowpalwabbit
start = time.perf_counter()
vw = vowpalwabbit.Workspace(arg_list=sys.argv[1:])
examples, loss = vw.get_weighted_examples(), vw.get_sum_loss()
vw.finish()
print(time.perf_counter() - start, examples, loss)
";

/// A file of examples. Vowpal Wabbit reads it by itself, which is its fastest way.
pub struct Examples {
    file: NamedTempFile,
    count: usize,
}

pub struct Pass {
    seconds: f64,
    pub loss: f64,
}

impl Examples {
    pub fn new(lines: impl Iterator<Item = String>) -> std::io::Result<Self> {
        let (file, mut count) = (NamedTempFile::new()?, 0);
        let mut writer = BufWriter::new(file.reopen()?);
        for line in lines {
            writeln!(writer, "{line}")?;
            count += 1;
        }
        writer.flush()?;
        Ok(Self { file, count })
    }

    /// The microseconds for each example, in the quickest of several passes.
    pub fn micros(&self, python: &str, options: &str) -> Outcome<f64> {
        let mut least = f64::INFINITY;
        for _ in 0..PASSES {
            least = least.min(self.run(python, options)?.seconds);
        }
        Ok(1e6 * least / self.count as f64)
    }

    /// Makes one pass. `python` is an interpreter that has the package.
    pub fn run(&self, python: &str, options: &str) -> Outcome<Pass> {
        let output = Command::new(python)
            .args(["-c", SCRIPT, "--quiet", "-d"])
            .arg(self.file.path())
            .args(options.split_whitespace())
            .output()
            .map_err(|error| format!("cannot run {python}: {error}"))?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let numbers: Vec<f64> = printed.split_whitespace().flat_map(str::parse).collect();
        match numbers[..] {
            [seconds, examples, loss] if examples == self.count as f64 => {
                Ok(Pass { seconds, loss })
            }
            _ => {
                let problem = String::from_utf8_lossy(&output.stderr);
                Err(format!("Vowpal Wabbit did not finish: {printed}{problem}").into())
            }
        }
    }
}
