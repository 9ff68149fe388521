//! Redis losing data, or holding data that is not this release's.

use multiarm::Error;

use crate::redis_server::Server;
use crate::support::*;

#[test]
fn replicas_rejoin_a_server_that_comes_back_empty_or_behind() {
    for has_snapshot in [false, true] {
        let mut server = Server::start(&["--appendonly", "no"]);
        let replicas = [(); 2].map(|()| started(&server.url()));
        if has_snapshot {
            server.query::<()>("SAVE").unwrap();
        }
        traffic(&replicas[0], 80);
        replicas.iter().for_each(|replica| replica.sync().unwrap());
        let cookie = replicas[0].assign().ticket();
        server.kill();
        server.restart();

        let (views, conversions) = if has_snapshot { (80, 8) } else { (280, 28) };
        for (number, replica) in replicas.iter().enumerate() {
            traffic(replica, 500);
            // The snapshot has all that the second replica wrote.
            if number == 0 || !has_snapshot {
                assert!(matches!(replica.sync(), Err(Error::EventsLost { .. })));
                assert!(matches!(
                    replica.health().error,
                    Some(Error::EventsLost { .. })
                ));
            }
            replica.sync().unwrap();
            assert_eq!(replica.health().error, None);
        }
        assert_eq!(replicas[0].health().lost_events, views + conversions);
        replicas[1].convert(&cookie).unwrap();
        replicas[1].sync().unwrap();
        assert_eq!(
            totals(&open(connect(&server.url()))),
            (1_281 - views, 129 - conversions)
        );
    }
}

#[test]
fn a_replica_goes_on_after_a_failover_to_a_server_that_lagged() {
    let [mut primary, standby] = [(); 2].map(|()| Server::start(&["--appendonly", "no"]));
    let experiment = started(&primary.url());
    for key in primary.query::<Vec<String>>("KEYS *").unwrap() {
        let dump: Vec<u8> = primary.query(&format!("DUMP {key}")).unwrap();
        let mut connection = redis::Client::open(standby.url())
            .unwrap()
            .get_connection()
            .unwrap();
        redis::cmd("RESTORE")
            .arg((key, 0, dump))
            .exec(&mut connection)
            .unwrap();
    }
    experiment.retire_arm("a").unwrap();
    traffic(&experiment, 50);
    experiment.sync().unwrap();

    primary.kill();
    std::fs::rename(standby.socket(), primary.socket()).unwrap();
    assert_eq!(
        experiment.sync(),
        Err(Error::EventsLost {
            views: 50,
            conversions: 5
        })
    );
    traffic(&experiment, 1_000);
    experiment.close().unwrap();
    let fresh = open(connect(&primary.url()));
    assert_eq!(
        (totals(&fresh), fresh.report().arms()[0].retired),
        ((1_100, 110), true)
    );
}

#[test]
fn the_loss_of_any_one_key_is_noticed() {
    let server = Server::start(&[]);
    started(&server.url());
    let keys: Vec<String> = server.query("KEYS *").unwrap();
    assert_eq!(keys.len(), 7);
    for key in keys {
        server.query::<()>("FLUSHALL").unwrap();
        let experiment = started(&server.url());
        server.query::<()>(&format!("DEL {key}")).unwrap();
        let error = experiment.sync().unwrap_err();
        assert!(matches!(error, Error::StoreFormat { .. }), "{key}");
        assert_eq!(
            experiment.convert(&experiment.assign().ticket()),
            Err(error)
        );
        assert!(matches!(
            try_open(connect(&server.url())),
            Err(Error::StoreFormat { .. })
        ));

        // Once the rest have gone too, the replica starts the experiment again.
        server.query::<()>("FLUSHALL").unwrap();
        assert!(matches!(
            experiment.sync(),
            Err(Error::EventsLost { views: 100, .. })
        ));
        traffic(&experiment, 10);
        experiment.sync().unwrap();
        assert_eq!(totals(&experiment), (11, 1));
    }
}

#[test]
fn newer_and_foreign_keys_are_refused_and_left_untouched() {
    let server = Server::start(&["--enable-debug-command", "yes"]);
    let digest = || server.query::<String>("DEBUG DIGEST").unwrap();
    let running = started(&server.url());
    running.assign();
    for (command, message) in [
        ("HSET multiarm:{test}:head format 4", "it has format 4"),
        ("SET multiarm:{test}:head theirs", "not multiarm's"),
        ("HSET multiarm:{test}:head name theirs", "not multiarm's"),
        ("SET multiarm:{test}:tickets theirs", "not multiarm's"),
    ] {
        server.query::<()>(command).unwrap();
        let before = digest();
        let error = try_open(connect(&server.url())).unwrap_err();
        assert!(
            matches!(&error, Error::StoreFormat { reason } if reason.contains(message)),
            "{error}"
        );
        running.sync().unwrap_err();
        assert_eq!(digest(), before);
        server.query::<()>("FLUSHALL").unwrap();
    }
}
