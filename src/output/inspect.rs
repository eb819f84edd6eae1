//! `colabel inspect`: what was read, and what a peer could learn.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::notes;
use crate::cda::Settings;
use crate::data::{Scale, Schema};
use crate::labeller::Rows;
use crate::math::vector;
use crate::names::Label;
use crate::privacy::{Release, Standing, Survey};
use crate::progress::Wording;
use crate::protocol::Learner;
use crate::text::{counted, printable, some_of};

/// Rows that are compared with their cells.
const SAMPLE: usize = 4000;

/// The cosine between a row and its cell's mean, both taken from the site's centre. At 1 the mean shows the row.
#[derive(Debug, Serialize)]
struct Resemblance {
    /// The median over rows.
    pub median: f32,
    /// The 95th percentile.
    pub high: f32,
    /// The largest.
    pub highest: f32,
}

/// A data set as colabel sees it, before anything is sent.
#[derive(Debug, Serialize)]
pub struct Inspection {
    rows: usize,
    features: Schema,
    groups: Option<usize>,
    labels: BTreeMap<String, usize>,
    cells: Standing,
    resemblance: Resemblance,
    class_names_sent: Vec<String>,
    class_names_kept: Vec<String>,
    first_round_bytes: usize,
    rounds: usize,
    notes: Vec<String>,
    #[serde(skip)]
    wording: Wording,
}

impl Resemblance {
    fn of(survey: &Survey, release: &Release) -> Self {
        let placed = survey
            .order
            .iter()
            .filter_map(|&row| Some((row, release.cell_of_row[row as usize]? as usize)));
        let (rows, cells): (Vec<u32>, Vec<usize>) = placed.take(SAMPLE).unzip();
        let frame = &survey.frame;
        let mut cells = release.table.means().select(cells);
        if frame.transform.scale() == Scale::Columns {
            cells = frame.transform.scaled(cells);
        }
        let rows = frame.offsets(survey.raw(&rows)).normalised();
        let cells = frame.centred(cells).normalised();
        let cosines: Vec<f32> = rows
            .iter()
            .zip(cells.iter())
            .map(|(row, cell)| vector::dot(row, cell))
            .collect();
        let [median, high, highest] = [0.5, 0.95, 1.0]
            .map(|share| vector::quantile(cosines.iter().copied(), share).unwrap_or(0.0));
        Self {
            median,
            high,
            highest,
        }
    }
}

impl Inspection {
    /// Inspects `rows`, whose cells are formed.
    pub(crate) fn new(
        rows: &Rows,
        release: &Release,
        settings: &Settings,
        wording: Wording,
    ) -> Self {
        let Rows {
            dataset,
            vocabulary,
            survey,
        } = rows;
        let mut labels = BTreeMap::<Label, usize>::new();
        for &label in vocabulary.labels.iter().flatten() {
            *labels.entry(label).or_default() += 1;
        }
        // A group has the number of its first row.
        let groups = dataset
            .group_numbers()
            .into_iter()
            .zip(0..)
            .filter(|(group, row)| group == row)
            .count();
        let private = vocabulary.classes.iter().filter(|class| class.private);
        Self {
            rows: dataset.rows(),
            features: release.table.schema().clone(),
            groups: dataset.groups.is_some().then_some(groups),
            labels: labels
                .into_iter()
                .map(|(label, count)| (vocabulary.name(label).to_owned(), count))
                .collect(),
            cells: release.standing,
            resemblance: Resemblance::of(survey, release),
            class_names_sent: release.table.classes().to_vec(),
            class_names_kept: private.map(|class| class.name.clone()).collect(),
            first_round_bytes: Learner::opening(&release.table).wire_bytes(),
            rounds: settings.rounds + 1,
            notes: dataset
                .notes
                .iter()
                .chain(&notes::wild_rows(rows))
                .map(|note| wording(note))
                .collect(),
            wording,
        }
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Standing {
            cells,
            smallest_cell,
            rows_in_cells,
            duplicates,
            waiting,
            retired,
            abstaining,
        } = self.cells;
        let features = &self.features;
        let or_none = |names: &[String]| {
            if names.is_empty() {
                "none".into()
            } else {
                some_of(names, 20)
            }
        };
        let labels: Vec<String> = self
            .labels
            .iter()
            .map(|(name, count)| format!("{name} ({count})"))
            .collect();
        let scale = format!("{:?}", features.scale).to_lowercase();
        writeln!(out, "What was read")?;
        writeln!(
            out,
            "  {} of {}, scaled by {scale}",
            counted(self.rows, "row"),
            counted(features.dimension, "feature")
        )?;
        writeln!(
            out,
            "  Groups: {}",
            self.groups
                .map_or("none".into(), |groups| groups.to_string())
        )?;
        writeln!(out, "  Labels: {}", or_none(&labels))?;
        self.notes
            .iter()
            .try_for_each(|note| writeln!(out, "  Note: {}", printable(note)))?;
        writeln!(out, "What a session sees")?;
        writeln!(
            out,
            "  {} holding {rows_in_cells} distinct rows; the smallest holds {smallest_cell}",
            counted(cells, "cell")
        )?;
        writeln!(
            out,
            "  Rows outside them: {duplicates} duplicates, {waiting} waiting for a new cell, {retired} retired"
        )?;
        writeln!(
            out,
            "  Cells with conflicting labels, which abstain: {abstaining}"
        )?;
        writeln!(out, "What a peer is told")?;
        writeln!(out, "  Class names: {}", or_none(&self.class_names_sent))?;
        writeln!(
            out,
            "  Class names kept private: {}",
            or_none(&self.class_names_kept)
        )?;
        writeln!(out, "  Column names: {}", or_none(&features.columns))?;
        writeln!(
            out,
            "  Extractor: {}",
            features
                .extractor
                .as_deref()
                .map_or("not stated".into(), printable)
        )?;
        writeln!(
            out,
            "  {} rounds of class means, row counts and rounded distances; the first is {} bytes",
            self.rounds, self.first_round_bytes
        )?;
        writeln!(out, "What a peer could learn at worst")?;
        writeln!(
            out,
            "  The mean, size and label of a cell. The cosine between a row and its cell's mean is"
        )?;
        let Resemblance {
            median,
            high,
            highest,
        } = self.resemblance;
        writeln!(
            out,
            "  {median:.2} at the median, {high:.2} at the 95th percentile and {highest:.2} at most (1 is the row itself)."
        )?;
        writeln!(
            out,
            "  A larger {} lowers it. Nothing has been sent.",
            (self.wording)("`min_cell`")
        )
    }
}
