//! The time of a round, beside that of Vowpal Wabbit's SquareCB on the same visitors.

use std::error::Error;
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::process::Command;
use std::time::Instant;

use multiarm::contextual::{Context, ContextualBandit};
use tempfile::NamedTempFile;

use crate::clicks::{self, ARMS, Visitor, World};

const VISITS: usize = 100_000;

/// Each time is the least of this many passes.
const PASSES: usize = 5;

/// Prints the seconds that one pass over a file takes, without those of starting Python.
const VOWPAL_WABBIT: &str = "
import sys, time, vowpalwabbit
start = time.perf_counter()
vw = vowpalwabbit.Workspace(arg_list=sys.argv[1:])
examples = vw.get_weighted_examples()
vw.finish()
print(time.perf_counter() - start, examples)
";

type Visits = [(Visitor, [f64; ARMS])];

/// `python` is an interpreter that has the package `vowpalwabbit`, if there is one to compare with.
pub fn run(python: Option<&str>) -> Result<(), Box<dyn Error>> {
    let mut world = World::new(0.15, 0);
    let visit = |_| {
        let visitor = world.visitor();
        (visitor, world.rates(&visitor))
    };
    let visits: Vec<_> = (0..VISITS).map(visit).collect();

    println!("Nanoseconds for a round, building the context included");
    let plain = round(&world, &visits, |bandit, context, _| bandit.select(context))?;
    println!("{:<36}{plain:>8.0}", "select and update");
    let logged = round(&world, &visits[..VISITS / 10], |bandit, context, _| {
        Ok(bandit.decide(context)?.arm)
    })?;
    println!("{:<36}{logged:>8.0}", "decide and update");
    let with_id = round(&world, &visits, |bandit, context, number| {
        *context = std::mem::take(context).category("user", number);
        bandit.select(context)
    })?;
    println!("{:<36}{with_id:>8.0}", "with a new user id each time");

    if let Some(python) = python {
        let theirs = vowpal_wabbit(python, &visits)?;
        let (name, ratio) = ("Vowpal Wabbit, SquareCB", theirs / plain);
        println!("{name:<36}{theirs:>8.0}  {ratio:.1} times as long");
    }
    Ok(())
}

fn round(
    world: &World,
    visits: &Visits,
    choose: impl Fn(&mut ContextualBandit<usize>, &mut Context, usize) -> Result<usize, multiarm::Error>,
) -> Result<f64, multiarm::Error> {
    let mut least = f64::INFINITY;
    for seed in 0..PASSES {
        let start = Instant::now();
        let mut bandit = clicks::bandit(seed as u64);
        for (number, (visitor, rates)) in visits.iter().enumerate() {
            let mut context = world.context(black_box(visitor));
            let arm = choose(&mut bandit, &mut context, number)?;
            bandit.update(&context, arm, visitor.threshold < rates[arm])?;
        }
        least = least.min(start.elapsed().as_secs_f64());
    }
    Ok(1e9 * least / visits.len() as f64)
}

/// Vowpal Wabbit reads the visitors from a file by itself, which is its fastest way.
fn vowpal_wabbit(python: &str, visits: &Visits) -> Result<f64, Box<dyn Error>> {
    let file = NamedTempFile::new()?;
    let mut writer = BufWriter::new(&file);
    for (visitor, rates) in visits {
        for (arm, &rate) in (1..).zip(rates) {
            write!(writer, "{arm}:{} ", u8::from(visitor.threshold >= rate))?;
        }
        writeln!(
            writer,
            "| country={} device={} age:{:.1} referrer={}",
            visitor.country, visitor.device, visitor.age, visitor.referrer
        )?;
    }
    writer.flush()?;

    let options =
        "--cbify 8 --cbify_cs --cb_explore_adf --squarecb --loss0 -1 --loss1 0 --quiet -d";
    let mut least = f64::INFINITY;
    for _ in 0..PASSES {
        let output = Command::new(python)
            .args(["-c", VOWPAL_WABBIT])
            .args(options.split(' '))
            .arg(file.path())
            .output()
            .map_err(|error| format!("cannot run {python}: {error}"))?;
        let printed = String::from_utf8_lossy(&output.stdout);
        match printed.trim().split_once(' ') {
            Some((seconds, examples)) if examples.parse() == Ok(visits.len() as f64) => {
                least = least.min(seconds.parse()?);
            }
            _ => {
                let problem = String::from_utf8_lossy(&output.stderr);
                return Err(format!("Vowpal Wabbit did not finish: {printed}{problem}").into());
            }
        }
    }
    Ok(1e9 * least / visits.len() as f64)
}
