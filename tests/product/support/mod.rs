//! Synthetic data, and ways to run the command.

pub mod middlemen;
pub mod relay;
mod sites;
mod synthetic;

use std::path::Path;
use std::process::{Command, Output};
use std::time::{Duration, Instant};

pub use sites::{Running, Sites, free_address};
pub use synthetic::World;

pub const BINARY: &str = env!("CARGO_BIN_EXE_colabel");

/// The command with `words`, split at spaces, to be run in `folder`.
pub fn command(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(BINARY);
    command
        .current_dir(folder)
        .args(words.split(' '))
        .env("COLABEL_HOME", folder.join("unused-home"));
    for proxy in ["HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"] {
        command.env_remove(proxy).env_remove(proxy.to_lowercase());
    }
    command.env_remove("SSL_CERT_DIR");
    command
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// The standard output of a process that must have succeeded.
#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", stderr(&output));
    String::from_utf8(output.stdout).unwrap()
}

/// Checks that a process failed in an orderly way, with `cause` in its message.
#[track_caller]
pub fn failed(output: Output, cause: &str) -> String {
    let message = stderr(&output);
    assert_eq!(output.status.code(), Some(1), "{message}");
    assert!(message.contains(cause), "expected {cause:?} in: {message}");
    message
}

#[track_caller]
pub fn ok(folder: &Path, words: &str) -> String {
    succeeded(command(folder, words).output().unwrap())
}

#[track_caller]
pub fn fails(folder: &Path, words: &str, cause: &str) -> String {
    failed(command(folder, words).output().unwrap(), cause)
}

#[track_caller]
pub fn json(folder: &Path, words: &str) -> serde_json::Value {
    serde_json::from_str(&ok(folder, &format!("{words} --json"))).unwrap()
}

#[track_caller]
pub fn text(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(path).unwrap()
}

/// The fields of each line of a CSV file, after its header.
pub fn lines(path: impl AsRef<Path>) -> Vec<Vec<String>> {
    csv::Reader::from_path(path)
        .unwrap()
        .records()
        .map(|line| line.unwrap().iter().map(str::to_owned).collect())
        .collect()
}

/// Waits until `condition` holds. The limit is only there to end a test that would hang.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(
            began.elapsed() < Duration::from_secs(90),
            "it never came about that {what}"
        );
        std::thread::sleep(Duration::from_millis(2));
    }
}
