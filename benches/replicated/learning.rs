//! Fifty replicas take requests in turn. Each syncs once in 2,000 requests, at a time of its own.

use std::sync::Arc;

use multiarm::Play;
use multiarm::rand::rngs::StdRng;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::replicated::Replicated;
use multiarm::store::{MemoryStore, Store};

use crate::servers::{Server, fleet};
use crate::world::{ARMS, Kind, ROUTES, Request, STORIES, requests};

const REPLICAS: usize = 50;
const SYNC_EVERY: usize = 2_000;
const REQUESTS: usize = 200_000;

fn total_regret<B: Kind>(
    requests: &[Request],
    seed: u64,
    mut play: impl FnMut(usize, &Request) -> Play<usize, B>,
) -> f64 {
    let mut rng = StdRng::seed_from_u64(!seed);
    let regret =
        |(turn, request): (usize, &Request)| request.answer(play(turn, request), rng.random());
    requests.iter().enumerate().map(regret).sum()
}

fn in_turn<B: Kind>(replicas: &[Replicated<B>], turn: usize, request: &Request) -> Play<usize, B> {
    let gap = SYNC_EVERY / REPLICAS;
    if turn.is_multiple_of(gap) {
        replicas[turn / gap % REPLICAS].sync().unwrap();
    }
    B::play(&replicas[turn % REPLICAS], &request.context)
}

pub fn regret<B: Kind>(servers: &[Server]) {
    let worlds = std::env::var("WORLDS").map_or(if B::HAS_CONTEXT { 10 } else { 100 }, |count| {
        count.parse().unwrap()
    });
    println!(
        "| World | Worlds | One learner | 50 that share nothing | 50 replicas | Ratio | Worst world |"
    );
    for (name, level) in [("Routes", ROUTES), ("Stories", STORIES)] {
        let mut rows = Vec::new();
        for seed in 0..worlds {
            let requests = requests::<B>(level, seed, REQUESTS);
            let build = |replica| B::build(ARMS, seed * 100 + replica, false);
            let apart = |count| {
                let bandits: Vec<_> = (0..count).map(|replica| build(replica).shared()).collect();
                total_regret(&requests, seed, |turn, request| {
                    B::play_shared(&bandits[turn % bandits.len()], &request.context)
                })
            };
            // The first worlds run on the servers. The store makes no difference to what is learned.
            let store: Arc<dyn Store> = match servers.get(seed as usize) {
                Some(server) => server.fresh(),
                None => Arc::new(MemoryStore::new()),
            };
            let replicas = fleet(&store, REPLICAS as u64, build);
            let together = total_regret(&requests, seed, |turn, request| {
                in_turn(&replicas, turn, request)
            });
            rows.push([apart(1), apart(REPLICAS as u64), together]);
        }
        let count = worlds as f64;
        let [one, apart, together] =
            [0, 1, 2].map(|column| rows.iter().map(|row| row[column]).sum::<f64>() / count);
        let ratio = together / one;
        let squares: f64 = rows
            .iter()
            .map(|row| (row[2] - ratio * row[0]).powi(2))
            .sum();
        let error = (squares / (count - 1.0) / count).sqrt() / one;
        let worst = [0, 2].map(|column| rows.iter().map(|row| row[column]).fold(0.0, f64::max));
        println!(
            "| {name} | {worlds} | {one:.0} | {apart:.0} | {together:.0} | {ratio:.2} ± {error:.2} | {:.0}, {:.0} |",
            worst[0], worst[1]
        );
    }
}

/// The best route goes down, one replica sends it 40 requests, and the others only sync.
pub fn outage<B: Kind>(servers: &[Server]) {
    println!(
        "| Store | Replicas that prefer the route: before | After one sync each | After two |"
    );
    for server in servers {
        let mut requests = requests::<B>(ROUTES, 0, 20_040);
        for (turn, request) in requests.iter_mut().enumerate() {
            request.rates = [
                if turn < 20_000 { 0.99 } else { 0.0 },
                0.95,
                0.9,
                0.9,
                0.9,
                0.9,
            ];
        }
        let replicas = fleet(&server.fresh(), REPLICAS as u64, |seed| {
            B::build(ARMS, seed, true)
        });
        let context = &requests[0].context;
        let prefers =
            |replica: &&Replicated<B>| replica.lock().summary(context).arms[0].prob_best > 0.05;
        let count = || replicas.iter().filter(prefers).count();
        total_regret(&requests[..20_000], 0, |turn, request| {
            in_turn(&replicas, turn, request)
        });
        let before = count();
        let witness = &replicas[REPLICAS / 2];
        total_regret(&requests[20_000..], 0, |_, request| {
            B::play(witness, &request.context)
        });
        let [one, two] = [(); 2].map(|()| {
            replicas.iter().for_each(|replica| replica.sync().unwrap());
            count()
        });
        println!("| {} | {before} | {one} | {two} |", server.name());
    }
}
