//! The pages that a visitor sees. `maud` escapes every value that it is given.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use multiarm::Error;
use serde::Deserialize;

use crate::setup::WINDOW;

pub fn layout(title: &str, body: Markup) -> Markup {
    layout_with_heading(title, html! { (title) }, body)
}

fn layout_with_heading(title: &str, heading: Markup, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                // An empty icon, so that browsers do not ask for one.
                link rel="icon" href="data:,";
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                nav {
                    a href="/" { "Front page" }
                    a href="/results" { "Results" }
                    form method="post" action="/forget" { button { "Be a new visitor" } }
                }
                main {
                    h1 { (heading) }
                    (body)
                }
            }
        }
    }
}

pub fn front(headline: &str, ticket: &str) -> Markup {
    let body = html! {
        p { "This page tests three headlines for one story, and you have been given this one." }
        form #read method="post" action="/click" {
            input type="hidden" name="ticket" value=(ticket);
            button { "Read the story" }
        }
    };
    layout_with_heading(headline, html! { button form="read" { (headline) } }, body)
}

/// What became of a click. Its name is in the story's address.
#[derive(Debug, Deserialize)]
pub enum Click {
    Received,
    /// It waits in memory for a store that is failing.
    Unsaved,
    /// It may be a first click or a repeat, which only the store can tell apart.
    AfterWindow,
    /// Another program has finished the experiment.
    TestEnded,
    NoTicket,
    UnknownTicket,
    Refused,
}

/// `trouble` is what is wrong with the store now, if anything.
pub fn story(click: &Click, trouble: Option<&Error>) -> Markup {
    let start_again = html! { " Open the " a href="/" { "front page" } " and click there." };
    let received = html! {
        "Your click was received, and should show in the " a href="/results" { "results" }
        " within seconds. Each visitor counts once, however often they click."
    };
    let note = match click {
        Click::Received => received,
        Click::Unsaved => trouble.map_or(received, |error| {
            html! {
                "Your click was received, but cannot be saved just now: " (error) ". "
                "The server will keep trying for as long as it runs. The "
                a href="/results" { "results" } " show when the store is back."
            }
        }),
        Click::AfterWindow => html! {
            "This click does not change the rates, as it came over " (WINDOW.as_secs())
            " seconds after you first saw the headline. If you also clicked in time, that click "
            "still counts. To try again, press “Be a new visitor”."
        },
        Click::TestEnded => html! {
            "The test has ended, so this click does not change "
            "its " a href="/results" { "results" } "."
        },
        Click::NoTicket => html! {
            "This click was not counted, as it does not say which headline was shown." (start_again)
        },
        Click::UnknownTicket => html! {
            "This click was not counted, as it is not from a page of the current "
            "test." (start_again)
        },
        Click::Refused => html! {
            "This click was not counted" @if let Some(error) = trouble { ": " (error) } ". "
            "The " a href="/results" { "results" } " show the state of the store. Once it "
            "is mended, "
            "or the server is started again, click on the front page again."
        },
    };
    layout("Night buses start on Monday", html! { p { (note) } })
}

pub fn not_found() -> Markup {
    let body = html! {
        p {
            "There is no page at this address. Try the " a href="/" { "front page" }
            " or the " a href="/results" { "results" } "."
        }
    };
    layout("Page not found", body)
}

pub fn wrong_method() -> Markup {
    let body = html! {
        p {
            "This address cannot be opened in this way, and nothing was counted. Start from the "
            a href="/" { "front page" } "."
        }
    };
    layout("Nothing to show", body)
}
