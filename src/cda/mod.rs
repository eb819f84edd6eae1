//! The mathematics of Collaborative Distribution Alignment (Tan, Jiao and Zheng, CVPR 2019), on cells and class means.

pub(crate) mod mapping;
mod outliers;
mod settings;
mod statistics;

pub(crate) use outliers::{Guess, confident};
pub use settings::{Method, Settings};
pub(crate) use statistics::{ClassMean, class_means, unknown_distances};
