//! Finding out whether a peer answers, trusts this site and has compatible data, with no session.

use std::time::Duration;

use serde::Serialize;
use tokio::runtime::Handle;

use super::engagement::check_grant;
use super::release::Occasion;
use super::{Job, Peer, Site};
use crate::net::relay::{Attendance, RelayUrl};
use crate::net::{Closing, Connection, Purpose, Transport, Ways, runtime};
use crate::progress::Progress;
use crate::protocol::{Handshake, Terms};
use crate::store::{Identity, Peers};
use crate::{Error, Result};

/// How long the peer gets to read its data.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long a peer that has connected for a check gets to ask.
const CALLERS_TIME: Duration = Duration::from_secs(10);

/// Where a peer can be called. With both, the direct address is tried first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Whereabouts {
    /// The `HOST:PORT` at which it listens.
    pub connect: Option<String>,
    /// The address of the relay at which it waits.
    pub relay: Option<String>,
}

/// A check that found nothing wrong.
#[derive(Clone, Debug, Serialize)]
pub struct Reached {
    /// The peer.
    pub peer: String,
    /// Where it answered.
    pub address: String,
    /// How many data sets were found compatible.
    pub datasets_compared: usize,
}

impl Site {
    fn terms(&self, peer: &Peer, job: &Job, progress: &dyn Progress) -> Result<Terms> {
        Ok(Terms::new(
            &self
                .gate(job, Occasion::Session(Some(peer.key)), progress)?
                .prepared
                .release
                .table,
            &job.options.settings,
        ))
    }

    /// What `peer` is told of the job's data in answer to a check.
    pub(crate) fn terms_for(
        &self,
        peer: &Peer,
        job: &Job,
        progress: &dyn Progress,
    ) -> Result<Terms> {
        check_grant(peer, &job.options.settings)?;
        self.terms(peer, job, progress)
    }

    /// Calls `peer`, which must be waiting at its `whereabouts`, and compares each job's features and settings with its own.
    pub fn check(
        &self,
        peer: &str,
        whereabouts: &Whereabouts,
        jobs: &[Job],
        progress: &dyn Progress,
    ) -> Result<Reached> {
        if *whereabouts == Whereabouts::default() {
            return Err(Error::Input("pass `connect` or `relay`".into()));
        }
        let relay: Option<RelayUrl> = whereabouts.relay.as_deref().map(str::parse).transpose()?;
        let transport = Transport::new(&Identity::load(&self.home)?)?;
        let trusted = Peers::load(&self.home)?.named(peer)?.clone();
        let key = trusted.key;
        let all_terms: Vec<Terms> = jobs
            .iter()
            .map(|job| self.terms(&trusted, job, progress))
            .collect::<Result<_>>()?;

        progress.phase(&format!("Calling {peer}"));
        let runtime = runtime()?;
        let attend = |url| Attendance::begin(&transport, url, Purpose::Check, &[key]);
        let ways = Ways {
            address: whereabouts.connect.clone(),
            relay: runtime.block_on(async { relay.as_ref().map(attend).transpose() })?,
            is_listening: false,
        };
        let call = |ask: &dyn Fn(&mut Handshake) -> Result<()>| {
            let connection = runtime.block_on(ways.reach(&transport, key, Purpose::Check))?;
            let mut stream = runtime.block_on(connection.stream(PATIENCE))?;
            let answer = ask(&mut self.handshake(key, &mut stream)?);
            stream.finish();
            connection.close(Closing::Done);
            answer.map(|()| connection.is_relayed())
        };
        let is_relayed = call(&|handshake| handshake.ping())?;
        let address = if is_relayed {
            &whereabouts.relay
        } else {
            &whereabouts.connect
        };
        for (job, terms) in jobs.iter().zip(&all_terms) {
            let compared = call(&|handshake| handshake.compare(&job.name, terms));
            if compared.is_err() && !job.name.is_empty() {
                progress.notice(&format!("Data set {}:", job.name));
            }
            compared?;
        }
        Ok(Reached {
            peer: peer.to_owned(),
            address: address.clone().unwrap_or_default(),
            datasets_compared: jobs.len(),
        })
    }

    /// Answers one check, with the terms of the data set that it names. Call it from a runtime's blocking thread.
    pub(crate) fn answer_check(
        &self,
        connection: &Connection,
        terms: impl FnOnce(&str) -> Result<Terms>,
    ) -> Result<()> {
        let answered = connection
            .stream_within(&Handle::current(), CALLERS_TIME)
            .and_then(|mut stream| {
                let answered = self
                    .handshake(connection.key, &mut stream)?
                    .answer_check(terms);
                stream.finish();
                answered
            });
        connection.close(Closing::Done);
        answered
    }
}
