//! The reader behind the `replay` example.

#[path = "../examples/replay/history.rs"]
mod history;

const CLEAN: &str = "test,arm,impressions,clicks\n1,a,2539,49\n1,b,2629,68\n2,a,100,0\n";

#[test]
fn files_as_people_save_them_read_like_a_clean_one() {
    for text in [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', " , ").replace('\n', ",\n\n,,,\n"),
        CLEAN.trim_end().to_uppercase(),
        format!("{CLEAN}1,never shown,0,0\n3,a,0,0\n"),
        "note,clicks,impressions,arm,test\n\"x,\ny\",49,2539,a,1\n,0,100,a,2\n,\"68\",2629,b,1"
            .to_owned(),
    ] {
        let expected = vec![vec![(49, 2539), (68, 2629)], vec![(0, 100)]];
        assert_eq!(history::read(text.as_bytes()), Ok(expected), "{text:?}");
    }
}

#[test]
fn a_bad_row_is_reported_with_its_line() {
    for (row, cause) in [
        ("2,b,8,10", "10 clicks in 8 impressions"),
        ("2,b,2.539,49", "impressions is \"2.539\""),
        ("2,b,2,539,1", "5 cells"),
        ("2,b,100,-1", "clicks is \"-1\""),
        ("2,b,100", "clicks is missing"),
        (",b,100,1", "test is missing"),
        ("1,b,100,1", "already has an arm \"b\""),
        ("2,b,18446744073709551615,1", "limit"),
    ] {
        for ending in ["\n", "\r\n", "\r"] {
            let message =
                history::read(format!("{CLEAN}\n{row}\n").replace('\n', ending).as_bytes())
                    .unwrap_err();
            assert!(
                message.starts_with("line 6: ") && message.contains(cause),
                "{message}"
            );
        }
    }
}

#[test]
fn a_file_of_another_kind_is_refused_with_the_cause() {
    for (bytes, cause) in [
        (&b""[..], "no impressions"),
        (b"test;arm;impressions;clicks\n1;a;5;1", "with commas"),
        (
            b"test,arm,clicks,clicks,impressions\n",
            "one column \"clicks\"",
        ),
        (b"\xff\xfet\0e\0", "UTF-8"),
    ] {
        assert!(history::read(bytes).unwrap_err().contains(cause), "{cause}");
    }
}
