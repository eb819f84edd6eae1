//! How long work tells its caller where it is.

/// Rewrites a message for the caller's users. The library writes a setting as `` `name` `` or `` `name=value` ``,
/// under its name in Rust, and a shell may know it by another.
pub type Wording = fn(&str) -> String;

/// Receives news of long work. The command line draws a bar; a benchmark times the phases.
pub trait Progress: Sync {
    /// A new phase has begun.
    fn phase(&self, _name: &str) {}

    /// `done` of the phase's `total` steps are finished.
    fn advance(&self, _done: usize, _total: usize) {}

    /// Something happened that a person should know now.
    fn notice(&self, _text: &str) {}

    /// Something happened that a person must know, even one who asked for quiet.
    fn warn(&self, text: &str) {
        self.notice(text);
    }

    /// How the notes in a result should name settings.
    fn wording(&self) -> Wording {
        str::to_owned
    }
}

/// Ignores all progress.
pub struct Silent;

impl Progress for Silent {}
