//! What the tests beside the code share: synthetic data, and sites that talk over a link in memory.

#[path = "../tests/product/support/synthetic.rs"]
mod synthetic;

use std::sync::mpsc::{Receiver, Sender, channel};

pub use synthetic::{Sample, World};
use tempfile::TempDir;

use crate::progress::Silent;
use crate::protocol::{Concluded, Event, Link, Message, Round};
use crate::site::{Engagement, Finished, Job, SESSIONS_PER_DAY, Site, Trust};
use crate::store::{Journal, Log, Peers, SessionFile};
use crate::{Error, Result};

/// One end of a link that can be cut.
pub struct Wire {
    outgoing: Sender<Vec<u8>>,
    incoming: Receiver<Vec<u8>>,
    /// The sends and receives that this end lives to make.
    pub life: usize,
}

impl Wire {
    pub fn pair() -> [Self; 2] {
        let (to_second, from_first) = channel();
        let (to_first, from_second) = channel();
        [(to_second, from_second), (to_first, from_first)].map(|(outgoing, incoming)| Self {
            outgoing,
            incoming,
            life: usize::MAX,
        })
    }

    fn live(&mut self) -> Result<()> {
        self.life = self
            .life
            .checked_sub(1)
            .ok_or_else(|| Error::Network("this end was cut".into()))?;
        Ok(())
    }
}

impl Link for Wire {
    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.live()?;
        // As on a network, a sender does not learn that nobody is listening.
        self.outgoing.send(bytes.to_vec()).ok();
        Ok(())
    }

    fn receive(&mut self, _limit: usize) -> Result<Vec<u8>> {
        self.live()?;
        self.incoming
            .recv()
            .map_err(|_| Error::Network("the other end is gone".into()))
    }
}

/// Sites that all trust each other, each with a home in one scratch folder.
pub struct Consortium {
    pub folder: TempDir,
}

impl Consortium {
    pub fn of(names: &[&str]) -> Self {
        let consortium = Self {
            folder: tempfile::tempdir().unwrap(),
        };
        let cards: Vec<_> = names
            .iter()
            .map(|name| consortium.site(name).init(name).unwrap())
            .collect();
        for name in names {
            for card in cards.iter().filter(|card| card.name != *name) {
                consortium
                    .site(name)
                    .trust(card, &Trust::default())
                    .unwrap();
            }
        }
        consortium
    }

    pub fn site(&self, name: &str) -> Site {
        Site::at(self.folder.path().join(name))
    }

    fn journal(&self, name: &str, peer: &str) -> Journal {
        Journal::of(&self.site(name).home, self.site(peer).card().unwrap().key)
    }

    /// The sessions of `name` with `peer`, oldest first.
    pub fn sessions(&self, name: &str, peer: &str) -> Vec<SessionFile> {
        self.journal(name, peer).sessions().unwrap()
    }

    /// The rounds that `name` has recorded as sent to `peer`, and those as received.
    pub fn rounds(&self, name: &str, peer: &str) -> [Vec<Round>; 2] {
        let mut rounds = [Vec::new(), Vec::new()];
        for entry in self
            .sessions(name, peer)
            .iter()
            .flat_map(|file| Log::read(&file.path).unwrap())
        {
            let (direction, bytes) = match entry.event {
                Event::Begin(_) => continue,
                Event::Sent(bytes) => (0, bytes),
                Event::Received(bytes) => (1, bytes),
            };
            if let Ok(Message::Round(_, round)) = Message::decode(&bytes) {
                rounds[direction].push(round);
            }
        }
        rounds
    }

    /// Has `name` talk to `peer` on `wire`, and `then` deal with the session.
    pub fn talk<T>(
        &self,
        [name, peer]: [&str; 2],
        job: &Job,
        mut wire: Wire,
        then: impl FnOnce(Engagement, Concluded) -> Result<T>,
    ) -> Result<T> {
        let site = self.site(name);
        let peer = Peers::load(&site.home)?.named(peer)?.clone();
        let claim = site.home.claim()?;
        let engagement = site.engage(&claim, job, &peer, SESSIONS_PER_DAY, &Silent)?;
        let concluded = site
            .handshake(peer.key, &mut wire)?
            .guarded(|handshake| engagement.party().converse(handshake, None));
        drop(wire);
        then(engagement, concluded?)
    }

    /// One attempt at a session over `wires`.
    pub fn attempt(
        &self,
        [one, other]: [&str; 2],
        jobs: &[Job; 2],
        wires: [Wire; 2],
    ) -> [Result<Finished>; 2] {
        let [first, second] = wires;
        std::thread::scope(|threads| {
            let first = threads.spawn(|| {
                self.talk([one, other], &jobs[0], first, |site, session| {
                    site.deliver(session)
                })
            });
            let second = self.talk([other, one], &jobs[1], second, |site, session| {
                site.deliver(session)
            });
            [first.join().unwrap(), second]
        })
    }

    /// A session that nothing disturbs.
    pub fn meet(&self, names: [&str; 2], jobs: &[Job; 2]) -> [Finished; 2] {
        self.attempt(names, jobs, Wire::pair()).map(Result::unwrap)
    }
}

/// The jobs of [`World::pair`].
pub fn jobs() -> [Job; 2] {
    World::pair().map(|sample| Job::new(sample.dataset()))
}
