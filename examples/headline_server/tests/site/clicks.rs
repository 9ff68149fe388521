//! Views and clicks are credited to the headline shown, and the visitor is told the truth.

use std::time::Duration;

use axum::body::Body;
use axum::http::{Request, StatusCode};
use headline_server::setup::WINDOW;

use crate::support::Site;

const TO_FRONT_PAGE: &str = r#"<a href="/">"#;

#[tokio::test]
async fn other_cookies_make_no_difference() {
    for other in [
        "name=José".as_bytes(),
        b"name=Jos\xe9",
        b"no value",
        b"a=\"; b=%",
    ] {
        let site = Site::new();
        let first = site.get("/", other).await;
        let ours = first.cookie.as_bytes();
        for cookies in [[other, b"; ", ours], [ours, b"; ", other]] {
            assert_eq!(site.get("/", cookies.concat()).await.cookie, first.cookie);
        }
        site.click(&first, &format!("name=José; {}", first.cookie))
            .await;
        assert_eq!(site.counts_of(&first), (1, 1));
    }
}

#[tokio::test]
async fn a_click_in_an_older_tab_goes_to_the_headline_in_that_tab() {
    let site = Site::new();
    let older = site.get("/", "").await;
    let forgotten = site.post("/forget", &older.cookie, "").await;
    assert_eq!(forgotten.cookie, "headline=");
    let mut newer = site.get("/", "").await;
    while newer.title() == older.title() {
        newer = site.get("/", "").await;
    }
    site.click(&older, &newer.cookie).await;
    assert_eq!((site.counts_of(&older).1, site.counts_of(&newer).1), (1, 0));
}

#[tokio::test]
async fn a_click_counts_once_even_with_no_cookie() {
    let site = Site::new();
    let front = site.get("/", "").await;
    for _ in 0..2 {
        site.click(&front, "")
            .await
            .says(&["was received", "counts once"]);
    }
    assert_eq!(site.counts_of(&front), (1, 1));
}

#[tokio::test]
async fn a_click_repeated_after_the_window_is_not_called_late() {
    let site = Site::new();
    let front = site.get("/", "").await;
    site.click(&front, &front.cookie).await;
    for wait in [2 * WINDOW, Duration::from_secs(3 * 86_400)] {
        site.pass(wait);
        let story = site.click(&front, &front.cookie).await;
        story.says(&["that click still counts", "Be a new visitor"]);
        assert_eq!(site.counts_of(&front), (1, 1));
        assert!(
            site.experiment
                .report()
                .arms()
                .iter()
                .all(|arm| arm.late == 0)
        );
    }
}

#[tokio::test]
async fn a_click_from_no_page_of_this_test_says_so() {
    let site = Site::new();
    let elsewhere = Site::new().get("/", "").await;
    for (story, cause) in [
        (site.send_click("", "").await, "does not say which headline"),
        (
            site.send_click("", "ticket=%3Cb%3E").await,
            "not from a page of the current test",
        ),
        (
            site.click(&elsewhere, "").await,
            "not from a page of the current test",
        ),
    ] {
        assert_eq!(story.status, StatusCode::BAD_REQUEST);
        story.says(&["not counted", cause, TO_FRONT_PAGE]);
    }
}

#[tokio::test]
async fn a_click_during_an_outage_is_said_to_wait_and_then_counts() {
    let site = Site::new();
    let front = site.get("/", "").await;
    site.link.set_down(true);
    site.experiment.sync().unwrap_err();
    let story = site.click(&front, &front.cookie).await;
    story.says(&[
        "cannot be saved just now",
        "the link is down",
        "keep trying",
    ]);
    site.get("/results", "")
        .await
        .says(&["may be out of date", "the link is down"]);

    site.link.set_down(false);
    assert_eq!(site.counts_of(&front), (1, 1));
    assert!(
        !site
            .get("/results", "")
            .await
            .html
            .contains("may be out of date")
    );
}

#[tokio::test]
async fn a_click_that_can_never_be_stored_is_said_not_to_count() {
    let site = Site::new();
    let front = site.get("/", "").await;
    multiarm::experiment::delete(&site.link.store, "headline").unwrap();
    site.experiment.sync().unwrap_err();
    let story = site.click(&front, &front.cookie).await;
    assert_eq!(story.status, StatusCode::SERVICE_UNAVAILABLE);
    story.says(&["not counted", "has been deleted", "started again"]);
}

#[tokio::test]
async fn a_click_after_the_test_has_ended_says_so() {
    let site = Site::new();
    site.experiment.finish("plain").unwrap();
    let front = site.get("/", "").await;
    site.click(&front, "").await.says(&["The test has ended"]);
}

#[tokio::test]
async fn a_wrong_address_leads_back_to_the_front_page() {
    let site = Site::new();
    for (path, status) in [
        ("/nowhere", StatusCode::NOT_FOUND),
        ("/story/other", StatusCode::NOT_FOUND),
        ("/click", StatusCode::METHOD_NOT_ALLOWED),
    ] {
        let page = site.get(path, "").await;
        assert_eq!(page.status, status);
        page.says(&["address", TO_FRONT_PAGE]);
    }
}

#[tokio::test]
async fn a_request_that_shows_no_headline_is_no_view() {
    let site = Site::new();
    for request in [
        Request::head("/"),
        Request::get("/").header("sec-purpose", "prefetch"),
    ] {
        assert_eq!(
            site.send(request.body(Body::empty()).unwrap()).await.cookie,
            ""
        );
    }
    site.pass(Duration::ZERO);
    assert!(
        site.experiment
            .report()
            .arms()
            .iter()
            .all(|arm| arm.views == 0)
    );
}
