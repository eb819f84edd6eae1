//! One session with a peer over the network.

use std::net::UdpSocket;
use std::time::Duration;

use super::attempts::Attempts;
use super::contact::{Contact, Means};
use super::engagement::check_grant;
use super::{Finished, Job, Site};
use crate::Result;
use crate::progress::Progress;
use crate::store::{Identity, Peers};

/// The sessions that one peer may have on one data set in a day, unless the operator says otherwise.
pub const SESSIONS_PER_DAY: usize = 100;

/// How two sites reach each other directly.
#[derive(Debug)]
pub enum Route {
    /// Wait for the peer on this UDP address. `:PORT` means every interface.
    Listen(String),
    /// Wait for the peer on a socket that is open already.
    ListenOn(UdpSocket),
    /// Dial `HOST:PORT` until the peer answers.
    Connect(String),
}

/// With whom to hold a session, and how.
#[derive(Debug)]
pub struct Meeting {
    /// The trusted peer's name.
    pub peer: String,
    /// How to reach it directly.
    pub route: Option<Route>,
    /// The relay at which to meet it otherwise, as `wss://HOST` or `ws://HOST:PORT`.
    pub relay: Option<String>,
    /// How long to go on without progress.
    pub timeout: Duration,
    /// The most sessions with this peer on this data in a day.
    pub sessions_per_day: usize,
}

impl Meeting {
    /// The `timeout` that a person asked for, if it is from a second to 30 days.
    pub fn checked_timeout(seconds: f64) -> std::result::Result<Duration, &'static str> {
        let is_allowed = (1.0..=30.0 * 86_400.0).contains(&seconds);
        is_allowed
            .then(|| Duration::from_secs_f64(seconds))
            .ok_or("it must be from a second to 30 days")
    }

    /// A meeting with `peer` that gives up after two minutes without progress.
    pub fn new(peer: &str, route: Route) -> Self {
        Self {
            route: Some(route),
            relay: None,
            ..Self::at_relay(peer, "")
        }
    }

    /// The same, where both sites dial the relay at `url`.
    pub fn at_relay(peer: &str, url: &str) -> Self {
        Self {
            peer: peer.to_owned(),
            route: None,
            relay: Some(url.to_owned()),
            timeout: Duration::from_secs(120),
            sessions_per_day: SESSIONS_PER_DAY,
        }
    }
}

impl Site {
    /// Holds a session with a peer, stores its lesson, and labels the job's rows with the lessons of all peers.
    ///
    /// If it is cut off, the same call resumes it.
    pub fn run(&self, job: &Job, meeting: Meeting, progress: &dyn Progress) -> Result<Finished> {
        let identity = Identity::load(&self.home)?;
        let peer = Peers::load(&self.home)?.named(&meeting.peer)?.clone();
        let claim = self.home.claim()?;
        // The grant's refusal is more useful than a busy port's.
        let means = Means::open(meeting.route, meeting.relay.as_deref())
            .or_else(|error| check_grant(&peer, &job.options.settings).and(Err(error)))?;
        let engaged = self.engage(&claim, job, &peer, meeting.sessions_per_day, progress);
        let terms = engaged
            .as_ref()
            .ok()
            .map(|engagement| engagement.party().terms());
        let contact = Contact::make(self, &identity, &peer, means, terms, progress);
        let engagement = match engaged {
            Ok(engagement) => engagement,
            Err(error) => {
                contact
                    .into_iter()
                    .for_each(|contact| contact.excuse(&error, &job.name));
                return Err(error);
            }
        };
        let concluded = Attempts::new(contact?, &engagement, meeting.timeout).conclude()?;
        engagement.deliver(concluded)
    }
}
