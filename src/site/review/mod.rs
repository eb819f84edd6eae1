//! A review that learns from each answer.
//!
//! An answer is on disk before it is acknowledged. The labels and the output folder follow on threads of their own.

mod answers;
mod desk;
mod learning;

use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use self::answers::AnswerBook;
pub(crate) use self::answers::Change;
pub(crate) use self::desk::Bulletin;
use self::desk::Desk;
use self::learning::Study;
use super::{Finished, Job, Site};
use crate::lock::locked;
use crate::progress::Progress;
use crate::{Error, Result};

/// One person's review of one result, from any number of pages.
pub(crate) struct Review {
    /// None once the review is closed.
    book: Mutex<Option<AnswerBook>>,
    desk: Arc<Desk>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

fn no_threads(cause: impl std::fmt::Display) -> Error {
    Error::Compute(format!("no threads could be started: {cause}"))
}

impl Review {
    /// Labels the job's rows with every earlier answer, and writes its folder.
    pub(crate) fn open(site: &Site, job: &Job, progress: &dyn Progress) -> Result<Self> {
        job.check()?;
        let out = job
            .out
            .as_ref()
            .ok_or_else(|| Error::Input("a review needs `out`, to keep its answers in".into()))?;
        let base = job.input.without_labels_in(&out.answers()).load(progress)?;
        let mut book = AnswerBook::open(&out.answers(), base.clone(), job.input.read_options())?;
        let study = Arc::new(Study::new(site, job, out, base, &book.replies, progress)?);
        let showing = study.label(&book.replies, None, progress)?;
        // A daemon that lists the file can then start before the first answer.
        book.record(&[], &showing.finished)?;
        study.write(&showing, progress)?;

        let review = Self {
            desk: Desk::new(book.replies.clone(), showing, progress.wording()).into(),
            book: Some(book).into(),
            threads: Mutex::default(),
        };
        for follow in [Study::follow_answers, Study::follow_results] {
            // With one pool for both, an answer could wait behind the hashing of a large folder.
            let pool = rayon::ThreadPoolBuilder::new()
                .build()
                .map_err(no_threads)?;
            let study = study.clone();
            let desk = review.desk.clone();
            let thread =
                std::thread::Builder::new().spawn(move || pool.install(|| follow(&study, &desk)));
            locked(&review.threads).push(thread.map_err(no_threads)?);
        }
        Ok(review)
    }

    /// Makes all of the `changes` or none. They are on disk when this returns.
    pub(crate) fn answer(&self, changes: &[Change]) -> Result<()> {
        let mut book = locked(&self.book);
        let book = book
            .as_mut()
            .ok_or_else(|| Error::Input("the review is closed".into()))?;
        let was_edited = book.take_in_edits()?;
        let recorded = book.record(changes, &self.desk.now().showing.finished);
        if was_edited || recorded.is_ok() {
            self.desk.post(|bulletin| {
                bulletin.replies = book.replies.clone();
                bulletin.answered += 1;
            });
        }
        recorded
    }

    pub(crate) fn now(&self) -> Bulletin {
        self.desk.now()
    }

    /// Where the review stands once that has changed since the turn that was `seen`, or `patience` has run out.
    pub(crate) fn news(&self, seen: u64, patience: Duration) -> Bulletin {
        self.desk.wait(patience, |now| now.turn != seen)
    }

    /// `text` as the shell that opened the review would put it.
    pub(crate) fn worded(&self, text: &str) -> String {
        (self.desk.wording)(text)
    }

    /// The result of all the answers so far, once every row has learned from them.
    pub(crate) fn result(&self, progress: &dyn Progress) -> Result<Arc<Finished>> {
        let is_whole =
            |now: &Bulletin| now.shown == now.answered && !now.showing.finished.labelling.is_draft;
        loop {
            progress.may_stop();
            let now = self.desk.wait(Duration::from_millis(50), is_whole);
            if is_whole(&now) {
                return Ok(now.showing.finished.clone());
            }
            if let Some(trouble) = now.trouble.filter(|_| now.tried == now.answered) {
                return Err(Error::Input(trouble));
            }
        }
    }

    /// Takes no more answers, and waits until the folder has the result of all.
    pub(crate) fn close(&self, progress: &dyn Progress) -> Result<Arc<Finished>> {
        // Someone may have edited the file since the last answer, or deleted its folder.
        let is_saved = locked(&self.book).as_ref().is_none_or(AnswerBook::is_saved);
        let saved = if is_saved { Ok(()) } else { self.answer(&[]) };
        // The file stays claimed until the folder is written.
        let _book = locked(&self.book).take();
        self.desk.post(|bulletin| bulletin.is_closing = true);
        for thread in std::mem::take(&mut *locked(&self.threads)) {
            thread
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
        let last = self.desk.now();
        last.warnings
            .iter()
            .for_each(|warning| progress.warn(warning));
        saved?;
        match last.trouble {
            Some(trouble) => Err(Error::Input(format!(
                "every answer is saved, but {trouble}"
            ))),
            None => Ok(last.showing.finished.clone()),
        }
    }
}

impl Drop for Review {
    fn drop(&mut self) {
        self.desk.post(|bulletin| bulletin.is_closing = true);
    }
}
