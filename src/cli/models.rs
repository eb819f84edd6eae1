//! `predict`, `train` and `adapt`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::console::{Console, shown};
use super::flags::{AdaptFlags, OutputFlags, ReaderFlags, Single, TrainFlags};
use crate::glc::AdaptSettings;
use crate::labeller::Model;
use crate::model_folder::{BACKBONE, MANIFEST, TENSORS};
use crate::progress::Progress;
use crate::site::{Destination, Reader, adapt_into, predict_into};
use crate::store::Output;
use crate::text::counted;
use crate::{Result, output};

fn wrote(out: &Path) -> String {
    format!("Wrote {}\n", shown(out))
}

#[derive(Debug, clap::Args)]
pub(super) struct Predict {
    #[command(flatten)]
    input: Single,
    /// The model's folder
    #[arg(long, value_name = "DIR")]
    model: PathBuf,
    /// Every row is of one of the model's classes, so mark none as unknown
    #[arg(long)]
    no_unknown: bool,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    reader: ReaderFlags,
}

impl Predict {
    /// With `adaptation`, the model is adapted to the rows first.
    pub(crate) fn run(self, adaptation: Option<AdaptFlags>, console: &Console) -> Result<()> {
        let out = Destination::from(self.output);
        let reader = Reader::from(self.reader);
        let device = reader.device;
        let input = self.input.input(reader);
        let tally = match adaptation {
            None => predict_into(&out, &self.model, &input, self.no_unknown, device, console)?,
            Some(flags) => {
                let mut settings = AdaptSettings::from(flags);
                if self.no_unknown {
                    settings.omega = 1.0;
                }
                adapt_into(&out, &self.model, &input, &settings, device, console)?
            }
        };
        console.summarise(format!("{tally}{}", wrote(&out.folder)), &tally)
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Adapt {
    #[command(flatten)]
    pub settings: AdaptFlags,
    #[command(flatten)]
    pub predict: Predict,
}

#[derive(Debug, clap::Args)]
pub(super) struct Train {
    #[command(flatten)]
    input: Single,
    /// The folder for the model
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    #[command(flatten)]
    settings: TrainFlags,
    #[command(flatten)]
    reader: ReaderFlags,
}

impl Train {
    pub(crate) fn run(self, console: &Console) -> Result<()> {
        let mut reader = Reader::from(self.reader);
        reader.read.fully_labelled = true;
        let device = reader.device.open()?;
        Output::check(
            &self.out,
            &[MANIFEST, TENSORS, &format!("{BACKBONE}/{TENSORS}")],
        )?;
        let input = self.input.input(reader);
        let dataset = input.load(console)?;
        for note in &dataset.notes {
            console.notice(note);
        }
        let model = Model::train(
            &dataset,
            input.embedding(),
            &self.settings.into(),
            device,
            console,
        )?;
        let output = Output::begin(&self.out)?;
        output.within("", |folder| model.save(folder))?;
        output::finish(output, console)?;

        let rows = dataset.labels.iter().flatten().count();
        let classes = counted(model.classes.len(), "class");
        let text = format!(
            "Trained on {} of {classes}, on {device}\n{}",
            counted(rows, "row"),
            wrote(&self.out)
        );
        console.summarise(
            text,
            &json!({"rows": rows, "classes": model.classes, "device": device.to_string()}),
        )
    }
}
