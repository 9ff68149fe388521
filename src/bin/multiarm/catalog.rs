//! What is in a store, and what a name refers to.

use multiarm::store::Store;
use multiarm::{Error, experiment, replicated};
use serde_json::{Value, json};

use crate::Outcome;

/// An error lists at most this many of the right names.
const LISTED: usize = 50;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    Experiment,
    Bandit,
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Experiment => "experiment",
            Self::Bandit => "bandit",
        }
    }
}

pub struct Entry {
    pub name: String,
    pub kind: Kind,
}

/// An entry's state in a few words, and its report.
pub struct Reading {
    pub state: String,
    /// The facts of the state, as an object.
    pub summary: Value,
    pub text: String,
    pub report: Value,
}

/// The experiments and then the bandits, each by name.
pub fn entries(store: &dyn Store) -> Result<Vec<Entry>, Error> {
    let of_kind = |kind| move |name| Entry { name, kind };
    let experiments = experiment::list(store)?
        .into_iter()
        .map(of_kind(Kind::Experiment));
    let bandits = replicated::list(store)?
        .into_iter()
        .map(of_kind(Kind::Bandit));
    Ok(experiments.chain(bandits).collect())
}

/// The entry of this name, and of this `kind` if one is given.
pub fn find(store: &dyn Store, name: &str, kind: Option<Kind>) -> Outcome<Entry> {
    let fits = |entry: &Entry| kind.is_none_or(|kind| entry.kind == kind);
    let entries = entries(store)?.into_iter().filter(fits);
    let (mut named, others): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.name == name);
    if named.len() > 1 {
        return Err(
            format!("{name:?} is both an experiment and a bandit; choose with --kind").into(),
        );
    }
    named.pop().ok_or_else(|| {
        let sought = kind.map_or("experiment or bandit", Kind::word);
        let names = listed(others.iter().map(|entry| &entry.name));
        format!("the store has no {sought} {name:?}; it has {names}").into()
    })
}

/// Quoted names, for an error that says which are right.
pub fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.map(|name| format!("{name:?}")).collect();
    match names.len() {
        0 => "none".to_owned(),
        1..=LISTED => names.join(", "),
        count => format!("{} and {} more", names[..LISTED].join(", "), count - LISTED),
    }
}

impl Entry {
    /// Its name and kind, as an object that has these further `facts`.
    pub fn json(&self, mut facts: Value) -> Value {
        facts["name"] = self.name.as_str().into();
        facts["kind"] = self.kind.word().into();
        facts
    }

    /// It only reads the store.
    pub fn read(&self, store: &dyn Store) -> Outcome<Reading> {
        if self.kind == Kind::Bandit {
            let report = replicated::report(store, &self.name)?;
            return Ok(Reading {
                state: "running".to_owned(),
                summary: self.json(json!({ "state": "running" })),
                text: report.to_string(),
                report: serde_json::to_value(report)?,
            });
        }
        let report = experiment::report(store, &self.name)?;
        let (state, detail) = match report.finished() {
            Some(arm) => ("finished", format!(" with {:?}", arm.name)),
            None if report.is_paused() => ("paused", String::new()),
            None if report.exposure() < 1.0 => {
                ("running", format!(" for {}", percent(report.exposure())))
            }
            None => ("running", String::new()),
        };
        Ok(Reading {
            state: format!("{state}{detail}"),
            summary: self.json(json!({
                "state": state,
                "exposure": report.exposure(),
                "leader": report.leader().map(|arm| &arm.name),
            })),
            text: report.to_string(),
            report: serde_json::to_value(report)?,
        })
    }

    pub fn delete(&self, store: &dyn Store) -> Result<(), Error> {
        match self.kind {
            Kind::Experiment => experiment::delete(store, &self.name),
            Kind::Bandit => replicated::delete(store, &self.name),
        }
    }
}

/// Single precision hides the rounding of the product.
pub fn percent(share: f64) -> String {
    format!("{}%", (100.0 * share) as f32)
}
