//! Finishing one session, through as many connections as it takes.

use std::time::{Duration, Instant};

use super::Engagement;
use super::contact::{Contact, PAUSE};
use super::stopping::closing_if_stopped;
use crate::net::{Closing, Connection};
use crate::protocol::{Concluded, Handshake, Message, Refusal, Transcript};
use crate::{Error, Result};

/// How long a site that has every round waits to hear that the peer has too.
const GRACE: Duration = Duration::from_secs(20);
/// Streams on one connection, which may be for other data sets or finish older sessions.
const MOST_STREAMS: usize = 100;

pub(super) struct Attempts<'a> {
    contact: Contact<'a>,
    engagement: &'a Engagement<'a>,
    timeout: Duration,
}

impl<'a> Attempts<'a> {
    pub(super) fn new(
        contact: Contact<'a>,
        engagement: &'a Engagement<'a>,
        timeout: Duration,
    ) -> Self {
        Self {
            contact,
            engagement,
            timeout,
        }
    }

    /// The `session`, if its lesson can be had without the peer.
    fn in_hand(&self, session: Option<Transcript>) -> Option<Transcript> {
        session.filter(|session| {
            session.is_complete() && !self.engagement.party().is_outdated(session)
        })
    }

    /// Tries until the session is over, or the timeout has passed without progress.
    pub(super) fn conclude(mut self) -> Result<Concluded> {
        let Contact { peer, progress, .. } = self.contact;
        let party = self.engagement.party();
        let mut last_progress = Instant::now();
        let mut reached = None;
        loop {
            if progress.is_stopped() {
                return Err(Error::Network(
                    "the session was stopped, and resumes when it is run again".into(),
                ));
            }
            let unfinished = party.unfinished()?;
            let now_at = unfinished
                .as_ref()
                .map(|session| (session.begin.session, session.messages_received()));
            if now_at != reached {
                last_progress = Instant::now();
                reached = now_at;
            }
            let in_hand = self.in_hand(unfinished);
            let patience = match &in_hand {
                None => self.timeout,
                Some(session) if session.is_confirmed() => Duration::ZERO,
                Some(_) => GRACE.min(self.timeout),
            };
            let deadline = last_progress + patience;
            if Instant::now() >= deadline {
                return in_hand
                    .map_or_else(|| Err(self.gave_up()), |session| party.replay(&session));
            }

            progress.phase(&format!("Waiting for {}", peer.name));
            let Some(connection) = self.contact.connect(deadline)? else {
                continue;
            };
            let result = closing_if_stopped(progress, &connection, || self.converse(&connection));
            self.contact.hang_up(&connection);
            let cause = match result {
                Err(Error::Network(cause)) => cause,
                Err(unable @ Error::Unable(_)) => {
                    return self
                        .in_hand(party.unfinished()?)
                        .map_or(Err(unable), |session| party.replay(&session));
                }
                other => return other,
            };
            if cause != self.contact.cause {
                progress.notice(&format!(
                    "{cause}; the session resumes if {} returns",
                    peer.name
                ));
            }
            self.contact.cause = cause;
            std::thread::sleep(PAUSE);
        }
    }

    fn gave_up(&self) -> Error {
        let Contact { peer, cause, .. } = &self.contact;
        let waited = humantime::format_duration(self.timeout);
        let text = format!("gave up on {} after {waited}: {cause}", peer.name);
        match self.contact.obstacle {
            Some(obstacle) => Error::Blocked(obstacle, text),
            None => Error::Network(text),
        }
    }

    /// Runs sessions on `connection` until one has used both sites' present cell tables.
    fn converse(&self, connection: &Connection) -> Result<Concluded> {
        let Contact { site, peer, .. } = self.contact;
        for _ in 0..MOST_STREAMS {
            if !site.peers()?.contains(peer) {
                connection.close(Closing::Revoked);
                std::thread::sleep(PAUSE);
                return Err(Error::Forbidden(format!(
                    "{} was revoked, or its grant changed",
                    peer.name
                )));
            }
            let mut stream =
                self.contact
                    .stream(connection, self.engagement.party().dataset, self.timeout)?;
            let result = site
                .handshake(peer.key, &mut stream)
                .and_then(|mut handshake| {
                    handshake.guarded(|handshake| self.session(handshake, connection.is_dialler()))
                });
            stream.finish();
            match result? {
                Some(concluded) if concluded.outdated => self.engagement.shelve(concluded)?,
                Some(concluded) => return Ok(concluded),
                None => {}
            }
        }
        Err(Error::Misbehaved(
            "it never began a session on this data as it is now".into(),
        ))
    }

    /// One session, unless the peer speaks of another data set, as a daemon that shares several may.
    fn session(&self, handshake: &mut Handshake, is_dialler: bool) -> Result<Option<Concluded>> {
        let party = self.engagement.party();
        if is_dialler {
            return party.converse(handshake, None).map(Some);
        }
        let is_another =
            |name: &str| !name.is_empty() && !party.dataset.is_empty() && name != party.dataset;
        match handshake.receive()? {
            Message::Excuse(_, name) if is_another(&name) => Ok(None),
            Message::Hello(hello) if is_another(&hello.dataset) => {
                let refusal = Refusal::Declined("it is waiting for another data set".into());
                handshake.send(&Message::Refuse(refusal)).map(|()| None)
            }
            opening => party
                .converse(handshake, Some(opening.into_hello()?))
                .map(Some),
        }
    }
}
