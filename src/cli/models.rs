//! `predict`, `train` and `adapt`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::Console;
use super::flags::Single;
use crate::cda::{Belief, Candidate};
use crate::cells::{Scale, Schema};
use crate::data::{self, Dataset, Naming, Vocabulary};
use crate::glc::{self, AdaptSettings, TrainSettings};
use crate::label::{Model, model_kind};
use crate::names::{Label, UNKNOWN};
use crate::progress::Progress;
use crate::report::{OutputOptions, Tally, Verdict, VerdictWriter};
use crate::site::Reader;
use crate::store::Output;
use crate::text::{counted, printable};
use crate::torch::Device;
use crate::{Error, Result};

#[derive(Debug, clap::Args)]
pub(super) struct Predict {
    #[command(flatten)]
    input: Single,
    /// The model's folder
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    /// The folder for the results
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    reader: Reader,
}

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

/// A model of either kind.
enum Predictor {
    Cda(Box<Model>),
    Glc(glc::Model, Device),
}

/// A GLC model scales its features itself, so only their names and origin are compared.
fn schema(dataset: &Dataset) -> Schema {
    Schema::of(dataset, Scale::Auto)
}

fn check_features(model: &glc::Model, dataset: &Dataset) -> Result<()> {
    let trained: Option<Schema> = model.features.as_ref().and_then(|text| serde_json::from_str(text).ok());
    trained.map_or(Ok(()), |trained| trained.check_model_fits(&schema(dataset)))
}

impl Predictor {
    fn classes(&self) -> &[String] {
        match self {
            Self::Cda(model) => &model.classes,
            Self::Glc(model, _) => model.classes(),
        }
    }

    fn predict(&self, dataset: &Dataset, progress: &dyn Progress) -> Result<Vec<Belief>> {
        let (model, device) = match self {
            Self::Cda(model) => return model.predict(dataset, progress),
            Self::Glc(model, device) => (model, *device),
        };
        check_features(model, dataset)?;
        let mut beliefs = Vec::with_capacity(dataset.rows());
        for blocks in dataset.features.blocks().chunks(16) {
            let prediction =
                model.predict(&dataset.features.select(blocks[0].start..blocks[blocks.len() - 1].end), device)?;
            let best = prediction.classes.into_iter().zip(prediction.confidence);
            beliefs.extend(best.map(|(class, score)| {
                Belief::from_ranked([Candidate { label: class.map_or(Label::Unknown, Label::Class), score }])
            }));
            progress.advance(beliefs.len(), dataset.rows());
        }
        Ok(beliefs)
    }
}

impl Predict {
    pub fn run(self, console: &Console) -> Result<()> {
        self.check(&[])?;
        let folder = self.model_folder();
        let predictor = match model_kind(&folder)?.as_str() {
            Model::KIND => Predictor::Cda(Box::new(Model::load(&folder)?)),
            _ => Predictor::Glc(glc::Model::load(&folder)?, self.reader.device.open()?),
        };
        // Label files and tracks can span shards, so with either the folder is read whole.
        let has_tracks = matches!(&predictor, Predictor::Cda(model) if model.identities);
        let by_shard = self.input.data.is_dir() && self.input.labels.is_empty() && !has_tracks;
        let shards = if by_shard { data::shards(&self.input.data)? } else { Vec::new() };
        let output = Output::begin(&self.out)?;
        if shards.is_empty() {
            return self.write(&predictor, [self.input.load(&self.reader, console)], output, console);
        }
        self.write(&predictor, data::read_each(&shards, &self.reader.read), output, console)
    }

    /// Refuses an output folder that cannot take the labels and the `other` files.
    fn check(&self, other: &[&str]) -> Result<()> {
        self.output
            .check()
            .and_then(|()| Output::check(&self.out, &[&["labels.csv", "summary.json"], other].concat()))?;
        if self
            .model_folder()
            .canonicalize()
            .ok()
            .zip(self.out.canonicalize().ok())
            .is_some_and(|(model, out)| model.starts_with(out))
        {
            return Err(Error::in_file(
                &self.out,
                "the model is in this folder, and the results would replace it; choose another --out",
            ));
        }
        Ok(())
    }

    /// The model's own folder, which the user may have named by the result that holds it.
    fn model_folder(&self) -> PathBuf {
        Some(self.model.join("model")).filter(|inner| inner.is_dir()).unwrap_or(self.model.clone())
    }

    fn write(
        &self,
        predictor: &Predictor,
        parts: impl IntoIterator<Item = Result<Dataset>>,
        output: Output,
        console: &Console,
    ) -> Result<()> {
        let identities = matches!(predictor, Predictor::Cda(model) if model.identities);
        let device = if let Predictor::Glc(_, device) = predictor { Some(device.to_string()) } else { None };
        let (mut writer, mut tally) =
            (VerdictWriter::begin(&output, "", &self.output, identities)?, Tally { device, ..Tally::default() });
        for dataset in parts {
            let dataset = dataset?;
            console.phase("Labelling rows");
            let beliefs = predictor.predict(&dataset, console)?;
            let verdict = |row: usize| {
                let (id, best) = (&dataset.ids[row], beliefs[row].best());
                let name = best.label.class().map_or(UNKNOWN, |class| &predictor.classes()[class]);
                dataset.labels[row]
                    .as_ref()
                    .map_or(Verdict::inferred(id, name, best.score, self.output.min_confidence), |label| {
                        Verdict::given(id, label)
                    })
            };
            let verdicts: Vec<Verdict> = (0..dataset.rows()).map(verdict).collect();
            writer.write(&verdicts)?;
            dataset
                .ids
                .iter()
                .zip(&beliefs)
                .try_for_each(|(id, belief)| writer.write_candidates(id, belief, predictor.classes()))?;
            tally.add(&verdicts, &dataset.notes);
        }
        writer.finish()?;
        output.write_json("summary.json", &tally)?;
        console.finish(output)?;
        console.summarise(format!("{tally}{}", wrote(&self.out)), &tally)
    }
}

fn wrote(out: &Path) -> String {
    format!("Wrote {}\n", printable(&out.display().to_string()))
}

impl Train {
    pub fn run(self, console: &Console) -> Result<()> {
        let device = self.reader.device.open()?;
        Output::check(&self.out, &["manifest.json", "model.safetensors"])?;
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
        if model_kind(&folder)? == Model::KIND {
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
        predict.write(&Predictor::Glc(adapted, device), [Ok(dataset)], output, console)
    }
}
