//! `predict`, `train` and `adapt`.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::console::{Console, shown};
use super::flags::{AdaptFlags, OutputFlags, ReaderFlags, Single, TrainFlags};
use crate::Result;
use crate::glc::AdaptSettings;
use crate::site::{
    Destination, Reader, adapt_into, check_model_folder, predict_into, save_model, train,
};
use crate::text::counted;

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
                let settings = AdaptSettings::from(flags).with_no_unknown(self.no_unknown);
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
        let reader = Reader::from(self.reader);
        let device = reader.device.open()?;
        check_model_folder(&self.out)?;
        let (model, rows) = train(
            self.input.input(reader),
            &self.settings.into(),
            device,
            console,
        )?;
        save_model(&model, &self.out, console)?;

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
