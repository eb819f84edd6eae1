//! The terminal: results on standard output, and progress and errors on standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::signals;
use super::wording::with_flags;
use crate::error::At;
use crate::lock::locked;
use crate::progress::{Progress, Wording};
use crate::site::{Destination, Finished};
use crate::store::Output;
use crate::text::printable;
use crate::{Error, Result};

/// In a log file, a phase is mentioned only once it has taken this long.
const LONG: Duration = Duration::from_secs(2);

pub(super) struct Console {
    json: bool,
    quiet: bool,
    /// Hidden unless standard error is a terminal.
    bar: ProgressBar,
    last_line: Mutex<Instant>,
    /// Hears of the next interrupt, which then does not end the process.
    heir: Arc<Mutex<Option<Sender<()>>>>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

/// A path as a terminal may show it.
pub(super) fn shown(path: &Path) -> String {
    printable(&path.display().to_string())
}

fn tell(line: impl Display) {
    writeln!(io::stderr(), "{line}").ok();
}

impl Console {
    pub(crate) fn new(json: bool, quiet: bool) -> Self {
        let bar = if quiet {
            ProgressBar::hidden()
        } else {
            ProgressBar::new_spinner()
        };
        Self {
            json,
            quiet,
            bar,
            last_line: Instant::now().into(),
            heir: Arc::default(),
        }
    }

    /// On Ctrl-C or SIGTERM, removes unfinished output and exits as shells expect.
    pub(crate) fn stop_cleanly_on_interrupt(&self) -> Result<()> {
        let bar = self.bar.clone();
        let heir = self.heir.clone();
        signals::watch(&signals::STOPS, move |signal| {
            let heir = locked(&heir).take();
            if heir.is_some_and(|heir| heir.send(()).is_ok()) {
                return;
            }
            let _nothing_may_finish = Output::discard_all();
            bar.finish_and_clear();
            tell(
                "Interrupted. No partial output is left; the same command starts again or resumes.",
            );
            // Running exit handlers beside threads that still compute could crash them.
            signal_hook::low_level::exit(128 + signal);
        })
    }

    /// Has the next Ctrl-C or SIGTERM only tell `heir`.
    pub(crate) fn on_next_interrupt(&self, heir: Sender<()>) {
        *locked(&self.heir) = Some(heir);
    }

    /// Lets `write` fill standard output. A reader that has gone, such as `head`, is no error.
    pub(crate) fn stream(&self, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.bar.finish_and_clear();
        let mut out = BufWriter::new(io::stdout().lock());
        match write(&mut out).and_then(|()| out.flush().at(Path::new("standard output"))) {
            Err(Error::File { source, .. }) if source.kind() == ErrorKind::BrokenPipe => Ok(()),
            other => other,
        }
    }

    pub(crate) fn print(&self, text: impl Display) -> Result<()> {
        self.stream(|out| write!(out, "{text}").at(Path::new("standard output")))
    }

    /// Prints what the user asked for, as text or as JSON.
    pub(crate) fn answer_as(&self, text: impl Display, value: &impl Serialize) -> Result<()> {
        let json = || {
            serde_json::to_string_pretty(value).map_err(|error| Error::Compute(error.to_string()))
        };
        if self.json {
            self.print(json()? + "\n")
        } else {
            self.print(text)
        }
    }

    pub(crate) fn answer(&self, value: &(impl Display + Serialize)) -> Result<()> {
        self.answer_as(value, value)
    }

    /// Prints a summary of work whose result is in files. `--quiet` drops its text.
    pub(crate) fn summarise(&self, text: impl Display, value: &impl Serialize) -> Result<()> {
        if self.quiet {
            self.answer_as("", value)
        } else {
            self.answer_as(text, value)
        }
    }

    /// Prints the summary of one site's result, which is in the folder `out`.
    pub(crate) fn summarise_result(&self, finished: &Finished, out: &Destination) -> Result<()> {
        let summary = finished.summary(out.options.min_confidence);
        let folder = shown(&out.folder);
        self.summarise(
            format!("{summary}Wrote {folder}; open {folder}/report.html\n"),
            &summary,
        )
    }

    pub(crate) fn fail(&self, error: &Error) -> ExitCode {
        self.bar.finish_and_clear();
        let message = with_flags(&error.to_string());
        tell(format!("error: {}", printable(&message)));
        if self.json {
            self.answer_as(
                "",
                &serde_json::json!({"error": message, "kind": error.kind()}),
            )
            .ok();
        }
        ExitCode::FAILURE
    }

    /// Where there is no bar, prints a line every so often.
    fn log_if_slow(&self, line: impl FnOnce() -> String) {
        if let Ok(mut last) = self.last_line.lock()
            && !self.quiet
            && self.bar.is_hidden()
            && last.elapsed() >= LONG
        {
            tell(line());
            *last = Instant::now();
        }
    }
}

impl Progress for Console {
    fn phase(&self, name: &str) {
        if self.bar.message() != name {
            self.bar.set_style(style("{spinner} {msg} ({elapsed})"));
            self.bar.set_message(name.to_owned());
            self.bar.reset_elapsed();
            if !self.bar.is_hidden() {
                self.bar.enable_steady_tick(Duration::from_millis(120));
            }
            self.log_if_slow(|| name.to_owned());
        }
    }

    fn advance(&self, done: usize, total: usize) {
        self.bar
            .set_style(style("{spinner} {msg} {bar:30} {pos}/{len} ({elapsed})"));
        self.bar.set_length(total as u64);
        self.bar.set_position(done as u64);
        self.log_if_slow(|| format!("{}: {done} of {total}", self.bar.message()));
    }

    fn notice(&self, text: &str) {
        if !self.quiet {
            self.warn(text);
        }
    }

    fn warn(&self, text: &str) {
        self.bar.suspend(|| tell(printable(&with_flags(text))));
    }

    fn wording(&self) -> Wording {
        with_flags
    }
}
