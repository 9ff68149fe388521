//! Ways to reach Redis: passwords, permissions, TLS and cluster mode.

use multiarm::experiment::{self, Experiment, RedisStore};

use crate::clocks::Skewed;
use crate::redis_server::Server;
use crate::support::*;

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
        let source = std::error::Error::source(&error);
        texts.push(format!("{error} {error:?} {source:?}"));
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

/// The commands of the guide's ACL line, and the URL of the user that the line makes.
fn guides_user(server: &Server) -> (Vec<&'static str>, String) {
    let line = line_of_the_guide("ACL SETUSER");
    server.query::<()>(line).unwrap();
    let commands = line.split(' ').filter_map(|word| word.strip_prefix('+'));
    (
        commands.collect(),
        format!("{}?user=multiarm&pass=PASSWORD", server.url()),
    )
}

#[test]
fn the_guides_user_can_do_everything() {
    let server = Server::start(&["--appendonly", "no"]);
    let (_, url) = guides_user(&server);
    let store = Skewed::new(connect(&format!("{url}&db=1")));
    let experiment = Experiment::builder("test", ["a"])
        .values(10.0)
        .manual_sync();
    let experiment = experiment.open(store.clone()).unwrap();
    for _ in 0..30 {
        experiment.visit_user("u").unwrap();
        experiment
            .convert_value(&experiment.assign().ticket(), 1.0)
            .unwrap();
        store.run(&experiment, 1);
    }
    assert!(experiment.ticket_of("u").unwrap().is_some());
    assert_eq!(
        totals(&Experiment::join("test", store.clone()).unwrap()),
        (31, 30)
    );
    let plain = Experiment::builder("plain", ["a"])
        .open(store.clone())
        .unwrap();
    traffic(&plain, 10);
    plain.close().unwrap();
    experiment::delete(&store, "test").unwrap();
    assert_eq!(experiment::list(&store).unwrap(), ["plain"]);
    #[cfg(feature = "conformance")]
    multiarm::store::conformance::all(&connect(&url));
}

#[test]
fn a_user_who_lacks_any_one_command_writes_all_or_nothing() {
    let server = Server::start(&["--appendonly", "no", "--enable-debug-command", "yes"]);
    let (commands, url) = guides_user(&server);
    let digest = || server.query::<String>("DEBUG DIGEST").unwrap();
    let mut refused = Vec::new();
    for command in commands {
        server.query::<()>("FLUSHALL").unwrap();
        let store = connect(&url);
        let experiment = open(store.clone());
        traffic(&experiment, 100);
        let before = digest();
        server
            .query::<()>(&format!("ACL SETUSER multiarm -{command}"))
            .unwrap();
        let result = experiment.sync();
        let is_unchanged = digest() == before;
        let enrolled = experiment.visit_user("u");
        let create = || {
            Experiment::builder("new", ["a"])
                .manual_sync()
                .open(store.clone())
        };
        let _ = create();
        server
            .query::<()>(&format!("ACL SETUSER multiarm +{command}"))
            .unwrap();

        // A missing permission is an outage, and must not pass for damaged data.
        assert!(
            matches!(result, Ok(()) | Err(multiarm::Error::Store { .. })),
            "{command}: {result:?}"
        );
        if let (Err(error), true) = (result, is_unchanged) {
            refused.push((command, error.to_string()));
        }
        create().unwrap();
        experiment.sync().unwrap();
        assert_eq!(
            totals(&experiment),
            (100 + u64::from(enrolled.is_ok()), 10),
            "{command}"
        );
    }
    let (_, message) = refused
        .iter()
        .find(|(command, _)| *command == "hincrby")
        .unwrap();
    assert!(
        message.ends_with("this user may not run HINCRBY"),
        "{message}"
    );
}

#[test]
fn a_server_that_refuses_to_load_scripts_works_with_a_client_of_ones_own() {
    let server = Server::start(&["--rename-command", "SCRIPT", ""]);
    let client = redis::Client::open(server.url()).unwrap();
    let experiment = open(RedisStore::with_client(client).unwrap());
    traffic(&experiment, 100);
    experiment.sync().unwrap();
    assert_eq!(totals(&experiment), (100, 10));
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

fn wait_for_cluster(server: &Server) {
    let ready = (0..600).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        server
            .query::<String>("CLUSTER INFO")
            .unwrap()
            .contains("cluster_state:ok")
    });
    assert!(ready);
}

#[test]
fn an_experiments_keys_share_a_cluster_slot() {
    let server = Server::start(&["--cluster-enabled", "yes", "--cluster-port", &free_port()]);
    server.query::<()>("CLUSTER ADDSLOTSRANGE 0 16383").unwrap();
    wait_for_cluster(&server);
    for name in ["plain", "}", "{}", "}{a}"] {
        let experiment = Experiment::builder(name, ["a"])
            .open(connect(&server.url()))
            .unwrap();
        traffic(&experiment, 100);
        experiment.sync().unwrap();
        assert_eq!(totals(&experiment), (100, 10));
    }
    assert_eq!(experiment::list(&connect(&server.url())).unwrap().len(), 4);
}

/// A server whose one certificate, in `cert.pem`, is also the only one that it trusts; and its URL.
#[cfg(feature = "redis-tls")]
fn tls_server(options: &str) -> (Server, String) {
    let folder = tempfile::tempdir().unwrap();
    make_certificate(folder.path());
    let port = free_port();
    let tls =
        format!("--tls-port {port} --tls-cert-file cert.pem --tls-key-file key.pem {options}");
    let server = Server::start_in(folder, &tls.split(' ').collect::<Vec<_>>());
    (server, format!("rediss://127.0.0.1:{port}"))
}

#[cfg(feature = "redis-tls")]
#[test]
fn tls_works_with_a_client_certificate_and_leaves_the_programs_provider_alone() {
    use multiarm::experiment::store::Certificates;

    let (mut server, url) = tls_server("--tls-ca-cert-file cert.pem --requirepass hunter2");
    let url = url.replace("//", "//default:hunter2@") + "/2";
    let read = |name| std::fs::read(server.folder.path().join(name)).unwrap();
    let trusting = Certificates::default().trust(read("cert.pem"));
    RedisStore::open_tls(&url, &trusting).unwrap_err();
    let swapped = trusting.clone().client(read("key.pem"), read("cert.pem"));
    let error = RedisStore::open_tls(&url, &swapped).unwrap_err();
    assert!(
        error.to_string().contains("private key must be PEM"),
        "{error}"
    );

    let certificates = trusting.client(read("cert.pem"), read("key.pem"));
    RedisStore::open_tls(url.replace("hunter2", "wrong"), &certificates).unwrap_err();
    let experiment = open(RedisStore::open_tls(&url, &certificates).unwrap());
    server.kill();
    server.restart();
    traffic(&experiment, 200_000);
    experiment.sync().unwrap();
    let plain = connect(&format!("{}?pass=hunter2&db=2", server.url()));
    assert_eq!(totals(&open(plain)), (200_000, 20_000));
    assert!(rustls::crypto::CryptoProvider::get_default().is_none());
}

#[cfg(feature = "redis-tls")]
#[test]
fn tls_works_with_a_trusted_certificate_and_only_then() {
    let (server, url) = tls_server("--tls-auth-clients no");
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

#[test]
fn one_of_several_shards_refuses_to_list() {
    let ports = [(); 2].map(|()| [free_port(), free_port()]);
    let servers = ports.each_ref().map(|[port, bus]| {
        Server::start(&[
            "--cluster-enabled",
            "yes",
            "--port",
            port,
            "--cluster-port",
            bus,
        ])
    });
    let [port, bus] = &ports[1];
    servers[0]
        .query::<()>("CLUSTER ADDSLOTSRANGE 0 8000")
        .unwrap();
    servers[1]
        .query::<()>("CLUSTER ADDSLOTSRANGE 8001 16383")
        .unwrap();
    (servers[0].query::<()>(&format!("CLUSTER MEET 127.0.0.1 {port} {bus}"))).unwrap();
    wait_for_cluster(&servers[0]);
    let error = experiment::list(&connect(&servers[0].url())).unwrap_err();
    assert!(
        error.to_string().contains("one of a cluster's shards"),
        "{error}"
    );
}

#[test]
fn a_server_before_redis_7_is_named_as_the_cause() {
    use std::io::{Read, Write};

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("old.sock");
    let listener = std::os::unix::net::UnixListener::bind(&path).unwrap();
    std::thread::spawn(move || {
        let (mut client, mut request) = (listener.accept().unwrap().0, vec![0; 1 << 16]);
        while let Ok(length @ 1..) = client.read(&mut request) {
            let request = String::from_utf8_lossy(&request[..length]);
            let reply = match request.contains("EVAL") {
                true => "-ERR Error compiling script (new function): user_script:1: unexpected symbol near '#'\r\n".into(),
                false => "+OK\r\n".repeat(request.matches('*').count()),
            };
            client.write_all(reply.as_bytes()).unwrap();
        }
    });
    let error = try_open(connect(&format!("redis+unix://{}", path.display()))).unwrap_err();
    assert!(error.to_string().contains("Redis 7 or later"), "{error}");
}

#[cfg(feature = "redis-tls")]
#[test]
fn a_missing_file_of_authorities_is_named_as_the_cause() {
    let (server, url) = tls_server("--tls-auth-clients no");
    let missing = server.folder.path().join("missing.pem");
    let answer =
        crate::fleet::Process::start(&url, &[("SSL_CERT_FILE", &missing)]).ask("connect once");
    assert!(
        answer.contains("cannot be loaded") && answer.contains("missing.pem"),
        "{answer}"
    );
}
