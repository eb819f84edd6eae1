//! When each data set is due for a session with each peer. Time is passed in.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::DatasetConfig;
use crate::clock;
use crate::site::Site;
use crate::store::Ledger;

const FIRST_DELAY: Duration = Duration::from_secs(1);
/// A peer that has let this many requests for a session pass is no longer waited for.
const UNANSWERED: u32 = 2;

/// A delay that doubles from a second, up to `most`, after each of `failures`.
pub(super) fn back_off(failures: u32, most: Duration) -> Duration {
    FIRST_DELAY
        .saturating_mul(1 << failures.saturating_sub(1).min(16))
        .min(most)
}

/// Changes whenever a data set's files or settings do, or the ledger is told to forget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp(u64);

impl Stamp {
    pub(crate) fn of(dataset: &DatasetConfig, site: &Site) -> Self {
        let mut hasher = DefaultHasher::new();
        let mut settings = dataset.clone();
        settings.peers.clear();
        format!("{settings:?}").hash(&mut hasher);
        let mark = Ledger::of(&site.home).forgetting_mark();
        let files = dataset
            .inputs()
            .chain([&mark])
            .flat_map(|input| {
                walkdir::WalkDir::new(input)
                    .follow_links(true)
                    .sort_by_file_name()
            })
            .flatten();
        for file in files {
            let state = file
                .metadata()
                .ok()
                .map(|state| (state.len(), state.modified().ok()));
            (file_id::get_file_id(file.path()).ok(), state).hash(&mut hasher);
        }
        Self(hasher.finish())
    }
}

/// How one data set has fared with one peer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    /// The sessions finished since the daemon started.
    pub sessions: usize,
    /// When the last one finished.
    pub last_finished: Option<String>,
    /// Why the last attempt failed, if it did.
    pub last_error: Option<String>,
}

#[derive(Default)]
struct Slot {
    /// The files that the last session used.
    done: Option<Stamp>,
    /// The peer has asked for a session.
    woken: bool,
    failures: u32,
    not_before: Option<Instant>,
    record: Record,
}

struct Watch {
    stamp: Stamp,
    changed: Instant,
    settled: bool,
}

#[derive(Default)]
pub(super) struct Schedule {
    files: BTreeMap<String, Watch>,
    slots: BTreeMap<(String, String), Slot>,
}

impl Schedule {
    fn slot(&mut self, dataset: &str, peer: &str) -> &mut Slot {
        self.slots
            .entry((dataset.to_owned(), peer.to_owned()))
            .or_default()
    }

    /// Notes a data set's present stamp. A change that has settled ends any back-off, as it may be the cure.
    pub(crate) fn observe(&mut self, dataset: &str, stamp: Stamp, now: Instant, settle: Duration) {
        let watch = self.files.entry(dataset.to_owned()).or_insert(Watch {
            stamp,
            changed: now,
            settled: false,
        });
        if watch.stamp != stamp {
            *watch = Watch {
                stamp,
                changed: now,
                settled: false,
            };
        } else if !watch.settled && now >= watch.changed + settle {
            watch.settled = true;
            self.slots
                .iter_mut()
                .filter(|((name, _), _)| name == dataset)
                .for_each(|(_, slot)| slot.not_before = None);
        }
    }

    /// The data set's stamp, unless its files may still be being written.
    pub(crate) fn settled(&self, dataset: &str) -> Option<Stamp> {
        self.files
            .get(dataset)
            .filter(|watch| watch.settled)
            .map(|watch| watch.stamp)
    }

    pub(crate) fn is_due(&mut self, dataset: &str, peer: &str, now: Instant) -> bool {
        let stamp = self.settled(dataset);
        let slot = self.slot(dataset, peer);
        stamp.is_some()
            && (slot.woken || slot.done != stamp)
            && slot.not_before.is_none_or(|time| now >= time)
    }

    /// Whether the present files still await a session with `peer`, and its last attempt did not fail.
    pub(crate) fn is_expected(&mut self, dataset: &str, peer: &str) -> bool {
        let stamp = self.settled(dataset);
        let slot = self.slot(dataset, peer);
        slot.done != stamp && slot.record.last_error.is_none() && slot.failures <= UNANSWERED
    }

    pub(crate) fn wake(&mut self, dataset: &str, peer: &str) {
        let slot = self.slot(dataset, peer);
        (slot.woken, slot.not_before) = (true, None);
    }

    /// A new connection ends the back-off of every data set with that peer.
    pub(crate) fn connected(&mut self, peer: &str) {
        self.slots
            .iter_mut()
            .filter(|((_, name), _)| name == peer)
            .for_each(|(_, slot)| slot.not_before = None);
    }

    /// Waits longer each time before the next attempt.
    pub(crate) fn postpone(&mut self, dataset: &str, peer: &str, now: Instant) {
        let slot = self.slot(dataset, peer);
        slot.failures += 1;
        slot.not_before = Some(now + back_off(slot.failures + 1, Duration::from_secs(3600)));
    }

    /// An older session has been finished, and a new one is due.
    pub(crate) fn follow_up(&mut self, dataset: &str, peer: &str, now: Instant) {
        self.slot(dataset, peer).done = None;
        self.postpone(dataset, peer, now);
    }

    pub(crate) fn failed(&mut self, dataset: &str, peer: &str, cause: String, now: Instant) {
        self.postpone(dataset, peer, now);
        let slot = self.slot(dataset, peer);
        (slot.woken, slot.record.last_error) = (false, Some(cause));
    }

    /// The peer could not begin a session. The request for it has already been postponed.
    pub(crate) fn excused(&mut self, dataset: &str, peer: &str, cause: String) {
        self.slot(dataset, peer).record.last_error = Some(cause);
    }

    /// Whoever asked for the session, it leaves nothing due, so it causes no other.
    pub(crate) fn finished(&mut self, dataset: &str, peer: &str, stamp: Stamp) {
        let slot = self.slot(dataset, peer);
        let last_finished = Some(clock::written(clock::now()));
        *slot = Slot {
            done: Some(stamp),
            record: Record {
                sessions: slot.record.sessions + 1,
                last_finished,
                last_error: None,
            },
            ..Slot::default()
        };
    }

    pub(crate) fn record(&mut self, dataset: &str, peer: &str) -> Record {
        self.slot(dataset, peer).record.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_is_due_once_it_has_settled_and_a_failure_backs_off() {
        let mut schedule = Schedule::default();
        let start = Instant::now();
        let due_at = |schedule: &mut Schedule, second: u64, stamp: u64| {
            let now = start + Duration::from_secs(second);
            schedule.observe("d", Stamp(stamp), now, Duration::from_secs(5));
            schedule.is_due("d", "p", now)
        };
        let seen = [(0, 1), (4, 2), (8, 2), (9, 2)]
            .map(|(second, stamp)| due_at(&mut schedule, second, stamp));
        assert_eq!(seen, [false, false, false, true]);
        schedule.failed("d", "p", "no".into(), start + Duration::from_secs(9));
        assert_eq!(
            [10, 11].map(|second| due_at(&mut schedule, second, 2)),
            [false, true]
        );
        schedule.finished("d", "p", Stamp(2));
        assert!(!due_at(&mut schedule, 100, 2));
        schedule.wake("d", "p");
        assert!(due_at(&mut schedule, 100, 2));
    }
}
