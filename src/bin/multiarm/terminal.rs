//! Printing and asking. Names come from the store, so nothing in them may act on a terminal.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use serde_json::Value;

use crate::Outcome;

/// How the operator wants to be spoken to.
pub struct Terminal {
    pub json: bool,
    pub yes: bool,
}

impl Terminal {
    /// Prints the `text`, or the `json` if that was asked for.
    pub fn print(&self, text: impl Display, json: &Value) -> Outcome {
        let shown = match self.json {
            // Such characters can be only in its strings, where this escape means the same.
            true => escaped(&json.to_string(), |letter| {
                format!("\\u{:04x}", u32::from(letter))
            }),
            false => text
                .to_string()
                .lines()
                .map(line)
                .collect::<Vec<_>>()
                .join("\n"),
        };
        match writeln!(io::stdout(), "{shown}") {
            // A reader such as `head` has seen enough.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        }
    }

    /// Passes if the operator agrees to an `action` that cannot be undone.
    pub fn confirm(&self, action: impl Display) -> Outcome {
        if self.yes {
            return Ok(());
        }
        eprint!("{} This cannot be undone. Go on? [y/N] ", line(action));
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            eprintln!();
        }
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err("nothing was changed; answer y, or give --yes".into()),
        }
    }
}

/// Text as one line, with its control characters spelled out.
pub fn line(text: impl Display) -> String {
    escaped(&text.to_string(), |letter| {
        letter.escape_default().collect()
    })
}

/// Replaces control characters, and those that reverse the direction of text.
fn escaped(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut safe = String::new();
    for letter in text.chars() {
        if letter.is_control()
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            safe.push_str(&escape(letter));
        } else {
            safe.push(letter);
        }
    }
    safe
}
