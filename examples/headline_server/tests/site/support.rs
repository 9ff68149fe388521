//! A site on a store whose clock moves only when told to.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::body::{Body, to_bytes};
use axum::http::{Request, StatusCode, header};
use headline_server::{router, setup};
use multiarm::Error;
use multiarm::experiment::store::{Batch, Changes, Cursor, Record};
use multiarm::experiment::{Experiment, MemoryStore, Store};
use tower::ServiceExt;

pub struct Site {
    pub experiment: Experiment,
    pub link: Arc<Link>,
    time: Arc<Mutex<SystemTime>>,
}

/// A link to the store that a test can break.
pub struct Link {
    pub store: MemoryStore,
    down: AtomicBool,
}

impl Link {
    pub fn set_down(&self, down: bool) {
        self.down.store(down, Ordering::SeqCst);
    }

    fn reach(&self) -> Result<&MemoryStore, Error> {
        if self.down.load(Ordering::SeqCst) {
            return Err(Error::store("the link is down"));
        }
        Ok(&self.store)
    }
}

impl Store for Link {
    fn read(&self, name: &str, cursor: Cursor) -> Result<Changes, Error> {
        self.reach()?.read(name, cursor)
    }

    fn append(&self, name: &str, cursor: Cursor, record: &Record) -> Result<(), Error> {
        self.reach()?.append(name, cursor, record)
    }

    fn apply(&self, name: &str, cursor: Cursor, batch: &Batch) -> Result<u64, Error> {
        self.reach()?.apply(name, cursor, batch)
    }
}

pub struct Page {
    pub status: StatusCode,
    /// The cookie that was set, as a browser would send it back.
    pub cookie: String,
    location: String,
    pub html: String,
}

impl Site {
    pub fn new() -> Self {
        let time = Arc::new(Mutex::new(UNIX_EPOCH + Duration::from_secs(1_700_000_000)));
        let clock = Arc::clone(&time);
        let store = MemoryStore::with_clock(move || *clock.lock().unwrap());
        let down = AtomicBool::new(false);
        let link = Arc::new(Link { store, down });
        let builder = setup::experiment().seed(1).manual_sync();
        Self {
            experiment: builder.open(Arc::clone(&link)).unwrap(),
            link,
            time,
        }
    }

    /// Stores what has happened, lets `time` pass, and catches up with the store.
    pub fn pass(&self, time: Duration) {
        self.experiment.sync().unwrap();
        *self.time.lock().unwrap() += time;
        self.experiment.sync().unwrap();
    }

    /// Periods of 1,000 visitors, who click each headline at exactly its simulated rate.
    pub fn simulate(&self, periods: u32) {
        let mut owed = std::collections::HashMap::new();
        for _ in 0..periods {
            for _ in 0..1_000 {
                let shown = self.experiment.assign();
                let headline = setup::headline(shown.arm()).unwrap();
                let owed: &mut f64 = owed.entry(headline.arm).or_default();
                *owed += headline.simulated_rate;
                if *owed >= 1.0 {
                    *owed -= 1.0;
                    self.experiment.convert(&shown.ticket()).unwrap();
                }
            }
            self.pass(setup::PERIOD);
        }
    }

    /// The views and clicks of the arm whose headline is on `page`.
    pub fn counts_of(&self, page: &Page) -> (u64, u64) {
        self.pass(Duration::ZERO);
        let report = self.experiment.report();
        let shown = |name: &str| setup::text(name) == page.title();
        let arm = report.arms().iter().find(|arm| shown(&arm.name)).unwrap();
        (arm.views, arm.conversions)
    }

    pub async fn get(&self, path: &str, cookies: impl AsRef<[u8]>) -> Page {
        let request = Request::get(path).header(header::COOKIE, cookies.as_ref());
        self.send(request.body(Body::empty()).unwrap()).await
    }

    pub async fn post(&self, path: &str, cookies: &str, form: &str) -> Page {
        let request = Request::post(path)
            .header(header::COOKIE, cookies.as_bytes())
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        self.send(request.body(form.to_owned().into()).unwrap())
            .await
    }

    /// Sends the form of a click, and follows the redirect to the story.
    pub async fn send_click(&self, cookies: &str, form: &str) -> Page {
        let redirect = self.post("/click", cookies, form).await;
        assert_eq!(redirect.status, StatusCode::SEE_OTHER);
        self.get(&redirect.location, cookies).await
    }

    /// Presses the button on a front page, in a browser that now holds `cookies`.
    pub async fn click(&self, page: &Page, cookies: &str) -> Page {
        let ticket = page.between(r#"name="ticket" value=""#, "\"");
        self.send_click(cookies, &format!("ticket={ticket}")).await
    }

    pub async fn send(&self, request: Request<Body>) -> Page {
        let response = router(self.experiment.clone()).oneshot(request).await;
        let (head, body) = response.unwrap().into_parts();
        assert_eq!(head.headers[header::CACHE_CONTROL], "no-store");
        let text = |name| {
            head.headers
                .get(name)
                .map_or("", |value| value.to_str().unwrap())
        };
        Page {
            status: head.status,
            cookie: text(header::SET_COOKIE)
                .split(';')
                .next()
                .unwrap()
                .to_owned(),
            location: text(header::LOCATION).to_owned(),
            html: String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap(),
        }
    }
}

impl Page {
    pub fn title(&self) -> &str {
        self.between("<title>", "</title>")
    }

    #[track_caller]
    pub fn between(&self, start: &str, end: &str) -> &str {
        let (_, rest) = self.html.split_once(start).expect(start);
        rest.split_once(end).expect(end).0
    }

    /// Checks for each phrase in the page's own part, which leaves out the navigation.
    #[track_caller]
    pub fn says(&self, phrases: &[&str]) {
        let main = self.between("<main>", "</main>");
        for phrase in phrases {
            assert!(main.contains(phrase), "{phrase:?} is not in {main}");
        }
    }
}
