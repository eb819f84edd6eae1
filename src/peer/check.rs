//! `colabel check`: a handshake that stops before any session.

use std::time::Duration;

use tokio::runtime::Handle;

use super::Handshake;
use crate::Result;
use crate::net::{Closing, Connection};
use crate::session::{Hello, Message, Terms};
use crate::store::Journal;

fn hello(dataset: String, terms: Terms) -> Message {
    Message::Hello(Hello { dataset, terms, nonce: rand::random(), unfinished: None })
}

/// Compares the protocol version, and if a data set's name and terms are given, those too.
pub fn check(
    runtime: &Handle,
    connection: &Connection,
    journal: &Journal,
    data: Option<(&str, &Terms)>,
    patience: Duration,
) -> Result<()> {
    let mut stream = runtime.block_on(connection.stream(patience))?;
    let mut handshake = Handshake::begin(journal, &mut stream)?;
    let result = match data {
        None => handshake.send(&Message::Ping).and_then(|()| match handshake.receive()? {
            Message::Ping => Ok(()),
            other => Err(other.unexpected("a ping")),
        }),
        Some((name, terms)) => {
            handshake.send(&hello(name.to_owned(), terms.clone())).and_then(|()| terms.agree(&handshake.hello()?.terms))
        }
    };
    stream.finish();
    result
}

/// Answers one check, with the terms of the data set that it names.
pub fn answer_check(
    runtime: &Handle,
    connection: &Connection,
    journal: &Journal,
    terms: impl FnOnce(&str) -> Result<Terms>,
) -> Result<()> {
    let patience = Duration::from_secs(10);
    let opened = runtime.block_on(async { tokio::time::timeout(patience, connection.stream(patience)).await });
    let result = opened.map_or(Ok(()), |stream| {
        let mut stream = stream?;
        let result = Handshake::begin(journal, &mut stream)?.guarded(|handshake| match handshake.receive()? {
            Message::Ping => handshake.send(&Message::Ping),
            Message::Hello(theirs) => handshake.send(&hello(String::new(), terms(&theirs.dataset)?)),
            other => Err(other.unexpected("a hello")),
        });
        stream.finish();
        result
    });
    connection.close(Closing::Done);
    result
}
