//! One session's stream of frames, for a thread that may block.

use std::time::Duration;

use quinn::{ReadError, ReadExactError, RecvStream, SendStream, WriteError};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::failure::lost;
use crate::protocol::Link;
use crate::{Error, Result};

/// How long the last frames get to arrive.
const FAREWELL: Duration = Duration::from_secs(3);

fn ended() -> Error {
    Error::Network("the connection was lost: the peer ended its stream early".into())
}

pub(super) async fn write_frame(stream: &mut SendStream, bytes: &[u8]) -> Result<()> {
    let frame = [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    stream.write_all(&frame).await.map_err(|error| {
        if let WriteError::ConnectionLost(cause) = error {
            lost(cause)
        } else {
            ended()
        }
    })
}

pub(super) async fn read_frame(stream: &mut RecvStream, limit: usize) -> Result<Vec<u8>> {
    let failed = |error| {
        if let ReadExactError::ReadError(ReadError::ConnectionLost(cause)) = error {
            lost(cause)
        } else {
            ended()
        }
    };
    let mut length = [0; 4];
    stream.read_exact(&mut length).await.map_err(failed)?;
    let length = u32::from_be_bytes(length) as usize;
    if length > limit {
        return Err(Error::Misbehaved(format!(
            "a message of {length} bytes is past the limit of {limit}"
        )));
    }
    // Memory is taken as bytes arrive, not on the peer's word.
    let mut bytes = Vec::new();
    while bytes.len() < length {
        let have = bytes.len();
        bytes.resize(length.min(have + (64 << 10)), 0);
        stream
            .read_exact(&mut bytes[have..])
            .await
            .map_err(failed)?;
    }
    Ok(bytes)
}

/// A [`Link`] over a QUIC stream. Use it from outside the async runtime.
pub(crate) struct Stream {
    runtime: Handle,
    outgoing: Option<mpsc::UnboundedSender<Vec<u8>>>,
    writer: JoinHandle<()>,
    incoming: RecvStream,
    patience: Duration,
}

impl Stream {
    pub(super) fn new((mut send, incoming): (SendStream, RecvStream), patience: Duration) -> Self {
        let (outgoing, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        // A failed write shows at the next read, which also has the peer's last words.
        let writer = tokio::spawn(async move {
            while let Some(bytes) = queue.recv().await {
                if write_frame(&mut send, &bytes).await.is_err() {
                    return;
                }
            }
            if send.finish().is_ok() {
                send.stopped().await.ok();
            }
        });
        Self {
            runtime: Handle::current(),
            outgoing: Some(outgoing),
            writer,
            incoming,
            patience,
        }
    }

    /// Waits briefly until the peer has read what was sent: closing the connection sooner could lose it.
    pub(crate) fn finish(mut self) {
        self.outgoing = None;
        let drained = async {
            while let Ok(Some(_)) = self.incoming.read_chunk(usize::MAX, true).await {}
            (&mut self.writer).await.ok();
        };
        self.runtime
            .block_on(async { timeout(FAREWELL, drained).await.ok() });
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.writer.abort();
    }
}

impl Link for Stream {
    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.outgoing
            .iter()
            .for_each(|queue| drop(queue.send(bytes.to_vec())));
        Ok(())
    }

    fn receive(&mut self, limit: usize) -> Result<Vec<u8>> {
        let stalled = || {
            Error::Network(format!(
                "the peer stalled: no message came for {}",
                humantime::format_duration(self.patience)
            ))
        };
        let read = async { timeout(self.patience, read_frame(&mut self.incoming, limit)).await };
        self.runtime
            .block_on(read)
            .unwrap_or_else(|_| Err(stalled()))
    }
}
