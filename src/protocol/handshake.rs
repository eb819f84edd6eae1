//! What is said on a stream before a session. It is journalled like the rest.

use super::{CONTROL_BYTES, Event, Hello, Message, Recorder, Refusal};
use crate::{Error, Result, limits};

/// Carries whole messages to and from a peer.
pub(crate) trait Link {
    /// Queues a message. It does not wait for the peer, who may be sending too.
    fn send(&mut self, bytes: &[u8]) -> Result<()>;

    /// Waits for a message of at most `limit` bytes.
    fn receive(&mut self, limit: usize) -> Result<Vec<u8>>;
}

/// A link with a log of its own.
pub(crate) struct Handshake<'a> {
    pub(super) link: &'a mut dyn Link,
    log: Box<dyn Recorder>,
}

impl<'a> Handshake<'a> {
    pub(crate) fn new(link: &'a mut dyn Link, log: Box<dyn Recorder>) -> Self {
        Self { link, log }
    }

    /// Records a message, and then sends it.
    pub(crate) fn send(&mut self, message: &Message) -> Result<()> {
        let bytes = message.encode();
        self.log.append(Event::Sent(bytes.clone()))?;
        self.link.send(&bytes)
    }

    /// Waits for a message, and records it before reading it.
    pub(crate) fn receive(&mut self) -> Result<Message> {
        let bytes = self.link.receive(CONTROL_BYTES)?;
        self.log.append(Event::Received(bytes.clone()))?;
        Message::decode(&bytes)
    }

    /// Waits for the peer's hello.
    pub(crate) fn hello(&mut self) -> Result<Hello> {
        match self.receive()? {
            Message::Hello(hello) if hello.dataset.len() <= limits::NAME_BYTES => Ok(hello),
            other => Err(other.unexpected("a hello")),
        }
    }

    /// Runs `work`, and tells the peer if it fails for good. Only causes that lie in the peer's own messages or
    /// in this site's policy are passed on: any other could quote this site's data.
    pub(crate) fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let result = work(self);
        let refusal = match &result {
            Ok(_)
            | Err(
                Error::Network(_)
                | Error::NotTrusted(_)
                | Error::Declined(_)
                | Error::Changed(_)
                | Error::File { .. },
            ) => {
                return result;
            }
            Err(Error::Incompatible(cause)) => Refusal::Incompatible(cause.clone()),
            Err(Error::Forbidden(cause)) => Refusal::Declined(cause.clone()),
            Err(Error::Misbehaved(_)) => {
                Refusal::Declined("it got a message that breaks the protocol".into())
            }
            Err(_) => {
                Refusal::Declined("it cannot use its data now; its operator has the cause".into())
            }
        };
        self.send(&Message::Refuse(refusal)).and(result)
    }
}
