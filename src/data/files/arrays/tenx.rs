//! A Matrix Market file, with the names of its cells and genes if they lie beside it as 10x Genomics' tools write them.

use std::collections::HashSet;
use std::io::BufRead;
use std::path::Path;

use super::market::Market;
use super::named::NamedColumns;
use super::shapes::check_sparse;
use crate::data::dataset::Dataset;
use crate::data::features::Features;
use crate::data::files::fault::Reading;
use crate::data::files::options::ReadOptions;
use crate::data::files::stream;
use crate::data::sparse::Sparse;
use crate::limits;
use crate::text::{counted, quoted};

const GENES: &str = "Gene Expression";

/// The lines of the first file beside `matrix` that has one of these `names`. GEO puts a sample's name before each.
fn beside(matrix: &Path, names: &[&str]) -> Reading<Option<Vec<String>>> {
    let own = matrix.file_name().unwrap_or_default().to_string_lossy();
    let Some((sample, _)) = own.rsplit_once("matrix.mtx") else {
        return Ok(None);
    };
    let names = names
        .iter()
        .flat_map(|name| ["", ".gz"].map(|packing| format!("{sample}{name}.tsv{packing}")));
    let Some(path) = names
        .map(|name| matrix.with_file_name(name))
        .find(|path| path.is_file())
    else {
        return Ok(None);
    };
    let lines = stream::open(&path).and_then(|text| text.lines().take(limits::ROWS + 1).collect());
    let mut lines: Vec<String> = lines.map_err(|error| format!("{}: {error}", path.display()))?;
    lines.retain(|line| !line.trim().is_empty());
    Ok(Some(lines))
}

/// The features that are used, of those that the file lists.
struct Genes {
    /// The column that each listed feature becomes, if it is used.
    places: Vec<Option<u32>>,
    named: NamedColumns,
    /// The listed features that are no genes.
    others: usize,
}

impl Genes {
    /// From lines of an id, a symbol and a kind. As in scanpy, genes go by their symbols, and other kinds of
    /// feature are left out.
    fn new(lines: &[String], options: &ReadOptions) -> Self {
        let is_gene = |line: &String| line.split('\t').nth(2) == Some(GENES);
        let has_genes = lines.iter().any(is_gene);
        let used: Vec<usize> = (0..lines.len())
            .filter(|&line| !has_genes || is_gene(&lines[line]))
            .collect();
        let symbols = used.iter().map(|&line| {
            let fields = lines[line].split('\t');
            fields.take(2).last().unwrap_or_default()
        });
        let named = NamedColumns::new(symbols, options);
        let mut places = vec![None; lines.len()];
        for (place, &gene) in (0..).zip(&named.order) {
            places[used[gene]] = Some(place);
        }
        Self {
            places,
            named,
            others: lines.len() - used.len(),
        }
    }
}

/// Whether the file's columns are the cells.
fn is_turned(
    market: &Market,
    cells: Option<&Vec<String>>,
    genes: Option<&Vec<String>>,
) -> Reading<bool> {
    if cells.is_none() && genes.is_none() {
        return Ok(market.is_from_10x);
    }
    let [rows, columns] = market.shape;
    let fits = |cell_count, gene_count| {
        cells.is_none_or(|cells| cells.len() == cell_count)
            && genes.is_none_or(|genes| genes.len() == gene_count)
    };
    if !fits(columns, rows) && !fits(rows, columns) {
        let [cells, genes] = [cells, genes].map(|lines| lines.map_or(0, Vec::len));
        return Err(format!("the matrix is {rows} by {columns}, and the files beside it list {cells} barcodes and {genes} features").into());
    }
    Ok(fits(columns, rows))
}

/// Reads the matrix at `path`, and says whether its rows have ids of their own.
pub(in crate::data::files) fn read_market(
    path: &Path,
    options: &ReadOptions,
) -> Reading<(Dataset, bool)> {
    let market = Market::open(path)?;
    let cells = beside(path, &["barcodes"])?;
    let listed = beside(path, &["features", "genes"])?;
    let is_turned = is_turned(&market, cells.as_ref(), listed.as_ref())?;
    let genes = listed.as_ref().map(|lines| Genes::new(lines, options));
    let mut shape = market.shape;
    if is_turned {
        shape.reverse();
    }
    shape[1] = genes
        .as_ref()
        .map_or(shape[1], |genes| genes.named.order.len());
    limits::check_shape(shape[0], shape[1])?;
    check_sparse(path.metadata()?.len(), shape[0], market.count)?;
    let matrix = Sparse::gather(shape, market.count, |sink| {
        Market::open(path)?.each_value(|mut triplets| {
            triplets.retain_mut(|triplet| {
                if is_turned {
                    std::mem::swap(&mut triplet.row, &mut triplet.column);
                }
                let Some(genes) = &genes else { return true };
                let place = genes.places.get(triplet.column as usize).copied().flatten();
                place.inspect(|&place| triplet.column = place).is_some()
            });
            Ok(sink(&triplets)?)
        })
    })?;

    let mut dataset = Dataset::numbered(Features::sparse(matrix));
    if let Some(Genes { named, others, .. }) = genes {
        dataset.columns = named.columns;
        if others > 0 {
            dataset.notes.push(format!(
                "left out {} of other kinds than {GENES}",
                counted(others, "feature")
            ));
        }
    }
    let Some(cells) = cells else {
        dataset.notes.extend(
            is_turned.then(|| "the file's columns are cells, so they are read as the rows".into()),
        );
        return Ok((dataset, false));
    };
    dataset.ids = cells
        .iter()
        .map(|line| {
            line.split('\t')
                .next()
                .unwrap_or_default()
                .trim()
                .to_owned()
        })
        .collect();
    let mut seen = HashSet::new();
    if let Some(twice) = dataset.ids.iter().find(|&id| !seen.insert(id)) {
        return Err(format!("the barcode {} is listed twice", quoted(twice)).into());
    }
    Ok((dataset, true))
}
