//! The results page can be understood without the docs.

use headline_server::setup::{HEADLINES, PERIOD, WINDOW, text};

use crate::support::Site;

#[tokio::test]
async fn a_winner_is_named_by_its_headline_with_how_much_and_how_surely() {
    let site = Site::new();
    site.simulate(40);
    let page = site.get("/results", "").await;
    page.says(&[
        "“4 new night buses, and where they stop” won",
        "“Could you get home at 3 a.m.?”, it gets about ",
        "the wrong winner is at most 5%",
        "seconds of the test",
    ]);
    // The simulated rates are 9% and 6%.
    let lead: f64 = page
        .between("it gets about ", "% more clicks (between")
        .parse()
        .unwrap();
    assert!((45.0..=55.0).contains(&lead), "{lead}");
}

#[tokio::test]
async fn late_clicks_that_hold_up_a_winner_are_explained() {
    let site = Site::new();
    let views = (0..30_000).map(|_| site.experiment.assign());
    let late: Vec<_> = views
        .filter(|shown| shown.arm() == "plain")
        .take(5_000)
        .map(|shown| shown.ticket())
        .collect();
    site.simulate(40);
    for ticket in &late {
        site.experiment.convert(ticket).unwrap();
    }
    site.pass(PERIOD);
    let page = site.get("/results", "").await;
    page.says(&["No winner yet", "late clicks favour another headline"]);
}

#[tokio::test]
async fn every_figure_is_explained() {
    let page = Site::new().get("/results", "").await;
    let glossary = page.between(r#"<dl class="glossary">"#, "</dl>");
    let card = page.between("<dl>", "</dl>");
    let names: Vec<_> = card
        .split("<dt>")
        .skip(1)
        .map(|rest| rest.split_once('<').unwrap().0)
        .collect();
    assert_eq!(names.len(), 5);
    for name in names {
        assert!(glossary.contains(&format!("<dt>{name}</dt>")), "{name}");
    }
}

#[tokio::test]
async fn little_or_no_data_is_not_dressed_as_a_figure() {
    let site = Site::new();
    site.get("/results", "")
        .await
        .says(&["No winner yet", "Nobody has seen", "not yet"]);

    let front = site.get("/", "").await;
    site.click(&front, &front.cookie).await;
    site.pass(2 * WINDOW);
    let page = site.get("/results", "").await;
    page.says(&[
        "No winner yet",
        "<dt>Click rate</dt><dd>100.0%</dd>",
        "too few clicks to compare",
    ]);
    assert!(!page.html.contains("100% fewer") && !page.html.contains("-100%"));
}

#[tokio::test]
async fn a_time_without_views_is_a_gap_in_the_chart() {
    let site = Site::new();
    site.simulate(3);
    site.pass(10 * PERIOD);
    site.get("/", "").await;
    site.pass(2 * WINDOW);
    let page = site.get("/results", "").await;
    let bars = page.between("<svg", "</svg>").split(r#"<rect x=""#).skip(1);
    let mut places: Vec<_> = bars.map(|bar| bar.split_once('"').unwrap().0).collect();
    places.dedup();
    assert_eq!(places, ["0", "1", "2", "13"]);
}

#[tokio::test]
async fn an_arm_that_another_program_added_stays_text() {
    let site = Site::new();
    site.experiment
        .add_arm("<script>alert(1)</script>")
        .unwrap();
    let page = site.get("/results", "").await;
    page.says(&["&lt;script&gt;alert(1)"]);
    assert!(!page.html.contains("<script>alert"));
}

#[tokio::test]
async fn each_comparison_agrees_with_the_rates_beside_it() {
    // Crowds come at once, and the headlines' standing differs from one crowd to the next.
    let site = Site::new();
    for (visitors, tenths) in [(200, [7, 6, 5]), (40, [2, 8, 5]), (200, [7, 5, 6])] {
        for visitor in 0..visitors {
            let shown = site.experiment.assign();
            let place = HEADLINES
                .iter()
                .position(|headline| headline.arm == shown.arm());
            if visitor % 10 < tenths[place.unwrap()] {
                site.experiment.convert(&shown.ticket()).unwrap();
            }
        }
        site.pass(2 * WINDOW);
        let (report, page) = (site.experiment.report(), site.get("/results", "").await);
        let leader = report.leader().unwrap();
        for arm in report.arms().iter().filter(|arm| arm.name != leader.name) {
            let gap = 100.0 * (arm.rate.unwrap() / leader.rate.unwrap() - 1.0);
            let card = page.between(&format!("<h3>{}", text(&arm.name)), "</section>");
            let (_, rest) = card.split_once("leader: about ").expect(card);
            let (size, rest) = rest.split_once("% ").unwrap();
            let sign = if rest.starts_with("fewer") { -1.0 } else { 1.0 };
            assert!(
                (sign * size.parse::<f64>().unwrap() - gap).abs() <= 0.5,
                "{card}"
            );
        }
    }
}
