//! Sites that meet at a relay.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::Output;

use crate::support::middlemen::{Middleman, spitefully};
use crate::support::{
    Running, Sites, command, eventually, failed, fails, free_address, stderr, succeeded, text,
};

/// A relay's process, and its `HOST:PORT`.
struct Hub {
    process: Running,
    address: String,
}

impl Sites {
    fn relay_at(&self, address: &str, flags: &str) -> Hub {
        let words = format!("relay --quiet --listen {address} {flags}");
        let mut process = Running::start(&mut command(self.folder(), words.trim()));
        let url = process.first_line();
        Hub {
            address: url.split_once("://").expect("it has started").1.to_owned(),
            process,
        }
    }

    fn relay(&self, flags: &str) -> Hub {
        self.relay_at(&free_address(), flags)
    }

    /// Writes a certificate as OpenSSL signs one by itself.
    fn certify(&self, name: &str) {
        let key = rcgen::KeyPair::generate().unwrap();
        let mut params = rcgen::CertificateParams::new([name.to_owned()]).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        fs::write(
            self.path("cert.pem"),
            params.self_signed(&key).unwrap().pem(),
        )
        .unwrap();
        fs::write(self.path("key.pem"), key.serialize_pem()).unwrap();
    }

    fn meet(&self, flags: [&str; 2]) -> [String; 2] {
        let both = [self.run("a", flags[0]), self.run("b", flags[1])];
        both.map(|site| succeeded(site.wait()))
    }

    /// What `b` finds of `a`.
    fn probe(&self, flags: &str, variables: &[(&str, &str)]) -> Output {
        let mut check = command(self.folder(), &format!("check a --home b --json {flags}"));
        check.envs(variables.iter().copied()).output().unwrap()
    }

    fn wait_for_a(&self, flags: &str, variables: &[(&str, &str)]) {
        eventually("a was at the relay", || {
            self.probe(flags, variables).status.success()
        });
    }
}

fn kind(output: &Output) -> String {
    let answer: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    answer["kind"].as_str().unwrap_or("fine").to_owned()
}

#[test]
fn through_tls_and_a_proxy_the_labels_are_those_of_simulate() {
    let sites = Sites::new();
    sites.certify("127.0.0.1");
    let hub = sites.relay("--cert cert.pem --key key.pem");
    let proxy = Middleman::proxy();
    let flags = format!("--relay wss://{}", hub.address);
    let start = |name, proxy: &str| {
        let mut run = command(sites.folder(), &Sites::words(name, &flags));
        Running::start(
            run.env("SSL_CERT_FILE", "cert.pem")
                .env("HTTPS_PROXY", proxy),
        )
    };
    // Those that never say a word keep nobody out.
    let _strangers: Vec<_> = (0..50)
        .map(|_| TcpStream::connect(&hub.address).unwrap())
        .collect();
    for site in [
        start("a", ""),
        start("b", &format!("http://me:p%40ss@{}", proxy.address)),
    ] {
        succeeded(site.wait());
    }
    assert_eq!(sites.labels(), sites.simulated());
    assert_eq!(proxy.seen().len(), 1);
    assert!(hub.process.signal("TERM").status.success());
}

#[test]
fn a_direct_connection_comes_first_and_the_relay_serves_every_other_case() {
    let sites = Sites::new();
    let expected = sites.simulated();
    let hub = sites.relay("");
    let watcher = Middleman::relay(&hub.address, |packets| {
        packets[packets.len() - 1..].to_vec()
    });
    let relay = format!("--relay ws://{}", watcher.address);
    let listen = format!("--listen {} {relay}", sites.address);
    let listener = sites.run("a", &listen);
    sites.wait_for_a(&format!("--connect {}", sites.address), &[]);
    succeeded(
        sites
            .run("b", &format!("--connect {} {relay}", sites.address))
            .wait(),
    );
    succeeded(listener.wait());
    assert!(watcher.seen().is_empty());

    let astray = format!("--connect {} {relay}", free_address());
    for flags in [[&listen, &astray], [&astray, &astray], [&relay, &listen]] {
        fs::remove_dir_all(sites.path("out-a")).unwrap();
        sites.meet(flags.map(String::as_str));
        assert_eq!(sites.labels(), expected);
    }
    let down = format!("--relay ws://{}", free_address());
    sites.good_session([&down, &down]);
}

#[test]
fn a_relay_that_is_killed_in_mid_session_changes_no_label() {
    let sites = Sites::new();
    let hub = sites.relay("");
    // Once some packets have passed, none does until the relay has been replaced.
    let gate = Middleman::relay(&hub.address, |packets| match packets.len() {
        ..30 | 60.. => packets[packets.len() - 1..].to_vec(),
        _ => Vec::new(),
    });
    let flags = format!("--relay ws://{} --rounds 20", gate.address);
    let both = ["a", "b"].map(|name| sites.run(name, &flags));
    eventually("the session was under way", || {
        gate.seen().len() >= 30 && !sites.sessions("a").is_empty()
    });
    drop(hub.process);
    assert!(!sites.path("out-a").exists() && !sites.path("out-b").exists());
    let _again = sites.relay_at(&hub.address, "");
    for site in both {
        succeeded(site.wait());
    }
    sites.ok("simulate a.csv b.csv --rounds 20 --out expected");
    assert_eq!(
        sites.labels(),
        ["a", "b"].map(|name| text(sites.path(&format!("expected/{name}/labels.csv"))))
    );
}

#[test]
fn a_relay_that_alters_replays_and_misroutes_changes_no_label_and_reads_no_message() {
    let sites = Sites::new();
    let hub = sites.relay("");
    let hostile = Middleman::relay(&hub.address, spitefully);
    let flags = format!("--relay ws://{} --dataset telltale", hostile.address);
    sites.meet([&flags, &flags]);
    assert_eq!(sites.labels(), sites.simulated());
    assert!(
        serde_json::json!(sites.messages("a"))
            .to_string()
            .contains("telltale")
    );
    let packets = hostile.seen();
    assert!(
        packets.len() > 10
            && !packets
                .concat()
                .windows(8)
                .any(|bytes| bytes == b"telltale")
    );
}

#[test]
fn check_tells_each_obstacle_from_the_others_and_disturbs_nothing() {
    let sites = Sites::new();
    let cards = ["a", "b"].map(|name| sites.ok(&format!("card --home {name}")));
    fs::write(
        sites.path("cards"),
        format!("\u{feff}# Only these\r\n{}", cards[0]),
    )
    .unwrap();
    sites.certify("127.0.0.1");
    let hub = sites.relay("--allow cards --cert cert.pem --key key.pem");
    let relay = format!("--relay wss://{}", hub.address);
    let believes = ("SSL_CERT_FILE", "cert.pem");
    let proxy = Middleman::proxy();
    let user = format!("http://me:p%40ss@{}", proxy.address);
    let stranger = format!("http://me:wrong-password@{}", proxy.address);
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string();
    let down = format!("--relay wss://{closed}");
    for (flags, variable, expected, words) in [
        (&down, believes, "relay-down", "cannot be reached"),
        (&down, ("HTTPS_PROXY", &*user), "relay-down", "status 502"),
        (&relay, ("HTTPS_PROXY", &stranger), "proxy", "status 407"),
        (&relay, ("HTTPS_PROXY", &closed), "proxy", "cannot be used"),
        (&relay, ("ALL_PROXY", &closed), "proxy", "in ALL_PROXY"),
        (
            &relay,
            ("HTTPS_PROXY", "no proxy"),
            "proxy",
            "is no address",
        ),
        (
            &relay,
            ("SSL_CERT_FILE", "gone.pem"),
            "relay-down",
            "gone.pem",
        ),
        (
            &relay,
            ("SSL_CERT_FILE", "cards"),
            "relay-down",
            "TLS failed",
        ),
        (
            &relay.replace("127.0.0.1", "localhost"),
            believes,
            "relay-down",
            "TLS failed",
        ),
        (
            &relay.replace("wss", "ws"),
            believes,
            "relay-down",
            "needs wss://",
        ),
        (&relay, believes, "relay-refused", "not on the relay's list"),
    ] {
        let output = sites.probe(flags, &[variable]);
        assert_eq!(kind(&output), expected, "{words}");
        assert!(!failed(output, words).contains("wrong-password"));
    }
    fs::write(sites.path("cards"), cards.concat()).unwrap();
    eventually("the list was read again", || {
        kind(&sites.probe(&relay, &[believes])) == "peer-absent"
    });

    let start = |name| {
        Running::start(command(sites.folder(), &Sites::words(name, &relay)).envs([believes]))
    };
    let a = start("a");
    sites.wait_for_a(&format!("{relay} --data b.csv"), &[believes]);
    assert!(sites.sessions("a").is_empty());
    succeeded(start("b").wait());
    assert_eq!(stderr(&a.wait()).matches("lost").count(), 0);
    let impatient = sites.run("a", &format!("{down} --timeout 1 --json"));
    assert_eq!(kind(&impatient.wait()), "relay-down");
    fs::write(sites.path("cards"), format!("{}a slip\n", cards[0])).unwrap();
    eventually("b was off the list", || {
        kind(&sites.probe(&relay, &[believes])) == "relay-refused"
    });
    for url in [
        "relay.example",
        "https://relay.example",
        "ws://me@relay.example",
        "ws://relay.example:port",
    ] {
        fails(
            sites.folder(),
            &Sites::words("a", &format!("--relay {url}")),
            "is no address for --relay",
        );
    }
}

#[test]
fn two_daemons_meet_at_a_relay_and_say_when_it_is_down() {
    let sites = Sites::new();
    let hub = sites.relay("");
    let url = format!("ws://{}", hub.address);
    sites.configure("a", &format!("relay = '{url}'"), "'b'");
    sites.configure("b", &format!("peer.a.relay = '{url}'"), "'a'");
    let _daemons = [sites.serve("a"), sites.serve("b")];
    sites.both_finish(1);
    assert_eq!(sites.served(), sites.simulated());
    assert_eq!(sites.status("a")["peers"][0]["connected"], "the relay");
    assert!(sites.ok("check a --home b --config b.toml").contains(&url));

    drop(hub.process);
    sites.has_trouble("a", "cannot be reached");
    let _again = sites.relay_at(&hub.address, "");
    fs::write(
        sites.path("a.csv"),
        text(sites.path("a.csv")).replace("c0", "renamed"),
    )
    .unwrap();
    sites.both_finish(2);
    assert!(sites.served()[1].contains("renamed"));
    sites.is_healthy("a");

    sites.ok("revoke b --home a");
    eventually("b was no longer expected", || {
        stderr(&sites.probe(&format!("--relay {url}"), &[]))
            .contains("not waiting for this site's key")
    });
    eventually("b's status said why", || {
        sites.status("b")["peers"][0]["dial_error"].is_string()
    });
}
