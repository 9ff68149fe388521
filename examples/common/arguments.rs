//! The command line of the examples that read a table.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::common::Outcome;
use crate::table;

pub struct Arguments {
    file: Option<PathBuf>,
    /// The value of each option that was given.
    pub options: HashMap<&'static str, String>,
}

impl Arguments {
    /// Takes at most one file, and a value for any of the `options`.
    pub fn parse(options: &[&'static str]) -> Outcome<Self> {
        let usage = format!(
            "expected one CSV file, and a value after any of {}",
            options.join(" and ")
        );
        let (mut words, mut file, mut given) = (std::env::args_os().skip(1), None, HashMap::new());
        while let Some(word) = words.next() {
            if let Some(&option) = options.iter().find(|&&option| word == option) {
                let value = words.next().ok_or(usage.as_str())?;
                given.insert(option, value.to_string_lossy().into_owned());
            } else if word.to_string_lossy().starts_with("--")
                || file.replace(word.into()).is_some()
            {
                return Err(usage.into());
            }
        }
        if file.is_none() && !given.is_empty() {
            return Err(usage.into());
        }
        Ok(Self {
            file,
            options: given,
        })
    }

    /// Gives the file's text to `read`, if there is a file. Any error names the file.
    pub fn read<T>(&self, read: impl FnOnce(&str) -> Outcome<T>) -> Outcome<Option<T>> {
        let Some(path) = &self.file else {
            return Ok(None);
        };
        let decode_and_read = || {
            let label = self.options.get("--encoding").map(String::as_str);
            let (text, encoding) = table::decode(&std::fs::read(path)?, label)?;
            if label.is_none() && !encoding.starts_with("UTF") {
                println!(
                    "The file is taken to be in {encoding}. If names look wrong, give --encoding.\n"
                );
            }
            read(&text)
        };
        let result = decode_and_read().map_err(|error| format!("{}: {error}", path.display()))?;
        Ok(Some(result))
    }
}
