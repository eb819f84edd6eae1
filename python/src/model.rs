//! Models, and the pictures that they may take.

use std::path::PathBuf;
use std::sync::Arc;

use colabel::label::{self, AdaptSettings, TrainSettings};
use colabel::site::{self, Reader};
use pyo3::prelude::*;

use crate::data::Rows;
use crate::errors::{raised, settings};
use crate::job::check_confidence;
use crate::results::{Numbers, Prediction};
use crate::work;

#[pyclass(frozen)]
pub(crate) struct Model(Arc<label::Model>);

impl From<label::Model> for Model {
    fn from(model: label::Model) -> Self {
        Self(model.into())
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(folder: PathBuf, reader: &str, watcher: &Bound<'_, PyAny>) -> PyResult<Self> {
        let Reader { device, .. } = settings(reader).map_err(raised)?;
        work::run(watcher, move |_| {
            label::Model::load_on(&folder, device).map(Self::from)
        })
    }

    #[staticmethod]
    fn train(rows: Rows, training: &str, watcher: &Bound<'_, PyAny>) -> PyResult<Self> {
        let training: TrainSettings = settings(training).map_err(raised)?;
        let device = rows.reader()?.device;
        let input = rows.input()?;
        let (model, _) = work::run(watcher, move |progress| {
            site::train(input, &training, device.open()?, progress)
        })?;
        Ok(model.into())
    }

    fn classes(&self) -> &[String] {
        &self.0.classes
    }

    fn save(&self, folder: PathBuf, watcher: &Bound<'_, PyAny>) -> PyResult<()> {
        let model = self.0.clone();
        work::run(watcher, move |progress| {
            site::save_model(&model, &folder, progress)
        })
    }

    fn without_unknown(&self) -> PyResult<Self> {
        label::Model::clone(&self.0)
            .without_unknown()
            .map(Self::from)
            .map_err(raised)
    }

    fn adapt(
        &self,
        rows: Rows,
        adapting: &str,
        no_unknown: bool,
        watcher: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let adapting: AdaptSettings = settings(adapting).map_err(raised)?;
        let adapting = adapting.with_no_unknown(no_unknown);
        let model = self.0.clone();
        let input = rows.input()?;
        work::run(watcher, move |progress| {
            site::adapt(&model, &input, &adapting, progress).map(Self::from)
        })
    }

    fn predict(
        &self,
        rows: Rows,
        min_confidence: f32,
        watcher: &Bound<'_, PyAny>,
    ) -> PyResult<Prediction> {
        check_confidence(min_confidence)?;
        let model = self.0.clone();
        let input = rows.input()?;
        let inner = work::run(watcher, move |progress| {
            site::predict(&model, &input, progress)
        })?;
        Ok(Prediction {
            inner,
            min_confidence,
        })
    }
}

/// The fields of a `colabel.Embedding`.
#[derive(IntoPyObject)]
pub(crate) struct Embedded {
    features: Numbers<f32>,
    ids: Vec<String>,
    labels: Vec<Option<String>>,
    extractor: Option<String>,
    notes: Vec<String>,
}

#[pyfunction]
pub(crate) fn embed(
    folder: PathBuf,
    reader: &str,
    watcher: &Bound<'_, PyAny>,
) -> PyResult<Embedded> {
    let reader: Reader = settings(reader).map_err(raised)?;
    let dataset = work::run(watcher, move |progress| {
        reader.embed_pictures(&folder, None, progress)
    })?;
    Ok(Embedded {
        features: Numbers(dataset.features.to_matrix().into_values()),
        ids: dataset.ids,
        labels: dataset.labels,
        extractor: dataset.extractor,
        notes: dataset.notes,
    })
}
