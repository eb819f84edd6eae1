//! Gaussian classes, seen through a shift that differs from site to site.
//!
//! The tests beside the code use it too, and each side uses only a part.
#![allow(dead_code)]

use std::ops::Range;
use std::path::Path;

use colabel::data::Dataset;
use colabel::math::{Matrix, rng};
use colabel::site::Finished;

/// Classes below `known` are of interest, and the rest are unknown.
pub struct World {
    pub centres: Matrix,
    pub known: usize,
    pub noise: f32,
}

/// One site's rows.
#[derive(Clone)]
pub struct Sample {
    pub features: Matrix,
    pub truth: Vec<String>,
    pub labels: Vec<Option<String>>,
}

impl World {
    pub fn new(classes: usize, known: usize) -> Self {
        Self {
            centres: Matrix::gaussian(classes, 48, &mut rng(7)),
            known,
            noise: 0.8,
        }
    }

    /// `size(class)` rows of each class, with `each` labels for the `labelled` classes and one for two unknown ones.
    pub fn sample(
        &self,
        site: u64,
        size: impl Fn(usize) -> usize,
        labelled: Range<usize>,
        each: usize,
    ) -> Sample {
        let mut rng = rng(100 + site);
        let width = self.centres.cols();
        let mut centres = self.centres.clone();
        centres.add_scaled(0.3, &Matrix::gaussian(centres.rows(), width, &mut rng));
        let shift = Matrix::gaussian(1, width, &mut rng);
        let mut sample = Sample {
            features: Matrix::zeros(0, width),
            truth: Vec::new(),
            labels: Vec::new(),
        };
        for (class, centre) in centres.iter().enumerate() {
            let name = if class < self.known {
                format!("c{class}")
            } else {
                "unknown".into()
            };
            let unknown_labels =
                usize::from(!labelled.is_empty() && (self.known..self.known + 2).contains(&class));
            let labels = if labelled.contains(&class) {
                each
            } else {
                unknown_labels
            };
            for (number, row) in Matrix::gaussian(size(class), width, &mut rng)
                .scaled(self.noise)
                .iter_mut()
                .enumerate()
            {
                for ((value, centre), shift) in row.iter_mut().zip(centre).zip(shift.values()) {
                    *value = *value + centre + 0.3 * shift;
                }
                sample.features.push(row);
                sample.truth.push(name.clone());
                sample.labels.push((number < labels).then(|| name.clone()));
            }
        }
        sample
    }

    /// Two small sites: one labels c0 to c3, and the other c2 to c5.
    pub fn pair() -> [Sample; 2] {
        let world = Self::new(9, 6);
        [
            world.sample(0, |_| 20, 0..4, 3),
            world.sample(1, |_| 20, 2..6, 3),
        ]
    }
}

impl Sample {
    pub fn dataset(&self) -> Dataset {
        Dataset::from_matrix(self.features.clone(), self.labels.clone()).unwrap()
    }

    /// A clean table with the columns id, label, f0, f1 and so on.
    pub fn csv(&self) -> String {
        let mut text = format!(
            "id,label{}\n",
            (0..self.features.cols())
                .map(|j| format!(",f{j}"))
                .collect::<String>()
        );
        for (row, (values, label)) in self.features.iter().zip(&self.labels).enumerate() {
            let values: String = values.iter().map(|value| format!(",{value}")).collect();
            text += &format!("r{row},{}{values}\n", label.as_deref().unwrap_or(""));
        }
        text
    }

    pub fn save(&self, path: impl AsRef<Path>) {
        std::fs::write(path, self.csv()).unwrap();
    }

    /// The share of right labels among the unlabelled rows whose truth is `counted`.
    pub fn accuracy_on(&self, finished: &Finished, counted: impl Fn(&str) -> bool) -> f32 {
        let asked: Vec<usize> = (0..self.truth.len())
            .filter(|&row| self.labels[row].is_none() && counted(&self.truth[row]))
            .collect();
        asked
            .iter()
            .filter(|&&row| finished.verdict(row, 0.0).label == self.truth[row])
            .count() as f32
            / asked.len() as f32
    }

    pub fn accuracy(&self, finished: &Finished) -> f32 {
        self.accuracy_on(finished, |_| true)
    }
}
