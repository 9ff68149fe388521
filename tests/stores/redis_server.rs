//! A Redis server of a test's own, on a socket in a private folder.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

pub struct Server {
    process: Child,
    options: Vec<String>,
    pub folder: TempDir,
}

impl Server {
    /// With the settings that the docs ask for, and then `options`.
    pub fn start(options: &[&str]) -> Self {
        Self::start_in(tempfile::tempdir().unwrap(), options)
    }

    pub fn start_in(folder: TempDir, options: &[&str]) -> Self {
        let options: Vec<_> = options.iter().map(|&option| option.to_owned()).collect();
        let server = Self {
            process: spawn(&folder, &options),
            options,
            folder,
        };
        server.wait_until_ready();
        server
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("redis.sock")
    }

    pub fn url(&self) -> String {
        format!("redis+unix://{}", self.socket().display())
    }

    /// Runs a command whose arguments are separated by spaces.
    pub fn query<T: redis::FromRedisValue>(&self, command: &str) -> redis::RedisResult<T> {
        let mut connection = redis::Client::open(self.url())?.get_connection()?;
        redis::Cmd::new()
            .arg(command.split(' ').collect::<Vec<_>>())
            .query(&mut connection)
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    pub fn restart(&mut self) {
        self.process = spawn(&self.folder, &self.options);
        self.wait_until_ready();
    }

    fn wait_until_ready(&self) {
        for _ in 0..3_000 {
            match self.query::<()>("PING") {
                Err(error) if error.code() != Some("NOAUTH") => {
                    std::thread::sleep(Duration::from_millis(10))
                }
                _ => return,
            }
        }
        panic!(
            "Redis did not start: {:?}",
            std::fs::read_to_string(self.folder.path().join("log"))
        );
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

fn spawn(folder: &TempDir, options: &[String]) -> Child {
    let program = std::env::var("REDIS_SERVER").unwrap_or("redis-server".into());
    Command::new(&program)
        .current_dir(folder)
        .args(["--port", "0", "--bind", "127.0.0.1", "--unixsocket", "redis.sock", "--logfile", "log"])
        .args(["--save", "", "--appendonly", "yes", "--appendfsync", "always"])
        .args(options)
        .stdin(Stdio::null())
        .spawn()
        .unwrap_or_else(|error| {
            panic!("cannot run `{program}` ({error}); install Redis 7, or name a server in REDIS_SERVER")
        })
}
