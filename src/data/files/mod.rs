//! Reads data and its labels into one [`Dataset`].
//!
//! A path is a file of some `form`, or a `folder` of them. It holds `arrays` or `tables`, and `labels` files then `line_up`
//! with its rows. What is `given` in memory takes the same ways.

mod arrays;
mod delta;
mod extractor;
mod fault;
mod folder;
mod form;
mod given;
mod labels;
mod line_up;
mod options;
mod overlap;
mod stream;
mod tables;

use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;

pub use self::arrays::{HeldArray, HeldMatrix};
pub(crate) use self::arrays::{write_npy_header, write_npy_rows};
pub(crate) use self::extractor::Extractor;
use self::fault::{Fault, Reading};
use self::folder::{Contents, Shard};
pub(crate) use self::folder::{has_pictures, holds_pictures, picture_type};
use self::form::Form;
pub use self::given::{Data, Given};
pub(crate) use self::labels::check_class_name;
pub use self::options::{Decimal, LineUp, ReadOptions};
use self::tables::{Annotations, Request, Settled, Table, Wanted};
use super::dataset::Dataset;
use super::source::Source;
use crate::{Error, Result};

/// Rows before any labels file is applied.
struct Draft {
    dataset: Dataset,
    has_ids: bool,
    /// The names of the columns in all the files so far.
    heading: Vec<String>,
}

impl Draft {
    fn of_matrix(dataset: Dataset, has_ids: bool) -> Self {
        Self {
            dataset,
            has_ids,
            heading: Vec::new(),
        }
    }

    fn of_table(table: Table, given: &Given, options: &ReadOptions) -> Reading<Self> {
        let Settled {
            features,
            columns,
            mut annotations,
        } = tables::settle(table, options)?;
        given.supersede(&mut annotations);
        annotations.check_unique(&annotations.first_rows()?)?;
        let labels = annotations.given_labels(options)?;
        let groups = annotations.given_groups();
        let Annotations {
            heading,
            ids,
            details,
            notes,
            ..
        } = annotations;
        let has_ids = ids.is_some();
        let unlabelled = match ids {
            Some(ids) => Dataset::with_ids(features, ids),
            None => Dataset::numbered(features),
        };
        let dataset = Dataset {
            labels,
            groups,
            columns,
            details,
            notes,
            ..unlabelled
        };
        Ok(Self {
            dataset,
            has_ids,
            heading,
        })
    }

    /// None for a table without rows.
    fn read(
        form: Form,
        shards: &[Shard],
        given: &Given,
        options: &ReadOptions,
    ) -> Reading<Option<Self>> {
        let path = &shards[0].path;
        let array = options.array.as_deref();
        Ok(Some(match form {
            Form::Npy => Self::of_matrix(arrays::read_npy(path)?, false),
            Form::Npz => Self::of_matrix(Dataset::numbered(arrays::read_npz(path, array)?), false),
            Form::Safetensors => Self::of_matrix(
                Dataset::numbered(arrays::read_safetensors(path, array)?),
                false,
            ),
            Form::Market => {
                let (dataset, has_ids) =
                    shards[0].reading(|| arrays::read_market(path, options))?;
                Self::of_matrix(dataset, has_ids)
            }
            Form::Parquet | Form::Workbook | Form::JsonLines | Form::Delimited => {
                let table = tables::read(
                    form,
                    shards,
                    Request {
                        options,
                        wanted: Wanted::Data,
                    },
                )?;
                if table.rows() == 0 {
                    return Ok(None);
                }
                Self::of_table(table, given, options)?
            }
        }))
    }

    fn of_path(path: &Path, given: &Given, options: &ReadOptions) -> Result<Self> {
        let (mut draft, source) = watched(path, || {
            let Contents {
                form,
                shards,
                notes,
            } = Contents::of(path)?;
            let mut draft =
                Self::read(form, &shards, given, options)?.ok_or("there are no rows")?;
            draft.dataset.notes.extend(notes);
            Ok(draft)
        })?;
        draft.dataset.source = source;
        if let Some(record) = Extractor::read(path)? {
            draft.dataset.extractor = Some(record.fingerprint);
            draft.dataset.pictures = Some(record.folder);
        }
        Ok(draft)
    }

    fn of_batches(batches: &[RecordBatch], given: &Given, options: &ReadOptions) -> Reading<Self> {
        let table = tables::read_batches(
            batches,
            Request {
                options,
                wanted: Wanted::Data,
            },
        )?;
        let rows = table.rows();
        let draft = Self::of_table(table, given, options)?;
        // The caller matches results with rows by their order, so none may be left out, as a file's total is.
        if draft.dataset.rows() < rows {
            return Err("the first or last row is the sum of the others; drop it".into());
        }
        Ok(draft)
    }

    fn of(data: &Data, given: &Given, options: &ReadOptions) -> Result<Self> {
        match data {
            Data::Path(path) => Self::of_path(path, given, options),
            Data::Matrix(matrix, names) => {
                let (features, columns) = matrix
                    .features(names.as_deref(), options)
                    .map_err(in_memory)?;
                let dataset = Dataset {
                    columns,
                    ..Dataset::numbered(features)
                };
                Ok(Self {
                    heading: names.clone().unwrap_or_default(),
                    ..Self::of_matrix(dataset, false)
                })
            }
            Data::Table(batches) => Self::of_batches(batches, given, options).map_err(in_memory),
        }
    }

    fn apply(&mut self, given: &Given, options: &ReadOptions) -> Result<()> {
        given
            .apply_lists(&mut self.dataset, options)
            .map_err(in_memory)?;
        self.has_ids |= given.ids.is_some();
        self.apply_files(&given.files, options)?;
        given
            .apply_corrections(&mut self.dataset, options)
            .map_err(in_memory)
    }

    /// Applies label files in turn. The first may give ids to rows that have none.
    fn apply_files(&mut self, files: &[PathBuf], options: &ReadOptions) -> Result<()> {
        for (number, path) in files.iter().enumerate() {
            let (mut table, _) = watched(path, || {
                let Contents { form, shards, .. } = Contents::of(path)?;
                Ok(Annotations::from(tables::read(
                    form,
                    &shards,
                    Request {
                        options,
                        wanted: Wanted::Labels,
                    },
                )?))
            })?;
            let may_name_rows = !self.has_ids && number == 0;
            self.dataset
                .apply(&mut table, may_name_rows, options)
                .map_err(|fault| Error::in_file(path, fault))?;
            self.dataset.notes.extend(
                table
                    .notes
                    .iter()
                    .map(|note| format!("{}: {note}", path.display())),
            );
            self.heading.append(&mut table.heading);
        }
        Ok(())
    }

    fn finish(mut self, options: &ReadOptions) -> Reading<Dataset> {
        tables::check_chosen_names(options, &self.heading)?;
        self.dataset.check()?;
        self.dataset.check_placeholders(options)?;
        self.dataset.extractor = options.extractor.clone().or(self.dataset.extractor);
        Ok(self.dataset)
    }
}

fn in_memory(fault: Fault) -> Error {
    Error::Input(fault.to_string())
}

/// Runs `read` on what is at `path`, which must hold still meanwhile, and names it in any fault.
fn watched<T>(path: &Path, read: impl FnOnce() -> Reading<T>) -> Result<(T, Source)> {
    Source::watch(path, || read().map_err(|fault| Error::in_file(path, fault)))
}

/// Reads `data`, a table or a matrix, and applies each of `label_files` in turn. A later label wins.
///
/// The rows are those of one whole version of the file, whatever becomes of it afterwards.
pub fn read(data: &Path, label_files: &[PathBuf], options: &ReadOptions) -> Result<Dataset> {
    read_given(
        &Data::Path(data.to_owned()),
        &Given::in_files(label_files.to_vec()),
        options,
    )
}

/// The same for rows and labels that may be in memory.
pub fn read_given(data: &Data, given: &Given, options: &ReadOptions) -> Result<Dataset> {
    let mut draft = Draft::of(data, given, options)?;
    draft.apply(given, options)?;
    draft.finish(options).map_err(|fault| match data {
        Data::Path(path) => Error::in_file(path, fault),
        _ => in_memory(fault),
    })
}

/// Gives `take` the shards of the `folder` one at a time. Rows without ids are numbered on from one to the next.
pub(crate) fn read_each(
    folder: &Path,
    options: &ReadOptions,
    mut take: impl FnMut(Dataset) -> Result<()>,
) -> Result<()> {
    let in_folder = |fault| Error::in_file(folder, fault);
    let read_all = || {
        let Contents {
            form,
            shards,
            notes,
        } = Contents::of(folder).map_err(in_folder)?;
        let mut rows = 0;
        for shard in shards.chunks(1) {
            let Some(mut draft) =
                Draft::read(form, shard, &Given::default(), options).map_err(in_folder)?
            else {
                continue;
            };
            let numbers = rows..rows + draft.dataset.rows();
            rows = numbers.end;
            if !draft.has_ids {
                draft.dataset.ids = numbers.map(|row| row.to_string()).collect();
            }
            draft.dataset.notes.extend(notes.iter().cloned());
            take(
                draft
                    .finish(options)
                    .map_err(|fault| Error::in_file(&shard[0].path, fault))?,
            )?;
        }
        if rows == 0 {
            return Err(Error::in_file(folder, "there are no rows"));
        }
        Ok(())
    };
    Source::watch(folder, read_all).map(drop)
}

impl Dataset {
    /// Applies what is `given` to rows that have ids already.
    pub fn with_given(self, given: &Given, options: &ReadOptions) -> Result<Self> {
        let mut draft = Draft::of_matrix(self, true);
        draft.apply(given, options)?;
        if let Some(path) = given.files.first() {
            draft
                .dataset
                .check_placeholders(options)
                .map_err(|fault| Error::in_file(path, fault))?;
        }
        Ok(draft.dataset)
    }
}
