//! How long work tells its caller where it is.

/// Receives news of long work. The command line draws a bar; a benchmark times the phases.
pub trait Progress: Sync {
    /// A new phase has begun.
    fn phase(&self, _name: &str) {}

    /// `done` of the phase's `total` steps are finished.
    fn advance(&self, _done: usize, _total: usize) {}

    /// Something happened that a person should know now.
    fn notice(&self, _text: &str) {}
}

/// Ignores all progress.
pub struct Silent;

impl Progress for Silent {}
