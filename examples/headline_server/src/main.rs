//! A headline test as a web app, with a results page.
//!
//! ```text
//! cargo run --manifest-path examples/headline_server/Cargo.toml -- --simulate
//! ```
//!
//! Stop it and start it again, or start a second one on another `--port`: all share the store.

use std::error::Error;
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use headline_server::{router, setup};
use multiarm::experiment::{Experiment, RedisStore, SqliteStore};
use tokio::net::TcpListener;

/// A headline test as a web app.
#[derive(Parser)]
struct Options {
    /// An SQLite file, or a Redis URL.
    #[arg(long, default_value = "headlines.db")]
    store: String,
    /// The port to serve, on 127.0.0.1.
    #[arg(long, default_value_t = 3000)]
    port: u16,
    /// Add 1,000 simulated visitors a second.
    #[arg(long)]
    simulate: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    env_logger::init_from_env(env_logger::Env::new().default_filter_or("info"));
    if let Err(error) = serve(Options::parse()).await {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

async fn serve(options: Options) -> Result<(), Box<dyn Error>> {
    let port = options.port;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .await
        .map_err(|error| {
            format!("cannot serve port {port}: {error}; choose another with --port")
        })?;

    let experiment = if options.store.contains("://") {
        setup::experiment().open(RedisStore::open(&options.store)?)?
    } else {
        setup::experiment().open(SqliteStore::open(&options.store)?)?
    };

    let app = router(experiment.clone());
    println!(
        "Read http://{0}/ and watch http://{0}/results",
        listener.local_addr()?
    );
    tokio::select! {
        served = axum::serve(listener, app).with_graceful_shutdown(stop_signal()) => served?,
        // A client that never finishes its request must not keep the server up.
        () = async { stop_signal().await; tokio::time::sleep(Duration::from_secs(5)).await } => {}
        () = simulate(&experiment), if options.simulate => {}
    }
    Ok(experiment.close()?)
}

async fn simulate(experiment: &Experiment) {
    let mut ticks = tokio::time::interval(Duration::from_millis(1));
    loop {
        ticks.tick().await;
        let shown = experiment.assign();
        let rate = setup::headline(shown.arm()).map_or(0.0, |headline| headline.simulated_rate);
        if multiarm::rand::random_bool(rate)
            && let Err(error) = experiment.convert(&shown.ticket())
        {
            log::warn!("a simulated click was not counted: {error}");
        }
    }
}

/// Ctrl-C, or the signal that service managers send.
async fn stop_signal() {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate()).expect("SIGTERM can be handled");
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            _ = terminate.recv() => {}
        }
    }
    #[cfg(not(unix))]
    tokio::signal::ctrl_c()
        .await
        .expect("Ctrl-C can be handled");
}
