//! Ways to reach PostgreSQL: addresses, passwords, grants, TLS, a pooler, and async code.

use std::process::{Child, Stdio};
use std::time::Duration;
use std::{fs, thread};

use multiarm::experiment::{self, Experiment, PostgresStore};
use multiarm::store;

use crate::fleet::Process;
use crate::postgres_server::{PostgresServer, unprivileged};
use crate::support::*;

/// A server on a port of the loopback, where the role `app` has the password `hunter 2`.
fn tcp_server(settings: &[&str], before: impl FnOnce(&std::path::Path)) -> PostgresServer {
    let mut server =
        PostgresServer::new(&[&["fsync=off", "listen_addresses=127.0.0.1"], settings].concat());
    server.port = free_port().parse().unwrap();
    let rules = "local all all trust\nhost all all 127.0.0.1/32 scram-sha-256";
    fs::write(server.folder.path().join("pg_hba.conf"), rules).unwrap();
    before(server.folder.path());
    server.restart();
    server.query("CREATE ROLE app LOGIN SUPERUSER PASSWORD 'hunter 2'");
    server
}

#[test]
fn a_password_works_in_either_form_of_address_and_is_never_shown() {
    let mut server = tcp_server(&[], |_| ());
    let (port, at) = (server.port, format!("127.0.0.1:{}/postgres", server.port));
    let keywords = format!("host=127.0.0.1 port = {port} user=app dbname=postgres");
    for address in [
        format!("postgresql://app:hunter%202@{at}?sslmode=disable"),
        format!("postgres://app:hunter%202@{at}?pgbouncer=true&connect_timeout=3&supa=x"),
        format!("{keywords} password='hunter 2' sslmode=prefer"),
        format!("sslmode = 'disable' password=hunter\\ 2 {keywords}"),
    ] {
        store::open(address).unwrap();
    }
    let store = PostgresStore::open(format!("postgres://app:hunter%202@{at}")).unwrap();
    let experiment = open(store.clone());
    let mut texts = vec![format!("{store:?} {experiment:?}")];
    for address in [
        format!("postgres://app:hunter3@{at}"),
        format!("postgres://app:my@hunter@{at}"),
        format!("postgres://app:hunter%202@{at}?sslmode=hunter"),
        format!("postgres://app:hunter%202@{at}?colour=red"),
        format!("postgres://app:hunter%202@{at}x"),
        format!("postgres://app@{at}?password=my&hunter=2"),
        format!("postgre://app:hunter%202@{at}"),
        format!("jdbc:postgresql://{at}?password=hunter"),
        format!("{keywords} password=my hunter=2"),
        format!("{keywords} password=my hunter"),
        format!("{keywords} password='hunter"),
    ] {
        let error = store::open(address).map(drop).unwrap_err();
        let source = std::error::Error::source(&error);
        texts.push(format!("{error} {error:?} {source:?}"));
    }
    assert!(
        texts[1].contains("password authentication failed"),
        "{texts:#?}"
    );
    assert!(texts[4].contains("unknown option `colour`"), "{texts:#?}");
    server.stop();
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
fn the_guides_roles_can_do_their_jobs_and_nothing_else() {
    let server = PostgresServer::start(&["fsync=off"]);
    server.query("CREATE TABLE users (secret text); REVOKE ALL ON SCHEMA public FROM PUBLIC");
    server.query(line_of_the_guide("CREATE ROLE multiarm"));
    let url = server.url_for("multiarm");
    let error = store::open(&url).map(drop).unwrap_err();
    assert!(error.to_string().contains("permission denied"), "{error}");
    server.query(line_of_the_guide("CREATE SCHEMA"));
    assert!(store::open_existing(&url).is_err());

    let store = connect(&url);
    #[cfg(feature = "conformance")]
    store::conformance::all(&store);
    open(store).visit_user("u").unwrap();
    let as_role = |sql| server.try_query(&format!("SET ROLE multiarm; {sql}"));
    as_role("SELECT FROM public.users").unwrap_err();
    assert_eq!(
        server.query("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"),
        "1"
    );

    server.query("CREATE ROLE reader LOGIN");
    server.query(line_of_the_guide("GRANT"));
    let reader = store::open_existing(server.url_for("reader")).unwrap();
    assert_eq!(
        reader.read("test", Default::default()).unwrap().views,
        Some(1)
    );
    experiment::delete(&reader, "test").unwrap_err();
}

#[test]
fn processes_race_to_create_the_tables() {
    // The lock must hold at any level of isolation that the database has for a default.
    let server =
        PostgresServer::start(&["fsync=off", "default_transaction_isolation=serializable"]);
    for _ in 0..3 {
        let mut processes = [(); 6].map(|()| Process::start(&server.url(), &[]));
        thread::sleep(Duration::from_millis(20));
        processes
            .iter_mut()
            .for_each(|process| process.order("open 0"));
        let arms = processes.each_mut().map(Process::answer);
        assert!(arms.iter().all(|seen| *seen == arms[0]), "{arms:?}");
        server.query("DROP SCHEMA multiarm CASCADE");
    }
}

#[test]
fn five_hundred_experiments_use_at_most_eight_connections() {
    let server = PostgresServer::start(&["fsync=off"]);
    // The server refuses a ninth, which would fail a call.
    server.query(
        "CREATE ROLE app LOGIN CONNECTION LIMIT 8; CREATE SCHEMA multiarm AUTHORIZATION app",
    );
    let experiments = open_many(&connect(&server.url_for("app")), 500);
    thread::scope(|scope| {
        for some in experiments.chunks(25) {
            scope.spawn(move || {
                some.iter()
                    .for_each(|one| drop(one.visit_user("u").unwrap()))
            });
        }
    });
    assert!(experiments.iter().all(|one| one.health().error.is_none()));
}

struct Pooler(Child);

impl Drop for Pooler {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
fn it_works_through_pgbouncer_in_transaction_mode() {
    let server = PostgresServer::start(&["fsync=off"]);
    let folder = server.folder.path();
    let settings = format!(
        "[databases]\npostgres = host={0} user=postgres\n[pgbouncer]\nunix_socket_dir = {0}\n\
         listen_port = 6432\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n",
        folder.display()
    );
    fs::write(folder.join("pgbouncer.ini"), settings).unwrap();
    let path = std::env::var("PATH").unwrap() + ":/usr/sbin";
    let mut command = unprivileged("pgbouncer", folder);
    let pooler = command
        .env("PATH", path)
        .arg("pgbouncer.ini")
        .stderr(Stdio::null())
        .spawn();
    let _pooler = Pooler(pooler.expect("this test needs the `pgbouncer` program"));
    let url = server.url().replace("port=5432", "port=6432");
    assert!((0..3_000).any(|_| {
        thread::sleep(Duration::from_millis(10));
        store::open(&url).is_ok()
    }));

    // Six clients take turns on two connections to the server.
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                let experiment = open(connect(&url));
                for user in 0..30 {
                    traffic(&experiment, 1_000);
                    experiment.visit_user(user.to_string()).unwrap();
                    experiment.sync().unwrap();
                }
            });
        }
    });
    assert_eq!(totals(&open(connect(&url))), (180_030, 18_000));
    #[cfg(feature = "conformance")]
    store::conformance::logs(&connect(&url));
}

#[test]
fn every_call_works_on_a_runtimes_thread() {
    let server = PostgresServer::start(&["fsync=off"]);
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(async {
        let store = PostgresStore::open(server.url()).unwrap();
        let experiment = Experiment::builder("test", ["a", "b"]).open(store).unwrap();
        experiment.visit_user("u").unwrap();
        traffic(&experiment, 100);
    });
    assert_eq!(totals(&open(connect(&server.url()))), (101, 10));
}

#[cfg(feature = "postgres-tls")]
#[test]
fn each_sslmode_checks_what_libpq_would_and_leaves_the_programs_provider_alone() {
    let settings = [
        "ssl=on",
        "ssl_cert_file=cert.pem",
        "ssl_key_file=key.pem",
        "ssl_ca_file=cert.pem",
    ];
    let server = tcp_server(&settings, make_certificate);
    let stranger = tempfile::tempdir().unwrap();
    make_certificate(stranger.path());
    let [own, other] =
        [server.folder.path(), stranger.path()].map(|folder| folder.join("cert.pem"));
    let (own_text, other) = (own.display(), other.display());
    // The certificate names the address, and not the host.
    let url = |host, options: &str| {
        let port = server.port;
        format!("postgres://app:hunter%202@{host}:{port}/postgres?hostaddr=127.0.0.1&{options}")
    };
    for (host, options, refusal) in [
        (
            "other",
            "sslmode=require&channel_binding=require".into(),
            "",
        ),
        (
            "other",
            format!("sslmode=verify-ca&sslrootcert={own_text}"),
            "",
        ),
        (
            "127.0.0.1",
            format!("sslmode=verify-full&sslrootcert={own_text}"),
            "",
        ),
        (
            "other",
            format!("sslmode=verify-full&sslrootcert={own_text}"),
            "not valid for name",
        ),
        (
            "127.0.0.1",
            format!("sslmode=verify-ca&sslrootcert={other}"),
            "certificate",
        ),
        (
            "127.0.0.1",
            format!("sslmode=require&sslrootcert={other}"),
            "certificate",
        ),
        ("127.0.0.1", "sslmode=verify-full".into(), "certificate"),
        ("127.0.0.1", "sslrootcert=system".into(), "certificate"),
        (
            "127.0.0.1",
            "sslmode=verify-full&sslrootcert=missing".into(),
            "cannot read missing",
        ),
    ] {
        match store::open(url(host, &options)) {
            Ok(_) => assert_eq!(refusal, "", "{options}"),
            Err(error) => assert!(
                !refusal.is_empty() && error.to_string().contains(refusal),
                "{options}: {error}"
            ),
        }
    }

    let key = server.folder.path().join("key.pem");
    let experiment = open(connect(&url(
        "other",
        &format!("sslcert={own_text}&sslkey={}", key.display()),
    )));
    traffic(&experiment, 100_000);
    experiment.sync().unwrap();
    let shown = "SELECT count(*) FROM pg_stat_ssl WHERE ssl AND client_dn = '/CN=test'";
    assert_eq!(server.query(shown), "1");
    assert!(rustls::crypto::CryptoProvider::get_default().is_none());

    let system = [("SSL_CERT_FILE", &*own)];
    Process::start(&url("127.0.0.1", "sslmode=verify-full"), &system).ask("many 1");
}

#[test]
fn sslmode_require_never_falls_back_to_plain_text() {
    let server = tcp_server(&[], |_| ());
    let url = format!(
        "postgres://app:hunter%202@127.0.0.1:{}/postgres?sslmode=require",
        server.port
    );
    let cause = if cfg!(feature = "postgres-tls") {
        "does not support TLS"
    } else {
        "`postgres-tls`"
    };
    let error = PostgresStore::open(url).unwrap_err();
    assert!(error.to_string().contains(cause), "{error}");
}
