//! What a caller hands over: the rows, and what it knows about them.

use std::path::PathBuf;

use arrow_array::RecordBatch;

use super::arrays::HeldMatrix;
use super::fault::Reading;
use super::options::ReadOptions;
use super::tables::Annotations;
use crate::data::dataset::Dataset;
use crate::data::details::Texts;
use crate::text::counted;

/// Where the rows are.
#[derive(Clone, Debug)]
pub enum Data {
    /// In a file or a folder.
    Path(PathBuf),
    /// In a matrix, whose columns may have names.
    Matrix(Box<HeldMatrix>, Option<Vec<String>>),
    /// In a table, which is read as one in Parquet is.
    Table(Vec<RecordBatch>),
}

/// What is known about rows besides their data. Each list stands in place of the data's own column.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// Each row's id.
    pub ids: Option<Texts>,
    /// Each row's label, which is empty if it has none.
    pub labels: Option<Texts>,
    /// Each row's group, which is empty if it has none.
    pub groups: Option<Texts>,
    /// Files of `id,label`. A later one wins.
    pub files: Vec<PathBuf>,
    /// Ids with their labels. They win over everything else.
    pub corrections: Vec<(String, String)>,
}

impl Given {
    /// Only these label files.
    pub fn in_files(files: Vec<PathBuf>) -> Self {
        Self {
            files,
            ..Self::default()
        }
    }

    /// Whether it says nothing.
    pub(crate) fn is_empty(&self) -> bool {
        let has_lists = self.ids.is_some() || self.labels.is_some() || self.groups.is_some();
        !has_lists && self.files.is_empty() && self.corrections.is_empty()
    }

    /// Takes out of `table` each column that a list stands in place of, so that its faults do not count.
    pub(super) fn supersede(&self, table: &mut Annotations) {
        table.ids.take_if(|_| self.ids.is_some());
        table.labels.take_if(|_| self.labels.is_some());
        table.groups.take_if(|_| self.groups.is_some());
    }

    /// Puts the lists into `dataset`.
    pub(super) fn apply_lists(&self, dataset: &mut Dataset, options: &ReadOptions) -> Reading<()> {
        let lists = [&self.ids, &self.labels, &self.groups].map(Option::as_ref);
        if lists.iter().all(Option::is_none) {
            return Ok(());
        }
        let rows = dataset.rows();
        for (name, list) in ["ids", "labels", "groups"].into_iter().zip(lists) {
            if let Some(list) = list.filter(|list| list.len() != rows) {
                return Err(format!(
                    "`{name}` has {} for {}; give one for each row",
                    counted(list.len(), "value"),
                    counted(rows, "row")
                )
                .into());
            }
        }
        let mut table = Annotations::of_columns(rows, lists);
        table.check_unique(&table.first_rows()?)?;
        if table.labels.is_some() {
            dataset.labels = table.given_labels(options)?;
        }
        if let Some(groups) = table.given_groups() {
            dataset.groups = Some(groups);
        }
        if let Some(ids) = table.ids {
            dataset.ids = ids;
        }
        dataset.notes.extend(table.notes);
        Ok(())
    }

    pub(super) fn apply_corrections(
        &self,
        dataset: &mut Dataset,
        options: &ReadOptions,
    ) -> Reading<()> {
        if self.corrections.is_empty() {
            return Ok(());
        }
        let mut ids = Texts::default();
        let mut labels = Texts::default();
        for (id, label) in &self.corrections {
            ids.push(id);
            labels.push(label);
        }
        let mut table = Annotations::of_columns(ids.len(), [Some(&ids), Some(&labels), None]);
        dataset
            .apply(&mut table, false, options)
            .map_err(|fault| format!("the labels by id, {fault}").into())
    }
}
