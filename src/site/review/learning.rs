//! The two threads that follow the answers: one labels at once, and one brings the folder up to date.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::answers::{Reply, answered};
use super::desk::{Bulletin, Desk};
use crate::Result;
use crate::data::Dataset;
use crate::labeller::{Choice, Rows};
use crate::output::page::{Scenery, Showing};
use crate::progress::Progress;
use crate::site::label::{History, finish, prepare};
use crate::site::{Destination, Finished, Job, Options, Site};

/// What stays the same through a review.
pub(super) struct Study {
    site: Site,
    job: Job,
    pub out: Destination,
    history: History,
    options: Options,
    /// With no answer among their labels.
    base: Arc<Dataset>,
    rows: Rows,
    scenery: Arc<Scenery>,
}

impl Study {
    pub(super) fn new(
        site: &Site,
        job: &Job,
        out: &Destination,
        base: Arc<Dataset>,
        replies: &[Reply],
        progress: &dyn Progress,
    ) -> Result<Self> {
        let history = site.history(&base, progress)?;
        let options = history.options(job, &site.offers(&base, &history.subject(job))?)?;
        Ok(Self {
            site: site.clone(),
            job: job.clone(),
            out: out.clone(),
            rows: prepare(answered(&base, replies).into(), &options)?,
            history,
            options,
            base,
            scenery: Arc::default(),
        })
    }

    /// Labels the rows as `label` would with these `replies`, or as a draft from an `earlier` result.
    pub(super) fn label(
        &self,
        replies: &[Reply],
        earlier: Option<&Finished>,
        progress: &dyn Progress,
    ) -> Result<Showing> {
        let Options {
            naming, settings, ..
        } = &self.options;
        let dataset = answered(&self.base, replies).into();
        let rows = self.rows.relabelled(dataset, naming, settings.identities)?;
        // A daemon may have stored a lesson since the last answer, or a peer may have been revoked.
        let offers = self
            .site
            .offers(&self.base, &self.history.subject(&self.job))?;
        let (teachers, lesson_notes) = offers.accept(&rows, settings);
        let choice = Choice {
            draft_from: earlier.map(|earlier| &earlier.labelling),
            ..self.options.choice()
        };
        let finished = Finished {
            lesson_notes,
            provenance: self.site.provenance(&self.job),
            scenery: self.scenery.clone(),
            ..finish(rows, teachers, None, &choice, progress)?
        };
        Showing::new(finished, self.out.options.min_confidence)
    }

    pub(super) fn write(&self, showing: &Showing, progress: &dyn Progress) -> Result<()> {
        self.out
            .write(&[""], std::slice::from_ref(&showing.finished), progress)
            .map(drop)
    }

    /// Labels each newest set of answers, until the review closes.
    pub(super) fn follow_answers(&self, desk: &Desk) {
        loop {
            let now = desk.wait(Duration::MAX, |now| {
                now.tried < now.answered || now.is_closing
            });
            if now.tried == now.answered {
                return;
            }
            match self.label(
                &now.replies,
                Some(&now.showing.finished),
                &desk.to_the_end(),
            ) {
                Ok(showing) => desk.show(showing.into(), now.answered),
                Err(error) => desk.post(|bulletin| {
                    bulletin.tried = now.answered;
                    bulletin.trouble = Some(format!("the labels could not be updated: {error}"));
                }),
            }
        }
    }

    /// Completes the result if it is a draft, and writes it after a `rest`.
    fn deliver(
        &self,
        now: &Bulletin,
        rest: &mut Duration,
        desk: &Desk,
        progress: &dyn Progress,
    ) -> Result<()> {
        let mut showing = now.showing.clone();
        if showing.finished.labelling.is_draft {
            showing = self.label(&now.replies, None, progress)?.into();
            desk.show(showing.clone(), now.shown);
        }
        // Resting as long as the last writing took lets a large folder wait for a pause in the answers.
        desk.wait(*rest, |later| {
            later.answered > now.answered || later.is_closing
        });
        let start = Instant::now();
        self.write(&showing, progress)?;
        *rest = start.elapsed();
        Ok(())
    }

    /// Writes the result of each set of answers that no later one overtakes, until the review closes.
    pub(super) fn follow_results(&self, desk: &Desk) {
        let mut delivered = 0;
        let mut rest = Duration::ZERO;
        loop {
            let is_due = |now: &Bulletin| now.shown == now.answered && now.shown > delivered;
            let now = desk.wait(Duration::MAX, |now| {
                is_due(now) || (now.is_closing && now.tried == now.answered)
            });
            if !is_due(&now) {
                return;
            }
            let outcome = desk.unless_overtaken(now.shown, |progress| {
                self.deliver(&now, &mut rest, desk, progress)
            });
            if let Some(Err(error)) = outcome {
                desk.post(|bulletin| {
                    bulletin.trouble = Some(format!("the result could not be written: {error}"))
                });
            }
            delivered = now.shown;
        }
    }
}
