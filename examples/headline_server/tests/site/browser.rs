//! The pages in a real browser. The checks are in `browser.html`.

use std::net::Ipv4Addr;
use std::process::Command;
use std::sync::Arc;

use axum::response::Html;
use axum::routing::get;
use headline_server::router;
use tokio::net::TcpListener;

use crate::support::Site;

const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    // Timers fire at once, and the page is printed after this many milliseconds of them.
    "--virtual-time-budget=90000",
    "--dump-dom",
];

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs `chromium` on the PATH, or a browser's path in CHROMIUM"]
async fn the_pages_are_readable_and_usable_on_a_phone_and_a_desktop() {
    let site = Arc::new(Site::new());
    site.simulate(40);
    let app = router(site.experiment.clone())
        .route("/checks", get(Html(include_str!("browser.html"))))
        .route("/more-visitors", get(|| async move { site.simulate(1) }));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let url = format!("http://{}/checks", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());

    let profile = tempfile::tempdir().unwrap();
    let mut browser = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser
        .args(FLAGS)
        .arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium will not start its sandbox as root, who then owns the new folder.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().unwrap()) == 0 {
        browser.arg("--no-sandbox");
    }
    let output = browser.arg(url).output().expect("Chromium starts");
    let page = String::from_utf8_lossy(&output.stdout);
    let (outcome, _) = page
        .split_once("</pre>")
        .unwrap_or_else(|| panic!("{output:?}"));
    assert!(outcome.ends_with(">no problems"), "{outcome}");
}
