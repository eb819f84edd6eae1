//! What a site says of itself before any round. `inspect`, the report and `audit` all show it in these words.

use serde::Serialize;

use crate::cda::Method;
use crate::data::Schema;
use crate::text::{counted, printable};

/// The contents of a hello that describe the site.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Introduction {
    /// The data set's name, which may be empty.
    pub dataset: String,
    pub features: Schema,
    pub settings: Method,
}

impl Introduction {
    /// Each thing that is said, with its heading. No list is cut short.
    pub(super) fn lines(&self) -> [(&'static str, String); 5] {
        let Schema {
            dimension,
            columns,
            reordered,
            extractor,
            scale,
        } = &self.features;
        let or_none = |text: &str| {
            if text.is_empty() {
                "none".into()
            } else {
                printable(text)
            }
        };
        let scale = format!("{scale:?}").to_lowercase();
        let order = if *reordered {
            ", not in the order of their names"
        } else {
            ""
        };
        let settings = toml::to_string(&self.settings).unwrap_or_default();
        [
            ("Data set name", or_none(&self.dataset)),
            (
                "Features",
                format!(
                    "{}, scaled by {scale}{order}",
                    counted(*dimension, "column")
                ),
            ),
            ("Column names", or_none(&columns.join(", "))),
            (
                "Extractor",
                or_none(extractor.as_deref().unwrap_or_default()),
            ),
            ("Settings", settings.trim_end().replace('\n', ", ")),
        ]
    }
}
