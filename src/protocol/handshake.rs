//! What is said on a stream before a session. It is journalled like the rest.

use super::{CONTROL_BYTES, Event, Hello, Message, Recorder};
use crate::{Error, Result};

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
        self.receive()?.into_hello()
    }

    /// Runs `work`, and tells the peer if it fails.
    pub(crate) fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        work(self).inspect_err(|error| tell(self.link, Some(self.log.as_mut()), error, ""))
    }
}

/// Tells the peer of an `error` in the work on `dataset`. A journal that cannot be written must not prevent that, as it
/// may be the very fault.
pub(crate) fn tell(
    link: &mut dyn Link,
    log: Option<&mut dyn Recorder>,
    error: &Error,
    dataset: &str,
) {
    let Some(message) = Message::about(error, dataset) else {
        return;
    };
    let bytes = message.encode();
    if let Some(log) = log {
        log.append(Event::Sent(bytes.clone())).ok();
    }
    link.send(&bytes).ok();
}
