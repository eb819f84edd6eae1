//! `predict`.

use std::path::{Path, PathBuf};

use super::Console;
use super::flags::Single;
use crate::cda::Belief;
use crate::cells::{Scale, Schema};
use crate::data::{self, Dataset};
use crate::label::{Model, glc_beliefs};
use crate::model_folder::Format;
use crate::names::UNKNOWN;
use crate::progress::Progress;
use crate::report::{OutputOptions, Tally, Verdict, VerdictWriter};
use crate::site::Reader;
use crate::store::Output;
use crate::text::printable;
use crate::torch::Device;
use crate::{Error, Result, glc};

#[derive(Debug, clap::Args)]
pub(super) struct Predict {
    #[command(flatten)]
    pub input: Single,
    /// The model's folder
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    /// The folder for the results
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    pub reader: Reader,
}

/// A model of either kind.
pub(super) enum Predictor {
    Cda(Box<Model>),
    Glc(Box<glc::Model>, Device),
}

/// A GLC model scales its features itself, so only their names and origin are compared.
pub(super) fn schema(dataset: &Dataset) -> Schema {
    Schema::of(dataset, Scale::Auto)
}

pub(super) fn check_features(model: &glc::Model, dataset: &Dataset) -> Result<()> {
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
            beliefs.extend(glc_beliefs(&prediction));
            progress.advance(beliefs.len(), dataset.rows());
        }
        Ok(beliefs)
    }
}

impl Predict {
    pub fn run(self, console: &Console) -> Result<()> {
        self.check(&[])?;
        let folder = self.model_folder();
        let predictor = match Format::of(&folder)?.kind.as_str() {
            Model::KIND => Predictor::Cda(Box::new(Model::load(&folder)?)),
            _ => Predictor::Glc(Box::new(glc::Model::load(&folder)?), self.reader.device.open()?),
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
    pub(super) fn check(&self, other: &[&str]) -> Result<()> {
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
    pub(super) fn model_folder(&self) -> PathBuf {
        Some(self.model.join("model")).filter(|inner| inner.is_dir()).unwrap_or(self.model.clone())
    }

    pub(super) fn write(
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

pub(super) fn wrote(out: &Path) -> String {
    format!("Wrote {}\n", printable(&out.display().to_string()))
}
