//! GLC's models on data sets: training, adapting and labelling.

use std::path::Path;

use super::model::Kind;
use super::{Belief, Model, glc_beliefs};
use crate::data::{Dataset, Naming, Scale, Schema, Vocabulary};
use crate::embed::{EmbedSettings, Tuning};
use crate::glc::{self, AdaptSettings, GlcModel, TrainSettings};
use crate::model_folder::BACKBONE;
use crate::progress::Progress;
use crate::torch::Device;
use crate::{Error, Result};

/// Blocks of rows that go to libtorch at a time.
const GLC_BLOCKS: usize = 16;

pub(super) fn trained_on(model: &GlcModel) -> Option<Schema> {
    serde_json::from_str(model.features.as_ref()?).ok()
}

/// A GLC model scales its features itself, so only their names and origin are compared.
fn check_features(model: &GlcModel, dataset: &Dataset) -> Result<()> {
    let Some(trained) = trained_on(model) else {
        return Ok(());
    };
    if model.backbone.is_some() && trained.extractor != dataset.extractor {
        let cause = "this model has its own fine-tuned backbone, which did not make these features; give it the folder of pictures";
        return Err(Error::Input(cause.into()));
    }
    trained.check_model_fits(dataset)
}

/// Records that `model` takes features like those of `dataset`, but from its own backbone if it has one.
fn record_features(model: &mut GlcModel, dataset: &Dataset) {
    let mut schema = Schema::of(dataset, Scale::Auto);
    if let Some(tuned) = &model.backbone {
        schema.extractor = Some(tuned.backbone.fingerprint(&tuned.file));
    }
    model.features = Some(serde_json::json!(schema).to_string());
}

/// The fine-tuning on these `rows` that `blocks` asks for, if any. `start` is what embedded the pictures.
fn tuning<'a>(
    dataset: &Dataset,
    rows: &[usize],
    start: Option<&'a EmbedSettings>,
    blocks: Option<usize>,
    device: Device,
) -> Result<Option<Tuning<'a>>> {
    let (Some(start), Some(folder)) = (start, &dataset.pictures) else {
        let cause = "`tune_blocks` needs a folder of pictures as the data, not features";
        return if blocks.unwrap_or(0) == 0 {
            Ok(None)
        } else {
            Err(Error::Input(cause.into()))
        };
    };
    let all = start.backbone.blocks();
    let blocks = blocks.unwrap_or(if device.is_gpu() { all } else { 0 });
    if blocks > all {
        return Err(Error::Input(format!(
            "`tune_blocks` is {blocks}, and {} has {all} blocks",
            start.backbone.name()
        )));
    }
    let pictures = rows
        .iter()
        .map(|&row| folder.join(&dataset.ids[row]))
        .collect();
    Ok((blocks > 0).then_some(Tuning {
        start,
        blocks,
        pictures,
    }))
}

fn phase(work: &str, tuning: Option<&Tuning>, device: Device) -> String {
    match tuning {
        Some(tuning) => format!(
            "{work} and fine-tuning {} on {device}",
            tuning.start.backbone.name()
        ),
        None => format!("{work} on {device}"),
    }
}

pub(super) fn predict_with_glc(
    model: &GlcModel,
    device: Device,
    dataset: &Dataset,
    progress: &dyn Progress,
) -> Result<Vec<Belief>> {
    check_features(model, dataset)?;
    let mut beliefs = Vec::with_capacity(dataset.rows());
    for blocks in dataset.features.blocks().chunks(GLC_BLOCKS) {
        let rows = dataset
            .features
            .select(blocks[0].start..blocks[blocks.len() - 1].end);
        beliefs.extend(glc_beliefs(&model.predict(&rows, device)?));
        progress.advance(beliefs.len(), dataset.rows());
    }
    Ok(beliefs)
}

impl Model {
    /// Trains a GLC source model on the labelled rows of `dataset`.
    ///
    /// If those are pictures, `embedded_by` is their backbone, which can then be fine-tuned.
    pub fn train(
        dataset: &Dataset,
        embedded_by: Option<&EmbedSettings>,
        settings: &TrainSettings,
        device: Device,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let vocabulary = Vocabulary::new(dataset, &Naming::default())?;
        let classes: Vec<String> = vocabulary
            .classes
            .iter()
            .map(|class| class.name.clone())
            .collect();
        let (rows, labels): (Vec<usize>, Vec<usize>) = (vocabulary.labels.iter().enumerate())
            .filter_map(|(row, label)| Some((row, (*label)?.column(classes.len()))))
            .unzip();
        let tuning = tuning(dataset, &rows, embedded_by, settings.tune_blocks, device)?;
        progress.phase(&phase("Training", tuning.as_ref(), device));
        let rows = dataset.features.select(rows);
        let advance = |done, total| progress.advance(done, total);
        let mut model = glc::train(
            &rows,
            tuning.as_ref(),
            &labels,
            &classes,
            settings,
            device,
            &advance,
        )?;
        if tuning.is_some() && model.backbone.is_none() {
            progress.warn(
                "Fine-tuning did harm on held-out pictures, so the backbone is kept as it was",
            );
        }
        record_features(&mut model, dataset);
        Ok(Self::of_glc(model, device))
    }

    /// Adapts a GLC source model to the rows of `dataset`, without their labels. `embedded_by` is as in [`Model::train`].
    pub fn adapt(
        &self,
        dataset: &Dataset,
        embedded_by: Option<&EmbedSettings>,
        settings: &AdaptSettings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let Kind::Glc(source, device) = &self.kind else {
            let cause = "only a model from `colabel train` can be adapted; refine a session's result with `adapt`";
            return Err(Error::Input(cause.into()));
        };
        check_features(source, dataset)?;
        let sample = glc::sample(dataset.rows(), settings);
        let tuning = tuning(dataset, &sample, embedded_by, settings.tune_blocks, *device)?;
        progress.phase(&phase("Adapting", tuning.as_ref(), *device));
        let rows = dataset.features.select(sample);
        let advance = |done, total| progress.advance(done, total);
        let mut adapted = glc::adapt(source, &rows, tuning.as_ref(), settings, *device, &advance)?;
        if adapted.backbone != source.backbone {
            record_features(&mut adapted, dataset);
        } else if adapted.has_weights_of(source) {
            progress.warn("Adapting made the model agree less with these rows' clusters, so it is kept as it was");
        } else if tuning.is_some() {
            progress.warn("Fine-tuning made the model agree less with these rows' clusters, so the backbone is kept as it was");
        }
        Ok(Self::of_glc(adapted, *device))
    }

    /// How to embed pictures for this model, which is saved in `folder`, if it has a fine-tuned backbone.
    pub fn embedding(&self, folder: &Path) -> Option<EmbedSettings> {
        let Kind::Glc(model, _) = &self.kind else {
            return None;
        };
        Some(EmbedSettings {
            backbone: model.backbone.as_ref()?.backbone,
            weights: Some(Self::folder(folder).join(BACKBONE)),
        })
    }

    /// Whether the features of `dataset` are of the kind that it takes.
    pub(crate) fn takes(&self, dataset: &Dataset) -> bool {
        matches!(&self.kind, Kind::Glc(model, _) if check_features(model, dataset).is_ok())
    }
}
