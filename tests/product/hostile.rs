//! The test's own daemon, on loopback, survives a trusted peer that misbehaves and strangers that knock.

use std::time::Duration;

use colabel::net::{Link, Purpose, Stream, Transport};
use colabel::progress::Silent;
use colabel::session::{Hello, Message, Round, Session, SessionId, Terms};
use colabel::site::{Options, Site};
use colabel::store::Identity;
use rand::Rng;
use tokio::runtime::Runtime;

use crate::support::{Running, Sites, World, eventually, succeeded};

const ANY: usize = 1 << 20;

/// Speaks with `b`'s key to `a`'s daemon.
struct Mock {
    sites: Sites,
    daemon: Running,
    runtime: Runtime,
    terms: Terms,
    first: Round,
}

fn first_round() -> (Terms, Session, Round) {
    let (dataset, options) = (World::pair()[1].dataset(), Options::default());
    let site = Site::without_ledger(&dataset, &options, &Silent).unwrap();
    let (session, first) = Session::start(site.table().clone(), options.settings.clone());
    (Terms::new(site.table(), &options.settings), session, first)
}

impl Mock {
    fn new(patience: u32) -> Self {
        let (sites, (terms, _, first)) = (Sites::new(), first_round());
        sites.configure("a", &format!("listen = '{}'\npatience-seconds = {patience}", sites.address), "'b'");
        Self { daemon: sites.serve("a"), sites, runtime: Runtime::new().unwrap(), terms, first }
    }

    fn open(&self) -> Stream {
        let (transport, key) =
            (Transport::new(&self.sites.identity("b")).unwrap(), self.sites.identity("a").card().key);
        self.runtime.block_on(async {
            let connection = transport.dial(&self.sites.address, key, Purpose::Sessions).await.unwrap();
            connection.stream(Duration::from_secs(60)).await.unwrap()
        })
    }

    /// A stream on which a session has begun.
    fn begin(&self) -> (Stream, SessionId) {
        let mut stream = self.open();
        let hello =
            Hello { dataset: String::new(), terms: self.terms.clone(), nonce: rand::random(), unfinished: None };
        [Message::Hello(hello), Message::Resume([None, None])]
            .iter()
            .for_each(|message| stream.send(&message.encode()).unwrap());
        let third = (0..3).map(|_| Message::decode(&stream.receive(ANY).unwrap()).unwrap()).last();
        let Some(Message::Round(session, _)) = third else { panic!("no round came, but {third:?}") };
        (stream, session)
    }

    fn still_serves(&self) {
        succeeded(self.sites.run("b", &format!("--connect {}", self.sites.address)).wait());
        #[cfg(target_os = "linux")]
        assert!(crate::daemon::footprint(&self.daemon).0 < 1 << 20);
    }
}

#[test]
fn bad_messages_end_their_session_and_nothing_else() {
    let mock = Mock::new(60);
    let changed = |change: fn(&mut Round)| {
        let mut round = mock.first.clone();
        change(&mut round);
        move |session| vec![Message::Round(session, round.clone()).encode()]
    };
    let good = |session| Message::Round(session, mock.first.clone()).encode();
    type Script<'a> = &'a dyn Fn(SessionId) -> Vec<Vec<u8>>;
    let cases: [(Script, &str); 12] = [
        (&|session| vec![good(session)[..40].to_vec()], "cannot be read"),
        (&|session| vec![[good(session), vec![0]].concat()], "stray bytes"),
        (&|_| vec![vec![1; 14 << 20]], "past the limit"),
        (&|session| vec![good(session), good(session)], "replayed or out of order, as round 1"),
        (&|_| vec![good(SessionId([7; 16]))], "replayed from another session"),
        (&|session| vec![Message::Finished(session).encode()], "came out of order"),
        (&changed(|round| round.index = 2), "out of order, as round 0"),
        (&changed(|round| round.means[0].bytes[..2].copy_from_slice(&half::f16::NAN.to_le_bytes())), "not finite"),
        (&changed(|round| round.means[0].bytes[..2].copy_from_slice(&half::f16::MAX.to_le_bytes())), "above 1"),
        (&changed(|round| round.means[0].bytes.truncate(10)), "has 10 bytes"),
        (&changed(|round| round.means[0].class = "\u{1b}[2J".into()), "\\u{1b}[2J\" is not a valid class name"),
        (&changed(|round| round.means.swap(0, 1)), "repeated or out of order"),
    ];
    for (script, cause) in cases {
        let (mut stream, session) = mock.begin();
        script(session).iter().for_each(|bytes| stream.send(bytes).unwrap());
        mock.sites.logged("a", cause);
    }
    mock.still_serves();
}

#[test]
fn another_protocol_version_is_named_on_both_sides() {
    const CAUSE: &str = "the protocol version differs: one speaks 1 and the other 2";
    let mock = Mock::new(60);
    let mut stream = mock.open();
    stream.send(&[2, 0, 0]).unwrap();
    assert!(Message::decode(&stream.receive(ANY).unwrap()).unwrap().unexpected("a hello").to_string().contains(CAUSE));
    mock.sites.logged("a", CAUSE);
}

#[test]
fn a_peer_that_stalls_is_dropped() {
    let mock = Mock::new(3);
    let _silent = mock.begin();
    mock.sites.logged("a", "the peer stalled");
    mock.still_serves();
}

#[test]
fn a_revocation_ends_a_session_in_progress() {
    let mock = Mock::new(60);
    let (mut stream, _) = mock.begin();
    mock.sites.ok("revoke b --home a");
    assert!(matches!(stream.receive(ANY), Err(colabel::Error::NotTrusted(_))));
}

#[test]
fn a_trusted_peer_is_served_while_two_hundred_strangers_knock() {
    let mock = Mock::new(60);
    let (stranger, key) =
        (Transport::new(&Identity::generate("stranger").unwrap()).unwrap(), mock.sites.identity("a").card().key);
    for _ in 0..200 {
        let (stranger, address) = (stranger.clone(), mock.sites.address.clone());
        mock.runtime.spawn(async move {
            for _ in 0..20 {
                assert!(stranger.dial(&address, key, Purpose::Sessions).await.is_err());
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        });
    }
    eventually("the strangers were knocking", || {
        mock.sites.status("a")["callers_turned_away"].as_u64().unwrap() >= 200
    });
    mock.still_serves();
}

#[test]
fn corrupted_rounds_never_panic_a_session() {
    let (mut rng, bytes) = (colabel::math::rng(0), Message::Round(SessionId([0; 16]), first_round().2).encode());
    let mut outcomes = [0, 0];
    for _ in 0..150 {
        let mut bytes = bytes.clone();
        let place = rng.random_range(0..bytes.len());
        bytes[place] = rng.random();
        let accepted = matches!(Message::decode(&bytes), Ok(Message::Round(_, round)) if first_round().1.receive(round.clone()).is_ok());
        outcomes[usize::from(accepted)] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 10), "{outcomes:?}");
}
