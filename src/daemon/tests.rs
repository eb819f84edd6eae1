//! The test's own daemon, on loopback, survives a trusted peer that misbehaves and strangers that knock.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;
use tokio::sync::mpsc;

use super::{Config, ConfigSource, Order, serve, status};
use crate::Error;
use crate::net::{Purpose, Stream, Transport};
use crate::progress::Silent;
use crate::protocol::{Hello, Link, Message};
use crate::site::{Input, Job, Meeting, Route};
use crate::store::{Fingerprint, Identity};
use crate::testing::{Consortium, World};

const ANY: usize = 1 << 20;

/// `a`'s daemon, and the means to speak to it with `b`'s key.
struct Mock {
    runtime: Runtime,
    _orders: mpsc::Sender<Order>,
    sites: Consortium,
}

impl Mock {
    fn new(patience: u32) -> Self {
        let sites = Consortium::of(&["a", "b"]);
        for (name, sample) in ["a.csv", "b.csv"].into_iter().zip(World::pair()) {
            sample.save(sites.folder.path().join(name));
        }
        let path = sites.folder.path().join("a.toml");
        let top =
            format!("listen = '127.0.0.1:0'\nsettle-seconds = 0\npatience-seconds = {patience}");
        fs::write(
            &path,
            format!("{top}\ndataset.rows = {{ data = 'a.csv', out = 'out', peers = ['b'] }}"),
        )
        .unwrap();
        let runtime = Runtime::new().unwrap();
        let (orders, ordered) = mpsc::channel(1);
        let site = sites.site("a");
        let source = ConfigSource { path, relay: None };
        runtime.spawn(serve(site, source, str::to_owned, ordered));
        let mock = Self {
            runtime,
            _orders: orders,
            sites,
        };
        mock.wait_for("127.0.0.1");
        mock
    }

    fn status(&self) -> serde_json::Value {
        status(&self.sites.site("a"))
            .map_or(serde_json::Value::Null, |status| serde_json::json!(status))
    }

    fn wait_until(&self, condition: impl Fn(&serde_json::Value) -> bool) {
        let began = Instant::now();
        while !condition(&self.status()) {
            assert!(
                began.elapsed() < Duration::from_secs(90),
                "{}",
                self.status()
            );
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn wait_for(&self, words: &str) {
        self.wait_until(|status| status.to_string().contains(words));
    }

    fn address(&self) -> String {
        self.status()["listening"].as_str().unwrap().to_owned()
    }

    fn key(&self) -> Fingerprint {
        self.sites.site("a").card().unwrap().key
    }

    fn job(&self) -> Job {
        Job::new(Input::file(self.sites.folder.path().join("b.csv")))
    }

    /// A stream on which a session has begun.
    fn begin(&self) -> Stream {
        let site = self.sites.site("b");
        let transport = Transport::new(&Identity::load(&site.home).unwrap()).unwrap();
        let connection = self
            .runtime
            .block_on(transport.dial(&self.address(), self.key(), Purpose::Sessions))
            .unwrap();
        let mut stream = connection
            .stream_within(self.runtime.handle(), Duration::from_secs(60))
            .unwrap();
        let terms = site
            .terms_for(&site.peers().unwrap()[0], &self.job(), &Silent)
            .unwrap();
        let hello = Hello {
            dataset: String::new(),
            terms,
            nonce: rand::random(),
            unfinished: None,
        };
        stream.send(&Message::Hello(hello).encode()).unwrap();
        stream.send(&Message::Latest(None).encode()).unwrap();
        stream
            .send(&Message::Resume([None, None]).encode())
            .unwrap();
        let fourth = (0..4)
            .map(|_| Message::decode(&stream.receive(ANY).unwrap()).unwrap())
            .last();
        assert!(matches!(fourth, Some(Message::Round(..))), "{fourth:?}");
        stream
    }

    fn assert_still_serves(&self) {
        let finished = self.sites.site("b").run(
            &self.job(),
            Meeting::new("a", Route::Connect(self.address())),
            &Silent,
        );
        assert_eq!(
            finished.unwrap().summary(0.0).learned_from_peer,
            ["c0", "c1"]
        );
    }
}

#[test]
fn a_message_past_the_limit_ends_its_session_and_nothing_else() {
    let mock = Mock::new(60);
    let mut stream = mock.begin();
    stream.send(&vec![1; 14 << 20]).unwrap();
    mock.wait_for("past the limit");
    mock.assert_still_serves();
}

#[test]
fn a_peer_that_stalls_is_dropped() {
    let mock = Mock::new(2);
    let _silent = mock.begin();
    mock.wait_for("the peer stalled");
    mock.assert_still_serves();
}

#[test]
fn a_revocation_ends_a_session_in_progress() {
    let mock = Mock::new(60);
    let mut stream = mock.begin();
    mock.sites.site("a").revoke("b").unwrap();
    assert!(matches!(stream.receive(ANY), Err(Error::NotTrusted(_))));
}

#[test]
#[ignore = "slow; scripts/test.sh runs it"]
fn a_trusted_peer_is_served_while_two_hundred_strangers_knock() {
    let mock = Mock::new(60);
    let stranger = Transport::new(&Identity::generate("stranger").unwrap()).unwrap();
    for _ in 0..200 {
        let stranger = stranger.clone();
        let address = mock.address();
        let key = mock.key();
        mock.runtime.spawn(async move {
            for _ in 0..20 {
                stranger.dial(&address, key, Purpose::Sessions).await.ok();
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        });
    }
    mock.wait_until(|status| {
        status["callers_turned_away"]
            .as_u64()
            .is_some_and(|count| count >= 200)
    });
    mock.assert_still_serves();
}

#[test]
fn the_example_configuration_is_valid() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/daemon/colabel.toml");
    assert_eq!(
        Config::load(&ConfigSource {
            path: path.clone(),
            relay: None
        })
        .unwrap()
        .allowed("south")
        .count(),
        1
    );
    let every_line = fs::read_to_string(&path).unwrap().replace("\n#:", "\n");
    assert!(toml::from_str::<Config>(&every_line).is_ok());
}
