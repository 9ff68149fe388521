//! Routes requests among three back ends of limited capacity, beside the rules of load balancers, and
//! then follows the traffic through an outage.

mod balancers;
mod world;

use multiarm::{Bandit, Error, Play, RewardScale, SharedBandit};

use crate::balancers::{Balancer, Kind};
use crate::world::{Rule, TIME_OUT, WORLDS};

const NAMES: [&str; 3] = ["north", "east", "south"];
const RUNS: u64 = 10;

/// The outage is printed in stretches of this many requests.
const STRETCH: usize = 2_000;

fn router(detect_changes: bool, seed: u64) -> Result<SharedBandit<&'static str>, Error> {
    let builder = Bandit::builder(NAMES)
        .scale(RewardScale::new(TIME_OUT, 0)?)
        .seed(seed);
    let builder = if detect_changes {
        builder.detect_changes()
    } else {
        builder
    };
    Ok(builder.build()?.share())
}

/// All that a request's handler has to do.
impl Rule for SharedBandit<&'static str> {
    type Request = Play<&'static str>;

    fn send(&mut self, _: f64) -> (usize, Self::Request) {
        let play = self.play();
        let back_end = NAMES.iter().position(|name| name == play.arm());
        (back_end.expect("every arm is a back end"), play)
    }

    fn reply(&mut self, play: Self::Request, millis: Option<f64>, _: f64) {
        // A play that is dropped counts as a failure.
        if let Some(millis) = millis {
            play.finish(millis).expect("it is within the time-out");
        }
    }
}

fn main() -> Result<(), Error> {
    println!("Mean milliseconds of a request, over {RUNS} runs. A failure costs {TIME_OUT}.\n");
    println!(
        "{:26}{:>9}{:>12}{:>11}{:>9}{:>16}",
        "", "shuffle", "least busy", "peak EWMA", "share()", "detect_changes"
    );
    for world in &WORLDS {
        let mut means = [0.0; 5];
        for seed in 0..RUNS {
            for (mean, kind) in
                means
                    .iter_mut()
                    .zip([Kind::Shuffle, Kind::LeastBusy, Kind::PeakEwma])
            {
                *mean += world.latency(&mut Balancer::new(kind, seed), seed) / RUNS as f64;
            }
            for (mean, detects) in means[3..].iter_mut().zip([false, true]) {
                *mean += world.latency(&mut router(detects, seed)?, seed) / RUNS as f64;
            }
        }
        let [shuffle, least_busy, ewma, shared, detecting] = means;
        println!(
            "{:26}{shuffle:9.0}{least_busy:12.0}{ewma:11.0}{shared:9.0}{detecting:16.0}",
            world.name
        );
    }

    let [.., world] = &WORLDS;
    let mut router = router(true, 0)?;
    let [north, east, south] = NAMES;
    println!("\nThe outage, with detect_changes:\n\nrequests{north:>8}{east:>8}{south:>8}      ms");
    for (stretch, requests) in world.run(&mut router, 0).chunks(STRETCH).enumerate() {
        print!("{:8}", (stretch + 1) * STRETCH);
        for back_end in 0..NAMES.len() {
            let count = requests
                .iter()
                .filter(|request| request.0 == back_end)
                .count();
            print!("{:7.0}%", 100.0 * count as f64 / STRETCH as f64);
        }
        let millis = requests.iter().map(|request| request.1).sum::<f64>() / STRETCH as f64;
        let note = if world.outage.contains(&(stretch * STRETCH)) {
            "  north is down"
        } else {
            ""
        };
        println!("{millis:8.0}{note}");
    }
    println!("\n{}", router.lock().report());
    Ok(())
}
