//! A log of plays, read from a CSV file.

use indexmap::IndexSet;

use crate::table;

pub const COLUMNS: [&str; 3] = ["arm", "reward", "probability"];
/// Each arm takes a pass over the rows, so more arms × rows than this would take minutes.
const MAX_WORK: u64 = 10_000_000_000;

#[derive(Debug, Default, PartialEq)]
pub struct Log {
    /// The arms' names, in the order of their first plays.
    pub arms: IndexSet<String>,
    pub plays: Vec<Play>,
}

#[derive(Debug, PartialEq)]
pub struct Play {
    /// A position in [`Log::arms`].
    pub arm: usize,
    pub reward: f64,
    pub probability: f64,
}

impl Log {
    /// Reads a file of the [`COLUMNS`]. A reward is a number, or TRUE or FALSE.
    pub fn read(text: &str) -> Result<Self, String> {
        let mut log = Self::default();
        table::read(text, &COLUMNS, |row| {
            let reward = match row.text("reward")?.to_ascii_lowercase().parse::<bool>() {
                Ok(success) => f64::from(success),
                Err(_) => row.number("reward")?,
            };
            let probability = row.number("probability")?;
            if probability <= 0.0 || probability > 1.0 {
                return Err(format!(
                    "probability is {probability}; an arm that was played had one above 0, and at most 1"
                ));
            }
            log.push(&row.text("arm")?, reward, probability);
            if log.arms.len() as u64 * log.plays.len() as u64 > MAX_WORK {
                return Err(format!("arms × rows passes the limit of {MAX_WORK}"));
            }
            Ok(())
        })?;
        if log.plays.is_empty() {
            return Err("there are no rows below the header".into());
        }
        Ok(log)
    }

    /// Whether the rewards are all 0 or 1. Zeros alone could as well be revenue with no sale.
    pub fn is_yes_no(&self) -> bool {
        let rewards = || self.plays.iter().map(|play| play.reward);
        rewards().all(|reward| reward == 0.0 || reward == 1.0)
            && rewards().any(|reward| reward == 1.0)
    }

    pub fn push(&mut self, arm: &str, reward: f64, probability: f64) {
        let (arm, _) = self.arms.insert_full(arm.to_owned());
        self.plays.push(Play {
            arm,
            reward,
            probability,
        });
    }
}
