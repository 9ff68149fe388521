//! What `visit_user` costs, in an experiment with a million users.

use std::hash::{BuildHasher, RandomState};

use crate::postgres_server::PostgresServer;
use crate::redis_server::Server;
use crate::support::*;

const USERS: u64 = 1_000_000;

pub fn run() {
    let servers = Servers::start();
    for (name, address) in servers.addresses() {
        let experiment = open(connect(&address), "users", 4);
        let visit = |user: u64| time(|| experiment.visit_user(user.to_string()).unwrap());
        visit(0);
        let bytes = match name {
            "Redis" => fill_redis(&servers.redis),
            "PostgreSQL" => fill_postgres(&servers.postgres),
            _ => fill_sqlite(&address),
        };
        let [new, returning] = [(); 2].map(|()| median((1..2_000).map(visit)));
        println!(
            "{name}: with a million users, who take {:.0} MB, a new one takes {new:.0?} and one who returns {returning:.0?}",
            bytes / 1e6
        );
    }
}

// A million writes to disk, one at a time, would take minutes. So the other users are copies of the
// first one's view under random keys, added in bulk. Each function returns the bytes that they take.

fn fill_sqlite(path: &str) -> f64 {
    let connection = rusqlite::Connection::open(path).unwrap();
    let fill =
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
                INSERT INTO users SELECT experiment, randomblob(16), view
                FROM numbers, (SELECT * FROM users LIMIT 1)";
    connection
        .execute_batch("PRAGMA cache_size = -200000")
        .unwrap();
    connection.execute(fill, [USERS]).unwrap();
    let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    connection.query_one(size, [], |row| row.get(0)).unwrap()
}

fn fill_postgres(server: &PostgresServer) -> f64 {
    server.query(&format!(
        "INSERT INTO multiarm.users SELECT experiment, decode(md5(n::text), 'hex'), view
         FROM generate_series(1, {USERS}) n, (SELECT * FROM multiarm.users LIMIT 1) first"
    ));
    let size = server.query("SELECT pg_total_relation_size('multiarm.users')");
    size.parse().unwrap()
}

fn fill_redis(server: &Server) -> f64 {
    const KEY: &str = "multiarm:{users}:users";
    let views: Vec<Vec<u8>> = server.query(&format!("HVALS {KEY}")).unwrap();
    let mut connection = redis::Client::open(server.url())
        .unwrap()
        .get_connection()
        .unwrap();
    let hasher = RandomState::new();
    let [_, memory, _] = usage_of(server, || {
        for chunk in 0..USERS / 1_000 {
            let mut command = redis::cmd("HSET");
            command.arg(KEY);
            for number in 0..1_000 {
                let user = u128::from(hasher.hash_one((chunk, number)));
                command.arg(&user.to_be_bytes()[..]).arg(&views[0]);
            }
            command.exec(&mut connection).unwrap();
        }
    });
    memory
}
