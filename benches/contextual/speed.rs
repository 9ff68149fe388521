//! The time of a round, beside that of Vowpal Wabbit's SquareCB on the same visitors.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use multiarm::contextual::{Context, ContextualBandit};

use crate::clicks::{self, ARMS, Visitor, World};
use crate::vowpal_wabbit::{Examples, SQUARE_CB};

const VISITS: usize = 100_000;

/// Each time is the least of this many passes.
const PASSES: usize = 5;

type Visits = [(Visitor, [f64; ARMS])];

/// `python` is an interpreter that has the package `vowpalwabbit`, if there is one to compare with.
pub fn run(python: Option<&str>) -> Result<(), Box<dyn Error>> {
    let mut world = World::new(0.15, 0);
    let visits = world.visits(VISITS as u64);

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
        let (examples, mut least) = (Examples::of_visits(&visits)?, f64::INFINITY);
        for _ in 0..PASSES {
            least = least.min(examples.run(python, SQUARE_CB)?.seconds);
        }
        let theirs = 1e9 * least / VISITS as f64;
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
