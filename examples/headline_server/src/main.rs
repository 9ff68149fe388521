//! A headline test as a web app, with a results page.
//!
//! ```text
//! cargo run --manifest-path examples/headline_server/Cargo.toml -- --simulate
//! ```
//!
//! Stop it and start it again, or start a second one on another `--port`: all share the store.

mod pages;

use std::error::Error;
use std::net::Ipv4Addr;
use std::process::ExitCode;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect};
use axum::routing::{get, post};
use axum_extra::extract::cookie::{Cookie, CookieJar, SameSite};
use clap::Parser;
use multiarm::experiment::{Conversion, Experiment, RedisStore, SqliteStore};

/// Each arm's name, its headline, and how often simulated visitors click it.
const HEADLINES: [(&str, &str, f64); 3] = [
    ("plain", "City adds night buses on four routes", 0.04),
    ("question", "Could you get home at 3 a.m.?", 0.06),
    ("number", "4 new night buses, and where they stop", 0.09),
];

/// Seconds, so that there is something to watch. A real site would keep the defaults.
const PERIOD: Duration = Duration::from_secs(2);
const WINDOW: Duration = Duration::from_secs(20);

const COOKIE: &str = "headline";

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
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, options.port)).await?;

    let builder = Experiment::builder("headline", HEADLINES.map(|(arm, ..)| arm))
        .period(PERIOD)
        .window(WINDOW)
        .cycle(Duration::ZERO);
    let experiment = if options.store.contains("://") {
        builder.open(RedisStore::open(&options.store)?)?
    } else {
        builder.open(SqliteStore::open(&options.store)?)?
    };

    let app = Router::new()
        .route("/", get(front_page))
        .route("/click", post(click))
        .route("/forget", post(forget))
        .route("/results", get(results))
        .with_state(experiment.clone());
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

async fn front_page(State(experiment): State<Experiment>, jar: CookieJar) -> impl IntoResponse {
    let shown = experiment.visit(jar.get(COOKIE).map(Cookie::value));
    let cookie = Cookie::build((COOKIE, shown.ticket().to_string()))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .permanent();
    // A cache would show one visitor's arm to the next, and hide the view.
    let uncached = [(header::CACHE_CONTROL, "no-store")];
    (
        jar.add(cookie),
        uncached,
        pages::front(headline(shown.arm()).0),
    )
}

async fn click(State(experiment): State<Experiment>, jar: CookieJar) -> impl IntoResponse {
    let ticket = jar.get(COOKIE).map_or("", Cookie::value).parse();
    let (status, note) = match ticket.and_then(|ticket| experiment.convert(&ticket)) {
        Ok(Conversion::Accepted) => (StatusCode::OK, "Your click counts, once.".into()),
        Ok(Conversion::Late) => (
            StatusCode::OK,
            format!("Your click came more than {WINDOW:?} after your first view, so it is late."),
        ),
        Err(error @ multiarm::Error::InvalidTicket { .. }) => {
            (StatusCode::BAD_REQUEST, format!("Not counted: {error}."))
        }
        Err(error) => (
            StatusCode::SERVICE_UNAVAILABLE,
            format!("Not counted: {error}."),
        ),
    };
    (status, pages::story(&note))
}

async fn forget(jar: CookieJar) -> impl IntoResponse {
    (
        jar.remove(Cookie::build(COOKIE).path("/")),
        Redirect::to("/"),
    )
}

async fn results(State(experiment): State<Experiment>) -> impl IntoResponse {
    pages::results(&experiment)
}

/// An arm's headline and simulated click rate. Another program may have added an arm to the store.
fn headline(arm: &str) -> (&str, f64) {
    let known = HEADLINES.iter().find(|(name, ..)| *name == arm);
    known.map_or((arm, 0.0), |&(_, text, rate)| (text, rate))
}

async fn simulate(experiment: &Experiment) {
    let mut ticks = tokio::time::interval(Duration::from_millis(1));
    loop {
        ticks.tick().await;
        let shown = experiment.assign();
        if multiarm::rand::random_bool(headline(shown.arm()).1)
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
