//! The page: `report.html`, which needs no network, and the same page live.
//!
//! Its script draws the `content`, which comes as JSON, and only ever shows that as text.

mod cards;
mod content;
mod map;
mod pictures;

use std::borrow::Borrow;
use std::sync::{Arc, OnceLock};

use askama::Template;
use serde_json::value::RawValue;

pub(crate) use self::cards::{Answered, Listing, Subset};
use self::content::PageContent;
use self::map::Arrangement;
use self::pictures::Thumbnails;
use super::introduction::Introduction;
use super::{Finished, PeerSummary, Seat, Summary};
use crate::labeller::Lesson;
use crate::text::counted;
use crate::{Error, Result};

/// Each of these may use what those before it declare.
const SCRIPT: &str = concat!(
    include_str!("assets/dom.js"),
    include_str!("assets/state.js"),
    include_str!("assets/file.js"),
    include_str!("assets/live.js"),
    include_str!("assets/answers.js"),
    include_str!("assets/field.js"),
    include_str!("assets/cards.js"),
    include_str!("assets/list.js"),
    include_str!("assets/browse.js"),
    include_str!("assets/clusters.js"),
    include_str!("assets/map.js"),
    include_str!("assets/classes.js"),
    include_str!("assets/main.js"),
);

/// How the page reaches its reader.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Delivery {
    File,
    Live,
}

/// What the page shows of the rows that no label changes. It is slow to make, so a review keeps it.
#[derive(Default)]
pub(crate) struct Scenery {
    layout: OnceLock<Arrangement>,
    thumbnails: Thumbnails,
}

#[derive(Template)]
#[template(path = "report.html")]
struct Report<'a> {
    finished: &'a Finished,
    /// Each peer, with what this site gave for its lesson.
    peers: Vec<(&'a PeerSummary, &'a Lesson)>,
    is_live: bool,
    /// JSON in which nothing can end a script.
    content: String,
    script: &'static str,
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

    /// A setting, as the shell that asked for the result names it.
    fn setting(&self, text: &str) -> String {
        (self.finished.wording)(&format!("`{text}`")).replace('`', "")
    }

    /// How that shell takes the saved answers. A simulation takes a file for each site.
    fn corrections(&self) -> String {
        let Seat { place, sites } = self
            .finished
            .provenance
            .seat
            .unwrap_or(Seat { place: 0, sites: 1 });
        let mut files = vec!["-"; sites];
        files[place] = "corrections.csv";
        self.setting(&format!("corrections={}", files.join(" ")))
    }

    fn count(&self, count: impl Borrow<usize>, noun: &str) -> String {
        counted(*count.borrow(), noun)
    }
}

fn not_made(cause: impl std::fmt::Display) -> Error {
    Error::Compute(format!("the report could not be made: {cause}"))
}

fn content(
    finished: &Finished,
    summary: &Summary,
    least: f32,
    delivery: Delivery,
) -> Result<Box<RawValue>> {
    serde_json::value::to_raw_value(&PageContent::new(finished, summary, least, delivery)?)
        .map_err(not_made)
}

fn render(
    finished: &Finished,
    summary: &Summary,
    content: &RawValue,
    delivery: Delivery,
) -> Result<String> {
    let lessons = finished.teachers.iter().map(|teacher| &teacher.lesson);
    let report = Report {
        finished,
        peers: summary.peers.iter().zip(lessons).collect(),
        is_live: delivery == Delivery::Live,
        content: content.get().replace('<', "\\u003c"),
        script: SCRIPT,
    };
    report.render().map_err(not_made)
}

/// `report.html`, if labels less confident than `least` are left out.
pub(super) fn as_file(finished: &Finished, summary: &Summary, least: f32) -> Result<String> {
    let content = content(finished, summary, least, Delivery::File)?;
    render(finished, summary, &content, Delivery::File)
}

/// A result as the live page shows it.
pub(crate) struct Showing {
    pub finished: Arc<Finished>,
    pub content: Box<RawValue>,
    summary: Summary,
    least: f32,
}

impl Showing {
    /// Labels less confident than `least` are left out.
    pub(crate) fn new(finished: Finished, least: f32) -> Result<Self> {
        let summary = finished.summary(least);
        Ok(Self {
            content: content(&finished, &summary, least, Delivery::Live)?,
            finished: finished.into(),
            summary,
            least,
        })
    }

    /// The whole page.
    pub(crate) fn page(&self) -> Result<String> {
        render(&self.finished, &self.summary, &self.content, Delivery::Live)
    }

    /// A screenful of the rows in a `subset`, after the first `skipped`.
    pub(crate) fn listing(&self, subset: &Subset, skipped: usize) -> Listing<'_> {
        Listing::new(&self.finished, self.least, subset, skipped)
    }
}
