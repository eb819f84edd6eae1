//! How long work tells its caller where it is.

/// Rewrites a message for the caller's users. The library writes a setting as `` `name` `` or `` `name=value` ``,
/// under its name in Rust, and a shell may know it by another.
pub type Wording = fn(&str) -> String;

/// Replaces each phrase in backticks that `rewrite` has other words for. Text in double quotes is a user's
/// or a peer's, and stays as it is.
pub fn reword(text: &str, rewrite: impl Fn(&str) -> Option<String>) -> String {
    let mut result = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(['`', '"']) {
        let (before, opened) = rest.split_at(start);
        let (mark, inside) = opened.split_at(1);
        let Some((enclosed, after)) = inside.split_once(mark) else {
            break;
        };
        result.push_str(before);
        match (mark == "`").then(|| rewrite(enclosed)).flatten() {
            Some(words) => result.push_str(&words),
            None => result.extend([mark, enclosed, mark]),
        }
        rest = after;
    }
    result + rest
}

/// Receives news of long work. The command line draws a bar; a benchmark times the phases.
///
/// To abandon the work, unwind from `phase`, `advance` or `may_stop`. As after a crash, nothing is lost and a session resumes.
pub trait Progress: Sync {
    /// A new phase has begun.
    fn phase(&self, _name: &str) {}

    /// `done` of the phase's `total` steps are finished.
    fn advance(&self, _done: usize, _total: usize) {}

    /// The work could be abandoned here, though it has no steps to count.
    fn may_stop(&self) {}

    /// Something happened that a person should know now.
    fn notice(&self, _text: &str) {}

    /// Something happened that a person must know, even one who asked for quiet.
    fn warn(&self, text: &str) {
        self.notice(text);
    }

    /// Whether the caller has given up, so that a wait for the peer should end.
    fn is_stopped(&self) -> bool {
        false
    }

    /// How the notes in a result should name settings.
    fn wording(&self) -> Wording {
        str::to_owned
    }
}

/// Ignores all progress.
pub struct Silent;

impl Progress for Silent {}
