//! The shop, beside Vowpal Wabbit on the same visitors and candidates.

use std::array;
use std::time::Instant;

use multiarm::Generator;
use multiarm::contextual::ContextualBandit;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::sim::{Environment, Estimate};

use crate::timing::{PASSES, micros, print_row, print_slowest};
use crate::vowpal_wabbit::Examples;
use crate::worlds::shop::{CANDIDATES, Item, Shop, VISITORS, Visitor};
use crate::{Outcome, open};

/// The ways to explore that Vowpal Wabbit is given. It is timed with the first.
const WAYS: [&str; 4] = [
    "--squarecb --gamma_scale 100",
    "--squarecb --gamma_scale 1000",
    "--squarecb",
    "--epsilon 0.05",
];

/// Every visitor's feature is crossed with every item's.
const LEARNER: &str = "--cb_explore_adf -q UA";

/// Makes it choose for itself, and learn only the chosen item's cost.
const SIMULATED: &str = "--cbify_ldf --loss0 -1 --loss1 0";

struct Visit {
    visitor: Visitor,
    candidates: [usize; CANDIDATES],
    /// The visitor clicks on an item whose rate is above this.
    luck: f64,
}

/// Visits that are drawn beforehand.
struct Recording {
    shop: Shop,
    visits: Vec<Visit>,
    /// The clicks that always showing the best candidate would get.
    best: f64,
}

impl Recording {
    fn new(mut shop: Shop, visitors: u64, seed: u64) -> Self {
        let (rng, mut best) = (&mut Generator::seed_from_u64(seed), 0.0);
        let visit = |play| {
            shop.arrive(play, rng);
            let (candidates, luck) = (shop.eligible().expect("a shop has some"), rng.random());
            best += f64::from(luck < shop.best_rate(play));
            Visit {
                visitor: shop.visitor,
                candidates: array::from_fn(|place| candidates[place]),
                luck,
            }
        };
        let visits = (0..visitors).map(visit).collect();
        Self { shop, visits, best }
    }

    /// Plays all the visits, replacing items as it goes, and returns the clicks.
    fn play(&self, bandit: &mut ContextualBandit<usize>, mut mark: impl FnMut()) -> Outcome<f64> {
        let (mut shop, mut live, mut clicks) = (self.shop.clone(), self.shop.live(0), 0.0);
        mark();
        for (play, visit) in (0..).zip(&self.visits) {
            if shop.live(play) != live {
                bandit.add_arm(live.end)?;
                if let Some(attributes) = shop.attributes(live.end) {
                    bandit.set_attributes(live.end, &attributes)?;
                }
                bandit.remove_arm(live.start)?;
                live = shop.live(play);
            }
            shop.visitor = visit.visitor;
            let context = shop.context();
            let item = bandit.select_among(&context, visit.candidates)?;
            let clicked = visit.luck < shop.rate(item, play);
            bandit.update(&context, item, clicked)?;
            clicks += f64::from(clicked);
            mark();
        }
        Ok(clicks)
    }

    /// Vowpal Wabbit gets standardised numbers, and each item's id. An item costs 0 if the visitor
    /// would click on it, and otherwise 1.
    ///
    /// When it is `simulated`, it needs every cost, and cannot take a shared line for the visitor.
    /// That is slower to parse. So it is timed on a log, in which it ranks all the candidates and
    /// learns the cost of the first.
    fn examples(&self, simulated: bool) -> std::io::Result<Examples> {
        let mut shop = self.shop.clone();
        let features = |(id, item): (usize, &Item)| {
            let (category, brand, price) = (item.category, item.brand, item.dearness);
            format!("|A c{category} b{brand} i{id} p:{price:.2}")
        };
        let items: Vec<_> = shop.items.iter().enumerate().map(features).collect();
        Examples::new(self.visits.iter().map(|visit| {
            shop.visitor = visit.visitor;
            let (segment, device) = (visit.visitor.segment, visit.visitor.device);
            let visitor = format!("|U s{segment} d{device} a:{:.2}", visit.visitor.seniority());
            let line = |(place, &item): (u32, &usize)| {
                let (cost, item) = (u8::from(visit.luck >= shop.rate(item, 0)), &items[item]);
                match (simulated, place) {
                    (true, _) => format!("{place}:{cost} {visitor} {item}\n"),
                    (false, 1) => format!("shared {visitor}\n0:{cost}:0.02 {item}\n"),
                    (false, _) => format!("{item}\n"),
                }
            };
            (1..).zip(&visit.candidates).map(line).collect()
        }))
    }
}

pub fn print_speed(python: Option<&str>) -> Outcome {
    println!("Microseconds for a round among {CANDIDATES} candidates, replacing items included");
    for items in [1_000, 100_000] {
        let recording = Recording::new(Shop::new(items, VISITORS, 0), VISITORS, 0);
        let start = Instant::now();
        let bandits = (0..PASSES).map(|_| open(&recording.shop));
        let mut bandits = bandits.collect::<Outcome<Vec<_>>>()?;
        let describing = 1e6 * start.elapsed().as_secs_f64() / (PASSES * items) as f64;
        let mut fresh = bandits.iter_mut();
        let time = micros(VISITORS as usize, || {
            recording.play(fresh.next().expect("each pass has one"), || ())
        })?;
        let theirs = python.filter(|_| items == 1_000).map(|python| {
            let first = Recording::new(recording.shop.clone(), VISITORS / 5, 0);
            first
                .examples(false)?
                .micros(python, &format!("{LEARNER} {}", WAYS[0]))
        });
        let peer = theirs.transpose()?.map(|time| ("Vowpal Wabbit", time));
        print_row(&format!("{items} items"), time, peer);
        print_slowest(|mark| recording.play(&mut open(&recording.shop)?, mark))?;
        print_row("  adding and describing an item", describing, None);

        let (live, start) = (recording.shop.live(VISITORS - 1), Instant::now());
        for item in live.clone().step_by(2) {
            bandits[0].remove_arm(item)?;
        }
        let removing = 2e6 * start.elapsed().as_secs_f64() / live.len() as f64;
        print_row("  removing an item", removing, None);
    }
    Ok(())
}

pub fn print_regrets(python: &str) -> Outcome {
    const WORLDS: u64 = 4;
    for (name, flat) in [("The shop", false), ("The flat shop", true)] {
        let mut rows = ["ContextualBandit", "  with no attributes"]
            .map(String::from)
            .to_vec();
        rows.extend(WAYS.map(|way| format!("Vowpal Wabbit, {way}")));
        let (mut clicks, mut best) = (vec![Vec::new(); rows.len()], Vec::new());
        for seed in 0..WORLDS {
            let shop = Shop::usual(seed);
            let mut recording =
                Recording::new(if flat { shop.flat() } else { shop }, VISITORS, seed);
            best.push(recording.best);
            let examples = recording.examples(true)?;
            for (way, clicks) in WAYS.iter().zip(&mut clicks[2..]) {
                let pass = examples.run(python, &format!("{SIMULATED} {LEARNER} {way}"))?;
                clicks.push(VISITORS as f64 - pass.loss);
            }
            clicks[0].push(recording.play(&mut open(&recording.shop)?, || ())?);
            recording.shop = recording.shop.undescribed();
            clicks[1].push(recording.play(&mut open(&recording.shop)?, || ())?);
        }
        let rate = |clicks: &[f64]| clicks.iter().sum::<f64>() / (WORLDS * VISITORS) as f64;
        println!("| {name}, {WORLDS} worlds | Click rate | Clicks lost |");
        println!("| The best possible | {:.4} | |", rate(&best));
        for (row, clicks) in rows.iter().zip(&clicks) {
            let lost: Estimate = best
                .iter()
                .zip(clicks)
                .map(|(best, got)| best - got)
                .collect();
            println!("| {row} | {:.4} | {lost:.0} |", rate(clicks));
        }
    }
    Ok(())
}
