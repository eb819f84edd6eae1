//! The flags that say how files and pictures are read.

use std::path::PathBuf;

use crate::data::{Decimal, LineUp, ReadOptions};
use crate::embed::{Backbone, EmbedSettings};
use crate::site::Reader;
use crate::torch::DeviceChoice;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Reading files")]
pub struct ReadFlags {
    /// The column of row ids [default: id]
    #[arg(long, value_name = "NAME")]
    id_column: Option<String>,
    /// The column of labels [default: label]
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// The column of groups, such as patients or tracks [default: group]
    #[arg(long, value_name = "NAME")]
    group_column: Option<String>,
    /// Columns to leave out, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    ignore: Vec<String>,
    /// Columns that are features although they look like ids, or the list column that is the features
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    keep: Vec<String>,
    /// Whether the data's first line names its columns, for a table that leaves it in doubt
    #[arg(long, value_name = "BOOL")]
    header: Option<bool>,
    /// The sheet to read from a workbook that holds several tables
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Labels that mean "unlabelled" besides the empty one, such as NA or -1
    #[arg(
        long,
        value_name = "TEXTS",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    unlabelled: Option<Vec<String>>,
    /// How a labels file lines up with data that has no ids, where that is in doubt
    #[arg(long, value_name = "BY")]
    line_up: Option<LineUp>,
    /// The decimal separator, for a table that leaves it in doubt
    #[arg(long)]
    decimal: Option<Decimal>,
    /// Match feature columns with the peer's by position, not by name
    #[arg(long)]
    by_position: bool,
    /// The array to read from a .npz or .safetensors file that holds several
    #[arg(long, value_name = "NAME")]
    array: Option<String>,
    /// A name for the model that made the features; the peer's must be the same
    #[arg(long, value_name = "NAME")]
    extractor: Option<String>,
}

impl From<ReadFlags> for ReadOptions {
    fn from(flags: ReadFlags) -> Self {
        Self {
            id_column: flags.id_column,
            label_column: flags.label_column,
            group_column: flags.group_column,
            ignore: flags.ignore,
            keep: flags.keep,
            header: flags.header,
            sheet: flags.sheet,
            unlabelled: flags.unlabelled,
            line_up: flags.line_up,
            decimal: flags.decimal,
            by_position: flags.by_position,
            array: flags.array,
            extractor: flags.extractor,
            ..Self::default()
        }
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Pictures and GLC")]
pub struct PictureFlags {
    /// Label each picture with the name of its subfolder
    #[arg(long)]
    labels_from_folders: bool,
    /// Where libtorch runs
    #[arg(long, value_enum, default_value_t)]
    device: DeviceChoice,
    /// The network that turns pictures into features
    #[arg(long, value_enum, default_value_t)]
    backbone: Backbone,
    /// A folder with the backbone's model.safetensors, instead of the download from Hugging Face
    #[arg(long, value_name = "DIR")]
    weights: Option<PathBuf>,
}

impl From<PictureFlags> for Reader {
    fn from(flags: PictureFlags) -> Self {
        Self {
            labels_from_folders: flags.labels_from_folders,
            device: flags.device,
            embed: EmbedSettings {
                backbone: flags.backbone,
                weights: flags.weights,
            },
            ..Self::default()
        }
    }
}

#[derive(Debug, clap::Args)]
pub struct ReaderFlags {
    #[command(flatten)]
    files: ReadFlags,
    #[command(flatten)]
    embedding: PictureFlags,
    /// The folder in which each row's id is the path of its picture, for the review to show
    #[arg(long, value_name = "DIR")]
    pictures: Option<PathBuf>,
}

impl From<ReaderFlags> for Reader {
    fn from(flags: ReaderFlags) -> Self {
        Self {
            read: flags.files.into(),
            pictures: flags.pictures,
            ..flags.embedding.into()
        }
    }
}
