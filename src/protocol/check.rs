//! A check: a handshake that stops before any session.

use super::{Handshake, Hello, Message, Terms};
use crate::Result;

fn hello(dataset: &str, terms: Terms) -> Message {
    Message::Hello(Hello {
        dataset: dataset.to_owned(),
        terms,
        nonce: rand::random(),
        unfinished: None,
    })
}

impl Handshake<'_> {
    /// Finds out whether the peer speaks this version.
    pub(crate) fn ping(&mut self) -> Result<()> {
        self.send(&Message::Ping)?;
        match self.receive()? {
            Message::Ping => Ok(()),
            other => Err(other.unexpected("a ping")),
        }
    }

    /// Compares this site's `terms` for `dataset` with the peer's.
    pub(crate) fn compare(&mut self, dataset: &str, terms: &Terms) -> Result<()> {
        self.send(&hello(dataset, terms.clone()))?;
        terms.agree(&self.hello()?.terms).map(drop)
    }

    /// Answers either, with the `terms` of the data set that the peer names.
    pub(crate) fn answer_check(&mut self, terms: impl FnOnce(&str) -> Result<Terms>) -> Result<()> {
        self.guarded(|handshake| match handshake.receive()? {
            Message::Ping => handshake.send(&Message::Ping),
            Message::Hello(theirs) => handshake.send(&hello("", terms(&theirs.dataset)?)),
            other => Err(other.unexpected("a hello")),
        })
    }
}
