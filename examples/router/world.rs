//! Back ends with limited capacity, and the requests that reach them, in simulated time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use multiarm::Generator;
use multiarm::rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal};

/// The milliseconds after which a request is given up. Any failure costs this much.
pub const TIME_OUT: f64 = 10_000.0;
pub const REQUESTS: usize = 20_000;

/// The milliseconds in which a back end that is full or down says so.
const REFUSAL: f64 = 20.0;

/// A way to spread requests over back ends.
pub trait Rule {
    /// What it keeps of a request until the reply.
    type Request;

    /// Picks a back end, at the time `now` in milliseconds.
    fn send(&mut self, now: f64) -> (usize, Self::Request);

    /// Hears how long a request took, or `None` if it failed.
    fn reply(&mut self, request: Self::Request, millis: Option<f64>, now: f64);
}

#[derive(Clone, Copy)]
pub enum Traffic {
    /// This many clients each wait for their reply, and then ask again.
    Clients(usize),
    /// Requests come at random, this many a second.
    PerSecond(f64),
}

#[derive(Clone)]
pub struct World {
    pub name: &'static str,
    /// Each back end's median milliseconds, and the requests that it serves at once.
    pub back_ends: [(f64, usize); 3],
    /// Whether a back end that is full refuses a request, where it would otherwise queue it.
    pub refuses: bool,
    pub traffic: Traffic,
    /// The requests during which the first back end is down.
    pub outage: Range<usize>,
}

const UNEVEN: World = World {
    name: "The fastest is small",
    back_ends: [(300.0, 6), (900.0, 30), (2_000.0, 200)],
    refuses: false,
    traffic: Traffic::PerSecond(40.0),
    outage: 0..0,
};

pub const WORLDS: [World; 5] = [
    World {
        name: "All are overloaded",
        back_ends: [(900.0, 16), (1_000.0, 16), (1_100.0, 16)],
        traffic: Traffic::Clients(60),
        ..UNEVEN
    },
    UNEVEN,
    World {
        name: "A full one refuses",
        refuses: true,
        ..UNEVEN
    },
    World {
        name: "None has a limit",
        back_ends: [(900.0, 1_000), (1_000.0, 1_000), (1_100.0, 1_000)],
        ..UNEVEN
    },
    World {
        name: "The fastest has an outage",
        outage: 8_000..12_000,
        ..UNEVEN
    },
];

impl World {
    /// Each request's back end, and its milliseconds.
    pub fn run<R: Rule>(&self, rule: &mut R, seed: u64) -> Vec<(usize, f64)> {
        let mut luck = Generator::seed_from_u64(!seed);
        // The times, in microseconds, at which each back end's slots are next free.
        let mut slots = self
            .back_ends
            .map(|(_, slots)| BinaryHeap::from(vec![Reverse(0); slots]));
        let (mut replies, mut log, mut now) = (BTreeMap::new(), Vec::new(), 0);
        let (micros, millis) = (
            |millis: f64| (1e3 * millis) as u64,
            |micros: u64| micros as f64 / 1e3,
        );
        for number in 0..REQUESTS {
            now = match self.traffic {
                Traffic::PerSecond(rate) => now + micros(1e3 / rate * luck.sample::<f64, _>(Exp1)),
                Traffic::Clients(count) if replies.len() < count => now,
                Traffic::Clients(_) => replies.keys().next().map_or(now, |&(at, _)| at),
            };
            while let Some(next) = replies
                .first_entry()
                .filter(|next| next.key() <= &(now, number))
            {
                let ((at, _), (request, took)) = next.remove_entry();
                rule.reply(request, took, millis(at));
            }

            let (back_end, request) = rule.send(millis(now));
            let mut free = slots[back_end].peek_mut().expect("a back end has slots");
            let service =
                self.back_ends[back_end].0 * (0.3 * luck.sample::<f64, _>(StandardNormal)).exp();
            let (done, given_up) = (free.0.max(now) + micros(service), now + micros(TIME_OUT));
            let is_down = back_end == 0 && self.outage.contains(&number);
            let (at, took) = if is_down || (self.refuses && free.0 > now) {
                (now + micros(REFUSAL), None)
            } else {
                free.0 = done.min(given_up).max(free.0);
                (
                    done.min(given_up),
                    (done < given_up).then(|| millis(done - now)),
                )
            };
            replies.insert((at, number), (request, took));
            log.push((back_end, took.unwrap_or(TIME_OUT)));
        }
        for ((at, _), (request, took)) in replies {
            rule.reply(request, took, millis(at));
        }
        log
    }

    /// The mean milliseconds of a request.
    pub fn latency<R: Rule>(&self, rule: &mut R, seed: u64) -> f64 {
        self.run(rule, seed)
            .iter()
            .map(|(_, millis)| millis)
            .sum::<f64>()
            / REQUESTS as f64
    }
}
