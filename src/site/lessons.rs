//! Which of the home's lessons apply to a data set.
//!
//! A lesson belongs to the rows that it was learned on, which the ledger recognises through any edit, and to the data
//! set's name if it has one. From a peer that has taught only about other rows, the newest lesson that suits is borrowed.

use super::{Settings, Site};
use crate::data::{Dataset, Schema};
use crate::labeller::{Lesson, Rows};
use crate::output::Teacher;
use crate::store::{KeptLesson, Lessons, Peers};
use crate::text::quoted;
use crate::{Result, clock};

/// What ties a lesson to a data set.
pub(super) struct Subject<'a> {
    /// The data set's name, which may be empty.
    pub name: &'a str,
    /// The ledger's books that know some of its rows.
    pub books: &'a [u32],
}

impl Subject<'_> {
    /// Whether the lesson was learned on this very data set.
    fn owns(&self, kept: &KeptLesson) -> bool {
        if self.name.is_empty() || kept.dataset.is_empty() {
            return self.books.contains(&kept.book);
        }
        kept.dataset == self.name
    }

    /// Whether the lesson may serve, though it was learned on other rows.
    fn may_borrow(&self, kept: &KeptLesson) -> bool {
        // A name sets a data set apart, except from rows that have neither a name nor a history.
        kept.dataset.is_empty() || (self.name.is_empty() && self.books.is_empty())
    }
}

/// One peer's newest lesson for a data set.
struct Offer {
    peer: String,
    kept: KeptLesson,
    is_borrowed: bool,
}

/// The lessons that a data set may be labelled with.
pub(super) struct Offers {
    offers: Vec<Offer>,
    notes: Vec<String>,
}

fn has_features_of(kept: &KeptLesson, dataset: &Dataset) -> bool {
    let schema = &kept.lesson.teaching.schema;
    schema
        .shared_with(&Schema::of(dataset, schema.scale))
        .is_ok()
}

impl Site {
    /// Each trusted peer's newest lesson for `dataset`.
    pub(super) fn offers(&self, dataset: &Dataset, subject: &Subject) -> Result<Offers> {
        let mut found = Offers {
            offers: Vec::new(),
            notes: Vec::new(),
        };
        // A site without peers may have no home, and labelling makes none.
        if Peers::load(&self.home)?.all().is_empty() {
            return Ok(found);
        }
        let lessons = Lessons::lock(&self.home)?;
        let mut peers = self.peers()?;
        peers.sort_by(|one, other| one.name.cmp(&other.name));
        for peer in peers {
            let all = lessons.of(peer.key)?;
            let own = all.iter().rfind(|kept| subject.owns(kept));
            let suitable = all
                .iter()
                .rfind(|kept| subject.may_borrow(kept) && has_features_of(kept, dataset));
            if let Some(kept) = own.or(suitable) {
                found.offers.push(Offer {
                    peer: peer.name,
                    kept: kept.clone(),
                    is_borrowed: own.is_none(),
                });
            } else if !all.is_empty() {
                found.notes.push(format!(
                    "{} has taught only about other data; hold a session with it on this",
                    peer.name
                ));
            }
        }
        Ok(found)
    }

    /// Whether any trusted peer has taught the data set of this name.
    pub(crate) fn has_lessons_on(&self, name: &str) -> Result<bool> {
        let lessons = Lessons::lock(&self.home)?;
        for peer in self.peers()? {
            if lessons
                .of(peer.key)?
                .iter()
                .any(|kept| kept.dataset == name)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Offers {
    /// The newest lesson that was learned on this very data set.
    pub(super) fn newest_own(&self) -> Option<&Lesson> {
        let own = self.offers.iter().filter(|offer| !offer.is_borrowed);
        // A date that has not come is that of a wrong clock, and would stay the newest until it did.
        let now = clock::now();
        own.max_by_key(|offer| (offer.kept.learned <= now, offer.kept.learned))
            .map(|offer| &offer.kept.lesson)
    }

    /// The lessons that fit `rows` as they are prepared, and notes on the others.
    pub(crate) fn accept(self, rows: &Rows, settings: &Settings) -> (Vec<Teacher>, Vec<String>) {
        let mut notes = self.notes;
        let mut teachers = Vec::new();
        for offer in self.offers {
            if let Some(cause) = offer.objection(rows, settings) {
                notes.push(format!(
                    "the lesson of {} is not used, as {cause}",
                    offer.peer
                ));
                continue;
            }
            if offer.is_borrowed {
                notes.push(offer.borrowing_note());
            }
            teachers.push(Teacher {
                name: offer.peer,
                learned: Some(offer.kept.learned),
                lesson: offer.kept.lesson,
            });
        }
        (teachers, notes)
    }
}

impl Offer {
    fn objection(&self, rows: &Rows, settings: &Settings) -> Option<String> {
        let lesson = &self.kept.lesson;
        let teaching = &lesson.teaching;
        let schema = rows.schema();
        if let Err(mismatch) = teaching.schema.shared_with(&schema) {
            return Some(format!("it was learned on other features ({mismatch})"));
        }
        let is_prepared_alike = teaching.schema.scale == schema.scale
            && schema.foreign(&teaching.schema).columns.is_none();
        if teaching.centre.is_none() && !is_prepared_alike {
            return Some(
                "version 1 of the protocol taught it for other columns or another `scale`".into(),
            );
        }
        if lesson.method.identities != settings.identities {
            let with = if lesson.method.identities {
                "with"
            } else {
                "without"
            };
            return Some(format!("it was learned {with} `identities`"));
        }
        let is_unrelated = self.is_borrowed && rows.are_unrelated_to(teaching);
        is_unrelated.then(|| {
            "it was learned on other rows, and its class means look unrelated to these".into()
        })
    }

    fn borrowing_note(&self) -> String {
        let rows = match self.kept.dataset.as_str() {
            "" => "other rows".to_owned(),
            name => format!("the data set {}", quoted(name)),
        };
        format!(
            "the lesson of {} was learned on {rows}, with the same features",
            self.peer
        )
    }
}
