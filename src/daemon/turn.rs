//! One session or check of the daemon with one peer. It blocks its thread.

use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tracing::{info, warn};

use super::schedule::Stamp;
use super::state::{Logged, Service};
use super::troubles::{Topic, is_own};
use super::{Config, DatasetConfig};
use crate::net::{Connection, Stream};
use crate::protocol::{Concluded, Hello, Message, Party};
use crate::store::Peer;
use crate::{Error, Result};

/// A peer's turn on its connection.
pub(super) struct Turn<'a> {
    pub service: &'a Service,
    pub config: &'a Config,
    pub peer: &'a Peer,
    pub connection: &'a Connection,
}

/// How a session ended.
enum Ending {
    /// Its result is written, from the files that had this stamp.
    Delivered(Stamp),
    /// It was on older cells, so another must follow.
    Outdated,
}

impl Turn<'_> {
    /// A peer may ask at any moment, but half-written files must not enter the ledger.
    fn wait_until_settled(&self, name: &str, dataset: &DatasetConfig) -> Result<Stamp> {
        let deadline = Instant::now() + self.config.patience();
        while Instant::now() < deadline && !self.connection.is_closed() {
            let stamp = Stamp::of(dataset, &self.service.site);
            if self.service.state().schedule.settled(name) == Some(stamp) {
                return Ok(stamp);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Err(Error::Changed("its files are being changed".into()))
    }

    /// Holds a session on the data set as it is on disk now. Nothing is kept in memory between sessions.
    fn hold(
        &self,
        name: &str,
        dataset: &DatasetConfig,
        talk: impl FnOnce(&Party) -> Result<Concluded>,
    ) -> Result<Ending> {
        let stamp = self.wait_until_settled(name, dataset)?;
        let Service { site, claim, .. } = self.service;
        let job = dataset.job(name)?;
        let progress = Logged {
            dataset: name,
            wording: self.service.wording,
        };
        let engagement = site.engage(
            claim,
            &job,
            self.peer,
            self.config.sessions_per_day,
            &progress,
        )?;
        if Stamp::of(dataset, &self.service.site) != stamp {
            return Err(Error::Changed(
                "its files changed while they were being read".into(),
            ));
        }
        let concluded = talk(&engagement.party())?;
        if concluded.outdated {
            return engagement.shelve(concluded).map(|()| Ending::Outdated);
        }
        let bytes_sent = concluded.lesson.disclosure.bytes_sent;
        let basis = self.service.basis(stamp);
        let finished = engagement.deliver(concluded)?;
        self.service.delivered(name, basis, &finished);
        info!(
            dataset = name,
            peer = self.peer.name,
            rows = finished.dataset().rows(),
            bytes_sent,
            "session finished"
        );
        Ok(Ending::Delivered(stamp))
    }

    /// Runs a session on the data set `name` with the help of `talk`, and records how it went.
    fn run(
        &self,
        name: &str,
        dataset: &DatasetConfig,
        talk: impl FnOnce(&Party) -> Result<Concluded>,
    ) -> Result<()> {
        let ending = self.hold(name, dataset, talk);
        let peer = &self.peer.name;
        let topic = Topic::Session {
            dataset: name.to_owned(),
            peer: peer.clone(),
        };
        match &ending {
            Err(error) if is_own(error) => self.service.note_failure(topic, error),
            _ => self.service.note(topic, None),
        }
        let schedule = &mut self.service.state().schedule;
        match &ending {
            Ok(Ending::Delivered(stamp)) => schedule.finished(name, peer, *stamp),
            Ok(Ending::Outdated) => schedule.follow_up(name, peer, Instant::now()),
            Err(error) => schedule.failed(name, peer, self.service.describe(error), Instant::now()),
        }
        ending.map(drop)
    }

    fn report(&self, result: Result<()>) {
        if let Err(error) = result {
            warn!(
                peer = self.peer.name,
                "session failed: {}",
                self.service.describe(&error)
            );
        }
    }

    fn open_stream(&self) -> Result<Stream> {
        self.connection
            .stream_within(&Handle::current(), self.config.patience())
    }

    fn dial_session(&self, party: &Party) -> Result<Concluded> {
        let mut stream = self.open_stream()?;
        let handshake = self.service.site.handshake(self.peer.key, &mut stream);
        let result = handshake.and_then(|mut handshake| {
            handshake.guarded(|handshake| party.converse(handshake, None))
        });
        stream.finish();
        result
    }

    /// As the dialler, starts a session on the data set `name`.
    pub(crate) fn start(&self, name: &str) {
        let Ok((name, dataset)) = self.config.grant(&self.peer.name, name) else {
            return;
        };
        let mut has_dialled = false;
        let result = self.run(name, dataset, |party| {
            has_dialled = true;
            self.dial_session(party)
        });
        // The peer may be waiting for this very session.
        if let Err(error) = &result
            && !has_dialled
            && let Ok(mut stream) = self.open_stream()
        {
            self.service
                .site
                .excuse(self.peer.key, &mut stream, error, name);
            stream.finish();
        }
        self.report(result);
    }

    /// The hello that `opening` must be. An excuse in its place goes into the status of the data set that it names.
    fn hello_in(&self, opening: Message) -> Result<Hello> {
        let excused = match &opening {
            Message::Excuse(_, name) => self.config.grant(&self.peer.name, name).ok(),
            _ => None,
        };
        opening.into_hello().inspect_err(|error| {
            if let Some((name, _)) = excused {
                let cause = self.service.describe(error);
                self.service
                    .state()
                    .schedule
                    .excused(name, &self.peer.name, cause);
            }
        })
    }

    fn serve_on(&self, stream: &mut Stream) -> Result<()> {
        self.service
            .site
            .handshake(self.peer.key, stream)?
            .guarded(|handshake| {
                let opening = handshake.receive()?;
                let hello = self.hello_in(opening)?;
                let (name, dataset) = self.config.grant(&self.peer.name, &hello.dataset)?;
                self.run(name, dataset, |party| {
                    party.converse(handshake, Some(hello))
                })
            })
    }

    /// As the listener, serves the session that the dialler asks for on `stream`.
    pub(crate) fn serve(&self, mut stream: Stream) {
        self.report(self.serve_on(&mut stream));
        stream.finish();
    }

    /// Answers `colabel check`.
    pub(crate) fn answer_check(&self) {
        let site = &self.service.site;
        let answered = site.answer_check(self.connection, |name| {
            let (name, dataset) = self.config.grant(&self.peer.name, name)?;
            site.terms_for(
                self.peer,
                &dataset.job(name)?,
                &Logged {
                    dataset: name,
                    wording: self.service.wording,
                },
            )
        });
        if let Err(error) = answered {
            info!(
                peer = self.peer.name,
                "a check failed: {}",
                self.service.describe(&error)
            );
        }
    }
}
