//! The report and its table.

use multiarm::Bandit;

#[test]
fn the_table_is_aligned_and_keeps_each_arm_on_its_line() {
    let mut bandit = Bandit::new(["plain", "<b>&\"\nbold", "見出し"]).unwrap();
    bandit.record("plain", 902, 8_602).unwrap();
    bandit.record("<b>&\"\nbold", 12, 254).unwrap();
    bandit.record("見出し", 9, 221).unwrap();
    let expected = r#"
arm          plays   rate     95% interval  P(best)  expected loss
plain        9,504  9.50%  8.92% to 10.10%    99.7%          0.00%
<b>&"\nbold    266  4.85%   2.62% to 7.72%     0.2%          4.65%
見出し         230  4.31%   2.10% to 7.27%     0.1%          5.19%"#;
    assert_eq!(format!("\n{}", bandit.report()), expected);
}

#[test]
fn tiny_rates_get_enough_digits_and_nothing_is_called_certain() {
    let mut bandit = Bandit::new([1, 2]).unwrap();
    assert_eq!(bandit.report().leader(), None);
    bandit.record_plays(1, 100, 100_000_000).unwrap();
    bandit.record_plays(2, 300, 100_000_000).unwrap();
    let table = bandit.report().to_string();
    assert!(
        ["0.000101%", "100,000,000", "<0.1%", ">99.9%"]
            .iter()
            .all(|part| table.contains(part)),
        "{table}"
    );
}
