//! What experiments cost on SQLite, Redis and PostgreSQL, each writing to disk before it answers.
//!
//! ```text
//! cargo bench --features sqlite,redis,postgres --bench stores [-- syncs | sustained | fleet | many | users | age]
//! ```

mod age;
mod many;
#[expect(dead_code, reason = "the tests also kill and restart their servers")]
#[path = "../../tests/stores/postgres_server.rs"]
mod postgres_server;
#[expect(dead_code, reason = "the tests also kill and restart their servers")]
#[path = "../../tests/stores/redis_server.rs"]
mod redis_server;
mod support;
mod syncs;
mod users;

fn main() {
    let arguments = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'));
    let arguments: Vec<_> = arguments.collect();
    if let [role, address, name, every] = &arguments[..]
        && role == "replica"
    {
        return syncs::replica(address, name, every.parse().unwrap());
    }
    let parts: [(&str, fn()); 6] = [
        ("syncs", syncs::run),
        ("sustained", syncs::run_sustained),
        ("fleet", syncs::run_fleet),
        ("many", many::run),
        ("users", users::run),
        ("age", age::run),
    ];
    for (name, run) in parts {
        if arguments.is_empty() || arguments.iter().any(|argument| argument == name) {
            run();
        }
    }
}
