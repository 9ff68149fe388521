//! How the `replay` and `evaluate_log` examples read their files.

#[path = "../examples/replay/history.rs"]
mod history;
#[path = "../examples/evaluate_log/log.rs"]
mod log;
#[path = "../examples/common/table.rs"]
mod table;

use history::{History, Test};
use log::Log;

fn read_tests(file: &[u8]) -> Result<Vec<Test>, String> {
    Ok(History::read(&table::decode(file, None)?.0)?.tests())
}

fn read_log(file: &[u8]) -> Result<Log, String> {
    Log::read(&table::decode(file, None)?.0)
}

const CLEAN: &str = "test,arm,impressions,clicks\n1,a,2539,49\n1,b,2629,68\n2,a,100,0\n";

#[test]
fn files_as_people_save_them_read_like_a_clean_one() {
    for text in [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', " , ").replace('\n', ",\n\n,,,\n"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace("2539", "2.539E+03").replace("49", "49.0"),
        format!("Headline tests,,,\n,,,\n{CLEAN}"),
        format!("Headline tests, spring\n{}", CLEAN.replace(',', ";")),
        format!("Headline tests; spring\nBy arm\n{CLEAN}"),
        CLEAN.replace("1,b", "1\u{a0},b\u{200b}"),
        CLEAN
            .replace("1,a", "May\u{a0}1,a")
            .replace("1,b", "May 1,b"),
        CLEAN.replace(
            "2,a,100,0",
            "1,Subtotal,5168,117\n2,a,100,0\n2 Total,,100,0\nGrand total,,5268,117",
        ),
        CLEAN.trim_end().to_uppercase(),
        format!("{CLEAN}1,never shown,0,0\n3,a,0,0\n"),
        "note,clicks,impressions,arm,test\n\"x,\ny\",49,2539,a,1\n,0,100,a,2\n,\"68\",2629,b,1"
            .to_owned(),
    ] {
        let expected = vec![vec![(49, 2539), (68, 2629)], vec![(0, 100)]];
        assert_eq!(read_tests(text.as_bytes()), Ok(expected), "{text:?}");
    }
}

#[test]
fn a_bad_row_is_reported_with_its_line() {
    for (row, cause) in [
        ("2,b,8,10", "10 clicks in 8 impressions"),
        ("2,b,2.539,49", "impressions is \"2.539\""),
        ("2,b,2.000,1", "impressions is \"2.000\""),
        ("2,b,\"2,000\",1", "impressions is \"2,000\""),
        (
            "2,b,NaN,1",
            "impressions is \"NaN\"; it must be a plain number",
        ),
        ("2,b,2,539,1", "5 cells"),
        ("2,b,100,-1", "clicks is \"-1\""),
        ("2,b,2 539,1", "no thousands separator"),
        ("Source: ours", "\"Source: ours\" is not a row of 4 cells"),
        ("2,b,100", "clicks is missing"),
        (",b,100,1", "test is missing"),
        ("1,b,100,1", "already has an arm \"b\""),
        ("2,b,18446744073709551615,1", "limit"),
    ] {
        for ending in ["\n", "\r\n", "\r"] {
            let message = read_tests(format!("{CLEAN}\n{row}\n").replace('\n', ending).as_bytes())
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
        (&b""[..], "expected rows of"),
        (b"test,arm,impressions,clicks\n", "no impressions"),
        (b"PK\x03\x04\x14\0", "workbook"),
        (b"t\0e\0s\0t\0", "not text in UTF-8"),
        (
            b"Tests\n\ntest;arm;views;clicks\n",
            "line 3: the header needs one column \"impressions\"",
        ),
        (b"1,a,5,1\n1,b,5,1\n", "line 1: the header needs"),
        (
            b"test,arm,clicks,clicks,impressions\n",
            "one column \"clicks\"",
        ),
    ] {
        assert!(read_tests(bytes).unwrap_err().contains(cause), "{cause}");
    }
}

const LOG: &str = "arm,reward,probability\ncafé crème,1,0.25\nthé,0,0.75\ncafé crème,12.5,0.5\n";

#[test]
fn a_log_reads_the_same_from_any_spreadsheet() {
    let mut expected = Log::default();
    expected.push("café crème", 1.0, 0.25);
    expected.push("thé", 0.0, 0.75);
    expected.push("café crème", 12.5, 0.5);

    let european = LOG.replace(',', ";").replace('.', ",");
    let unicode_text = format!("\u{feff}{}", LOG.replace(',', "\t"));
    for file in [
        LOG.into(),
        LOG.replace(",1,", ",TRUE,")
            .replace(",0,", ",FALSE,")
            .into(),
        european.clone().into(),
        // Windows-1252 has these letters where Unicode does.
        european.chars().map(|letter| letter as u8).collect(),
        unicode_text
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>(),
    ] {
        let text = String::from_utf8_lossy(&file);
        assert_eq!(read_log(&file).as_ref(), Ok(&expected), "{text}");
    }
}

#[test]
fn a_number_that_could_be_read_two_ways_is_refused() {
    for file in [
        "arm;reward;probability\na;1.234;0,5\nb;0;0,5\n",
        "arm;reward;probability\na;1.234,5;0,5\nb;0;0,5\n",
        "arm,reward,probability\na,\"1,234\",0.5\nb,0,0.5\n",
    ] {
        let message = read_log(file.as_bytes()).unwrap_err();
        assert!(message.starts_with("line 2: "), "{message}");
    }
}

#[test]
fn a_stray_quote_does_not_swallow_rows() {
    for delimiter in [",", "\t"] {
        // The quote is never closed, meets another that opens a cell, or meets an inch mark.
        for later in ["plain", "\"sic", "a 5\""] {
            let rows = ["note", "fine", "\"best", "plain", later, "plain"];
            let line = |note: &str| match note {
                "note" => "arm,reward,probability,note\n".to_owned(),
                _ => format!("a,1,0.5,{note}\n"),
            };
            let text = rows.map(line).concat().replace(',', delimiter);
            let message = Log::read(&text).unwrap_err();
            assert!(
                message.starts_with("line 3: the quote before \"best\""),
                "{message}"
            );
        }
    }
}

#[test]
fn an_impossible_probability_is_reported_with_its_line() {
    for probability in ["0", "25", "-0.5"] {
        let message = Log::read(&format!("Plays\n\n{LOG}thé,1,{probability}\n")).unwrap_err();
        assert!(
            message.starts_with(&format!("line 7: probability is {probability};")),
            "{message}"
        );
    }
}

#[test]
fn the_encoding_is_stated_and_can_be_set() {
    let decoded = |label| table::decode(b"\xa35 off", label);
    assert_eq!(decoded(None), Ok(("£5 off".into(), "windows-1252")));
    assert_eq!(
        decoded(Some("cp1250")),
        Ok(("Ł5 off".into(), "windows-1250"))
    );
    assert!(
        decoded(Some("utf-8"))
            .unwrap_err()
            .contains("not text in UTF-8")
    );
    assert!(
        decoded(Some("klingon"))
            .unwrap_err()
            .contains("no encoding")
    );
}

#[test]
fn only_zeros_and_ones_together_are_yes_or_no() {
    for (second, expected) in [("1", true), ("TRUE", true), ("0", false), ("0.5", false)] {
        let log = Log::read(&format!("arm,reward,probability\na,0,1\na,{second},1\n")).unwrap();
        assert_eq!(log.is_yes_no(), expected, "{second}");
    }
}

#[test]
fn replay_says_what_it_read() {
    let text = CLEAN.replace("2,a", "1,Summe,5168,117\n2,a") + "Total,,10436,234\n";
    assert_eq!(
        History::read(&text).unwrap().to_string(),
        "Test \"1\" has the arms [\"a\", \"b\", \"Summe\"]\n\
         Test \"2\" has the arms [\"a\"]\n\
         Test \"2\" has only one arm\n\
         Kept \"1, Summe\", though it adds up the rows above it\n\
         Left out \"Total\", which adds up the rows above it\n"
    );
}
