//! The operator's command, run as a program on an SQLite file.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use multiarm::Bandit;
use multiarm::contextual::{Context, ContextualBandit};
use multiarm::experiment::{self, Experiment, Report};
use multiarm::replicated::{self, Replicated};
use multiarm::store::{self, Store};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A store with the experiment `checkout`, whose arms are the control `old`, `new` and `bold`.
struct Site {
    store: Arc<dyn Store>,
    path: PathBuf,
    folder: TempDir,
}

#[derive(Debug)]
struct Run {
    code: i32,
    out: String,
    errors: String,
}

fn run(command: &mut Command, input: &str) -> Run {
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    // A command that asks nothing may have ended already.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    Run {
        code: output.status.code().unwrap(),
        out: String::from_utf8(output.stdout).unwrap(),
        errors: String::from_utf8(output.stderr).unwrap(),
    }
}

fn multiarm() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_multiarm"));
    command.env_remove("MULTIARM_STORE");
    command
}

impl Site {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("site.db");
        let store = store::open(path.to_str().unwrap()).unwrap();
        let builder = Experiment::builder("checkout", ["old", "new", "bold"]).control("old");
        let experiment = builder.open(Arc::clone(&store)).unwrap();
        for user in ["u1", "u2", "u3"] {
            experiment.visit_user(user).unwrap();
        }
        experiment.close().unwrap();
        Self {
            store,
            path,
            folder,
        }
    }

    fn answer(&self, words: &[&str], input: &str) -> Run {
        run(
            multiarm().env("MULTIARM_STORE", &self.path).args(words),
            input,
        )
    }

    #[track_caller]
    fn passes(&self, words: &[&str]) -> String {
        let run = self.answer(words, "");
        assert_eq!((run.code, run.errors.as_str()), (0, ""), "{words:?}");
        run.out
    }

    #[track_caller]
    fn fails(&self, words: &[&str], cause: &str) {
        let run = self.answer(words, "");
        assert!(
            run.code != 0 && run.out.is_empty() && run.errors.contains(cause),
            "{run:?}"
        );
    }

    fn json(&self, words: &[&str]) -> Value {
        serde_json::from_str(&self.passes(&[words, &["--json"]].concat())).unwrap()
    }

    fn report(&self) -> Report {
        experiment::report(&self.store, "checkout").unwrap()
    }

    fn knows(&self, user: &str) -> bool {
        let experiment = Experiment::join("checkout", Arc::clone(&self.store)).unwrap();
        experiment.ticket_of(user).unwrap().is_some()
    }
}

#[test]
fn an_experiment_is_listed_and_reported() {
    let site = Site::new();
    assert_eq!(site.passes(&["list"]), "checkout  experiment  running\n");
    let text = site.passes(&["report", "checkout"]);
    assert!(
        text.starts_with("\"checkout\" is running.\n") && text.contains("bold"),
        "{text}"
    );

    let json = site.json(&["report", "checkout"]);
    assert_eq!(
        (&json["kind"], &json["state"]),
        (&json!("experiment"), &json!("running"))
    );
    let arms = json["report"]["arms"].as_array().unwrap().iter();
    assert_eq!(
        arms.map(|arm| arm["views"].as_u64().unwrap()).sum::<u64>(),
        3
    );
    assert_eq!(site.json(&["list"])[0]["name"], "checkout");
}

#[test]
fn each_change_reaches_the_store() {
    let site = Site::new();
    assert_eq!(
        site.passes(&["pause", "checkout"]),
        "\"checkout\" is paused.\n"
    );
    assert!(site.report().is_paused());
    assert_eq!(site.json(&["resume", "checkout"])["state"], "running");
    assert!(!site.report().is_paused());

    for (text, share, shown) in [("7%", 0.07, "for 7%."), ("0.25", 0.25, "for 25%.")] {
        assert!(site.passes(&["exposure", "checkout", text]).contains(shown));
        assert_eq!(site.report().exposure(), share);
    }

    site.passes(&[
        "exclude",
        "checkout",
        "2001-09-09T02:46:40+01:00",
        "2001-09-10T01:46:40Z",
        "-y",
    ]);
    let start = UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    assert_eq!(
        site.report().excluded()[0],
        start..start + Duration::from_secs(86_400)
    );
    site.passes(&["exclude", "checkout", "3h ago", "now", "-y"]);
    let recent = site.report().excluded()[1].clone();
    assert_eq!(
        recent.end.duration_since(recent.start).unwrap().as_secs() / 60,
        180
    );

    site.passes(&["add-arm", "checkout", "express"]);
    site.passes(&["retire-arm", "checkout", "bold", "--yes"]);
    assert!(site.report().arm("bold").unwrap().retired);

    assert!(
        site.passes(&["forget-user", "checkout", "u1", "-y"])
            .starts_with("Forgot")
    );
    assert!(
        site.passes(&["forget-user", "checkout", "u1", "-y"])
            .starts_with("No view")
    );
    assert!(!site.knows("u1") && site.knows("u2"));

    site.passes(&["finish", "checkout", "express", "--yes"]);
    assert_eq!(site.report().finished().unwrap().name, "express");
    assert!(site.passes(&["list"]).contains("finished with \"express\""));

    assert_eq!(
        site.json(&["delete", "checkout", "--yes"])["state"],
        "deleted"
    );
    assert_eq!(site.json(&["list"]), json!([]));
}

#[test]
fn what_cannot_be_undone_waits_for_a_yes() {
    let site = Site::new();
    let facts = || {
        let report = site.report();
        let retired = report.arm("bold").unwrap().retired;
        (
            report.excluded().len(),
            retired,
            site.knows("u1"),
            report.finished().is_some(),
        )
    };
    let commands: [&[&str]; 5] = [
        &["exclude", "checkout", "1h ago", "now"],
        &["retire-arm", "checkout", "bold"],
        &["forget-user", "checkout", "u1"],
        &["finish", "checkout", "new"],
        &["delete", "checkout"],
    ];
    for words in commands {
        for answer in ["", "\n", "no\n"] {
            let run = site.answer(words, answer);
            assert!(
                run.code == 1 && run.errors.contains("cannot be undone"),
                "{run:?}"
            );
        }
    }
    assert_eq!(facts(), (0, false, true, false));
    for words in &commands[..4] {
        assert_eq!(site.answer(words, "Y\n").code, 0);
    }
    assert_eq!(facts(), (1, true, false, true));
}

#[test]
fn a_mistake_is_refused_with_its_cause() {
    let site = Site::new();
    let plain = Experiment::builder("banner", ["a", "b"]).open(Arc::clone(&site.store));
    plain.unwrap().close().unwrap();
    for command in ["report", "pause", "delete"] {
        site.fails(&[command, "chekout"], r#"it has "banner", "checkout""#);
    }
    for command in ["retire-arm", "finish"] {
        site.fails(
            &[command, "checkout", "nwe"],
            r#"there are "old", "new", "bold""#,
        );
    }
    site.fails(&["pause", "banner"], "control");
    site.fails(&["add-arm", "checkout", "new"], "new");
    for share in ["25", "101%", "NaN"] {
        site.fails(&["exposure", "checkout", share], "from 0% to 100%");
    }
    site.fails(
        &["exclude", "checkout", "2027-03-01T14:00", "now"],
        "offset",
    );
    site.fails(
        &["exclude", "checkout", "now", "1h ago", "-y"],
        "end after it starts",
    );
}

#[test]
fn a_missing_store_is_not_created() {
    let site = Site::new();
    let typo = site.folder.path().join("typo.db");
    site.fails(&["list", "--store", typo.to_str().unwrap()], "typo.db");
    assert!(!typo.exists());
    let run = run(multiarm().arg("list"), "");
    assert!(
        run.code == 1 && run.errors.contains("MULTIARM_STORE"),
        "{run:?}"
    );
}

#[test]
fn reading_writes_nothing() {
    let Site {
        store,
        path,
        folder: _folder,
    } = Site::new();
    drop(store);
    let mut permissions = path.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    std::fs::set_permissions(&path, permissions).unwrap();
    let before = std::fs::read(&path).unwrap();
    for words in [&["list"][..], &["report", "checkout"]] {
        let run = run(multiarm().args(words).arg("--store").arg(&path), "");
        assert!(run.code == 0 && run.out.contains("checkout"), "{run:?}");
    }
    assert!(std::fs::read(&path).unwrap() == before);
}

#[test]
fn a_password_is_never_printed() {
    // Neither URL can be parsed, so nothing is connected to.
    for url in [
        "postgres://app:hunter2@localhost:port/app",
        "redis://:hunter2@localhost:port",
    ] {
        for (word, code) in [("--help", 0), ("list", 1)] {
            let run = run(multiarm().env("MULTIARM_STORE", url).arg(word), "");
            assert!(
                run.code == code && !format!("{run:?}").contains("hunter2"),
                "{run:?}"
            );
        }
    }
}

#[test]
fn names_are_printed_as_text() {
    let (site, name) = (Site::new(), "a\u{1b}[2J\u{9b}\u{202e}\nb");
    let experiment = Experiment::builder(name, [name, "other"]).open(Arc::clone(&site.store));
    experiment.unwrap().close().unwrap();
    for words in [
        &["list"][..],
        &["list", "--json"],
        &["report", name],
        &["report", "typo"],
        &["add-arm", name, name],
        &["finish", name, name],
        &["finish", name, name, "--yes"],
    ] {
        let run = site.answer(words, "");
        let text = run.out + &run.errors;
        assert!(text.contains("[2J") && !text.contains("\nb"), "{text:?}");
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{text:?}");
    }
    assert_eq!(site.json(&["report", name])["name"], name);
}

#[test]
fn replicated_bandits_are_listed_reported_and_deleted() {
    let site = Site::new();
    let routes = Bandit::new(["east", "west"].map(String::from)).unwrap();
    let router = Replicated::open("router", routes, Arc::clone(&site.store)).unwrap();
    let stories = ContextualBandit::new([17_u32, 18]).unwrap();
    let front = Replicated::open("front", stories, Arc::clone(&site.store)).unwrap();
    for _ in 0..5 {
        router.play().finish(true).unwrap();
        front
            .play(&Context::new().category("phone", true))
            .unwrap()
            .finish(true)
            .unwrap();
    }
    router.close().unwrap();
    front.close().unwrap();

    assert!(
        site.passes(&["list"])
            .ends_with("front     bandit      running\nrouter    bandit      running\n")
    );
    for (name, arm) in [("router", "west"), ("front", "18")] {
        assert!(site.passes(&["report", name]).contains(arm));
        let json = site.json(&["report", name]);
        let arms = json["report"]["arms"].as_array().unwrap().iter();
        assert_eq!(
            arms.map(|arm| arm["plays"].as_u64().unwrap()).sum::<u64>(),
            5
        );
    }
    site.fails(&["pause", "router"], "no experiment \"router\"");

    let namesake = Experiment::builder("router", ["a", "b"]).open(Arc::clone(&site.store));
    namesake.unwrap().close().unwrap();
    site.fails(&["delete", "router", "--yes"], "--kind");
    site.passes(&["delete", "router", "--kind", "bandit", "--yes"]);
    assert_eq!(site.json(&["report", "router"])["kind"], "experiment");
    assert_eq!(replicated::list(&site.store).unwrap(), ["front"]);
}
