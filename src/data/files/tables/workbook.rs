//! A sheet of an `.xlsx` workbook.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fmt::Write;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use calamine::{Cell, DataRef, Dimensions, Reader, SheetType, SheetVisible, Xlsx, XlsxCellReader};
use csv::StringRecord;

use super::header_line::{LOOK_AHEAD, Top};
use super::lines::Lines;
use super::roles::{Request, Wanted};
use super::sheet::{self, Manner};
use super::table::Table;
use crate::data::files::fault::Reading;
use crate::data::files::folder::Shard;
use crate::data::files::options::{Decimal, ReadOptions};
use crate::limits;
use crate::names::Key;
use crate::text::{quoted, some_of};

const MANNER: Manner = Manner {
    place_word: "row",
    doubt_points: false,
    ragged_hint: "; a cell lies to the right of the table",
};

type Workbook = Xlsx<BufReader<File>>;

/// The rows of one sheet, with each cell as the text that it would be in a CSV file.
struct Grid<'a> {
    cells: XlsxCellReader<'a, BufReader<File>>,
    /// The first cell of the next row.
    ahead: Option<Cell<DataRef<'a>>>,
    /// The fewest fields in a row. A sheet stores no empty cells.
    width: usize,
    decimal: Option<Decimal>,
    text: String,
}

impl<'a> Grid<'a> {
    fn open(
        workbook: &'a mut Workbook,
        name: &str,
        width: usize,
        options: &ReadOptions,
    ) -> Reading<Self> {
        let cells = workbook.worksheet_cells_reader(name)?;
        let mut grid = Self {
            cells,
            ahead: None,
            width,
            decimal: options.decimal,
            text: String::new(),
        };
        grid.ahead = grid.next_cell()?;
        Ok(grid)
    }

    fn next_cell(&mut self) -> Reading<Option<Cell<DataRef<'a>>>> {
        loop {
            match self.cells.next_cell()? {
                Some(cell) if *cell.get_value() == DataRef::Empty => {}
                cell => return Ok(cell),
            }
        }
    }

    fn as_text(&mut self, value: &DataRef) -> Reading<&str> {
        let text = &mut self.text;
        text.clear();
        match value {
            DataRef::Int(number) => write!(text, "{number}")?,
            DataRef::Float(number) if self.decimal == Some(Decimal::Comma) => {
                text.push_str(&number.to_string().replace('.', ","))
            }
            DataRef::Float(number) => write!(text, "{number}")?,
            DataRef::Bool(truth) => text.push_str(if *truth { "TRUE" } else { "FALSE" }),
            DataRef::SharedString(string) => text.push_str(string),
            DataRef::String(string)
            | DataRef::DateTimeIso(string)
            | DataRef::DurationIso(string) => text.push_str(string),
            DataRef::DateTime(time) => {
                let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
                let clock = format!("{hour:02}:{minute:02}:{second:02}");
                // A time of day is stored as a date before the first.
                match (time.as_f64() < 1.0, &*clock) {
                    (true, _) => text.push_str(&clock),
                    (false, "00:00:00") => write!(text, "{year}-{month:02}-{day:02}")?,
                    (false, _) => write!(text, "{year}-{month:02}-{day:02} {clock}")?,
                }
            }
            DataRef::Error(error) => write!(text, "{error}")?,
            DataRef::Empty => {}
        }
        Ok(text)
    }
}

/// Lines in which a cell that is merged with those below it gives them its value, as a patient's does to their samples.
struct Merged<L> {
    lines: L,
    /// Those that have not begun yet, the first last.
    ranges: Vec<Dimensions>,
    /// For each column, the last row of its latest range, and that range's value.
    open: HashMap<usize, (u64, String)>,
}

impl<L: Lines> Lines for Merged<L> {
    fn next(&mut self, record: &mut StringRecord) -> Reading<Option<u64>> {
        let Some(line) = self.lines.next(record)? else {
            return Ok(None);
        };
        let row = line - 1;
        while let Some(range) = self.ranges.pop_if(|range| u64::from(range.start.0) <= row) {
            let column = range.start.1 as usize;
            let value = record
                .get(column)
                .filter(|_| u64::from(range.start.0) == row);
            self.open.insert(
                column,
                (range.end.0.into(), value.unwrap_or_default().to_owned()),
            );
        }
        self.open.retain(|_, (last, _)| *last >= row);
        if !self.open.is_empty() {
            let fields = record.iter().enumerate();
            *record = fields
                .map(|(column, own)| self.open.get(&column).map_or(own, |(_, value)| value))
                .collect();
        }
        Ok(Some(line))
    }
}

impl Lines for Grid<'_> {
    fn next(&mut self, record: &mut StringRecord) -> Reading<Option<u64>> {
        let Some((row, _)) = self.ahead.as_ref().map(Cell::get_position) else {
            return Ok(None);
        };
        record.clear();
        while let Some(cell) = self.ahead.take_if(|cell| cell.get_position().0 == row) {
            let column = cell.get_position().1 as usize;
            if column < record.len() || column > limits::DIMENSION {
                return Err(format!(
                    "the cells of row {} are out of order; save the workbook again",
                    u64::from(row) + 1
                )
                .into());
            }
            (record.len()..column).for_each(|_| record.push_field(""));
            record.push_field(self.as_text(cell.get_value())?);
            self.ahead = self.next_cell()?;
        }
        (record.len()..self.width).for_each(|_| record.push_field(""));
        Ok(Some(u64::from(row) + 1))
    }
}

/// A sheet that holds anything.
struct Leaf {
    name: String,
    width: usize,
    top: Top,
}

impl Leaf {
    fn of(workbook: &mut Workbook, name: String, options: &ReadOptions) -> Reading<Option<Self>> {
        let mut grid = Grid::open(workbook, &name, 0, options)?;
        let mut record = StringRecord::new();
        let mut width = 0;
        for _ in 0..LOOK_AHEAD {
            width = grid
                .next(&mut record)?
                .map_or(width, |_| record.len().max(width));
        }
        drop(grid);
        let top = Top::read(&mut Grid::open(workbook, &name, width, options)?, options)?;
        Ok(top.map(|top| Self { name, width, top }))
    }

    /// How well it looks like what is wanted. A sheet of notes has neither numbers nor named columns.
    fn merit(&self, wanted: Wanted) -> (bool, bool) {
        match wanted {
            Wanted::Data => (
                self.top.has_numbers(),
                self.top.header_is_named && !self.top.has_numbers(),
            ),
            Wanted::Labels => (self.top.header_is_named, !self.top.has_numbers()),
        }
    }
}

/// The sheet that the user named, or else the only one with a table. The flag says whether others hold anything.
fn choose(workbook: &mut Workbook, Request { options, wanted }: Request) -> Reading<(Leaf, bool)> {
    let sheets = workbook
        .sheets_metadata()
        .iter()
        .filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let all: Vec<_> = sheets
        .map(|sheet| (sheet.name.clone(), sheet.visible == SheetVisible::Visible))
        .collect();
    let mut names: Vec<String> = all
        .iter()
        .filter(|(_, is_shown)| *is_shown)
        .map(|(name, _)| name.clone())
        .collect();
    if let Some(chosen) = options.sheet.as_ref().filter(|_| wanted == Wanted::Data) {
        let Some((name, _)) = all
            .iter()
            .find(|(name, _)| Key::of(name) == Key::of(chosen))
        else {
            return Err(format!(
                "no `sheet` is named {}; it has {}",
                quoted(chosen),
                some_of(&names, 10)
            )
            .into());
        };
        names = vec![name.clone()];
    }
    let mut leaves = Vec::new();
    for name in names {
        leaves.extend(Leaf::of(workbook, name, options)?);
    }
    let has_others = leaves.len() > 1;
    let best = leaves.iter().map(|leaf| leaf.merit(wanted)).max();
    leaves.retain(|leaf| Some(leaf.merit(wanted)) == best);
    if leaves.len() > 1 {
        let names: Vec<String> = leaves.iter().map(|leaf| quoted(&leaf.name)).collect();
        let step = if wanted == Wanted::Data {
            "choose one with `sheet`"
        } else {
            "save the labels in a file of their own"
        };
        return Err(format!(
            "several sheets hold a table ({}); {step}",
            some_of(&names, 10)
        )
        .into());
    }
    Ok((leaves.pop().ok_or("the sheet is empty")?, has_others))
}

fn open(path: &Path) -> Reading<Workbook> {
    let damaged = |error: &dyn std::error::Error| {
        format!("not an .xlsx workbook, or one with a password ({error})")
    };
    let archive = zip::ZipArchive::new(File::open(path)?).map_err(|error| damaged(&error))?;
    let unpacked = archive.decompressed_size().unwrap_or(0);
    limits::check_expansion(
        path.metadata()?.len(),
        unpacked.try_into().unwrap_or(u64::MAX),
        "save it as CSV",
    )?;
    Ok(calamine::open_workbook(path).map_err(|error: calamine::XlsxError| damaged(&error))?)
}

pub(super) fn read(shard: &Shard, request: Request) -> Reading<Table> {
    let mut workbook = open(&shard.path)?;
    let (leaf, has_others) = choose(&mut workbook, request)?;
    let mut opening = leaf.top.opening(request)?;
    opening
        .notes
        .extend(has_others.then(|| format!("only the sheet {} is read", quoted(&leaf.name))));
    let mut ranges = workbook.merge_cells_by_sheet_name(&leaf.name)?;
    ranges.sort_by_key(|range| Reverse(range.start));
    let lines = Grid::open(&mut workbook, &leaf.name, leaf.width, request.options)?;
    let mut grid = Merged {
        lines,
        ranges,
        open: HashMap::new(),
    };
    let mut table = None;
    sheet::read(&mut table, opening, &mut grid, &MANNER, shard, request)?;
    table.ok_or_else(|| "there are no rows".into())
}
