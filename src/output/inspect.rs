//! `colabel inspect`: what was read, and what a peer could learn.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::exposure::Resemblance;
use super::introduction::Introduction;
use super::notes;
use crate::cda::{Method, Settings};
use crate::labeller::Rows;
use crate::names::Label;
use crate::privacy::{Release, Standing};
use crate::progress::Wording;
use crate::protocol::Learner;
use crate::text::{counted, printable, some_of};

/// A data set as colabel sees it, before anything is sent.
#[derive(Debug, Serialize)]
pub struct Inspection {
    rows: usize,
    #[serde(flatten)]
    introduction: Introduction,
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

impl Inspection {
    /// Inspects `rows`, whose cells are formed and whose data set has this `name`.
    pub(crate) fn new(
        rows: &Rows,
        release: &Release,
        name: &str,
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
            introduction: Introduction {
                dataset: name.to_owned(),
                features: release.table.schema().clone(),
                settings: Method::clone(settings),
            },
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
            notes: notes::on_rows(rows)
                .iter()
                .chain(&notes::on_cells(&release.standing, &release.untaught, rows))
                .map(|note| wording(note))
                .collect(),
            wording,
        }
    }
}

fn or_none(names: &[String], most: usize) -> String {
    if names.is_empty() {
        "none".into()
    } else {
        some_of(names, most)
    }
}

impl Inspection {
    fn write_reading(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let features = &self.introduction.features;
        let labels: Vec<String> = (self.labels.iter())
            .map(|(name, count)| format!("{name} ({count})"))
            .collect();
        let scale = format!("{:?}", features.scale).to_lowercase();
        let groups = self
            .groups
            .map_or("none".into(), |groups| groups.to_string());
        writeln!(out, "What was read")?;
        writeln!(
            out,
            "  {} of {}, scaled by {scale}",
            counted(self.rows, "row"),
            counted(features.dimension, "feature")
        )?;
        writeln!(out, "  Groups: {groups}")?;
        writeln!(out, "  Labels: {}", or_none(&labels, 20))?;
        (self.notes.iter()).try_for_each(|note| writeln!(out, "  Note: {}", printable(note)))
    }

    fn write_cells(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Standing {
            cells,
            smallest_cell,
            rows_in_cells,
            lingering,
            duplicates,
            waiting,
            retired,
            private,
            abstaining,
        } = self.cells;
        let cells = counted(cells, "cell");
        writeln!(out, "What a session sees")?;
        writeln!(
            out,
            "  {cells} holding {rows_in_cells} distinct rows and {lingering} deleted ones; the smallest holds {smallest_cell}"
        )?;
        writeln!(
            out,
            "  Rows outside them: {duplicates} duplicates, {waiting} waiting for a new cell, {retired} retired, {private} private"
        )?;
        writeln!(
            out,
            "  Cells with conflicting labels, which abstain: {abstaining}"
        )
    }

    fn write_disclosure(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "What a peer is told")?;
        for (heading, text) in self.introduction.lines() {
            writeln!(out, "  {heading}: {text}")?;
        }
        writeln!(
            out,
            "  Class names: {}",
            or_none(&self.class_names_sent, usize::MAX)
        )?;
        writeln!(
            out,
            "  Class names kept private: {}",
            or_none(&self.class_names_kept, usize::MAX)
        )?;
        writeln!(out, "  Which of its own classes seem to be here")?;
        let distances = if self.introduction.settings.no_distances {
            ""
        } else {
            ", and rounded distances"
        };
        writeln!(
            out,
            "  {} rounds of the mean of all cells, class means with their row counts{distances}; the first is {} bytes",
            self.rounds, self.first_round_bytes
        )
    }

    fn write_worst(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Resemblance {
            median,
            high,
            highest,
            told_apart,
        } = self.resemblance;
        writeln!(out, "What a peer could learn at worst")?;
        writeln!(
            out,
            "  The mean, size and label of a cell. The cosine between a row and its cell's mean is"
        )?;
        writeln!(
            out,
            "  {median:.2} at the median, {high:.2} at the 95th percentile and {highest:.2} at most (1 is the row itself)."
        )?;
        writeln!(
            out,
            "  If it holds a row already, a simple test tells one that is here from one that is not {:.0}% of the time.",
            100.0 * told_apart
        )?;
        writeln!(
            out,
            "  A larger {} lowers both. Nothing has been sent.",
            (self.wording)("`min_cell`")
        )
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.write_reading(out)?;
        self.write_cells(out)?;
        self.write_disclosure(out)?;
        self.write_worst(out)
    }
}
