//! A site's own coordinates: its rows scaled, centred, cut to their main directions and put on a sphere.

use super::features::Gap;
use super::scaling::{Scale, Transform};
use crate::Result;
use crate::math::{Matrix, Subspace, solve_positive, vector};

/// A scaled value is cut off at this many deviations, so that no one column can carry a row away.
const FARTHEST: f32 = 8.0;

/// How rows become the unit vectors that cells are formed from and labels are found on.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Frame {
    pub transform: Transform,
    /// The mean of the scaled rows.
    pub centre: Vec<f32>,
    /// Their root mean square distance from it.
    pub radius: f32,
    /// The main directions of their offsets, which are in units of the radius.
    pub subspace: Subspace,
    /// What each coordinate is multiplied by. Coordinates then have a mean square length of 1.
    pub weights: Vec<f32>,
    /// The last coordinate of every point before it gets unit length.
    pub lift: f32,
}

/// How rows from elsewhere differ from a frame's own.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Foreign {
    /// For each of their columns, the frame's column, if it has one. None if the columns are the same.
    pub columns: Option<Vec<Option<usize>>>,
}

impl Frame {
    /// Fits at most `rank` directions to `scaled` rows, and gives their coordinates too.
    pub(crate) fn fit(transform: Transform, scaled: Matrix, rank: usize) -> Result<(Self, Matrix)> {
        let scaled = bounded(scaled);
        let centre = scaled.mean();
        let offsets = scaled.less(&centre);
        let radius = vector::mean(offsets.iter().map(|offset| vector::dot(offset, offset)))
            .sqrt()
            .max(1e-6);
        let (subspace, coordinates) = Subspace::fit(&offsets.scaled(1.0 / radius), rank)?;

        let mut weights = subspace.weights(subspace.noise());
        let shares: Vec<f32> = weights
            .iter()
            .zip(&subspace.variances)
            .map(|(w, v)| w * w * v.max(0.0))
            .collect();
        let total = shares.iter().sum::<f32>().max(1e-6);
        vector::scale(&mut weights, total.powf(-0.5));
        // Unit length alone would lose a row's distance from the centre. In many dimensions all rows have about the
        // same, and in few it is much of what tells them apart.
        let dimensions = total * total / vector::dot(&shares, &shares).max(1e-12);
        let lift = (2.0 / dimensions.sqrt()).clamp(0.2, 1.0);
        let frame = Self {
            transform,
            centre,
            radius,
            subspace,
            weights,
            lift,
        };
        let coordinates = frame.weighted(coordinates);
        Ok((frame, coordinates))
    }

    /// The number of coordinates. A point has one more.
    pub(crate) fn rank(&self) -> usize {
        self.weights.len()
    }

    fn weighted(&self, mut coordinates: Matrix) -> Matrix {
        for row in coordinates.iter_mut() {
            row.iter_mut()
                .zip(&self.weights)
                .for_each(|(value, weight)| *value *= weight);
        }
        coordinates
    }

    /// The offsets of `scaled` rows from the centre, in units of the radius.
    pub(crate) fn centred(&self, scaled: Matrix) -> Matrix {
        bounded(scaled).less(&self.centre).scaled(1.0 / self.radius)
    }

    /// The same for raw rows.
    pub(crate) fn offsets(&self, raw: Matrix) -> Matrix {
        self.centred(self.transform.scaled(raw))
    }

    /// A linear function of `offsets`, so that it commutes with means.
    pub(crate) fn coordinates(&self, offsets: &Matrix) -> Matrix {
        self.weighted(self.subspace.coordinates(offsets))
    }

    /// Unit vectors whose inner products say how alike the rows with these `coordinates` are.
    pub(crate) fn points(&self, coordinates: &Matrix) -> Matrix {
        coordinates.lifted(self.lift)
    }

    /// How far along each axis `warp` moves the offsets that have these `coordinates`, by what it does to their points.
    pub(crate) fn moves(&self, coordinates: &Matrix, warp: &Matrix) -> Matrix {
        // What each coordinate, and last the lift, adds to each axis.
        let change = Matrix::from_fn(self.rank() + 1, self.rank(), |from, to| {
            (warp[(from, to)] - f32::from(from == to)) / self.weights[to]
        });
        coordinates.with_column(self.lift).times(&change)
    }

    /// The offsets of another site's `means`, which are in the units of [`Transform::unfitted`] at `scale`.
    pub(crate) fn adopt_means(
        &self,
        means: Matrix,
        scale: Scale,
        foreign: &Foreign,
    ) -> Result<Matrix> {
        let (mut means, present) = self.line_up(means, foreign);
        let scaled = match (&self.transform, scale) {
            (Transform::Rows, Scale::Rows) => means,
            (Transform::Columns { centre, .. }, Scale::Rows) => {
                // Unit length has lost the rows' size, so they are given that of this site's.
                let size: f32 = centre
                    .iter()
                    .zip(&present)
                    .map(|(value, &there)| value.abs() * f32::from(there))
                    .sum();
                means
                    .values_mut()
                    .iter_mut()
                    .for_each(|value| *value *= value.abs() * size);
                self.transform.scaled(means)
            }
            _ => self.transform.scaled(means),
        };
        self.completed(scaled, &present)
    }

    /// The offsets of `raw` rows, which may lack some of the frame's columns and have others. In their `gaps` they get the
    /// frame's own centre, since what filled those depends on the rows that they came with.
    pub(crate) fn adopt_rows(
        &self,
        mut raw: Matrix,
        gaps: &[Gap],
        foreign: &Foreign,
    ) -> Result<Matrix> {
        for gap in gaps {
            raw[(gap.row as usize, gap.column as usize)] = 0.0;
        }
        let (raw, present) = self.line_up(raw, foreign);
        let own = |column: usize| {
            foreign
                .columns
                .as_ref()
                .map_or(Some(column), |columns| columns[column])
        };
        let mut scaled = self.transform.scaled(raw);
        for gap in gaps {
            if let Some(column) = own(gap.column as usize) {
                scaled[(gap.row as usize, column)] = self.centre[column];
            }
        }
        self.completed(scaled, &present)
    }

    /// `rows` in the frame's columns, with zeros in those that they lack, and which columns they have.
    fn line_up(&self, rows: Matrix, foreign: &Foreign) -> (Matrix, Vec<bool>) {
        let width = self.centre.len();
        let Some(columns) = &foreign.columns else {
            return (rows, vec![true; width]);
        };
        let mut lined_up = Matrix::zeros(rows.rows(), width);
        let mut present = vec![false; width];
        for (theirs, mine) in columns.iter().enumerate() {
            let Some(mine) = *mine else { continue };
            present[mine] = true;
            for row in 0..rows.rows() {
                lined_up[(row, mine)] = rows[(row, theirs)];
            }
        }
        (lined_up, present)
    }

    /// The offsets of `scaled` rows. A column that is not `present` gets the value that the others lead one to expect.
    fn completed(&self, mut scaled: Matrix, present: &[bool]) -> Result<Matrix> {
        if !present.contains(&false) {
            return Ok(self.centred(scaled));
        }
        let Subspace { axes, variances } = &self.subspace;
        // Row `i` is the deviation along axis `i`, in the columns that are present.
        let loadings = Matrix::from_fn(axes.rows(), axes.cols(), |axis, column| {
            axes[(axis, column)] * variances[axis].max(0.0).sqrt() * f32::from(present[column])
        });
        if self.transform == Transform::Rows {
            // They were given unit length on fewer columns, which hold only this share of a whole row's.
            let kept = vector::dot(loadings.values(), loadings.values())
                / variances.iter().sum::<f32>().max(1e-9);
            let of_centre: f32 = self
                .centre
                .iter()
                .zip(present)
                .map(|(c, &there)| c * c * f32::from(there))
                .sum();
            scaled = scaled.scaled((of_centre + kept * self.radius * self.radius).sqrt());
        }
        let mut offsets = self.centred(scaled);
        // A tenth of a column's usual variance is taken for noise, which keeps the regression steady.
        let noise = 0.1 / axes.cols() as f32;
        let mut factors = offsets.dots(&solve_positive(
            &loadings.dots(&loadings),
            noise,
            &loadings,
        )?);
        for row in factors.iter_mut() {
            row.iter_mut()
                .zip(variances)
                .for_each(|(factor, variance)| *factor *= variance.max(0.0).sqrt());
        }
        for (offset, expected) in offsets.iter_mut().zip(factors.times(axes).iter()) {
            for column in (0..present.len()).filter(|&column| !present[column]) {
                offset[column] = expected[column];
            }
        }
        Ok(offsets)
    }
}

fn bounded(mut scaled: Matrix) -> Matrix {
    scaled
        .values_mut()
        .iter_mut()
        .for_each(|value| *value = value.clamp(-FARTHEST, FARTHEST));
    scaled
}
