//! Personalises a simulated front page, beside a plain bandit that shows everyone the same.
//!
//! ```text
//! cargo run --release --example front_page
//! ```

use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::seq::IndexedRandom;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Error, Generator};

const STORIES: [&str; 6] = [
    "politics", "football", "cricket", "games", "pensions", "essay",
];
const READERS: u32 = 100_000;

/// The page has three places, and a lower one is read less.
const ATTENTION: [f64; 3] = [1.0, 0.6, 0.4];

struct Reader {
    country: &'static str,
    device: &'static str,
    browser: &'static str,
    age: u32,
}

impl Reader {
    fn random(rng: &mut Generator) -> Self {
        let mut any = |values: &[&'static str]| *values.choose(rng).expect("there are values");
        Self {
            country: any(&["br", "de", "in", "uk", "us"]),
            device: any(&["phone", "desktop"]),
            browser: any(&["chrome", "firefox", "safari"]),
            age: rng.random_range(18..80),
        }
    }

    fn context(&self) -> Context {
        Context::new()
            .category("country", self.country)
            .category("device", self.device)
            .category("browser", self.browser)
            .number("age", self.age)
    }

    /// The truth, which neither bandit is told: the chance of a click in the top place.
    fn interest(&self, story: &str) -> f64 {
        let youth = f64::from(80 - self.age) / 62.0;
        match (story, self.country, self.device) {
            ("politics", ..) => 0.05,
            ("football", "br" | "de" | "uk", _) => 0.08,
            ("cricket", "in" | "uk", _) => 0.10,
            ("games", ..) => 0.01 + 0.10 * youth * youth,
            ("pensions", ..) => 0.01 + 0.10 * (1.0 - youth).powi(2),
            ("essay", _, "desktop") => 0.07,
            _ => 0.01,
        }
    }
}

fn main() -> Result<(), Error> {
    let mut rng = Generator::seed_from_u64(1);
    let mut plain = Bandit::builder(STORIES).seed(2).build()?;
    let mut personal = ContextualBandit::builder(STORIES).seed(3).build()?;
    let (mut plain_clicks, mut personal_clicks) = (0, 0);

    println!(
        "{:>8}{:>16}{:>22}",
        "readers", "clicks, plain", "clicks, personalised"
    );
    for count in 1..=READERS {
        let reader = Reader::random(&mut rng);
        let mut clicks = |story, place| rng.random_bool(reader.interest(story) * ATTENTION[place]);

        for (place, story) in plain.select_many(ATTENTION.len()).into_iter().enumerate() {
            let clicked = clicks(story, place);
            plain.update(story, clicked)?;
            plain_clicks += u32::from(clicked);
        }

        let page = personal.select_many(&reader.context(), ATTENTION.len())?;
        for (place, story) in page.into_iter().enumerate() {
            let clicked = clicks(story, place);
            // The place is known only now. Passing it keeps a story from being blamed for it.
            personal.update(&reader.context().category("place", place), story, clicked)?;
            personal_clicks += u32::from(clicked);
        }

        if count % (READERS / 5) == 0 {
            println!("{count:>8}{plain_clicks:>16}{personal_clicks:>22}");
        }
    }

    println!("\nWhat changes the best story:");
    for influence in personal.influences() {
        println!(
            "  {:<28} for {:>3.0}% of readers, gaining {:.1} clicks in 1,000",
            influence.feature,
            100.0 * influence.changes_best,
            1000.0 * influence.gain
        );
    }

    let reader = Reader {
        country: "in",
        device: "phone",
        browser: "chrome",
        age: 25,
    };
    println!("\nIn the top place, for a reader of 25 in India, on a phone:");
    println!(
        "{}",
        personal.report(&reader.context().category("place", 0))?
    );
    Ok(())
}
