//! Ways to reach Redis: passwords, TLS and cluster mode.

use std::net::TcpListener;

use multiarm::experiment::{Experiment, RedisStore};

use crate::server::Server;
use crate::support::*;

fn free_port() -> String {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
        .to_string()
}

#[test]
fn a_password_works_and_is_never_shown() {
    let port = free_port();
    let mut server = Server::start(&["--requirepass", "hunter2", "--port", &port]);
    let store = RedisStore::open(format!("redis://:hunter2@127.0.0.1:{port}/3")).unwrap();
    let experiment = open(store.clone());
    let mut texts = vec![format!("{store:?} {experiment:?}")];

    // This server answers with the command that it does not know, arguments and all.
    let echoing = Server::start(&[
        "--rename-command",
        "HELLO",
        "",
        "--rename-command",
        "AUTH",
        "",
    ]);
    for url in [
        format!("redis://:hunter3@127.0.0.1:{port}"),
        format!("redis://nobody:hunter2@127.0.0.1:{port}"),
        format!("redis://:hunter2@127.0.0.1:{port}/first"),
        format!("redis://:hunter2@127.0.0.1:{port}x"),
        format!("rodis://:hunter2@127.0.0.1:{port}"),
        format!("redis://127.0.0.1:{port}"),
        format!("{}?pass=hunter2", echoing.url()),
        format!("{}?pass=hunter2&protocol=resp3", echoing.url()),
        format!(
            "{}?pass={}&protocol=resp3",
            echoing.url(),
            "hunter".repeat(50)
        ),
    ] {
        let error = RedisStore::open(&url).unwrap_err();
        texts.push(format!("{error} {error:?}"));
    }
    server.kill();
    texts.push(format!(
        "{:?} {:?}",
        experiment.sync().unwrap_err(),
        experiment.health()
    ));
    assert!(
        texts.iter().all(|text| !text.contains("hunter")),
        "{texts:#?}"
    );
}

#[test]
fn either_protocol_works() {
    let server = Server::start(&[]);
    for (round, protocol) in (1..).zip(["resp2", "resp3"]) {
        let experiment = open(connect(&format!("{}?protocol={protocol}", server.url())));
        traffic(&experiment, 100);
        experiment.sync().unwrap();
        assert_eq!(totals(&experiment), (100 * round, 10 * round));
    }
}

#[test]
fn an_experiments_keys_share_a_cluster_slot() {
    let server = Server::start(&["--cluster-enabled", "yes", "--cluster-port", &free_port()]);
    server.query::<()>("CLUSTER ADDSLOTSRANGE 0 16383").unwrap();
    let ready = (0..600).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        server
            .query::<String>("CLUSTER INFO")
            .unwrap()
            .contains("cluster_state:ok")
    });
    assert!(ready);
    for name in ["plain", "}", "{}", "}{a}"] {
        let experiment = Experiment::builder(name, ["a"])
            .open(connect(&server.url()))
            .unwrap();
        traffic(&experiment, 100);
        experiment.sync().unwrap();
        assert_eq!(totals(&experiment), (100, 10));
    }
}

#[cfg(feature = "redis-tls")]
#[test]
fn tls_works_with_a_trusted_certificate_and_only_then() {
    let folder = tempfile::tempdir().unwrap();
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem \
                   -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let made = std::process::Command::new("openssl")
        .args(request.split(' '))
        .current_dir(&folder)
        .output();
    assert!(
        made.expect("this test needs the `openssl` program")
            .status
            .success()
    );

    let port = free_port();
    let tls = format!(
        "--tls-port {port} --tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no"
    );
    let server = Server::start_in(folder, &tls.split(' ').collect::<Vec<_>>());
    let url = format!("rediss://127.0.0.1:{port}");
    let error = RedisStore::open(&url).unwrap_err();
    assert!(error.to_string().contains("certificate"), "{error}");

    let certificate = server.folder.path().join("cert.pem");
    let mut process = crate::fleet::Process::start(&url, &[("SSL_CERT_FILE", &certificate)]);
    process.ask("open 0");
    let tickets = process.ask("assign 100");
    process.ask(&format!("convert {tickets}"));
    assert_eq!(totals(&open(connect(&server.url()))), (100, 2));
}

#[cfg(not(feature = "redis-tls"))]
#[test]
fn a_tls_url_names_the_feature_that_it_needs() {
    let error = RedisStore::open(format!("rediss://127.0.0.1:{}", free_port())).unwrap_err();
    assert!(error.to_string().contains("`redis-tls`"), "{error}");
}
