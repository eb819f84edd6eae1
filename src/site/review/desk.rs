//! What a review's threads share.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::answers::Reply;
use crate::lock::locked;
use crate::output::page::Showing;
use crate::progress::{Progress, Wording};

/// Where a review stands. Each set of answers has a number, which is one more than that of the last.
#[derive(Clone)]
pub(crate) struct Bulletin {
    /// Counts every change to this.
    pub turn: u64,
    pub replies: Arc<Vec<Reply>>,
    /// The number of those answers, of the last that were labelled or could not be, and of those that are `showing`.
    pub answered: u64,
    pub tried: u64,
    pub shown: u64,
    pub showing: Arc<Showing>,
    /// The turn at which that was put up.
    pub edition: u64,
    /// Why the labels are behind the answers, or the folder behind the labels.
    pub trouble: Option<String>,
    pub warnings: Vec<String>,
    pub(super) is_closing: bool,
}

pub(super) struct Desk {
    bulletin: Mutex<Bulletin>,
    changed: Condvar,
    pub wording: Wording,
}

impl Desk {
    pub(super) fn new(replies: Arc<Vec<Reply>>, showing: Showing, wording: Wording) -> Self {
        let bulletin = Bulletin {
            turn: 0,
            replies,
            answered: 0,
            tried: 0,
            shown: 0,
            showing: showing.into(),
            edition: 0,
            trouble: None,
            warnings: Vec::new(),
            is_closing: false,
        };
        Self {
            bulletin: bulletin.into(),
            changed: Condvar::new(),
            wording,
        }
    }

    fn lock(&self) -> MutexGuard<'_, Bulletin> {
        locked(&self.bulletin)
    }

    pub(super) fn post(&self, change: impl FnOnce(&mut Bulletin)) {
        let mut bulletin = self.lock();
        bulletin.turn += 1;
        change(&mut bulletin);
        self.changed.notify_all();
    }

    pub(super) fn now(&self) -> Bulletin {
        self.lock().clone()
    }

    /// The bulletin once it is `awaited`, or once `patience` has run out.
    pub(super) fn wait(&self, patience: Duration, awaited: impl Fn(&Bulletin) -> bool) -> Bulletin {
        let waited = self
            .changed
            .wait_timeout_while(self.lock(), patience, |bulletin| !awaited(bulletin));
        waited.unwrap_or_else(PoisonError::into_inner).0.clone()
    }

    /// Puts up the result of the answers with this `number`, unless that of later ones is up.
    pub(super) fn show(&self, showing: Arc<Showing>, number: u64) {
        self.post(|bulletin| {
            if number >= bulletin.shown {
                bulletin.showing = showing;
                bulletin.shown = number;
                bulletin.edition = bulletin.turn;
                bulletin.trouble = None;
            }
            bulletin.tried = bulletin.tried.max(number);
        });
    }

    /// The outcome of `work` on the answers with this `number`, unless later ones come first.
    pub(super) fn unless_overtaken<T>(
        &self,
        number: u64,
        work: impl FnOnce(&dyn Progress) -> T,
    ) -> Option<T> {
        let lookout = Lookout {
            desk: self,
            number: Some(number),
        };
        match catch_unwind(AssertUnwindSafe(|| work(&lookout))) {
            Ok(outcome) => Some(outcome),
            Err(cause) if cause.is::<Overtaken>() => None,
            Err(panic) => resume_unwind(panic),
        }
    }

    /// Follows work that is never abandoned.
    pub(super) fn to_the_end(&self) -> impl Progress {
        Lookout {
            desk: self,
            number: None,
        }
    }
}

struct Overtaken;

/// Abandons work on the answers with a `number` once there are later ones.
struct Lookout<'a> {
    desk: &'a Desk,
    number: Option<u64>,
}

impl Progress for Lookout<'_> {
    fn phase(&self, _name: &str) {
        self.may_stop();
    }

    fn advance(&self, _done: usize, _total: usize) {
        self.may_stop();
    }

    fn may_stop(&self) {
        if self
            .number
            .is_some_and(|number| number != self.desk.lock().answered)
        {
            // Unlike a panic, this prints nothing.
            resume_unwind(Box::new(Overtaken));
        }
    }

    fn warn(&self, text: &str) {
        self.desk
            .post(|bulletin| bulletin.warnings.push(text.to_owned()));
    }

    fn wording(&self) -> Wording {
        self.desk.wording
    }
}
