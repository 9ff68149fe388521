//! A proxy between Unix sockets, which counts round trips and can lose replies.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// Tells whether a reply is to be lost.
type Filter = fn(&[u8]) -> bool;

#[derive(Default)]
pub struct Proxy {
    /// How often a client has sent something after it was answered.
    pub trips: AtomicU64,
    /// A reply for which this is true cuts the connection.
    pub loses: Mutex<Option<Filter>>,
    /// How long the first reply of each trip is held up.
    pub delay: Mutex<Duration>,
}

impl Proxy {
    pub fn start(path: &Path, target: PathBuf) -> Arc<Self> {
        let (proxy, listener) = (Arc::new(Self::default()), UnixListener::bind(path).unwrap());
        let shared = Arc::clone(&proxy);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if let Ok(server) = UnixStream::connect(&target) {
                    let proxy = Arc::clone(&shared);
                    thread::spawn(move || proxy.relay(&client, &server));
                }
            }
        });
        proxy
    }

    pub fn trips_of(&self, work: impl FnOnce()) -> u64 {
        self.trips.store(0, SeqCst);
        work();
        self.trips.load(SeqCst)
    }

    fn relay(&self, client: &UnixStream, server: &UnixStream) {
        let is_waiting = AtomicBool::new(false);
        thread::scope(|scope| {
            scope.spawn(|| {
                copy(client, server, |_| {
                    if !is_waiting.swap(true, SeqCst) {
                        self.trips.fetch_add(1, SeqCst);
                    }
                    true
                });
            });
            copy(server, client, |reply| {
                if is_waiting.load(SeqCst) {
                    let delay = *self.delay.lock().unwrap();
                    thread::sleep(delay);
                    is_waiting.store(false, SeqCst);
                }
                !self.loses.lock().unwrap().is_some_and(|loses| loses(reply))
            });
        });
    }
}

fn copy(mut from: &UnixStream, mut to: &UnixStream, passes: impl Fn(&[u8]) -> bool) {
    let mut bytes = vec![0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut bytes) {
        if !passes(&bytes[..length]) || to.write_all(&bytes[..length]).is_err() {
            break;
        }
    }
    let _ = to.shutdown(Shutdown::Both);
}
