//! The database as a file. It is only ever reached by path here, because closing a second handle
//! on it would release SQLite's locks.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::Error;

#[derive(Clone)]
pub(super) struct File {
    pub path: PathBuf,
    id: (u64, u64),
}

impl File {
    /// Notes which file SQLite has just opened, and makes it private if it is `empty`.
    pub fn new(path: &Path, empty: bool) -> io::Result<Self> {
        if empty {
            make_private(path)?;
        }
        Ok(Self {
            id: id(path)?,
            path: path.to_owned(),
        })
    }

    /// Whether a write-ahead log has anything in it.
    pub fn has_log(&self) -> bool {
        let mut log = self.path.clone().into_os_string();
        log.push("-wal");
        length(log.as_ref()) > 0
    }

    /// SQLite would go on writing to a file that has been deleted or replaced.
    pub fn check(&self) -> Result<(), Error> {
        match id(&self.path) {
            Ok(id) if id == self.id => Ok(()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::store(error)),
            _ => Err(Error::StoreReset),
        }
    }
}

/// A missing file has no bytes.
pub(super) fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |file| file.len())
}

#[cfg(unix)]
fn make_private(path: &Path) -> io::Result<()> {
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
fn make_private(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Windows does not let a file that SQLite has open be deleted or replaced.
#[cfg(not(unix))]
fn id(_: &Path) -> io::Result<(u64, u64)> {
    Ok((0, 0))
}
