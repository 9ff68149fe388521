//! Reading a URL or a libpq string. The client's parser does most of it, but refuses the options for
//! certificates and those that hosted databases add, so they are taken out first.

use std::error::Error as _;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use crate::Error;

/// Options for other clients, which change nothing here.
const IGNORED: [&str; 7] = [
    "client_encoding",
    "connection_limit",
    "gssencmode",
    "pgbouncer",
    "pool_timeout",
    "schema",
    "supa",
];

pub(super) struct Address {
    pub config: Config,
    pub tls: TlsOptions,
}

#[derive(Default)]
pub(super) struct TlsOptions {
    pub mode: Mode,
    /// The paths of `sslrootcert`, `sslcert` and `sslkey`.
    pub authorities: Option<String>,
    pub chain: Option<String>,
    pub key: Option<String>,
}

/// libpq's `sslmode`.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub(super) enum Mode {
    Disable,
    #[default]
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

impl TlsOptions {
    pub fn is_required(&self) -> bool {
        self.mode >= Mode::Require
    }

    /// Returns whether the option is dealt with, so that the client's parser is not to see it.
    fn take(&mut self, key: &str, value: String) -> Result<bool, Error> {
        match key {
            "sslmode" => {
                self.mode = match &*value {
                    "disable" => Mode::Disable,
                    "allow" | "prefer" => Mode::Prefer,
                    "require" => Mode::Require,
                    "verify-ca" => Mode::VerifyCa,
                    "verify-full" => Mode::VerifyFull,
                    _ => return Err(invalid("invalid value for option `sslmode`")),
                }
            }
            "sslrootcert" => self.authorities = Some(value),
            "sslcert" => self.chain = Some(value),
            "sslkey" => self.key = Some(value),
            "gssencmode" if value == "require" => return Err(invalid("GSSAPI is not supported")),
            _ => return Ok(IGNORED.contains(&key)),
        }
        Ok(true)
    }
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let (text, mut tls) = (text.trim(), TlsOptions::default());
        let is_url = text.starts_with("postgres://") || text.starts_with("postgresql://");
        let rest = match is_url {
            true => strip_url(text, &mut tls)?,
            false => strip_keywords(text, &mut tls)?,
        };
        let mut config: Config = rest.parse().map_err(|error: tokio_postgres::Error| {
            let cause = error.source().map(ToString::to_string).unwrap_or_default();
            // The client quotes what it does not know, which may be the end of a password.
            match cause.starts_with("invalid value") || !text.contains("password") {
                true => invalid(&cause),
                false => invalid("an option is unknown, or the password needs quoting"),
            }
        })?;
        // As in libpq, any authority of the system's could vouch for some other name.
        if tls.authorities.take_if(|path| path == "system").is_some() {
            tls.mode = Mode::VerifyFull;
        }
        config.ssl_mode(match tls.mode {
            Mode::Disable => SslMode::Disable,
            Mode::Prefer => SslMode::Prefer,
            _ => SslMode::Require,
        });
        if config.get_application_name().is_none() {
            config.application_name("multiarm");
        }
        Ok(Self { config, tls })
    }

    /// The hosts and ports, with nothing that is secret.
    pub fn location(&self) -> String {
        let names = self.config.get_hosts().iter().map(|host| match host {
            Host::Tcp(name) => name.clone(),
            #[cfg(unix)]
            Host::Unix(folder) => folder.display().to_string(),
        });
        let addresses = self.config.get_hostaddrs().iter().map(ToString::to_string);
        let hosts: Vec<_> = names.chain(addresses).collect();
        let port = self.config.get_ports().first().unwrap_or(&5432);
        format!("{}:{port}", hosts.join(","))
    }
}

fn strip_url(url: &str, tls: &mut TlsOptions) -> Result<String, Error> {
    // The rest of the password would be taken for the host, and be shown in errors.
    if url.matches('@').count() > 1 {
        return Err(invalid(
            "an `@` in a name or a password must be written `%40`",
        ));
    }
    let host = url.find('@').unwrap_or(0);
    let Some(mark) = url[host..].find('?').map(|mark| host + mark) else {
        return Ok(url.to_owned());
    };
    let mut kept = Vec::new();
    for option in url[mark + 1..]
        .split('&')
        .filter(|option| !option.is_empty())
    {
        let (key, value) = option.split_once('=').unwrap_or((option, ""));
        if !tls.take(key, percent_decode_str(value).decode_utf8_lossy().into())? {
            kept.push(option);
        }
    }
    Ok(format!("{}?{}", &url[..mark], kept.join("&")))
}

fn strip_keywords(mut text: &str, tls: &mut TlsOptions) -> Result<String, Error> {
    let mut kept = String::new();
    while !text.is_empty() {
        let is_word = |key: &str| key.chars().all(|c| c.is_ascii_lowercase() || c == '_');
        let option = text.split_once('=').filter(|(key, _)| is_word(key.trim()));
        let (key, after) = option
            .ok_or_else(|| invalid("it must start with `postgres://`, or be `key=value` pairs"))?;
        let (value, rest) = split_value(after.trim_start());
        if !tls.take(key.trim(), value)? {
            kept += &text[..text.len() - rest.len()];
        }
        text = rest;
    }
    Ok(kept)
}

/// Splits off a value, which may be in single quotes and have characters escaped by backslashes.
fn split_value(text: &str) -> (String, &str) {
    let quoted = text.strip_prefix('\'');
    let (mut value, mut rest) = (String::new(), quoted.unwrap_or(text).chars());
    while let Some(next) = rest.next() {
        match next {
            '\\' => value.extend(rest.next()),
            '\'' if quoted.is_some() => break,
            _ if next.is_whitespace() && quoted.is_none() => break,
            _ => value.push(next),
        }
    }
    (value, rest.as_str().trim_start())
}

fn invalid(cause: &str) -> Error {
    Error::store(format!("the PostgreSQL address cannot be used: {cause}"))
}
