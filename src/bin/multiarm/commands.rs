//! What each command does.

use std::sync::Arc;

use jiff::Timestamp;
use multiarm::experiment::Experiment;
use multiarm::store::{self, Store};
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::Outcome;
use crate::arguments::{Arguments, Change, Command, Target};
use crate::catalog::{self, Kind};
use crate::terminal::{Terminal, line};

pub fn run(arguments: Arguments) -> Outcome {
    let Arguments {
        store,
        json,
        yes,
        command,
    } = arguments;
    let store = store.filter(|store| !store.is_empty());
    let store = store::open_existing(&store.ok_or("name a store with --store or MULTIARM_STORE")?)?;
    let terminal = Terminal { json, yes };
    match command {
        Command::List => list(&*store, &terminal),
        Command::Report(Target { name, kind }) => {
            let mut reading = catalog::find(&*store, &name, kind)?.read(&*store)?;
            reading.summary["report"] = reading.report;
            let text = format!("{name:?} is {}.\n\n{}", reading.state, reading.text);
            terminal.print(text, &reading.summary)
        }
        Command::Change(change) => apply(&store, &change, &terminal),
        Command::Delete(Target { name, kind }) => {
            let entry = catalog::find(&*store, &name, kind)?;
            let kind = entry.kind.word();
            terminal.confirm(format_args!(
                "The {kind} {name:?} and all its results will be deleted."
            ))?;
            entry.delete(&*store)?;
            let json = entry.json(json!({ "state": "deleted" }));
            terminal.print(format_args!("{name:?} is deleted."), &json)
        }
    }
}

/// An entry that cannot be read is listed too, so that it hides no other.
fn list(store: &dyn Store, terminal: &Terminal) -> Outcome {
    let entries = catalog::entries(store)?;
    let widths = entries.iter().map(|entry| line(&entry.name).width());
    let width = widths.fold(0, usize::max);
    let (mut lines, mut objects, mut unread) = (Vec::new(), Vec::new(), 0);
    for entry in &entries {
        let (state, object) = match entry.read(store) {
            Ok(reading) => (reading.state, reading.summary),
            Err(error) => {
                unread += 1;
                let facts = json!({ "state": "unreadable", "error": error.to_string() });
                (format!("unreadable: {}", line(error)), entry.json(facts))
            }
        };
        let name = line(&entry.name);
        let padding = " ".repeat(width - name.width());
        lines.push(format!(
            "{name}{padding}  {:<10}  {state}",
            entry.kind.word()
        ));
        objects.push(object);
    }
    if lines.is_empty() {
        lines.push("The store has no experiments or bandits.".to_owned());
    }
    terminal.print(lines.join("\n"), &objects.into())?;
    match unread {
        0 => Ok(()),
        _ => Err(format!("{unread} of {} could not be read", entries.len()).into()),
    }
}

fn apply(store: &Arc<dyn Store>, change: &Change, terminal: &Terminal) -> Outcome {
    let name = change.experiment();
    let entry = catalog::find(&**store, name, Some(Kind::Experiment))?;
    let experiment = Experiment::join(name, Arc::clone(store))?;
    let done = match change {
        Change::Pause { .. } => experiment.pause().map(|()| String::new())?,
        Change::Resume { .. } => experiment.resume().map(|()| String::new())?,
        Change::Exposure { share, .. } => {
            experiment.set_exposure(*share)?;
            format!("Set the exposure to {}. ", catalog::percent(*share))
        }
        Change::Exclude { from, until, .. } => {
            let time = span(*from, *until)?;
            terminal.confirm(format_args!(
                "The views {time} will leave the results of {name:?}."
            ))?;
            experiment.exclude((*from).try_into()?..(*until).try_into()?)?;
            format!("Excluded the views {time}. ")
        }
        Change::AddArm { arm, .. } => {
            experiment.add_arm(arm)?;
            format!("Added {arm:?}. ")
        }
        Change::RetireArm { arm, .. } => {
            check_arm(&experiment, arm)?;
            terminal.confirm(format_args!("{name:?} will never show {arm:?} again."))?;
            experiment.retire_arm(arm)?;
            format!("Retired {arm:?}. ")
        }
        Change::Finish { arm, .. } => {
            check_arm(&experiment, arm)?;
            terminal.confirm(format_args!(
                "{name:?} will end, and show everyone {arm:?}."
            ))?;
            experiment.finish(arm).map(|()| String::new())?
        }
        Change::ForgetUser { user, .. } => {
            terminal.confirm(format_args!("{name:?} will forget the user {user:?}."))?;
            let known = experiment.ticket_of(user)?.is_some();
            experiment.forget_user(user)?;
            match known {
                true => format!("Forgot {user:?}. "),
                false => format!("No view was linked to {user:?}. "),
            }
        }
    };
    let reading = entry.read(&**store)?;
    terminal.print(
        format_args!("{done}{name:?} is {}.", reading.state),
        &reading.summary,
    )
}

/// Refuses a wrong arm before the operator is asked about it, and lists the right ones.
fn check_arm(experiment: &Experiment, name: &str) -> Outcome {
    let report = experiment.report();
    let active = || report.arms().iter().filter(|arm| !arm.retired);
    if active().any(|arm| arm.name == name) {
        return Ok(());
    }
    let names = catalog::listed(active().map(|arm| &arm.name));
    Err(format!("there is no active arm {name:?}; there are {names}").into())
}

fn span(from: Timestamp, until: Timestamp) -> Outcome<String> {
    let span = format!("from {from:.0} until {until:.0}");
    match from < until {
        true => Ok(span),
        false => Err(format!("the time {span} must end after it starts").into()),
    }
}
