//! Telling our schema from another program's, and creating its tables.

use tokio_postgres::Row;

use super::session::{Failure, Session, Statement};
use crate::Error;

/// The first format for PostgreSQL. Its tables are those of SQLite's format 3.
const FORMAT: i64 = 3;

/// Creates the tables, unless they are there. Then it writes nothing, as a standby requires.
pub(super) fn prepare(session: &mut Session, may_create: bool) -> Result<(), Failure> {
    // The lock makes processes that start together take turns.
    let begin = Statement::begin_write(&["schema"]);
    let query = "SELECT count(n.oid), count(c.oid), count(*) FILTER (WHERE relname = 'format')
                 FROM pg_namespace n LEFT JOIN pg_class c ON relnamespace = n.oid
                 WHERE nspname = 'multiarm'";
    let mut replies = session.run(vec![begin, Statement::query(query, Vec::new())])?;
    replies.next_rows()?;
    let rows = replies.next_rows()?;
    let has = |column| {
        rows.iter()
            .any(|row| row.try_get(column).unwrap_or(0_i64) > 0)
    };
    let (has_schema, has_tables, has_format) = (has(0), has(1), has(2));
    let create = match (has_schema, has_tables) {
        (_, true) if has_format => "",
        (_, true) => return Err(foreign()),
        _ if !may_create => {
            let missing = Error::store("the database has no tables in the schema multiarm");
            return Err(Failure::Contents(missing));
        }
        // Even `IF NOT EXISTS` would need the right to create schemas.
        (true, _) => include_str!("format3.sql"),
        (false, _) => concat!("CREATE SCHEMA multiarm;", include_str!("format3.sql")),
    };
    let format = Statement::query("SELECT * FROM multiarm.format", Vec::new());
    let mut replies = session.run(vec![Statement::script(create), format, Statement::commit()])?;
    replies.next_rows()?;
    check_format(replies.next_rows()?.first())?;
    replies.check()
}

/// Passes on a row that starts with the stored format, if that is this release's.
pub(super) fn check_format(row: Option<&Row>) -> Result<&Row, Failure> {
    let restoring = || Error::store("the table multiarm.format is empty, as during a restore");
    let row = row.ok_or_else(|| Failure::Contents(restoring()))?;
    match row.try_get(0) {
        Ok(FORMAT) => Ok(row),
        Ok(format) if format > FORMAT => Err(Failure::Contents(Error::newer_store(format, FORMAT))),
        _ => Err(foreign()),
    }
}

fn foreign() -> Failure {
    Failure::Contents(Error::StoreFormat {
        reason: "the schema multiarm holds tables that are not multiarm's, or lacks some".into(),
    })
}
