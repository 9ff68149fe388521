//! The click world, beside Vowpal Wabbit's SquareCB on the same visitors.

use std::array;
use std::hint::black_box;

use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::sim::{Environment, Estimate};
use multiarm::{Error, Generator};

use crate::Outcome;
use crate::timing::{micros, print_row, print_slowest};
use crate::vowpal_wabbit::Examples;
use crate::worlds::clicks::{ARMS, Clicks, Visitor};

const VISITS: usize = 100_000;

/// With costs for all arms, the loss that it reports is the chosen arm's cost less the least.
const SQUARE_CB: &str = "--cbify 8 --cbify_cs --cb_explore_adf --squarecb --loss0 -1 --loss1 0";

type Learner = ContextualBandit<usize>;

/// Visitors that are drawn beforehand, each with the arms that they would click on.
struct Recording {
    world: Clicks,
    visits: Vec<(Visitor, [bool; ARMS])>,
}

impl Recording {
    fn new(mut world: Clicks, seed: u64) -> Self {
        let rng = &mut Generator::seed_from_u64(seed);
        let visit = |play| {
            world.arrive(play, rng);
            let luck: f64 = rng.random();
            (
                world.visitor,
                array::from_fn(|arm| luck < world.rate(arm, play)),
            )
        };
        let visits = (0..VISITS as u64).map(visit).collect();
        Self { world, visits }
    }

    /// Plays all the visits, and returns the clicks lost against always showing the best arm.
    fn play(
        &self,
        choose: impl Fn(&mut Learner, &Context) -> Result<usize, Error>,
        mut mark: impl FnMut(),
    ) -> Outcome<f64> {
        let (mut bandit, mut lost) = (Learner::builder(0..ARMS).seed(1).build()?, 0);
        mark();
        for (visitor, clicks) in &self.visits {
            let context = self.world.context_of(black_box(visitor));
            let arm = choose(&mut bandit, &context)?;
            bandit.update(&context, arm, clicks[arm])?;
            lost += u32::from(!clicks[arm] && clicks.contains(&true));
            mark();
        }
        Ok(f64::from(lost))
    }

    /// An arm costs 0 if the visitor would click on it, and otherwise 1.
    fn examples(&self) -> std::io::Result<Examples> {
        Examples::new(self.visits.iter().map(|(visitor, clicks)| {
            let cost = |(arm, &click): (u32, &bool)| format!("{arm}:{} ", u8::from(!click));
            let costs: String = (1..).zip(clicks).map(cost).collect();
            format!(
                "{costs}| country={} device={} age:{:.1} referrer={}",
                visitor.country, visitor.device, visitor.age, visitor.referrer
            )
        }))
    }
}

pub fn print_speed(python: Option<&str>) -> Outcome {
    let plain = Recording::new(Clicks::new(0.15, 0), 0);
    let with_id = Recording::new(Clicks::new(0.15, 0).with_id_and_time(), 0);
    let theirs = python.map(|python| plain.examples()?.micros(python, SQUARE_CB));
    let peer = theirs.transpose()?.map(|time| ("Vowpal Wabbit", time));

    println!("Microseconds for a round of the click world, building the context included");
    let time = micros(VISITS, || plain.play(Learner::select, || ()))?;
    print_row("select and update", time, peer);
    print_slowest(|mark| plain.play(Learner::select, mark))?;
    let decide = |bandit: &mut Learner, context: &Context| Ok(bandit.decide(context)?.arm);
    let time = micros(VISITS, || plain.play(decide, || ()))?;
    print_row("decide and update", time, peer);
    let time = micros(VISITS, || with_id.play(Learner::select, || ()))?;
    print_row("select and update, with an id and a time", time, None);
    print_slowest(|mark| with_id.play(Learner::select, mark))
}

pub fn print_regrets(python: &str) -> Outcome {
    const WORLDS: u64 = 24;
    println!("Clicks lost in {VISITS} visits, over {WORLDS} worlds");
    println!("| Spread | ContextualBandit | Vowpal Wabbit's SquareCB |");
    for spread in [0.0, 0.15, 0.5] {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for seed in 0..WORLDS {
            let recording = Recording::new(Clicks::new(spread, seed), seed);
            ours.push(recording.play(Learner::select, || ())?);
            theirs.push(recording.examples()?.run(python, SQUARE_CB)?.loss);
        }
        let [ours, theirs] = [ours, theirs].map(Estimate::from_iter);
        println!("| {spread} | {ours:.0} | {theirs:.0} |");
    }
    Ok(())
}
