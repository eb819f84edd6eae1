//! The words by which flags name the library's choices.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::data::{Decimal, LineUp, Scale};
use crate::embed::Backbone;
use crate::evaluate::Protocol;
use crate::glc::Recipe;
use crate::torch::DeviceChoice;

/// Gives each variant its word, any other words for it, and its help.
macro_rules! words {
    ($choice:ty { $($variant:ident = $word:literal $(| $alias:literal)*: $help:literal,)+ }) => {
        impl ValueEnum for $choice {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),+]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($word)$(.alias($alias))*.help($help),)+
                })
            }
        }
    };
}

words!(Scale {
    Auto = "auto": "By the data: columns for narrow tables and unlike units, else rows",
    Rows = "rows": "A signed square root, then unit length; for embeddings, pixels and counts",
    Columns = "columns": "Each column to mean 0 and deviation 1; for measurements in different units",
});

words!(Decimal {
    Point = "point": "1,234.5",
    Comma = "comma": "1.234,5",
});

words!(LineUp {
    Order = "order": "The first line is the first row, and gives it its id",
    Number = "number": "Each id is a row's number from 0",
});

words!(DeviceChoice {
    Auto = "auto": "The first CUDA GPU if there is one, else the CPU",
    Cpu = "cpu": "The CPU",
    Cuda = "cuda": "The first CUDA GPU; an error if there is none",
});

words!(Backbone {
    Dinov2Small = "dinov2-small" | "dinov2": "DINOv2 ViT-S/14: its class token, 384 wide",
    Resnet50 = "resnet50" | "resnet-50": "ResNet-50 trained on ImageNet: its pooled last layer, 2048 wide",
});

words!(Recipe {
    Steady = "steady": "Made for frozen features: more training does not make it drift",
    Paper = "paper": "As in the paper, with its constants for Office-31",
});

words!(Protocol {
    Classification = "classification": "CDA's section 4.1: a third of the known classes is labelled at each site alone, and a third at both",
    Reid = "reid" | "re-identification": "CDA's section 4.2: the same with individuals, one label each",
    Opda = "opda": "GLC: source and target each have classes that the other lacks",
    Osda = "osda": "GLC: the target has classes that the source lacks",
    Pda = "pda": "GLC: the source has classes that the target lacks",
    Closed = "closed": "GLC: both have the same classes",
});
