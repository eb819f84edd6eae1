//! Labelling, which needs no network.

use std::path::Path;
use std::sync::{Arc, TryLockError};

use super::lessons::{Offers, Subject};
use super::release::{Gated, Prepared};
use super::{Finished, Job, Options, Settings, Site};
use crate::data::{Dataset, Scale};
use crate::labeller::{Choice, Discovery, Labelling, Rows};
use crate::lock::locked;
use crate::output::{Provenance, RESULT_FILES, Teacher};
use crate::privacy::Release;
use crate::progress::Progress;
use crate::store::Ledger;
use crate::{Error, Result};

/// What to do with rows that have neither a class nor a lesson.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Untaught {
    Refuse,
    /// Call them all unknown, so that an earlier result does not outlive the lessons that it was made from.
    Withdraw,
}

/// What the ledger knows of a data set.
pub(super) struct History {
    books: Vec<u32>,
    /// The scale that it has frozen.
    scale: Option<Scale>,
}

impl History {
    pub(super) fn subject<'a>(&'a self, job: &'a Job) -> Subject<'a> {
        Subject {
            name: &job.name,
            books: &self.books,
        }
    }

    /// The job's options, where each that is the default is as in the newest session on these rows.
    pub(super) fn options(&self, job: &Job, offers: &Offers) -> Result<Options> {
        let mut options = job.options.clone();
        if let Some(lesson) = offers.newest_own() {
            if options.scale == Scale::Auto {
                options.scale = self.scale.unwrap_or(lesson.teaching.schema.scale);
            }
            if options.settings == Settings::default() {
                options.settings = lesson.method.clone().check()?;
            }
        }
        Ok(options)
    }
}

pub(super) fn prepare(dataset: Arc<Dataset>, options: &Options) -> Result<Rows> {
    Rows::new(
        dataset,
        &options.naming,
        options.scale,
        options.settings.identities,
    )
}

/// Labels `rows` with what `teachers` taught. With a `release`, a session was just held on them.
pub(super) fn finish(
    rows: Rows,
    teachers: Vec<Teacher>,
    release: Option<&Release>,
    choice: &Choice,
    progress: &dyn Progress,
) -> Result<Finished> {
    let teachings: Vec<_> = teachers
        .iter()
        .map(|teacher| &teacher.lesson.teaching)
        .collect();
    let labelling = Labelling::new(&rows, &teachings, choice, progress)?;
    if release.is_none() {
        rows.dataset.source.check_whole()?;
    }
    rows.dataset.features.check_unchanged()?;
    Ok(Finished {
        discovery: Discovery::new(&rows, &labelling),
        provenance: Provenance::default(),
        scenery: Arc::default(),
        rows,
        labelling,
        teachers,
        settings: choice.settings.clone(),
        standing: release.map(|release| release.standing),
        untaught: release
            .map(|release| release.untaught.clone())
            .unwrap_or_default(),
        lesson_notes: Vec::new(),
        wording: progress.wording(),
    })
}

/// Labels `dataset` from its own labels, with no home and no peer.
///
/// ```
/// use colabel::data::Dataset;
/// use colabel::math::{Matrix, rng};
/// use colabel::progress::Silent;
/// use colabel::site::{Options, label_alone};
///
/// let mut rows = Matrix::gaussian(2, 40, &mut rng(0)).select((0..60).map(|row| row % 2));
/// rows.add_scaled(0.5, &Matrix::gaussian(60, 40, &mut rng(1)));
/// let mut labels = vec![None; 60];
/// labels[0] = Some("cat".to_owned());
/// labels[1] = Some("dog".to_owned());
/// let result = label_alone(Dataset::from_matrix(rows, labels)?, &Options::default(), &Silent)?;
/// assert_eq!(result.verdict(41, 0.0).label, "dog");
/// # Ok::<(), colabel::Error>(())
/// ```
pub fn label_alone(
    dataset: Dataset,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Finished> {
    let rows = prepare(dataset.into(), options)?;
    finish(rows, Vec::new(), None, &options.choice(), progress)
}

impl Job {
    /// Labels the rows from their own labels, with no home and no peer.
    pub fn label_alone(&self, progress: &dyn Progress) -> Result<Finished> {
        self.check()?;
        let dataset = self.input.load(progress)?;
        let rows = prepare(dataset, &self.options)?;
        if rows.vocabulary.classes.is_empty() && !self.options.new_ids {
            return Err(Error::Input(format!(
                "no row has a class; {}",
                rows.dataset.labelling_advice()
            )));
        }
        self.deliver(
            finish(rows, Vec::new(), None, &self.options.choice(), progress)?,
            progress,
        )
    }

    fn deliver(&self, finished: Finished, progress: &dyn Progress) -> Result<Finished> {
        if let Some(out) = &self.out {
            out.write(&[""], std::slice::from_ref(&finished), progress)?;
        }
        Ok(finished)
    }
}

impl Site {
    /// Labels the job's rows from their own labels and the newest lesson of every trusted peer.
    ///
    /// It needs no network, no key and no lesson, and may run beside a daemon. Where the job's settings are the
    /// defaults, it takes those of the newest session on these rows.
    pub fn label(&self, job: &Job, progress: &dyn Progress) -> Result<Finished> {
        self.label_offline(job, Untaught::Refuse, progress)
    }

    pub(crate) fn label_offline(
        &self,
        job: &Job,
        untaught: Untaught,
        progress: &dyn Progress,
    ) -> Result<Finished> {
        job.check()?;
        let dataset = job.input.load(progress)?;
        let history = self.history(&dataset, progress)?;
        let _alone = locked(&self.delivering);
        let offers = self.offers(&dataset, &history.subject(job))?;
        let options = history.options(job, &offers)?;
        let rows = prepare(dataset, &options)?;
        let (teachers, mut lesson_notes) = offers.accept(&rows, &options.settings);
        let has_classes = !rows.vocabulary.classes.is_empty() || options.new_ids;
        if untaught == Untaught::Refuse && teachers.is_empty() && !has_classes {
            return Err(nothing_to_learn_from(&rows.dataset, &lesson_notes));
        }
        lesson_notes.extend(job.unused_answers());
        let finished = Finished {
            lesson_notes,
            provenance: self.provenance(job),
            ..finish(rows, teachers, None, &options.choice(), progress)?
        };
        job.deliver(finished, progress)
    }

    /// Whether a file of the result in `out` is gone. While one is being written, none counts as gone.
    pub(crate) fn has_lost_result(&self, out: &Path) -> bool {
        let alone = self.delivering.try_lock();
        let is_writing = matches!(alone, Err(TryLockError::WouldBlock));
        !is_writing && RESULT_FILES.iter().any(|file| !out.join(file).exists())
    }

    pub(super) fn history(&self, dataset: &Dataset, progress: &dyn Progress) -> Result<History> {
        progress.phase("Finding lessons");
        let (search, _) = Ledger::of(&self.home).search(dataset)?;
        Ok(History {
            books: search.books(),
            scale: search.scale(),
        })
    }

    pub(super) fn provenance(&self, job: &Job) -> Provenance {
        Provenance {
            // Labelling needs no key.
            site: self.card().ok().map(|card| card.name),
            dataset: job.name.clone(),
            seat: None,
        }
    }

    /// Labels the rows that a session was just held on, with its lesson and every other peer's.
    pub(super) fn label_after_session(
        &self,
        job: &Job,
        gated: Gated,
        note: Option<String>,
        progress: &dyn Progress,
    ) -> Result<Finished> {
        let Prepared { rows, mut release } = gated.prepared;
        // The books are as large as the data, and are on disk by now.
        release.books.clear();
        let _alone = locked(&self.delivering);
        let offers = self.offers(
            &rows.dataset,
            &Subject {
                name: &job.name,
                books: &gated.books,
            },
        )?;
        let (teachers, mut lesson_notes) = offers.accept(&rows, &job.options.settings);
        lesson_notes.extend(note.into_iter().chain(job.unused_answers()));
        let finished = Finished {
            lesson_notes,
            provenance: self.provenance(job),
            ..finish(
                rows,
                teachers,
                Some(&release),
                &job.options.choice(),
                progress,
            )?
        };
        if let Some(out) = &job.out {
            out.write_durably(&finished, progress)?;
        }
        Ok(finished)
    }
}

fn nothing_to_learn_from(dataset: &Dataset, lesson_notes: &[String]) -> Error {
    let why: String = lesson_notes
        .iter()
        .map(|note| format!(" ({note})"))
        .collect();
    Error::Input(format!(
        "no row has a class, and no peer's lesson applies{why}; {}, or hold a session with a peer that has labels",
        dataset.labelling_advice()
    ))
}
