//! Labelling files with a saved model, into a folder.

use std::path::Path;

use super::{Destination, Input};
use crate::data::{self, Data};
use crate::glc::AdaptSettings;
use crate::labeller::Model;
use crate::output::{self, PredictionWriter, Tally};
use crate::progress::Progress;
use crate::store::Output;
use crate::torch::DeviceChoice;
use crate::{Error, Result};

/// Refuses a folder that cannot take the labels and the `other` files, or that holds the model at `model`.
fn check(out: &Destination, other: &[&str], model: &Path) -> Result<()> {
    out.options.check()?;
    Output::check(
        &out.folder,
        &[&["labels.csv", "summary.json"], other].concat(),
    )?;
    if let (Ok(model), Ok(folder)) = (
        Model::folder(model).canonicalize(),
        out.folder.canonicalize(),
    ) && model.starts_with(folder)
    {
        let cause =
            "the model is in this folder, and the results would replace it; choose another `out`";
        return Err(Error::in_file(&out.folder, cause));
    }
    Ok(())
}

/// Labels `input` with the model in the folder `model`. A folder of shards is read one shard at a time.
///
/// With `no_unknown`, every row gets one of the model's classes.
pub fn predict_into(
    out: &Destination,
    model: &Path,
    input: &Input,
    no_unknown: bool,
    device: DeviceChoice,
    progress: &dyn Progress,
) -> Result<Tally> {
    check(out, &[], model)?;
    let folder = model;
    let mut model = Model::load_on(folder, device)?;
    let input = &input
        .embedded_by(model.embedding(folder))
        .with_columns_of(&model);
    if no_unknown {
        model = model.without_unknown()?;
    }
    let output = Output::begin(&out.folder)?;
    let mut writer = PredictionWriter::begin(&model, &output, &out.options)?;
    // Label files and tracks can span shards, so with either the folder is read whole.
    if let Input::Unread {
        data: Data::Path(data),
        given,
        reader,
    } = input
        && data.is_dir()
        && given.is_empty()
        && !model.identities
        && !data::holds_pictures(data)
    {
        data::read_each(data, &reader.read, |shard| {
            writer.add(shard.into(), progress)
        })?;
    } else {
        writer.add(input.load(progress)?, progress)?;
    }
    let tally = writer.finish()?;
    output::finish(output, progress)?;
    Ok(tally)
}

/// Adapts the GLC model in the folder `model` to `input`, and writes its labels and the adapted model.
pub fn adapt_into(
    out: &Destination,
    model: &Path,
    input: &Input,
    settings: &AdaptSettings,
    device: DeviceChoice,
    progress: &dyn Progress,
) -> Result<Tally> {
    // A build without libtorch says so before it finds any other fault.
    device.open()?;
    check(
        out,
        &[
            "model/manifest.json",
            "model/model.safetensors",
            "model/backbone/model.safetensors",
        ],
        model,
    )?;
    let source = Model::load_on(model, device)?;
    let input = input
        .embedded_by(source.embedding(model))
        .with_columns_of(&source);
    let mut dataset = input.load(progress)?;
    let adapted = source.adapt(&dataset, input.embedding(), settings, progress)?;
    let output = Output::begin(&out.folder)?;
    let embedding = output.within("model", |folder| {
        adapted.save(folder).map(|()| adapted.embedding(folder))
    })?;
    if !adapted.takes(&dataset) {
        // Its backbone has learnt, so every picture now has other features.
        dataset = input.embedded_by(embedding).load(progress)?;
    }
    let mut writer = PredictionWriter::begin(&adapted, &output, &out.options)?;
    writer.add(dataset, progress)?;
    let tally = writer.finish()?;
    output::finish(output, progress)?;
    Ok(tally)
}
