//! `train` and `adapt`: GLC by itself.

use std::path::PathBuf;

use serde_json::json;

use super::Console;
use super::flags::Single;
use super::predict::{Predict, Predictor, check_features, schema, wrote};
use crate::data::{Naming, Vocabulary};
use crate::glc::{self, AdaptSettings, TrainSettings};
use crate::label::Model;
use crate::model_folder::{Format, MANIFEST, TENSORS};
use crate::progress::Progress;
use crate::site::Reader;
use crate::store::Output;
use crate::text::counted;
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
pub(super) struct Train {
    #[command(flatten)]
    input: Single,
    /// The folder for the model
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    #[command(flatten)]
    settings: TrainSettings,
    #[command(flatten)]
    reader: Reader,
}

#[derive(Debug, clap::Args)]
pub(super) struct Adapt {
    #[command(flatten)]
    predict: Predict,
    #[command(flatten)]
    settings: AdaptSettings,
}

impl Train {
    pub fn run(self, console: &Console) -> Result<()> {
        let device = self.reader.device.open()?;
        Output::check(&self.out, &[MANIFEST, TENSORS])?;
        let dataset = self.input.load(&self.reader, console)?;
        dataset.notes.iter().for_each(|note| console.notice(note));
        let vocabulary = Vocabulary::new(&dataset, &Naming::default())?;
        let classes: Vec<String> = vocabulary.classes.iter().map(|class| class.name.clone()).collect();
        let labelled = vocabulary
            .labels
            .iter()
            .enumerate()
            .filter_map(|(row, label)| Some((row, (*label)?.column(classes.len()))));
        let (rows, labels): (Vec<usize>, Vec<usize>) = labelled.unzip();
        console.phase(&format!("Training on {device}"));
        let advance = |done, total| console.advance(done, total);
        let mut model =
            glc::train(&dataset.features.select(rows), &labels, &classes, &self.settings, device, &advance)?;
        model.features = Some(json!(schema(&dataset)).to_string());
        let output = Output::begin(&self.out)?;
        output.within("", |folder| model.save(folder))?;
        console.finish(output)?;
        let text = format!(
            "Trained on {} of {}, on {device}\n{}",
            counted(labels.len(), "row"),
            counted(classes.len(), "class"),
            wrote(&self.out)
        );
        console.summarise(text, &json!({"rows": labels.len(), "classes": classes, "device": device.to_string()}))
    }
}

impl Adapt {
    pub fn run(self, console: &Console) -> Result<()> {
        let Self { predict, settings } = self;
        let (device, folder) = (predict.reader.device.open()?, predict.model_folder());
        predict.check(&["model/manifest.json", "model/model.safetensors"])?;
        if Format::of(&folder)?.kind == Model::KIND {
            return Err(Error::in_file(
                &folder,
                "adapt needs a model from `colabel train`; refine a session's result with --adapt",
            ));
        }
        let (source, dataset) = (glc::Model::load(&folder)?, predict.input.load(&predict.reader, console)?);
        check_features(&source, &dataset)?;
        console.phase(&format!("Adapting on {device}"));
        let mut rng = crate::math::rng(settings.seed);
        let mut sample =
            rand::seq::index::sample(&mut rng, dataset.rows(), dataset.rows().min(settings.sample)).into_vec();
        sample.sort_unstable();
        let adapted = glc::adapt(&source, &dataset.features.select(sample), &settings, device, &|done, total| {
            console.advance(done, total)
        })?;
        let output = Output::begin(&predict.out)?;
        output.within("model", |folder| adapted.save(folder))?;
        predict.write(&Predictor::Glc(Box::new(adapted), device), [Ok(dataset)], output, console)
    }
}
