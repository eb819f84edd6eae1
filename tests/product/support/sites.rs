//! Two homes that trust each other, and processes that run from them.

use std::net::UdpSocket;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};

use colabel::store::{Event, Home, Identity, Journal, Log};
use tempfile::TempDir;

use super::{World, command, ok, succeeded, text};

/// A loopback address that nothing uses. It is below the range that the system hands to dialling sockets.
pub fn free_address() -> String {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let next = || {
        format!("127.0.0.1:{}", 10_000 + (std::process::id() % 40) as u16 * 500 + NEXT.fetch_add(1, Ordering::Relaxed))
    };
    std::iter::repeat_with(next).find(|address| UdpSocket::bind(address).is_ok()).unwrap()
}

/// A process that is killed if the test ends first.
pub struct Running(Option<Child>);

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self(Some(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    /// A process whose standard error goes to a file, as it may write more than a pipe holds.
    pub fn logged(command: &mut Command, log: &Path) -> Self {
        Self(Some(command.stderr(std::fs::File::create(log).unwrap()).spawn().unwrap()))
    }

    pub fn id(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    pub fn has_ended(&mut self) -> bool {
        self.0.as_mut().unwrap().try_wait().unwrap().is_some()
    }

    pub fn wait(mut self) -> Output {
        self.0.take().unwrap().wait_with_output().unwrap()
    }

    pub fn signal(self, name: &str) -> Output {
        Command::new("sh").args(["-c", &format!("kill -{name} {}", self.id())]).status().unwrap();
        self.wait()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| drop(child.kill().and_then(|()| child.wait())));
    }
}

/// The sites `a` and `b`, each with a home and a table of that name.
pub struct Sites {
    folder: TempDir,
    pub address: String,
}

impl Sites {
    pub fn new() -> Self {
        let sites = Self { folder: tempfile::tempdir().unwrap(), address: free_address() };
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

    pub fn home(&self, name: &str) -> Home {
        Home::new(Some(self.path(name))).unwrap()
    }

    pub fn identity(&self, name: &str) -> Identity {
        Identity::load(&self.home(name)).unwrap()
    }

    #[track_caller]
    pub fn ok(&self, words: &str) -> String {
        ok(self.folder(), words)
    }

    pub fn trust(&self, who: &str, whom: &str, flags: &str) {
        self.ok(format!("--home {who} trust {} {flags}", self.identity(whom).card()).trim());
    }

    /// The words that run `name` on its own table, into `out-NAME`.
    pub fn words(name: &str, rest: &str) -> String {
        format!("run {name}.csv --home {name} --peer {} --out out-{name} {rest}", if name == "a" { "b" } else { "a" })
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

    /// Every event in the journal of `name`, which may be running.
    pub fn events(&self, name: &str) -> Vec<Event> {
        let home = self.home(name);
        let logs = Journal::keys(&home).unwrap().into_iter().map(|key| Journal::of(&home, key)).flat_map(|journal| {
            journal
                .handshakes()
                .unwrap()
                .into_iter()
                .chain(journal.sessions().unwrap().into_iter().map(|file| file.path))
        });
        logs.flat_map(|path| Log::read(&path).unwrap_or_default()).map(|entry| entry.event).collect()
    }
}
