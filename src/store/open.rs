//! Opening whichever store an address names.

use std::ffi::OsStr;
use std::sync::Arc;

use super::contract::Store;
use crate::Error;

/// Opens the store at `address`, so that a program can take it from its settings.
///
/// | Address | Store | Feature |
/// |---|---|---|
/// | `postgres://…`, `postgresql://…`, or libpq's `host=… user=…` | `PostgresStore` | `postgres` |
/// | `redis://…`, `rediss://…`, `redis+unix://…`, or the same with `valkey` | `RedisStore` | `redis` |
/// | A path, or `sqlite://` and a path | `SqliteStore` | `sqlite` |
///
/// # Errors
///
/// [`Error::Store`] for any other kind of URL or a store whose feature is off, and any error of
/// that store's `open`. The message never holds a password.
///
/// # Examples
///
/// ```no_run
/// let address = std::env::var("DATABASE_URL").unwrap_or("experiments.db".into());
/// let store = multiarm::store::open(address)?;
/// # Ok::<(), multiarm::Error>(())
/// ```
pub fn open(address: impl AsRef<OsStr>) -> Result<Arc<dyn Store>, Error> {
    open_or_create(address.as_ref(), true)
}

/// The same as [`open`], but it creates and upgrades nothing, and needs no right to write. SQLite
/// still needs to create its two helper files, unless another program has the file open.
///
/// # Errors
///
/// As for [`open`]. [`Error::Store`] if there is no store at `address`, and [`Error::StoreFormat`]
/// for an SQLite file of an older format.
pub fn open_existing(address: impl AsRef<OsStr>) -> Result<Arc<dyn Store>, Error> {
    open_or_create(address.as_ref(), false)
}

#[cfg_attr(
    not(any(feature = "sqlite", feature = "postgres")),
    expect(unused_variables)
)]
fn open_or_create(address: &OsStr, may_create: bool) -> Result<Arc<dyn Store>, Error> {
    let text = address.to_string_lossy();
    let text = text.trim();
    let feature = feature_for(text)?;
    match feature {
        #[cfg(feature = "postgres")]
        "postgres" => Ok(Arc::new(super::PostgresStore::connect(text, may_create)?)),
        #[cfg(feature = "redis")]
        "redis" => Ok(Arc::new(super::RedisStore::open(text)?)),
        #[cfg(feature = "sqlite")]
        "sqlite" => {
            let path = (text.strip_prefix("sqlite://")).or(text.strip_prefix("sqlite:"));
            let path = std::path::Path::new(path.map_or(address, AsRef::as_ref));
            Ok(Arc::new(super::SqliteStore::connect(path, may_create)?))
        }
        _ => Err(Error::store(format!(
            "this address needs the `{feature}` feature"
        ))),
    }
}

/// Text that looks like another database's address is never taken for a path, where it would make a
/// file that no other machine shares, with any password in its name.
fn feature_for(address: &str) -> Result<&'static str, Error> {
    const KEYWORDS: [&str; 6] = ["host", "hostaddr", "port", "dbname", "user", "password"];
    let before_equals = address.rsplit_once('=').map_or("", |(before, _)| before);
    let mut words = before_equals.split(|c: char| c == '=' || c.is_whitespace());
    let scheme = address.split_once(":/").map(|(scheme, _)| scheme);
    // One letter is a drive of Windows.
    let scheme = scheme.filter(|scheme| scheme.len() > 1 && !scheme.contains('='));
    match scheme.map(str::to_ascii_lowercase).as_deref() {
        Some("postgres" | "postgresql") => Ok("postgres"),
        Some("redis" | "rediss" | "redis+unix" | "valkey" | "valkeys" | "valkey+unix" | "unix") => {
            Ok("redis")
        }
        Some("sqlite") => Ok("sqlite"),
        Some(_) => Err(Error::store(
            "the URL must start with `postgres://`, `redis://`, `rediss://` or `sqlite://`",
        )),
        None if words.any(|word| KEYWORDS.contains(&word)) => Ok("postgres"),
        None => Ok("sqlite"),
    }
}
