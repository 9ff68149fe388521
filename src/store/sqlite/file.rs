//! The database as a file. It is only ever reached by path here, because closing a second handle
//! on it would release SQLite's locks.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Error;

pub(super) struct File {
    path: PathBuf,
    id: (u64, u64),
    log_id: Option<(u64, u64)>,
}

impl File {
    /// Notes which file, and which log, SQLite has open.
    pub fn new(path: &Path) -> io::Result<Self> {
        Ok(Self {
            id: id(path)?,
            log_id: id(&log_of(path)).ok(),
            path: path.to_owned(),
        })
    }

    /// Whether another file has taken this one's place, and is safe to open. SQLite would go on
    /// writing to a file that has been deleted or replaced.
    pub fn is_replaced(&self) -> Result<bool, Error> {
        let has_old_log = || self.log_id.is_some() && id(&log_of(&self.path)).ok() == self.log_id;
        let cause = match id(&self.path) {
            Ok(id) if id == self.id => return Ok(false),
            // SQLite would apply the old file's log to the new file.
            Ok(_) if has_old_log() => "has been replaced, but its old -wal and -shm files remain",
            Ok(_) => return Ok(true),
            // A backup may be about to be copied there, so this does not create it again.
            Err(error) if error.kind() == io::ErrorKind::NotFound => "has been deleted",
            Err(error) => return Err(Error::store(error)),
        };
        Err(Error::store(format!("{} {cause}", self.path.display())))
    }
}

/// The path of a database's write-ahead log. SQLite keeps it beside the file that any symbolic
/// link leads to.
pub(super) fn log_of(path: &Path) -> PathBuf {
    let file = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut log = file.into_os_string();
    log.push("-wal");
    log.into()
}

/// A missing file has no bytes.
pub(super) fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |file| file.len())
}

#[cfg(unix)]
pub(super) fn make_private(path: &Path) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    match fs::set_permissions(path, fs::Permissions::from_mode(0o600)) {
        // Another user made the file, and chose to share it.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        result => result,
    }
}

#[cfg(unix)]
fn id(path: &Path) -> io::Result<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
pub(super) fn make_private(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Windows does not let a file that SQLite has open be deleted or replaced.
#[cfg(not(unix))]
fn id(_: &Path) -> io::Result<(u64, u64)> {
    Ok((0, 0))
}
