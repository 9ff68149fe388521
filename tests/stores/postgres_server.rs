//! A PostgreSQL server of a test's own, on a socket in a private folder.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use tempfile::TempDir;

/// PostgreSQL refuses to run as root, so then it runs as this user.
const NOBODY: u32 = 65_534;

pub struct PostgresServer {
    process: Option<Child>,
    settings: Vec<String>,
    /// It names the socket. The server listens on it only if `listen_addresses` is set.
    pub port: u16,
    /// The data, the socket and the log.
    pub folder: TempDir,
}

impl PostgresServer {
    /// `settings` are such as `fsync=off`.
    pub fn start(settings: &[&str]) -> Self {
        let mut server = Self::new(settings);
        server.restart();
        server
    }

    /// A server that has yet to start.
    pub fn new(settings: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        run(Command::new("cp")
            .arg("-R")
            .arg(template().join("."))
            .arg(folder.path()));
        Self {
            process: None,
            settings: settings.iter().map(|&setting| setting.into()).collect(),
            port: 5_432,
            folder,
        }
    }

    pub fn url(&self) -> String {
        self.url_for("postgres")
    }

    pub fn url_for(&self, user: &str) -> String {
        let (folder, port) = (self.folder.path().display(), self.port);
        format!("postgres://{user}@/postgres?host={folder}&port={port}")
    }

    /// The rows, a line each, as the superuser.
    pub fn query(&self, sql: &str) -> String {
        self.try_query(sql).unwrap()
    }

    pub fn try_query(&self, sql: &str) -> Result<String, String> {
        let mut psql = Command::new(program("psql"));
        let output = psql
            .args(["-XAtq", "-d", &self.url(), "-c", sql])
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        match output.status.success() {
            true => Ok(text(&output.stdout)),
            false => Err(text(&output.stderr)),
        }
    }

    pub fn restart(&mut self) {
        self.restart_after("true");
    }

    /// Starts the server from a shell that has first run `command`.
    pub fn restart_after(&mut self, command: &str) {
        let mut shell = unprivileged("sh", self.folder.path());
        shell.args(["-c", &format!("{command} && exec \"$@\" 2>>log"), "sh"]);
        shell
            .arg(program("postgres"))
            .args(["-D", ".", "-p", &self.port.to_string(), "-k"]);
        shell
            .arg(self.folder.path())
            .args(["-c", "listen_addresses="]);
        shell.args(self.settings.iter().flat_map(|setting| ["-c", setting]));
        self.process = Some(shell.spawn().unwrap());
        for _ in 0..1_000 {
            std::thread::sleep(Duration::from_millis(30));
            if self.try_query("SELECT 1").is_ok() {
                return;
            }
        }
        let log = fs::read_to_string(self.folder.path().join("log"));
        panic!("PostgreSQL did not start: {log:?}");
    }

    /// The ids of the server's processes.
    pub fn processes(&self) -> String {
        let others = self.query("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()");
        let first = self.process.as_ref().unwrap().id();
        format!("{first} {}", others.replace('\n', " "))
    }

    /// A clean shutdown.
    pub fn stop(&mut self) {
        self.end("INT");
    }

    /// `kill -9` of every process.
    pub fn kill(&mut self) {
        signal("KILL", &self.processes());
        self.process.take().unwrap().wait().unwrap();
        // The next server would wait for any process of this one that has yet to be reaped.
        fs::remove_file(self.folder.path().join("postmaster.pid")).unwrap();
    }

    fn end(&mut self, how: &str) {
        if let Some(mut process) = self.process.take() {
            signal(how, &process.id().to_string());
            signal("CONT", &process.id().to_string());
            process.wait().unwrap();
        }
    }
}

impl Drop for PostgresServer {
    fn drop(&mut self) {
        self.end("QUIT");
    }
}

/// A process that has just ended by itself is no failure.
pub fn signal(name: &str, processes: &str) {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("kill -{name} {processes}")])
        .output()
        .unwrap();
}

/// A command that runs in `folder`, and owns it.
pub fn unprivileged(program: impl AsRef<Path>, folder: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(folder).stdin(Stdio::null());
    run(Command::new("chmod").arg("700").arg(folder));
    if [0, NOBODY].contains(&fs::metadata(folder).unwrap().uid()) {
        run(Command::new("chown")
            .args(["-R", &NOBODY.to_string()])
            .arg(folder));
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}

/// A program in the folder that `POSTGRES_BIN` names, in Debian's, or else on the path.
pub fn program(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten();
    let folders = versions.map(|version| version.path().join("bin"));
    let newest = folders
        .filter(|folder| folder.join("initdb").exists())
        .max();
    let folder = std::env::var_os("POSTGRES_BIN")
        .map(PathBuf::from)
        .or(newest);
    folder.unwrap_or_default().join(name)
}

pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| {
        panic!("cannot run {command:?} ({error}); install it, or name PostgreSQL's folder in POSTGRES_BIN")
    });
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// An empty cluster to copy, which is several times as quick as `initdb`.
fn template() -> &'static Path {
    static TEMPLATE: OnceLock<PathBuf> = OnceLock::new();
    TEMPLATE.get_or_init(|| {
        let version = run(Command::new(program("initdb")).arg("--version"));
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let template = cache.join(version.replace(|c: char| !c.is_alphanumeric(), ""));
        if !template.exists() {
            let made = tempfile::tempdir().unwrap();
            let options = "-D . -U postgres -A trust -E UTF8 --no-locale --no-sync --wal-segsize=1";
            run(unprivileged(program("initdb"), made.path()).args(options.split(' ')));
            let staged = tempfile::tempdir_in(cache).unwrap();
            run(Command::new("cp")
                .arg("-R")
                .arg(made.path())
                .arg(staged.path().join("data")));
            // This fails if another test program got there first.
            let _ = fs::rename(staged.path().join("data"), &template);
        }
        template
    })
}
