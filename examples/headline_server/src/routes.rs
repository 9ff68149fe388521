//! What each request does with the experiment.

use axum::extract::rejection::{FormRejection, PathRejection};
use axum::extract::{Path, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::map_response;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Form, Router};
use cookie::{Cookie, CookieBuilder, SameSite};
use multiarm::Error;
use multiarm::experiment::{Conversion, Experiment};
use serde::Deserialize;

use crate::pages::{self, Click};
use crate::{results, setup};

const COOKIE: &str = "headline";

pub fn router(experiment: Experiment) -> Router {
    Router::new()
        // A link checker asks only for the head, and nobody sees a headline.
        .route("/", get(front_page).head(Html("")))
        .route("/click", post(click))
        .route("/story/{click}", get(story))
        .route("/forget", post(forget))
        .route("/results", get(results))
        .fallback(|| async { (StatusCode::NOT_FOUND, pages::not_found()) })
        .method_not_allowed_fallback(|| async {
            (StatusCode::METHOD_NOT_ALLOWED, pages::wrong_method())
        })
        .layer(map_response(uncached))
        .with_state(experiment)
}

/// The cookie keeps a visitor on one headline, and makes their reloads one view.
async fn front_page(State(experiment): State<Experiment>, headers: HeaderMap) -> Response {
    // A browser may fetch a page ahead that it never shows. Refused, it asks again when needed.
    if headers.contains_key("sec-purpose") {
        return StatusCode::SERVICE_UNAVAILABLE.into_response();
    }
    let shown = experiment.visit(ticket_in(&headers).as_deref());
    let ticket = shown.ticket().to_string();
    let page = pages::front(setup::text(shown.arm()), &ticket);
    let cookie = cookie(ticket).permanent();
    ([(header::SET_COOKIE, cookie.to_string())], page).into_response()
}

#[derive(Deserialize)]
struct ClickForm {
    ticket: String,
}

/// The ticket comes from the page and not from the cookie, which another tab may have replaced.
async fn click(
    State(experiment): State<Experiment>,
    form: Result<Form<ClickForm>, FormRejection>,
) -> impl IntoResponse {
    let converted = form.map(|form| experiment.convert(&form.ticket.parse()?));
    let click = match converted {
        // `convert` never waits for the store, so only `health` knows whether that is failing.
        Ok(Ok(Conversion::Accepted)) if experiment.health().error.is_some() => Click::Unsaved,
        Ok(Ok(Conversion::Accepted)) => Click::Received,
        Ok(Ok(Conversion::Late)) if experiment.report().finished().is_some() => Click::TestEnded,
        Ok(Ok(Conversion::Late)) => Click::AfterWindow,
        Ok(Err(Error::InvalidTicket { .. })) => Click::UnknownTicket,
        Ok(Err(_)) => Click::Refused,
        Err(_) => Click::NoTicket,
    };
    // The story has an address of its own, so that Back and Reload do not send the form again.
    Redirect::to(&format!("/story/{click:?}"))
}

async fn story(
    State(experiment): State<Experiment>,
    click: Result<Path<Click>, PathRejection>,
) -> impl IntoResponse {
    let Ok(Path(click)) = click else {
        return (StatusCode::NOT_FOUND, pages::not_found());
    };
    let status = match click {
        Click::NoTicket | Click::UnknownTicket => StatusCode::BAD_REQUEST,
        Click::Refused => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::OK,
    };
    (
        status,
        pages::story(&click, experiment.health().error.as_ref()),
    )
}

async fn forget() -> impl IntoResponse {
    let removal = cookie(String::new()).removal();
    (
        [(header::SET_COOKIE, removal.to_string())],
        Redirect::to("/"),
    )
}

async fn results(State(experiment): State<Experiment>) -> impl IntoResponse {
    // The history of an old experiment is read from the store, which blocks.
    let page = tokio::task::spawn_blocking(move || {
        // In this order, the report has every arm that the history has.
        let (history, report) = (experiment.history(), experiment.report());
        results::page(&report, history.as_deref(), &experiment.health())
    });
    page.await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

/// A cache would show one visitor's headline to the next, and hide the view.
async fn uncached(mut response: Response) -> Response {
    let no_store = HeaderValue::from_static("no-store");
    response
        .headers_mut()
        .insert(header::CACHE_CONTROL, no_store);
    response
}

fn cookie(ticket: String) -> CookieBuilder<'static> {
    Cookie::build((COOKIE, ticket))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
}

/// All of a site's cookies share one header, and the others may hold any bytes. Cookie jars that
/// expect ASCII then drop the whole header.
fn ticket_in(headers: &HeaderMap) -> Option<String> {
    let lines = headers.get_all(header::COOKIE).into_iter();
    lines
        .flat_map(|line| Cookie::split_parse(String::from_utf8_lossy(line.as_bytes())))
        .flatten()
        .find(|cookie| cookie.name() == COOKIE)
        .map(|cookie| cookie.value().to_owned())
}
