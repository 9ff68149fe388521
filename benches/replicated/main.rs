//! What replicas earn by sharing a bandit, and what that costs on Redis and on PostgreSQL. Both
//! servers write to disk before they answer.
//!
//! ```text
//! cargo bench --features redis,postgres --bench replicated [-- regret | outage | speed | lag | age | cost]
//! ```
//!
//! Add `plain` or `context` for one kind of bandit only.

mod cost;
mod learning;
#[allow(dead_code, reason = "the tests also kill and restart their servers")]
#[path = "../../tests/stores/postgres_server.rs"]
mod postgres_server;
#[allow(dead_code, reason = "the tests also kill and restart their servers")]
#[path = "../../tests/stores/redis_server.rs"]
mod redis_server;
mod servers;
mod speed;
mod world;

use multiarm::Bandit;
use multiarm::contextual::ContextualBandit;

use crate::servers::Server;
use crate::world::Kind;

fn main() {
    let words: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let (kinds, parts): (Vec<_>, Vec<_>) =
        (words.iter().map(String::as_str)).partition(|word| ["plain", "context"].contains(word));
    let servers = [Server::redis(), Server::postgres()];
    if kinds != ["context"] {
        run::<Bandit<usize>>(&parts, &servers);
    }
    if kinds != ["plain"] {
        run::<ContextualBandit<usize>>(&parts, &servers);
    }
}

fn run<B: Kind>(wanted: &[&str], servers: &[Server]) {
    type Part = fn(&[Server]);
    let parts: [(&str, Part); 6] = [
        ("regret", learning::regret::<B>),
        ("outage", learning::outage::<B>),
        ("speed", speed::play::<B>),
        ("lag", speed::lag::<B>),
        ("age", cost::age::<B>),
        ("cost", cost::fleet::<B>),
    ];
    for (name, part) in parts {
        if wanted.is_empty() || wanted.contains(&name) {
            println!("\n{name}, {}", B::NAME);
            part(servers);
        }
    }
}
