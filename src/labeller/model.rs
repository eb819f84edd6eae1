//! A saved model of either kind, which labels new rows with no peer.

use std::path::{Path, PathBuf};

use super::landmarks::Landmarks;
use super::source_free::{predict_with_glc, trained_on};
use super::{Belief, landmarks_file};
use crate::Result;
use crate::data::Dataset;
use crate::glc::GlcModel;
use crate::model_folder::ModelFormat;
use crate::names::Label;
use crate::progress::Progress;
use crate::torch::{Device, DeviceChoice};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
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
    pub(super) kind: Kind,
}

impl Model {
    pub(super) fn of_landmarks(classes: Vec<String>, landmarks: Landmarks) -> Self {
        Self {
            classes,
            identities: landmarks.identities,
            kind: Kind::Landmarks(Box::new(landmarks)),
        }
    }

    pub(super) fn of_glc(model: GlcModel, device: Device) -> Self {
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

    /// Writes the model's files into `folder`.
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
        match &mut self.kind {
            Kind::Landmarks(landmarks) => landmarks.forget_unknown()?,
            Kind::Glc(model, _) => model.forget_unknown(),
        }
        Ok(self)
    }

    /// What a user should know about the model's answers for `dataset`, if anything.
    pub fn note_on(&self, dataset: &Dataset) -> Option<String> {
        match &self.kind {
            Kind::Landmarks(landmarks) => landmarks.note_on(dataset),
            Kind::Glc(..) => None,
        }
    }

    /// The names of the features that it takes, if they have any.
    pub(crate) fn columns(&self) -> Vec<String> {
        match &self.kind {
            Kind::Landmarks(landmarks) => landmarks.schema.columns.clone(),
            Kind::Glc(model, _) => trained_on(model)
                .map(|schema| schema.columns)
                .unwrap_or_default(),
        }
    }

    /// How `label` is written.
    pub fn name(&self, label: Label) -> &str {
        label.name(&self.classes)
    }

    /// The device that it runs on, if it is a GLC model.
    pub fn device(&self) -> Option<Device> {
        match self.kind {
            Kind::Landmarks(_) => None,
            Kind::Glc(_, device) => Some(device),
        }
    }
}
