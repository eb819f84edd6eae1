//! Global and local clustering (Qu et al., CVPR 2023): a source model, and its adaptation to a site that has only
//! the model and unlabelled rows. Equation numbers are the paper's.
//!
//! It needs the `torch` feature. Without it, settings and model files still work, and the entry points return an
//! error that says how to get it.
#![cfg_attr(not(feature = "torch"), allow(unused_variables, dead_code))]

#[cfg(feature = "torch")]
mod adaptation;
#[cfg(feature = "torch")]
mod anchor;
#[cfg(feature = "torch")]
mod consensus;
#[cfg(feature = "torch")]
mod descent;
mod exemplars;
#[cfg(feature = "torch")]
mod feed;
#[cfg(feature = "torch")]
mod kmeans;
mod model;
#[cfg(feature = "torch")]
mod network;
#[cfg(feature = "torch")]
mod one_vs_all;
mod preparation;
#[cfg(feature = "torch")]
mod refinement;
mod settings;
#[cfg(feature = "torch")]
mod signs;
#[cfg(feature = "torch")]
mod silhouette;
#[cfg(feature = "torch")]
mod source;
#[cfg(feature = "torch")]
mod tensor;
#[cfg(test)]
mod tests;
#[cfg(feature = "torch")]
mod tsne;
#[cfg(feature = "torch")]
mod weighing;

pub(crate) use model::GlcModel;
pub use settings::{AdaptSettings, Recipe, TrainSettings};

use crate::embed::Tuning;
use crate::error::{Error, Result};
use crate::math::{Matrix, rng};
use crate::torch::{Device, with_torch};

/// A model's answers, one for each row.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GlcPrediction {
    /// An index into [`GlcModel::classes`], or `None` for unknown.
    pub classes: Vec<Option<usize>>,
    /// From 0 to 1: the class's probability, or for an unknown row its normalised entropy.
    pub confidence: Vec<f32>,
    /// The probabilities of the known classes, which sum to 1 in unknown rows too.
    pub probabilities: Matrix,
}

/// What CDA hands to [`refine`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Aligned<'a> {
    /// This site's rows in the shared space, at unit length.
    pub rows: &'a Matrix,
    /// CDA's probabilities for each row: the known classes, then unknown.
    pub probabilities: &'a Matrix,
    /// Whether each row's label was given. Such a row's probabilities are trusted, and do not change.
    pub given: &'a [bool],
    /// The peer's class means in the same space, one a row.
    pub peer_means: &'a Matrix,
    /// The known class of each of those means.
    pub peer_classes: &'a [usize],
}

/// Trains a source model. Each label is an index into `classes`, or `classes.len()` for a row known to be unknown.
/// With `tuning`, which has the rows' pictures, their backbone learns too. `progress` gets the steps done and their total.
pub(crate) fn train(
    rows: &Matrix,
    tuning: Option<&Tuning>,
    labels: &[usize],
    classes: &[String],
    settings: &TrainSettings,
    device: Device,
    progress: &dyn Fn(usize, usize),
) -> Result<GlcModel> {
    settings.check()?;
    model::check_classes(classes).map_err(Error::Input)?;
    check_finite(rows, "features")?;
    require(rows.cols() > 0, || "the rows have no features".into())?;
    require(labels.len() == rows.rows(), || {
        format!("there are {} labels for {} rows", labels.len(), rows.rows())
    })?;
    if let Some(row) = labels.iter().position(|&label| label > classes.len()) {
        return Err(Error::Input(format!(
            "row {row} has class {}, of only {}",
            labels[row],
            classes.len()
        )));
    }
    if let Some(class) = (0..classes.len()).find(|class| !labels.contains(class)) {
        return Err(Error::Input(format!(
            "the class {:?} has no labelled row",
            classes[class]
        )));
    }
    with_torch!({
        let course = source::Course {
            labels,
            classes,
            settings,
            device: device.into(),
            progress,
        };
        match tuning {
            Some(tuning) => course.on_pictures(rows, tuning),
            None => course.on_rows(rows, settings::Scope::Head),
        }
    })
}

/// The rows, of this many, that an adaptation learns from.
pub(crate) fn sample(rows: usize, settings: &AdaptSettings) -> Vec<usize> {
    let mut chosen =
        rand::seq::index::sample(&mut rng(settings.seed), rows, rows.min(settings.sample))
            .into_vec();
    chosen.sort_unstable();
    chosen
}

/// Adapts `model` to a [`sample`] of unlabelled `rows`, with its classifier frozen. The rest is as in [`train`].
pub(crate) fn adapt(
    model: &GlcModel,
    rows: &Matrix,
    tuning: Option<&Tuning>,
    settings: &AdaptSettings,
    device: Device,
    progress: &dyn Fn(usize, usize),
) -> Result<GlcModel> {
    settings.check()?;
    model.check_rows(rows)?;
    let least = settings
        .neighbours()
        .max(settings.target_classes.unwrap_or(0))
        + 1;
    let count = rows.rows();
    require(count >= least, || {
        format!("adaptation needs at least {least} rows, not {count}; use `colabel predict`")
    })?;
    with_torch!(
        adaptation::Adaptation {
            source: model,
            rows,
            settings,
            device: device.into(),
            progress
        }
        .run(tuning)
    )
}

/// Returns CDA's probabilities, blended with those of a GLC model that is trained on the site's confident rows and
/// the peer's class means and then adapted to the site's rows. Nothing here is sent to the peer.
pub(crate) fn refine(aligned: &Aligned, device: Device) -> Result<Matrix> {
    let Aligned {
        rows,
        probabilities,
        given,
        peer_means,
        peer_classes,
    } = *aligned;
    let known = probabilities.cols().saturating_sub(1);
    require(known >= 1, || "GLC needs at least one known class".into())?;
    let least = AdaptSettings::default().neighbours() + 1;
    require(rows.rows() >= least, || {
        format!("GLC needs at least {least} rows, not {}", rows.rows())
    })?;
    require(
        rows.cols() > 0 && probabilities.rows() == rows.rows() && given.len() == rows.rows(),
        || "each aligned row needs features, one row of probabilities and one flag".into(),
    )?;
    let means_fit = peer_means.rows() == 0 || peer_means.cols() == rows.cols();
    require(
        means_fit
            && peer_means.rows() == peer_classes.len()
            && peer_classes.iter().all(|&c| c < known),
        || {
            "each of the peer's means needs the width of the aligned rows, and one known class"
                .into()
        },
    )?;
    check_finite(rows, "aligned features")?;
    check_finite(probabilities, "probabilities")?;
    check_finite(peer_means, "peer's means")?;
    with_torch!(refinement::refine(aligned, device))
}

/// A source model, and a target whose true labels are known.
pub(crate) struct Transfer {
    pub source: GlcModel,
    pub rows: Matrix,
    /// As [`train`] takes its labels.
    pub truth: Vec<usize>,
    /// The source model's H-score, or its accuracy if no row is unknown, from 0 to 1.
    pub before: f64,
}

/// The weights with which the steady recipe would best tell unknown rows in these `tasks`.
pub(crate) fn fit_weights(tasks: impl Iterator<Item = Result<Transfer>>) -> Result<Vec<f32>> {
    with_torch!(weighing::fit(tasks))
}

impl GlcModel {
    /// Labels each of `rows` by itself, rejecting those of high entropy as unknown (Eq. 7 and 8).
    pub(crate) fn predict(&self, rows: &Matrix, device: Device) -> Result<GlcPrediction> {
        self.check_rows(rows)?;
        with_torch!(network::predict(self, rows, device.into()))
    }

    /// The same model, but it never answers "unknown".
    pub(crate) fn forget_unknown(&mut self) {
        self.omega = 1.0;
    }

    fn check_rows(&self, rows: &Matrix) -> Result<()> {
        require(rows.cols() == self.dimension, || {
            format!(
                "the model takes {} features a row, and the data has {}",
                self.dimension,
                rows.cols()
            )
        })?;
        check_finite(rows, "features")
    }
}

fn require(condition: bool, complaint: impl FnOnce() -> String) -> Result<()> {
    if condition {
        Ok(())
    } else {
        Err(Error::Input(complaint()))
    }
}

fn check_finite(matrix: &Matrix, what: &str) -> Result<()> {
    let Some(at) = matrix.values().iter().position(|value| !value.is_finite()) else {
        return Ok(());
    };
    let row = at / matrix.cols();
    let column = at % matrix.cols();
    Err(Error::Input(format!(
        "the {what} hold {} in row {row}, column {column}",
        matrix.values()[at]
    )))
}
