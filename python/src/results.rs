//! Results, as bytes that NumPy takes for arrays.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use colabel::label::Belief;
use colabel::report::{self, OutputOptions, Question, Verdict};
use colabel::site::{self, Destination};
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use serde::Serialize;

use crate::model::Model;
use crate::work;

/// Figures as the command gives them.
pub(crate) fn json(figures: impl Serialize) -> String {
    serde_json::to_string(&figures).expect("the keys of every map are text")
}

/// Numbers that reach Python as their bytes.
pub(crate) struct Numbers<T>(pub Vec<T>);

impl<'py, T: bytemuck::Pod> IntoPyObject<'py> for Numbers<T> {
    type Target = PyByteArray;
    type Output = Bound<'py, PyByteArray>;
    type Error = std::convert::Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Self::Error> {
        Ok(PyByteArray::new(py, bytemuck::cast_slice(&self.0)))
    }
}

/// Texts that repeat: the distinct ones, and the number of each in turn.
type Coded = (Vec<String>, Numbers<u32>);

fn coded<'a>(texts: impl Iterator<Item = &'a str>) -> Coded {
    let mut numbers = HashMap::new();
    let mut distinct = Vec::new();
    let codes = texts.map(|text| {
        *numbers.entry(text).or_insert_with(|| {
            distinct.push(text.to_owned());
            distinct.len() as u32 - 1
        })
    });
    let codes = Numbers(codes.collect());
    (distinct, codes)
}

/// The labels, their confidences and their origins.
type Verdicts = (Coded, Numbers<f32>, Coded);

fn verdicts<'a>(rows: usize, verdict: impl Fn(usize) -> Verdict<'a>) -> Verdicts {
    let all = || (0..rows).map(&verdict);
    (
        coded(all().map(|verdict| verdict.label)),
        Numbers(all().map(|verdict| verdict.confidence).collect()),
        coded(all().map(|verdict| verdict.origin.name())),
    )
}

/// The same number of labels and scores for each row. Those that it lacks are empty and zero.
type Candidates = (Coded, Numbers<f32>);

fn candidates(
    classes: &[String],
    beliefs: impl Iterator<Item = impl Borrow<Belief>>,
) -> Candidates {
    let mut names = Vec::new();
    let mut scores = Vec::new();
    for belief in beliefs {
        let end = names.len() + Belief::KEPT;
        for candidate in belief.borrow().candidates() {
            names.push(candidate.label.name(classes));
            scores.push(candidate.score);
        }
        names.resize(end, "");
        scores.resize(end, 0.0);
    }
    (coded(names.into_iter()), Numbers(scores))
}

/// The fields of a `colabel.Question`.
#[derive(IntoPyObject)]
struct Asked<'a> {
    row: usize,
    id: &'a str,
    suggested: &'a str,
    confidence: f32,
    runner_up: Option<&'a str>,
    given: Option<&'a str>,
}

#[pyclass(frozen)]
pub(crate) struct Finished {
    inner: Arc<site::Finished>,
    min_confidence: f32,
}

impl Finished {
    pub(crate) fn new(inner: impl Into<Arc<site::Finished>>, min_confidence: f32) -> Self {
        Self {
            inner: inner.into(),
            min_confidence,
        }
    }
}

#[pymethods]
impl Finished {
    fn ids(&self) -> &[String] {
        &self.inner.dataset().ids
    }

    fn verdicts(&self, py: Python<'_>) -> Verdicts {
        py.detach(|| {
            verdicts(self.ids().len(), |row| {
                self.inner.verdict(row, self.min_confidence)
            })
        })
    }

    fn candidates(&self, py: Python<'_>) -> Candidates {
        let beliefs = (0..self.ids().len()).map(|row| self.inner.belief(row));
        py.detach(|| candidates(&self.inner.model().classes, beliefs))
    }

    /// As text and as JSON.
    fn summary(&self, watcher: &Bound<'_, PyAny>) -> PyResult<(String, String)> {
        let finished = self.inner.clone();
        let least = self.min_confidence;
        let summary = work::run(watcher, move |_| Ok(finished.summary(least)))?;
        Ok((summary.to_string(), json(summary)))
    }

    fn review(&self) -> Vec<Asked<'_>> {
        let ask = |&row: &usize| {
            let question = Question::new(&self.inner, row);
            Asked {
                row,
                id: question.id,
                suggested: question.suggested,
                confidence: question.confidence,
                runner_up: Some(question.runner_up).filter(|label| !label.is_empty()),
                given: question.given,
            }
        };
        self.inner.review().iter().map(ask).collect()
    }

    /// Each row's cluster, or 0.
    fn clusters(&self) -> Numbers<u32> {
        let mut of_row = vec![0; self.ids().len()];
        for (rows, number) in self.inner.clusters(self.min_confidence).iter().zip(1..) {
            rows.iter().for_each(|&row| of_row[row] = number);
        }
        Numbers(of_row)
    }

    fn aligned_width(&self) -> usize {
        self.inner.aligned_width()
    }

    /// Fills `target`, a new array that nothing else uses yet.
    fn align_into(&self, target: PyBuffer<f32>, watcher: &Bound<'_, PyAny>) -> PyResult<()> {
        if target.readonly() || !target.is_c_contiguous() {
            return Err(PyValueError::new_err(
                "the target must be writable and in C order",
            ));
        }
        let finished = self.inner.clone();
        work::run(watcher, move |progress| {
            // SAFETY: the buffer is held, writable and contiguous, and its maker waits for this call.
            let values = unsafe {
                std::slice::from_raw_parts_mut(target.buf_ptr().cast(), target.item_count())
            };
            finished.align_into(values, progress)
        })
    }

    fn model(&self) -> Model {
        self.inner.model().clone().into()
    }

    fn save(&self, folder: PathBuf, parquet: bool, watcher: &Bound<'_, PyAny>) -> PyResult<()> {
        let options = OutputOptions {
            min_confidence: self.min_confidence,
            parquet,
        };
        let out = Destination { folder, options };
        let finished = self.inner.clone();
        work::run(watcher, move |progress| {
            out.check(&[""])?;
            out.write(&[""], std::slice::from_ref(&finished), progress)
                .map(drop)
        })
    }
}

#[pyclass(frozen)]
pub(crate) struct Prediction {
    pub inner: report::Prediction,
    pub min_confidence: f32,
}

#[pymethods]
impl Prediction {
    fn ids(&self) -> &[String] {
        &self.inner.dataset.ids
    }

    fn verdicts(&self, py: Python<'_>) -> Verdicts {
        py.detach(|| {
            verdicts(self.ids().len(), |row| {
                self.inner.verdict(row, self.min_confidence)
            })
        })
    }

    fn candidates(&self, py: Python<'_>) -> Candidates {
        py.detach(|| candidates(&self.inner.classes, self.inner.beliefs.iter()))
    }

    fn notes(&self) -> &[String] {
        &self.inner.notes
    }
}
