//! Personalises a simulated front page whose stories come and go. A plain bandit shows everyone the
//! same, a second knows the reader, and a third also knows what each story is.
//!
//! ```text
//! cargo run --release --example front_page
//! ```

use multiarm::contextual::{Context, ContextualBandit};
use multiarm::rand::seq::IndexedRandom;
use multiarm::rand::{RngExt, SeedableRng};
use multiarm::{Bandit, Error, Generator};

const SECTIONS: [&str; 5] = ["politics", "football", "cricket", "games", "pensions"];
const READERS: u32 = 100_000;

/// This many stories are live, and the oldest is replaced after so many readers.
const LIVE: usize = 12;
const READERS_FOR_EACH_STORY: u32 = 250;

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

    /// The truth, which no bandit is told: the chance of a click in the top place.
    fn interest(&self, story: &Story) -> f64 {
        let youth = f64::from(80 - self.age) / 62.0;
        let in_section = match (story.section, self.country) {
            ("politics", _) => 0.05,
            ("football", "br" | "de" | "uk") => 0.08,
            ("cricket", "in" | "uk") => 0.10,
            ("games", _) => 0.01 + 0.10 * youth * youth,
            ("pensions", _) => 0.01 + 0.10 * (1.0 - youth).powi(2),
            _ => 0.01,
        };
        let too_long = self.device == "phone" && story.minutes > 8;
        in_section * story.appeal * if too_long { 0.4 } else { 1.0 }
    }
}

struct Story {
    section: &'static str,
    minutes: u32,
    /// What its attributes do not explain.
    appeal: f64,
}

impl Story {
    fn random(rng: &mut Generator) -> Self {
        Self {
            section: SECTIONS.choose(rng).expect("there are sections"),
            minutes: rng.random_range(2..16),
            appeal: rng.random_range(0.6..1.4),
        }
    }

    fn attributes(&self) -> Context {
        Context::new()
            .category("section", self.section)
            .number("minutes", self.minutes)
    }
}

fn main() -> Result<(), Error> {
    let mut rng = Generator::seed_from_u64(1);
    // An arm is a story's place in this list.
    let mut stories: Vec<_> = (0..LIVE).map(|_| Story::random(&mut rng)).collect();
    let mut plain = Bandit::builder(0..LIVE).seed(2).build()?;
    let mut personal = ContextualBandit::builder(0..LIVE).seed(3).build()?;
    let mut described = ContextualBandit::builder(0..LIVE).seed(4).build()?;
    for (id, story) in stories.iter().enumerate() {
        described.set_attributes(id, &story.attributes())?;
    }

    println!("Clicks so far");
    println!(
        "{:>8}{:>10}{:>15}{:>18}",
        "readers", "plain", "personalised", "with attributes"
    );
    let mut totals = [0; 3];
    for count in 1..=READERS {
        if count % READERS_FOR_EACH_STORY == 0 {
            let (new, oldest) = (stories.len(), stories.len() - LIVE);
            stories.push(Story::random(&mut rng));
            plain.add_arm(new)?;
            plain.remove_arm(oldest)?;
            for bandit in [&mut personal, &mut described] {
                bandit.add_arm(new)?;
                bandit.remove_arm(oldest)?;
            }
            described.set_attributes(new, &stories[new].attributes())?;
        }

        let reader = Reader::random(&mut rng);
        let mut clicks = |id: usize, place: usize| {
            rng.random_bool(reader.interest(&stories[id]) * ATTENTION[place])
        };
        for (place, id) in plain.select_many(ATTENTION.len()).into_iter().enumerate() {
            let clicked = clicks(id, place);
            plain.update(id, clicked)?;
            totals[0] += u32::from(clicked);
        }
        for (bandit, total) in [&mut personal, &mut described]
            .into_iter()
            .zip(&mut totals[1..])
        {
            let page = bandit.select_many(&reader.context(), ATTENTION.len())?;
            for (place, id) in page.into_iter().enumerate() {
                let clicked = clicks(id, place);
                // The place is known only now. Passing it keeps a story from being blamed for it.
                bandit.update(&reader.context().category("place", place), id, clicked)?;
                *total += u32::from(clicked);
            }
        }

        if count % (READERS / 5) == 0 {
            println!(
                "{count:>8}{:>10}{:>15}{:>18}",
                totals[0], totals[1], totals[2]
            );
        }
    }

    println!("\nWhat most changes the best story:");
    for influence in described.influences().iter().take(6) {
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
    println!("\nThe likeliest clicks in the top place, for a reader of 25 in India, on a phone:");
    let mut rows = described
        .report(&reader.context().category("place", 0))?
        .arms;
    rows.sort_by(|a, b| b.rate.total_cmp(&a.rate));
    for row in &rows[..5] {
        let story = &stories[row.arm];
        println!(
            "  {:<9}{:>3} minutes, shown {:>4} times: expected {:>4.1}%, truly {:>4.1}%",
            story.section,
            story.minutes,
            row.plays,
            100.0 * row.rate,
            100.0 * reader.interest(story)
        );
    }
    Ok(())
}
