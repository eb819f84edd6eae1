//! Long work, on threads of its own. The caller's thread shows its progress and watches for Ctrl-C.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use colabel::Error;
use colabel::progress::{Progress, Wording};
use pyo3::prelude::*;

use crate::errors::{raised, with_arguments};

/// How often the caller's thread looks at the work.
const LOOK: Duration = Duration::from_millis(50);
/// How long stopped work gets to end before the caller goes on without it.
const LAST_WORK: Duration = Duration::from_millis(300);

/// Stopped work that has not reached its next step yet, with the process that began it.
static STOPPED: Mutex<Vec<(u32, Arc<Board>)>> = Mutex::new(Vec::new());

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
struct News {
    phase: String,
    done: usize,
    total: usize,
    /// Each with whether it is a warning.
    messages: Vec<(String, bool)>,
    has_ended: bool,
}

/// What the work and its caller share.
#[derive(Default)]
struct Board {
    news: Mutex<News>,
    ended: Condvar,
    is_stopped: AtomicBool,
}

impl Board {
    fn post(&self, change: impl FnOnce(&mut News)) {
        if self.is_stopped() {
            // Unlike a panic, this prints nothing.
            resume_unwind(Box::new(()));
        }
        change(&mut locked(&self.news));
    }

    /// The news, once the work has ended or `patience` has passed.
    fn wait(&self, py: Python<'_>, patience: Duration) -> News {
        py.detach(|| {
            let waited = self
                .ended
                .wait_timeout_while(locked(&self.news), patience, |news| !news.has_ended);
            let (mut news, _) = waited.unwrap_or_else(PoisonError::into_inner);
            News {
                phase: news.phase.clone(),
                messages: std::mem::take(&mut news.messages),
                ..*news
            }
        })
    }

    /// Passes the news to `watcher` until the work ends, or Python raises.
    fn follow(&self, watcher: &Bound<'_, PyAny>) -> PyResult<()> {
        loop {
            let news = self.wait(watcher.py(), LOOK);
            watcher.py().check_signals()?;
            for message in news.messages {
                watcher.call_method1("tell", message)?;
            }
            if news.has_ended {
                return Ok(());
            }
            watcher.call_method1("show", (news.phase, news.done, news.total))?;
        }
    }
}

impl Progress for Board {
    fn phase(&self, name: &str) {
        self.post(|news| {
            news.phase = name.to_owned();
            news.done = 0;
            news.total = 0;
        });
    }

    fn advance(&self, done: usize, total: usize) {
        self.post(|news| {
            news.done = done;
            news.total = total;
        });
    }

    fn may_stop(&self) {
        self.post(|_| {});
    }

    fn notice(&self, text: &str) {
        locked(&self.news)
            .messages
            .push((with_arguments(text), false));
    }

    fn warn(&self, text: &str) {
        locked(&self.news)
            .messages
            .push((with_arguments(text), true));
    }

    fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    fn wording(&self) -> Wording {
        with_arguments
    }
}

/// Tells the caller that the work is over, however it ends.
struct Ending(Arc<Board>);

impl Drop for Ending {
    fn drop(&mut self) {
        locked(&self.0.news).has_ended = true;
        self.0.ended.notify_all();
    }
}

/// Waits for stopped work, which may still hold a home, a port or an array.
#[pyfunction]
pub(crate) fn wait_for_stopped_work(py: Python<'_>) -> PyResult<()> {
    let stopped = locked(&STOPPED).clone();
    // A forked process has none of its parent's threads.
    for (_, board) in stopped
        .iter()
        .filter(|(process, _)| *process == std::process::id())
    {
        while !board.wait(py, LOOK).has_ended {
            py.check_signals()?;
        }
        locked(&STOPPED).retain(|(_, other)| !Arc::ptr_eq(other, board));
    }
    Ok(())
}

/// Runs `work` without the GIL. `watcher` is a `colabel._progress.Watcher`.
pub(crate) fn run<T: Send + 'static>(
    watcher: &Bound<'_, PyAny>,
    work: impl FnOnce(&dyn Progress) -> colabel::Result<T> + Send + 'static,
) -> PyResult<T> {
    let py = watcher.py();
    wait_for_stopped_work(py)?;
    let board = Arc::new(Board::default());
    let ending = Ending(board.clone());
    let worker = std::thread::Builder::new().spawn(move || {
        // A pool that outlived the call would hang a forked process, which has the pool without its threads.
        let pool = rayon::ThreadPoolBuilder::new()
            .build()
            .map_err(|error| Error::Compute(format!("no threads could be started: {error}")))?;
        let board = &*ending.0;
        pool.install(|| work(board))
    })?;
    if let Err(exception) = board.follow(watcher) {
        board.is_stopped.store(true, Ordering::Relaxed);
        board.wait(py, LAST_WORK);
        locked(&STOPPED).push((std::process::id(), board));
        return Err(exception);
    }
    let outcome = py.detach(|| worker.join());
    outcome
        .unwrap_or_else(|panic| resume_unwind(panic))
        .map_err(raised)
}
