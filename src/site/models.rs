//! Models that the caller holds: training, adapting, predicting and saving.

use std::path::Path;

use super::Input;
use crate::Result;
use crate::error::At;
use crate::glc::{AdaptSettings, TrainSettings};
use crate::labeller::Model;
use crate::model_folder::{BACKBONE, MANIFEST, TENSORS};
use crate::output::{self, Prediction};
use crate::progress::Progress;
use crate::store::Output;
use crate::torch::Device;

/// A GLC source model, and the number of labelled rows that it learned from.
pub fn train(
    mut input: Input,
    settings: &TrainSettings,
    device: Device,
    progress: &dyn Progress,
) -> Result<(Model, usize)> {
    if let Input::Unread { reader, .. } = &mut input {
        reader.read.fully_labelled = true;
    }
    let dataset = input.load(progress)?;
    dataset.notes.iter().for_each(|note| progress.notice(note));
    let model = Model::train(&dataset, input.embedding(), settings, device, progress)?;
    dataset.features.check_unchanged()?;
    Ok((model, dataset.labels.iter().flatten().count()))
}

/// Runs `work` on `input` as `model` takes it: with its columns, or through its own backbone if it has one.
fn read_for<T>(model: &Model, input: &Input, work: impl FnOnce(&Input) -> Result<T>) -> Result<T> {
    if input.embedding().is_none() {
        return work(&input.clone().with_columns_of(model));
    }
    // A backbone is read from a folder.
    let folder = tempfile::tempdir().at(&std::env::temp_dir())?;
    model.save(folder.path())?;
    work(&input.embedded_by(model.embedding(folder.path())))
}

/// Adapts a GLC source model to the rows of `input`.
pub fn adapt(
    model: &Model,
    input: &Input,
    settings: &AdaptSettings,
    progress: &dyn Progress,
) -> Result<Model> {
    read_for(model, input, |input| {
        let dataset = input.load(progress)?;
        let adapted = model.adapt(&dataset, input.embedding(), settings, progress)?;
        dataset.check_whole().map(|()| adapted)
    })
}

/// Labels the rows of `input` with `model`.
pub fn predict(model: &Model, input: &Input, progress: &dyn Progress) -> Result<Prediction> {
    read_for(model, input, |input| {
        Prediction::new(model, input.load(progress)?, progress)
    })
}

/// Refuses a `folder` in which a model would replace something else.
pub(crate) fn check_model_folder(folder: &Path) -> Result<()> {
    Output::check(
        folder,
        &[MANIFEST, TENSORS, &format!("{BACKBONE}/{TENSORS}")],
    )
}

/// Writes `model` to `folder`, whole or not at all. A file that colabel did not write is never replaced.
pub fn save_model(model: &Model, folder: &Path, progress: &dyn Progress) -> Result<()> {
    check_model_folder(folder)?;
    let output = Output::begin(folder)?;
    output.within("", |folder| model.save(folder))?;
    output::finish(output, progress)
}
