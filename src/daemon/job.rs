//! One session of the daemon, from reading the files to writing the result. It blocks its thread.

use std::time::{Duration, Instant};

use tokio::runtime::Handle;
use tracing::{info, warn};

use super::schedule::Stamp;
use super::state::Service;
use super::{Config, DatasetConfig};
use crate::net::{Connection, Stream};
use crate::peer::{Concluded, Handshake, Party, answer_check, check_grant};
use crate::progress::Silent;
use crate::report::{check_folder, write_folder};
use crate::session::{Hello, Terms};
use crate::site::{Finished, Site};
use crate::store::{Journal, Ledger, Output, Peer};
use crate::text::printable;
use crate::{Error, Result};

/// A session that is about to run.
pub(super) struct Job<'a> {
    pub service: &'a Service,
    pub config: &'a Config,
    pub peer: &'a Peer,
    pub connection: &'a Connection,
}

impl Job<'_> {
    fn journal(&self) -> Journal {
        Journal::of(&self.service.home, self.peer.key)
    }

    /// Runs `work` on the data set as it is on disk now. Nothing is kept between sessions.
    fn with_site<T>(&self, dataset: &DatasetConfig, work: impl FnOnce(Site) -> Result<T>) -> Result<T> {
        check_grant(self.peer, &dataset.method)?;
        let (data, options) = (dataset.reader().load(&dataset.data, &dataset.labels, &Silent)?, dataset.options()?);
        work(Site::new(&data, &options, &Ledger::of(&self.service.home), &Silent)?)
    }

    fn converse(&self, name: &str, site: &Site, handshake: &mut Handshake, heard: Option<Hello>) -> Result<Concluded> {
        let Service { home, me, .. } = self.service;
        let sessions_per_day = self.config.sessions_per_day;
        Party { home, me: *me, peer: self.peer, dataset: name, site, sessions_per_day, progress: &Silent }
            .converse(handshake, heard)
    }

    /// A peer may ask at any moment, but half-written files must not enter the ledger.
    fn wait_until_settled(&self, name: &str, dataset: &DatasetConfig) -> Result<Stamp> {
        let deadline = Instant::now() + self.config.patience();
        while Instant::now() < deadline && !self.connection.is_closed() {
            let stamp = Stamp::of(dataset);
            if self.service.state().schedule.settled(name) == Some(stamp) {
                return Ok(stamp);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Err(Error::Forbidden("its files are being changed; try again later".into()))
    }

    /// Runs a session on the data set `name` with the help of `talk`, and records how it went.
    fn run(&self, name: &str, dataset: &DatasetConfig, talk: impl FnOnce(&Site) -> Result<Concluded>) -> Result<()> {
        let (peer, out) = (self.peer.name.as_str(), dataset.out.join(&self.peer.name));
        let result =
            check_folder(&out, &[""], &dataset.output).and_then(|()| self.wait_until_settled(name, dataset)).and_then(
                |stamp| {
                    self.with_site(dataset, |site| {
                        if Stamp::of(dataset) != stamp {
                            return Err(Error::Changed("its files changed while they were being read".into()));
                        }
                        let concluded = talk(&site)?;
                        if concluded.outdated {
                            return concluded.deliver().map(|()| None);
                        }
                        let (finished, output) =
                            (Finished::new(site, concluded.outcome.clone(), &Silent)?, Output::begin(&out)?);
                        let summary = write_folder(&finished, peer, &output, "", &dataset.output)?;
                        output.sync().and_then(|()| output.finish())?.iter().for_each(|kept| {
                            info!(dataset = name, peer, "an edited file was kept as {}", kept.display())
                        });
                        summary.notes.iter().for_each(|note| info!(dataset = name, peer, "{}", printable(note)));
                        info!(
                            dataset = name,
                            peer,
                            rows = summary.rows,
                            bytes_sent = summary.bytes_sent,
                            "session finished"
                        );
                        concluded.deliver().map(|()| Some(stamp))
                    })
                },
            );
        match &result {
            Ok(Some(stamp)) => self.service.state().schedule.finished(name, peer, *stamp),
            Ok(None) => self.service.state().schedule.follow_up(name, peer, Instant::now()),
            Err(error) => {
                self.service.state().schedule.failed(name, peer, printable(&error.to_string()), Instant::now())
            }
        }
        result.map(drop)
    }

    fn report(&self, result: Result<()>) {
        if let Err(error) = result {
            warn!(peer = self.peer.name, "session failed: {}", printable(&error.to_string()));
        }
    }

    /// As the dialler, starts a session on the data set `name`.
    pub fn start(&self, name: &str) {
        self.report(self.config.grant(&self.peer.name, name).and_then(|(name, dataset)| {
            self.run(name, dataset, |site| {
                let opening = async {
                    tokio::time::timeout(self.config.patience(), self.connection.stream(self.config.patience())).await
                };
                let mut stream = Handle::current()
                    .block_on(opening)
                    .map_err(|_| Error::Network("the peer stalled: it took no stream".into()))??;
                let result = Handshake::begin(&self.journal(), &mut stream)?
                    .guarded(|handshake| self.converse(name, site, handshake, None));
                stream.finish();
                result
            })
        }));
    }

    /// As the listener, serves the session that the dialler asks for on `stream`.
    pub fn serve(&self, mut stream: Stream) {
        self.report(Handshake::begin(&self.journal(), &mut stream).and_then(|mut handshake| {
            handshake.guarded(|handshake| {
                let hello = handshake.hello()?;
                let (name, dataset) = self.config.grant(&self.peer.name, &hello.dataset)?;
                self.run(name, dataset, |site| self.converse(name, site, handshake, Some(hello)))
            })
        }));
        stream.finish();
    }

    /// Answers `colabel check`.
    pub fn answer_check(&self) {
        let terms = |name: &str| {
            self.with_site(self.config.grant(&self.peer.name, name)?.1, |site| {
                Ok(Terms::new(site.table(), &site.options.settings))
            })
        };
        if let Err(error) = answer_check(&Handle::current(), self.connection, &self.journal(), terms) {
            info!(peer = self.peer.name, "a check failed: {}", printable(&error.to_string()));
        }
    }
}
