//! What a play costs, and how far behind one another busy replicas are.

use std::time::{Duration, Instant};

use multiarm::Play;
use multiarm::contextual::Context;
use multiarm::rand::rngs::StdRng;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::replicated::Replicated;

use crate::servers::{NAME, Server};
use crate::world::{ARMS, Kind, ROUTES, requests};

/// The time of a play and its finish, beside the shared form's. The two take turns, for long enough
/// to include syncs.
pub fn play<B: Kind>(servers: &[Server]) {
    let requests = requests::<B>(ROUTES, 0, 10_000);
    let mut rng = StdRng::seed_from_u64(0);
    let mut time = |play: &dyn Fn(&Context) -> Play<usize, B>| {
        let start = Instant::now();
        for request in &requests {
            request.answer(play(&request.context), rng.random());
        }
        start.elapsed()
    };
    println!("| Store | Shared, ns | Replicated, ns | Ratio | Ratio while the store hangs |");
    for server in servers {
        let shared = B::build(ARMS, 1, false).shared();
        let replica = Replicated::open(NAME, B::build(ARMS, 1, false), server.fresh()).unwrap();
        let mut compare = || {
            let (mut times, mut plays) = ([Duration::ZERO; 2], 0);
            while times[1] < Duration::from_millis(1_200) {
                times[0] += time(&|context| B::play_shared(&shared, context));
                times[1] += time(&|context| B::play(&replica, context));
                plays += requests.len();
            }
            times.map(|time| time.as_nanos() as f64 / plays as f64)
        };
        let ([alone, replicated], hung) = (compare(), server.while_hung(compare));
        let (name, ratio, hung) = (server.name(), replicated / alone, hung[1] / hung[0]);
        println!("| {name} | {alone:.0} | {replicated:.0} | {ratio:.2} | {hung:.2} |");
    }
}

/// Ten replicas in this process, played by one thread. At each tick, each also gives a result to an
/// arm of its own, whose count then tells how old the newest that another replica has of it is.
pub fn lag<B: Kind>(servers: &[Server]) {
    const TICK: Duration = Duration::from_millis(20);
    let rate: usize = std::env::var("RATE").map_or(100_000, |rate| rate.parse().unwrap());
    let requests = requests::<B>(ROUTES, 0, 100_000);
    let (mut requests, mut rng) = (requests.iter().cycle(), StdRng::seed_from_u64(0));
    println!("| Store | Results a second | Mean lag, s | Longest lag, s |");
    for server in servers {
        let store = server.fresh();
        let open = |seed| Replicated::open(NAME, B::build(ARMS + 10, seed, false), store.clone());
        let replicas: Vec<_> = (0..10).map(|seed| open(seed).unwrap()).collect();
        let (start, mut ticks, mut lags) = (Instant::now(), Vec::new(), Vec::new());
        while start.elapsed() < Duration::from_secs(8) {
            std::thread::sleep((TICK * ticks.len() as u32).saturating_sub(start.elapsed()));
            ticks.push(Instant::now());
            for (number, replica) in replicas.iter().enumerate() {
                B::tell(replica, &Context::new(), ARMS + number, false);
                for request in requests.by_ref().take(rate / 500) {
                    request.answer(B::play_first(replica, &request.context), rng.random());
                }
            }
            let report = replicas[ticks.len() % 10].lock().summary(&Context::new());
            let oldest = report.arms[ARMS..]
                .iter()
                .map(|arm| arm.plays)
                .min()
                .unwrap();
            lags.extend(
                ticks
                    .get(oldest as usize)
                    .map(|tick| tick.elapsed().as_secs_f64()),
            );
        }
        let reached = (ticks.len() * rate / 50) as f64 / start.elapsed().as_secs_f64();
        let mean = lags.iter().sum::<f64>() / lags.len() as f64;
        let longest = lags.iter().copied().fold(0.0, f64::max);
        println!(
            "| {} | {reached:.0} | {mean:.2} | {longest:.2} |",
            server.name()
        );
    }
}
