//! Eight processes personalise a front page together, through one SQLite file. Each click goes to
//! any of them, and one is killed halfway. For comparison, each also learns a bandit by itself.
//!
//! ```text
//! cargo run --release --features sqlite --example replicas
//! ```

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::{self, RngExt};
use multiarm::replicated::{self, Replicated};
use multiarm::store::SqliteStore;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const STORIES: [&str; 6] = ["politics", "sport", "travel", "food", "science", "music"];
const PROCESSES: usize = 8;
const SECONDS: u32 = 24;
const VISITORS_A_SECOND: u32 = 1_000;

/// How long a visitor has to click. A real site would allow minutes.
const WINDOW: Duration = Duration::from_millis(500);

fn main() -> Outcome {
    match &std::env::args().collect::<Vec<_>>()[..] {
        [_, role, file, number] if role == "serve" => serve(file, number),
        _ => send_visitors(),
    }
}

/// One replica of the service. A request is a line: `view BANDIT REGION` or `click BANDIT TICKET`.
fn serve(file: &str, number: &str) -> Outcome {
    let store = SqliteStore::open(file)?;
    let open = |name: &str| {
        let bandit = ContextualBandit::new(STORIES.map(String::from))?;
        Replicated::open(name, bandit, store.clone())
    };
    let bandits = [open("front page")?, open(&format!("alone {number}"))?];
    for line in std::io::stdin().lines() {
        match line?.split(' ').collect::<Vec<_>>()[..] {
            ["view", bandit, region] => {
                let bandit = &bandits[bandit.parse::<usize>()?];
                let play = bandit.play(&Context::new().category("region", region))?;
                let story = play.arm().clone();
                println!("{story} {}", bandit.defer(play, WINDOW, false)?);
            }
            ["click", bandit, ticket] => {
                _ = bandits[bandit.parse::<usize>()?].reward(ticket, true)?
            }
            _ => return Err("unknown request".into()),
        }
    }
    Ok(bandits.into_iter().try_for_each(Replicated::close)?)
}

struct Process {
    child: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Process {
    fn start(file: &Path, number: usize) -> Outcome<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("serve").arg(file).arg(number.to_string());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let replies = BufReader::new(child.stdout.take().ok_or("no pipe")?).lines();
        Ok(Self { child, replies })
    }

    fn send(&mut self, request: String) -> Outcome {
        let pipe = self.child.stdin.as_mut().ok_or("no pipe")?;
        Ok(pipe.write_all((request + "\n").as_bytes())?)
    }
}

/// Plays the load balancer and the visitors. Each region clicks one story three times as often.
fn send_visitors() -> Outcome {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("bandits.db");
    let store = SqliteStore::open(&file)?;
    let processes = (0..PROCESSES).map(|number| Process::start(&file, number));
    let mut processes = processes.collect::<Outcome<Vec<_>>>()?;
    println!("{PROCESSES} processes. The best story gets 15% of clicks, and any other 5%.\n");
    println!("seconds  together   alone");

    let (mut rng, start) = (rand::rng(), Instant::now());
    let (mut clicks, mut reported) = ([0_u32; 2], [0; 2]);
    for visitor in 1..=SECONDS * VISITORS_A_SECOND {
        let due = Duration::from_secs(1) * visitor / VISITORS_A_SECOND;
        std::thread::sleep(due.saturating_sub(start.elapsed()));
        let (region, mood): (usize, f64) = (rng.random_range(0..12), rng.random());
        let [server, any] = [(); 2].map(|()| rng.random_range(0..processes.len()));
        // A bandit that learns alone needs its clicks sent back to the process that chose.
        for (bandit, clicked) in [(0, any), (1, server)] {
            processes[server].send(format!("view {bandit} {region}"))?;
            let reply = processes[server]
                .replies
                .next()
                .ok_or("a process has ended")??;
            let (story, ticket) = reply.split_once(' ').ok_or("no ticket")?;
            if mood
                < if story == STORIES[region % 6] {
                    0.15
                } else {
                    0.05
                }
            {
                clicks[bandit] += 1;
                processes[clicked].send(format!("click {bandit} {ticket}"))?;
            }
        }

        if visitor % (4 * VISITORS_A_SECOND) == 0 {
            let percent = |bandit: usize| {
                f64::from(clicks[bandit] - reported[bandit]) * 25.0 / f64::from(VISITORS_A_SECOND)
            };
            println!(
                "{:>7} {:>8.1}% {:>6.1}%",
                due.as_secs(),
                percent(0),
                percent(1)
            );
            reported = clicks;
        }
        if visitor == SECONDS * VISITORS_A_SECOND / 2 {
            let mut killed = processes.swap_remove(0).child;
            killed.kill().and_then(|()| killed.wait())?;
            println!("(one process is killed)");
        }
    }

    // The last windows end. Then each process sees its input end, and closes.
    std::thread::sleep(WINDOW + Duration::from_secs(3));
    for mut process in processes {
        drop(process.child.stdin.take());
        process.child.wait()?;
    }
    let [together, alone] = clicks.map(f64::from);
    let gain = 100.0 * (together / alone - 1.0);
    println!("\nSharing earned {together} clicks against {alone}: {gain:+.0}%.");
    let report = replicated::report(&store, "front page")?;
    let plays: u64 = report.arms.iter().map(|story| story.plays).sum();
    let lost = u64::from(SECONDS * VISITORS_A_SECOND) - plays;
    println!(
        "The store holds {plays} results. The {lost} others were lost with the killed process."
    );
    Ok(())
}
