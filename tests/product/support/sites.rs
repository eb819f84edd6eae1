//! Two homes that trust each other, and processes that run from them.

use std::io::{BufRead, BufReader};
use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};

use colabel::site::Site;
use tempfile::TempDir;

use super::{World, command, ok, succeeded, text};

/// A loopback address that nothing uses. It is below the range that the system hands to dialling sockets.
pub fn free_address() -> String {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let next = || {
        format!(
            "127.0.0.1:{}",
            10_000 + (std::process::id() % 40) as u16 * 500 + NEXT.fetch_add(1, Ordering::Relaxed)
        )
    };
    std::iter::repeat_with(next)
        .find(|address| UdpSocket::bind(address).is_ok())
        .unwrap()
}

/// A process that is killed if the test ends first.
pub struct Running(Option<Child>);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(Some(
            command
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        ))
    }

    /// A process whose standard error goes to a file, as it may write more than a pipe holds.
    pub fn logged(command: &mut Command, log: &Path) -> Self {
        Self(Some(
            command
                .stderr(std::fs::File::create(log).unwrap())
                .spawn()
                .unwrap(),
        ))
    }

    pub fn id(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    /// The first line of its standard output. The rest stays there.
    pub fn first_line(&mut self) -> String {
        let output = self.0.as_mut().unwrap().stdout.as_mut().unwrap();
        let mut line = String::new();
        BufReader::with_capacity(1, output)
            .read_line(&mut line)
            .unwrap();
        line.trim_end().to_owned()
    }

    pub fn wait(mut self) -> Output {
        self.0.take().unwrap().wait_with_output().unwrap()
    }

    pub fn signal(self, name: &str) -> Output {
        Command::new("sh")
            .args(["-c", &format!("kill -{name} {}", self.id())])
            .status()
            .unwrap();
        self.wait()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0
            .iter_mut()
            .for_each(|child| drop(child.kill().and_then(|()| child.wait())));
    }
}

/// The sites `a` and `b`, each with a home and a table of that name.
pub struct Sites {
    folder: TempDir,
    pub address: String,
}

impl Sites {
    pub fn new() -> Self {
        let sites = Self {
            folder: tempfile::tempdir().unwrap(),
            address: free_address(),
        };
        for (name, sample) in ["a", "b"].into_iter().zip(World::pair()) {
            sample.save(sites.path(&format!("{name}.csv")));
            sites.ok(&format!("init --name {name} --home {name}"));
        }
        sites.trust("a", "b", "");
        sites.trust("b", "a", "");
        sites
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    #[track_caller]
    pub fn ok(&self, words: &str) -> String {
        ok(self.folder(), words)
    }

    pub fn trust(&self, who: &str, whom: &str, flags: &str) {
        self.ok(format!(
            "--home {who} trust {} {flags}",
            Site::at(self.path(whom)).card().unwrap()
        )
        .trim());
    }

    /// The words that run `name` on its own table, into `out-NAME`.
    pub fn words(name: &str, rest: &str) -> String {
        format!(
            "run {name}.csv --home {name} --peer {} --out out-{name} {rest}",
            if name == "a" { "b" } else { "a" }
        )
        .trim()
        .into()
    }

    pub fn run(&self, name: &str, rest: &str) -> Running {
        Running::start(&mut command(self.folder(), &Self::words(name, rest)))
    }

    /// Runs a session in which `a` listens, each with its extra flags.
    pub fn session(&self, flags: [&str; 2]) -> [Output; 2] {
        let a = self.run("a", &format!("--listen {} {}", self.address, flags[0]));
        let b = self.run("b", &format!("--connect {} {}", self.address, flags[1]));
        [a.wait(), b.wait()]
    }

    #[track_caller]
    pub fn good_session(&self, flags: [&str; 2]) -> [String; 2] {
        self.session(flags).map(succeeded)
    }

    pub fn labels(&self) -> [String; 2] {
        ["a", "b"].map(|name| text(self.path(&format!("out-{name}/labels.csv"))))
    }

    pub fn simulated(&self) -> [String; 2] {
        self.ok("simulate a.csv b.csv --out simulated");
        ["a", "b"].map(|name| text(self.path(&format!("simulated/{name}/labels.csv"))))
    }

    /// Every message in the journal of `name`, which may be running, as the audit shows it.
    pub fn messages(&self, name: &str) -> Vec<serde_json::Value> {
        let options = colabel::report::AuditOptions {
            json: true,
            ..Default::default()
        };
        let mut audit = Vec::new();
        // A running session may rename its file while it is being listed.
        super::eventually("the journal could be read", || {
            audit.clear();
            Site::at(self.path(name))
                .audit(&options, &mut audit)
                .is_ok()
        });
        serde_json::from_value(
            serde_json::from_slice::<serde_json::Value>(&audit).unwrap()["messages"].take(),
        )
        .unwrap()
    }

    /// The files of the sessions of `name`, oldest first.
    pub fn sessions(&self, name: &str) -> Vec<PathBuf> {
        let journal = walkdir::WalkDir::new(self.path(name).join("journal")).sort_by_file_name();
        let files = journal
            .into_iter()
            .flatten()
            .map(walkdir::DirEntry::into_path);
        files
            .filter(|path| path.extension().is_some_and(|ending| ending != "handshake"))
            .collect()
    }
}
