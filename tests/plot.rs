//! Charts are well-formed SVG that says what it was given, whatever that is.
#![cfg(feature = "plot")]

use multiarm::policy::Thompson;
use multiarm::sim::{Amounts, Bernoulli, Payout, Simulation, Summary};
use multiarm::{Bandit, Posterior, Prior, RewardScale, plot};

const MARKUP: &str = "<b>&\"'</text><script>";

/// The chart's texts, once it has been checked to hold only plain shapes that lie on the page.
#[track_caller]
fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    for node in document.descendants().filter(|node| node.is_element()) {
        assert!(
            ["svg", "rect", "line", "polyline", "polygon", "text"]
                .contains(&node.tag_name().name())
        );
        let mut numbers = node
            .attribute("points")
            .unwrap_or("")
            .split([' ', ','])
            .filter(|part| !part.is_empty());
        assert!(numbers.all(|number| number.parse::<u32>().is_ok_and(|place| place <= 3_600)));
    }
    let texts = document
        .descendants()
        .filter(|node| node.has_tag_name("text"));
    let texts: Vec<_> = texts
        .map(|node| node.text().unwrap_or("").trim().to_owned())
        .collect();
    assert!(
        !texts
            .iter()
            .any(|text| text.contains("NaN") || text.contains("inf")),
        "{texts:?}"
    );
    texts
}

fn percent_ticks(svg: &str) -> Vec<f64> {
    texts(svg)
        .iter()
        .filter_map(|text| text.strip_suffix('%')?.parse().ok())
        .collect()
}

fn summary(arms: u32, plays: u64, runs: u64) -> Summary {
    let machines = Bernoulli::new((1..=arms).map(|arm| f64::from(arm) / 100.0)).unwrap();
    Simulation::new(machines, plays)
        .runs(runs)
        .run(Thompson::new)
        .unwrap()
}

fn posterior(successes: f64, failures: f64) -> Posterior {
    Posterior::new(Prior::default(), successes, failures).unwrap()
}

#[test]
fn names_stay_text_in_every_chart() {
    let (one, arm) = (summary(1, 50, 3), posterior(3.0, 9.0));
    for (name, shown) in [(MARKUP, MARKUP), ("a\nb\0", "a\\nb\\u{0}")] {
        for svg in [
            plot::densities(name, [(name, &arm)]),
            plot::payout_rate(name, [(name, &one)]),
            plot::regret(name, [(name, &one)]),
            plot::shares(name, [name], &one),
            plot::traffic(name, name, &[5.0], [(name, [2.0])]),
        ] {
            assert!(
                texts(&svg.unwrap())
                    .iter()
                    .filter(|text| *text == shown)
                    .count()
                    >= 2
            );
        }
    }
}

#[test]
fn a_long_name_is_cut_in_the_middle_to_fit_the_legend() {
    let (name, arm) = (format!("{}の2", "見".repeat(40)), posterior(3.0, 9.0));
    let svg = plot::densities("", [(name, &arm)]).unwrap();
    assert!(texts(&svg).contains(&format!("{}…見見見の2", "見".repeat(9))));
}

#[test]
fn densities_zoom_to_the_mass_even_beside_an_untried_arm() {
    let arms = [
        posterior(3e4, 97e4),
        posterior(3.05e4, 97e4),
        posterior(0.0, 0.0),
    ];
    let ticks = percent_ticks(&plot::densities("", (1..).zip(&arms)).unwrap());
    assert!(
        ticks.len() >= 3 && ticks.is_sorted_by(|a, b| a < b),
        "{ticks:?}"
    );
    assert!(
        ticks.iter().all(|tick| (2.9..3.2).contains(tick)),
        "{ticks:?}"
    );
}

#[test]
fn every_posterior_can_be_drawn() {
    let shapes = [0.01, 1.0, 1e12];
    for (alpha, beta) in shapes.iter().flat_map(|&a| shapes.map(|b| (a, b))) {
        for (successes, failures) in [(0.0, 0.0), (1e15, 0.0), (0.0, 1e15), (5e14, 5e14)] {
            let arm =
                Posterior::new(Prior::new(alpha, beta).unwrap(), successes, failures).unwrap();
            let ticks = percent_ticks(&plot::densities("", [("a", &arm)]).unwrap());
            assert!(
                ticks.len() >= 2 && ticks.is_sorted_by(|a, b| a < b),
                "{arm:?}: {ticks:?}"
            );
        }
    }
}

#[test]
fn of_fifty_arms_the_leaders_are_named() {
    let names: Vec<_> = (0..50).map(|arm| format!("arm {arm}")).collect();
    let arms: Vec<_> = (0..50)
        .map(|arm| posterior(f64::from(arm), 100.0))
        .collect();
    for svg in [
        plot::densities("", names.iter().zip(&arms)),
        plot::shares("", &names, &summary(50, 5_000, 30)),
    ] {
        let texts = texts(&svg.unwrap());
        assert_eq!(
            texts.iter().filter(|text| text.starts_with("arm ")).count(),
            9
        );
        assert!(texts.contains(&names[49]) && texts.contains(&"41 more".to_owned()));
    }
}

#[test]
fn one_play_of_one_run_can_be_drawn() {
    let least = summary(2, 1, 1);
    for svg in [
        plot::regret("", [("a", &least)]),
        plot::payout_rate("", [("a", &least)]),
        plot::shares("", [1, 2], &least),
    ] {
        assert!(texts(&svg.unwrap()).contains(&"Plays".to_owned()));
    }
}

#[test]
fn data_that_cannot_be_drawn_is_refused() {
    let traffic = |times: &[f64], counts: &[f64]| plot::traffic("", "", times, [("a", counts)]);
    for (result, cause) in [
        (plot::regret("", Vec::<(&str, _)>::new()), "nothing to draw"),
        (
            plot::shares("", ["a"], &summary(2, 1, 1)),
            "1 names for 2 arms",
        ),
        (traffic(&[], &[]), "at least one time"),
        (traffic(&[2.0, 1.0], &[1.0, 1.0]), "must not decrease"),
        (traffic(&[1.0, 2.0], &[1.0]), "1 counts for 2 times"),
        (traffic(&[1.0], &[f64::NAN]), "NaN"),
    ] {
        assert!(result.unwrap_err().to_string().contains(cause), "{cause}");
    }
}

/// The ticks of both axes that are plain numbers.
fn number_ticks(svg: &str) -> Vec<f64> {
    assert_eq!(percent_ticks(svg), []);
    let number = |text: &String| text.replace(',', "").parse().ok();
    texts(svg).iter().filter_map(number).collect()
}

#[test]
fn amounts_are_drawn_in_their_own_units() {
    for (worst, best, amount) in [(500.0, 0.0, 125.0), (-9e3, 0.0, -4e3), (0.0, 1e12, 3e11)] {
        let scale = RewardScale::new(worst, best).unwrap();
        let mut bandit = Bandit::builder(["a"]).scale(scale).build().unwrap();
        for play in 0..1_000 {
            bandit.update("a", amount * [0.5, 1.5][play % 2]).unwrap();
        }
        let arm = Amounts::new(scale, [Payout::fixed(amount).unwrap()]).unwrap();
        let summary = Simulation::new(arm, 50).runs(2).run(Thompson::new).unwrap();
        for svg in [
            plot::bandit_densities("", &bandit),
            plot::payout_rate("", [("a", &summary)]),
        ] {
            let ticks = number_ticks(&svg.unwrap());
            let near = |tick: &&f64| (*tick / amount - 1.0).abs() < 0.1;
            let mut near: Vec<_> = ticks.iter().filter(near).collect();
            let count = near.len();
            near.dedup();
            assert!(count >= 2 && near.len() == count, "{amount}: {ticks:?}");
        }
    }
}

#[test]
fn a_time_without_traffic_is_a_gap() {
    let area = |counts: [f64; 4]| {
        let svg = plot::traffic("", "", &[0.0, 1.0, 3.0, 4.0], [("a", counts)]).unwrap();
        let document = roxmltree::Document::parse(&svg).unwrap();
        let band = document
            .descendants()
            .filter(|node| node.has_tag_name("polygon"));
        let points = band
            .filter_map(|node| node.attribute("points"))
            .collect::<String>();
        let corners: Vec<(f64, f64)> = (points.split_whitespace())
            .filter_map(|point| point.split_once(','))
            .map(|(x, y)| (x.parse().unwrap(), y.parse().unwrap()))
            .collect();
        let edges = corners.iter().zip(corners.iter().cycle().skip(1));
        edges
            .map(|(from, to)| (to.0 - from.0) * (from.1 + to.1) / 2.0)
            .sum::<f64>()
    };
    let covered = area([5.0, 0.0, 5.0, 5.0]) / area([5.0; 4]);
    assert!((covered - 0.5).abs() < 0.01, "{covered}");
}
