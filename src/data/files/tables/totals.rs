//! Lines that sum up a table, and are none of its rows.

/// Fewer rows than this add up by chance too often.
const LEAST_ROWS: usize = 8;
/// Columns that are enough to tell.
const CHECKED: usize = 16;
/// A total may be of values that were rounded afterwards. This is a share of the sum of their sizes.
const TOLERANCE: f64 = 2e-3;

/// Whether a line whose first text is `field` says that it is a summary.
pub(super) fn names_a_total(field: &str) -> bool {
    const WORDS: [&str; 12] = [
        "total",
        "totals",
        "grand total",
        "subtotal",
        "sum",
        "summe",
        "gesamt",
        "mean",
        "average",
        "avg",
        "median",
        "overall",
    ];
    let word = field
        .split(['(', ':'])
        .next()
        .unwrap_or_default()
        .trim_end();
    WORDS.iter().any(|total| word.eq_ignore_ascii_case(total))
}

/// What a column adds up to.
#[derive(Default)]
struct Sums {
    values: f64,
    sizes: f64,
    terms: usize,
}

impl Sums {
    fn of(values: impl Iterator<Item = f32>) -> Self {
        let mut sums = Self::default();
        for value in values
            .filter(|value| !value.is_nan() && *value != 0.0)
            .map(f64::from)
        {
            sums.values += value;
            sums.sizes += value.abs();
            sums.terms += 1;
        }
        sums
    }

    /// None if `own`, which is among the values, is not the sum of the others. Otherwise, whether that is telling.
    fn confirms(&self, own: f64) -> Option<bool> {
        let miss = (2.0 * own - self.values).abs();
        if miss > TOLERANCE * (self.sizes - own.abs()) {
            return None;
        }
        // Where signs cancel, an ordinary value is within that tolerance too, so it must also match the sum itself.
        Some(self.terms >= LEAST_ROWS && miss < TOLERANCE * own.abs())
    }
}

/// Whether `row` is larger than the rows next to it in most `columns`, as a sum is. That spares most tables a pass.
fn stands_out(values: &[f32], width: usize, row: usize, columns: &[usize]) -> bool {
    let rows = values.len() / width;
    let others =
        (row.saturating_sub(LEAST_ROWS)..rows.min(row + LEAST_ROWS)).filter(|&other| other != row);
    let size = |row: usize, column: usize| values[row * width + column].abs();
    let is_larger = |column: usize| {
        others
            .clone()
            .filter(|&other| size(other, column) > size(row, column))
            .count()
            <= 1
    };
    let checked = &columns[..columns.len().min(CHECKED)];
    2 * checked.iter().filter(|&&column| is_larger(column)).count() >= checked.len()
}

/// The last or the first row of `values`, whose rows have this `width`, if it is the sum of the others in these `columns`.
pub(super) fn find_sum(values: &[f32], width: usize, columns: &[usize]) -> Option<usize> {
    // Each row that may still be it, with the columns that have confirmed it.
    let mut ends = vec![(values.len() / width - 1, 0), (0, 0)];
    ends.retain(|&(row, _)| stands_out(values, width, row, columns));
    for &column in columns.iter().take(CHECKED) {
        if ends.is_empty() {
            break;
        }
        let sums = Sums::of(values.chunks_exact(width).map(|row| row[column]));
        ends.retain_mut(|(row, confirmed)| {
            let verdict = sums.confirms(values[*row * width + column].into());
            verdict
                .inspect(|&is_telling| *confirmed += usize::from(is_telling))
                .is_some()
        });
    }
    ends.iter()
        .find(|(_, confirmed)| *confirmed >= 2)
        .map(|&(row, _)| row)
}
