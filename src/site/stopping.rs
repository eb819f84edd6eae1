//! Ending a wait for the peer once the caller has given up.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::net::{Closing, Connection};
use crate::progress::Progress;

/// How often the caller is asked.
const LOOK: Duration = Duration::from_millis(50);

/// The outcome of `wait`, unless the caller gives up first.
pub(super) async fn unless_stopped<T>(
    progress: &dyn Progress,
    wait: impl Future<Output = T>,
) -> Option<T> {
    let stopped = async {
        while !progress.is_stopped() {
            tokio::time::sleep(LOOK).await;
        }
    };
    tokio::select! {
        outcome = wait => Some(outcome),
        () = stopped => None,
    }
}

/// Runs `work`, which blocks on `connection`, and closes that if the caller gives up.
pub(super) fn closing_if_stopped<T>(
    progress: &dyn Progress,
    connection: &Connection,
    work: impl FnOnce() -> T,
) -> T {
    std::thread::scope(|threads| {
        let (_working, done) = mpsc::channel::<()>();
        threads.spawn(move || {
            while done.recv_timeout(LOOK) == Err(RecvTimeoutError::Timeout) {
                if progress.is_stopped() {
                    return connection.close(Closing::Done);
                }
            }
        });
        work()
    })
}
