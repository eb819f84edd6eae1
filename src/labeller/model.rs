//! A saved model of either kind, which labels new rows with no peer.

use std::path::{Path, PathBuf};

use super::landmarks::Landmarks;
use super::{Belief, glc_beliefs, landmarks_file};
use crate::data::{Dataset, Naming, Scale, Schema, Vocabulary};
use crate::glc::{self, AdaptSettings, GlcModel, TrainSettings};
use crate::math::rng;
use crate::model_folder::ModelFormat;
use crate::names::{Label, UNKNOWN};
use crate::progress::Progress;
use crate::torch::{Device, DeviceChoice};
use crate::{Error, Result};

/// Blocks of rows that go to libtorch at a time.
const GLC_BLOCKS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Landmarks(Box<Landmarks>),
    Glc(Box<GlcModel>, Device),
}

/// Labels new rows: the `model` folder of a result, or a GLC network.
///
/// The model of a result holds a sample of the site's rows in few dimensions, so it is as private as they are.
///
/// ```no_run
/// use std::path::Path;
///
/// use colabel::data::{self, ReadOptions};
/// use colabel::label::Model;
/// use colabel::progress::Silent;
///
/// let model = Model::load(Path::new("result/model"))?;
/// let rows = data::read(Path::new("new.csv"), &[], &ReadOptions::default())?;
/// for (id, belief) in rows.ids.iter().zip(model.predict(&rows, &Silent)?) {
///     println!("{id} is {}", model.name(belief.best().label));
/// }
/// # Ok::<(), colabel::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// The classes' names, as [`Label::Class`] numbers them.
    pub classes: Vec<String>,
    /// Whether the classes are individuals.
    pub identities: bool,
    kind: Kind,
}

/// A GLC model scales its features itself, so only their names and origin are compared.
fn check_features(model: &GlcModel, dataset: &Dataset) -> Result<()> {
    let trained: Option<Schema> = model
        .features
        .as_ref()
        .and_then(|text| serde_json::from_str(text).ok());
    trained.map_or(Ok(()), |trained| trained.check_model_fits(dataset))
}

fn predict_with_glc(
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
    pub(super) fn of_landmarks(classes: Vec<String>, landmarks: Landmarks) -> Self {
        Self {
            classes,
            identities: landmarks.identities,
            kind: Kind::Landmarks(Box::new(landmarks)),
        }
    }

    fn of_glc(model: GlcModel, device: Device) -> Self {
        Self {
            classes: model.classes().to_vec(),
            identities: false,
            kind: Kind::Glc(Box::new(model), device),
        }
    }

    /// The model's own folder, which a user may name by the result that holds it.
    pub(crate) fn folder(path: &Path) -> PathBuf {
        let inner = path.join("model");
        if inner.is_dir() {
            inner
        } else {
            path.to_owned()
        }
    }

    /// Reads and checks the model in `folder`. A GLC model runs on a GPU if there is one.
    pub fn load(folder: &Path) -> Result<Self> {
        Self::load_on(folder, DeviceChoice::Auto)
    }

    /// The same, with the device on which a GLC model runs.
    pub fn load_on(folder: &Path, device: DeviceChoice) -> Result<Self> {
        let folder = Self::folder(folder);
        if ModelFormat::of(&folder)?.kind == landmarks_file::KIND {
            let (classes, landmarks) = Landmarks::load(&folder)?;
            return Ok(Self::of_landmarks(classes, landmarks));
        }
        Ok(Self::of_glc(GlcModel::load(&folder)?, device.open()?))
    }

    /// Writes the model's two files into `folder`.
    pub fn save(&self, folder: &Path) -> Result<()> {
        match &self.kind {
            Kind::Landmarks(landmarks) => landmarks.save(&self.classes, folder),
            Kind::Glc(model, _) => model.save(folder),
        }
    }

    /// A belief about each row of `dataset`. It depends on no other row, except those of its track.
    pub fn predict(&self, dataset: &Dataset, progress: &dyn Progress) -> Result<Vec<Belief>> {
        match &self.kind {
            Kind::Landmarks(landmarks) => landmarks.predict(dataset, progress),
            Kind::Glc(model, device) => predict_with_glc(model, *device, dataset, progress),
        }
    }

    /// The same model, for rows that are all of its classes: it never answers "unknown".
    pub fn without_unknown(mut self) -> Result<Self> {
        let Kind::Landmarks(landmarks) = &mut self.kind else {
            return Err(Error::Input(
                "`no_unknown` needs the model of a result, and this is a GLC model".into(),
            ));
        };
        landmarks.forget_unknown()?;
        Ok(self)
    }

    /// What a user should know about the model's answers for `dataset`, if anything.
    pub fn note_on(&self, dataset: &Dataset) -> Option<String> {
        match &self.kind {
            Kind::Landmarks(landmarks) => landmarks.note_on(dataset),
            Kind::Glc(..) => None,
        }
    }

    /// How `label` is written.
    pub fn name(&self, label: Label) -> &str {
        label.class().map_or(UNKNOWN, |class| &self.classes[class])
    }

    /// The device that it runs on, if it is a GLC model.
    pub fn device(&self) -> Option<Device> {
        match self.kind {
            Kind::Landmarks(_) => None,
            Kind::Glc(_, device) => Some(device),
        }
    }

    /// Trains a GLC source model on the labelled rows of `dataset`.
    pub fn train(
        dataset: &Dataset,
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
        progress.phase(&format!("Training on {device}"));
        let rows = dataset.features.select(rows);
        let mut model = glc::train(
            &rows,
            &labels,
            &classes,
            settings,
            device,
            &|done, total| progress.advance(done, total),
        )?;
        model.features = Some(serde_json::json!(Schema::of(dataset, Scale::Auto)).to_string());
        Ok(Self::of_glc(model, device))
    }

    /// Adapts a GLC source model to the rows of `dataset`, without their labels.
    pub fn adapt(
        &self,
        dataset: &Dataset,
        settings: &AdaptSettings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let Kind::Glc(source, device) = &self.kind else {
            let cause = "only a model from `colabel train` can be adapted; refine a session's result with `adapt`";
            return Err(Error::Input(cause.into()));
        };
        check_features(source, dataset)?;
        progress.phase(&format!("Adapting on {device}"));
        let count = dataset.rows().min(settings.sample);
        let mut sample =
            rand::seq::index::sample(&mut rng(settings.seed), dataset.rows(), count).into_vec();
        sample.sort_unstable();
        let rows = dataset.features.select(sample);
        let adapted = glc::adapt(source, &rows, settings, *device, &|done, total| {
            progress.advance(done, total)
        })?;
        Ok(Self::of_glc(adapted, *device))
    }
}
