//! `report.html`: one file that needs no network. The template escapes every name and id.

use std::borrow::Borrow;
use std::path::Path;

use askama::Template;
use data_encoding::BASE64;
use rayon::prelude::*;

use super::Finished;
use super::introduction::Introduction;
use super::review::Question;
use super::scatter::{Panel, panels};
use super::{PeerSummary, Summary};
use crate::embed::thumbnail;
use crate::labeller::{LabelledBy, Lesson};
use crate::math::vector;
use crate::names::Label;
use crate::progress::Wording;
use crate::text::{counted, stays_inside};
use crate::{Error, Result};

/// Rows in the page's review queue.
const QUEUE: usize = 100;
const BINS: usize = 10;

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    summary: &'a Summary,
    panels: [(&'static str, Panel); 2],
    /// The inferred labels in each tenth of confidence.
    bins: [usize; BINS],
    /// The map's loss as the points of an SVG line, and how far it fell in percent.
    curve: Option<(String, f32)>,
    /// Each question, with its picture as base 64.
    queue: Vec<(Question<'a>, Option<String>)>,
    /// Each peer, with what this site gave for its lesson.
    peers: Vec<(&'a PeerSummary, &'a Lesson)>,
    wording: Wording,
}

impl Report<'_> {
    fn introduction(&self, lesson: &Lesson) -> [(&'static str, String); 5] {
        let introduction = Introduction {
            dataset: lesson.disclosure.dataset.clone(),
            features: lesson.disclosure.features.clone(),
            settings: lesson.method.clone(),
        };
        introduction.lines()
    }

    fn colour(&self, column: impl Borrow<usize>) -> String {
        let column = *column.borrow();
        // Steps of the golden angle keep neighbouring classes apart, however many there are.
        let is_class = column + 1 < self.summary.classes.len();
        if is_class {
            format!(
                "hsl({} 65% {}%)",
                (column * 275 / 2 + 210) % 360,
                38 + column % 3 * 8
            )
        } else {
            "#b4b8bf".into()
        }
    }

    fn column(&self, label: &Label) -> usize {
        label.column(self.summary.classes.len() - 1)
    }

    fn rows_from_peer(&self) -> usize {
        self.summary
            .classes
            .iter()
            .filter(|class| class.labelled_by == Some(LabelledBy::Peer))
            .map(|class| class.rows)
            .sum()
    }

    /// A setting, as the shell that asked for the result names it.
    fn setting(&self, text: &str) -> String {
        (self.wording)(&format!("`{text}`")).replace('`', "")
    }

    fn bar(&self, count: &usize) -> f32 {
        100.0 * *count as f32 / self.bins.iter().copied().max().unwrap_or(0).max(1) as f32
    }

    fn count(&self, count: impl Borrow<usize>, noun: &str) -> String {
        counted(*count.borrow(), noun)
    }
}

/// The axis starts at zero, so that a small gain looks small.
fn curve(losses: &[f32]) -> (String, f32) {
    let top = vector::max(losses).max(1e-12);
    let last = losses.len() - 1;
    let point = |(step, loss): (usize, &f32)| {
        format!(
            "{:.1},{:.1} ",
            2.0 + 96.0 * step as f32 / last as f32,
            28.0 - 26.0 * loss / top
        )
    };
    (
        losses.iter().enumerate().map(point).collect(),
        100.0 * (1.0 - losses[last] / top),
    )
}

pub(super) fn render(finished: &Finished, summary: &Summary) -> Result<String> {
    let dataset = &finished.rows.dataset;
    let labelling = &finished.labelling;
    let mut bins = [0; BINS];
    for (belief, _) in labelling
        .beliefs
        .iter()
        .zip(&labelling.given)
        .filter(|(_, given)| given.is_none())
    {
        bins[((belief.best().score * BINS as f32) as usize).min(BINS - 1)] += 1;
    }
    // A picture that has gone, or a build without pictures, costs only the thumbnail.
    let picture = |row: usize| {
        let inside = Some(Path::new(&dataset.ids[row])).filter(|id| stays_inside(id))?;
        Some(BASE64.encode(&thumbnail(&dataset.pictures.as_ref()?.join(inside)).ok()?))
    };
    let [before, after] = panels(finished)?;
    let page = Report {
        summary,
        panels: [("Before alignment", before), ("After alignment", after)],
        bins,
        curve: (!labelling.map.losses.is_empty()).then(|| curve(&labelling.map.losses)),
        queue: labelling
            .review
            .par_iter()
            .take(QUEUE)
            .map(|&row| (Question::new(finished, row), picture(row)))
            .collect(),
        peers: summary
            .peers
            .iter()
            .zip(finished.teachers.iter().map(|teacher| &teacher.lesson))
            .collect(),
        wording: finished.wording,
    };
    page.render()
        .map_err(|error| Error::Compute(format!("the report could not be made: {error}")))
}
