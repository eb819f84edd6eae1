//! The local socket on which a daemon tells its status. It lies in the home, so only the home's owner can reach it.

use std::fs;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use socket2::{Domain, SockAddr, Socket, Type};

use super::state::{Service, TICK};
use super::status::Status;
use crate::error::At;
use crate::site::Site;
use crate::store::{link_folder, make_private};
use crate::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(5);
const NAME: &str = "socket";
const BACKLOG: i32 = 16;

/// A new socket, bound or connected by `attach` to the one in `folder`.
fn socket_in(
    folder: &Path,
    attach: fn(&Socket, &SockAddr) -> io::Result<()>,
) -> io::Result<Socket> {
    let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
    if let Ok(address) = SockAddr::unix(folder.join(NAME)) {
        attach(&socket, &address)?;
        return Ok(socket);
    }
    // An address holds about a hundred bytes, so a longer path is reached through a short link.
    let scratch = tempfile::tempdir()?;
    let link = scratch.path().join("d");
    link_folder(std::path::absolute(folder)?, &link)?;
    attach(&socket, &SockAddr::unix(link.join(NAME))?)?;
    Ok(socket)
}

/// The daemon's end. It only tells, and reads nothing.
pub(super) struct Control {
    path: PathBuf,
}

impl Control {
    /// The `service` has claimed the home, so a socket that is there already is a dead daemon's.
    pub(super) fn open(service: &Arc<Service>) -> Result<Self> {
        let folder = service.site.home.daemon_folder();
        fs::create_dir_all(&folder)
            .and_then(|()| make_private(&folder))
            .at(&folder)?;
        let path = folder.join(NAME);
        fs::remove_file(&path).ok();
        let listener = socket_in(&folder, Socket::bind).at(&path)?;
        make_private(&path)
            .and_then(|()| listener.listen(BACKLOG))
            .at(&path)?;
        let service = Arc::downgrade(service);
        std::thread::spawn(move || answer(&listener, &service));
        Ok(Self { path })
    }
}

fn answer(listener: &Socket, service: &Weak<Service>) {
    loop {
        let caller = listener.accept();
        let Some(service) = service.upgrade() else {
            return;
        };
        let Ok((mut caller, _)) = caller else {
            std::thread::sleep(TICK);
            continue;
        };
        let text = serde_json::json!(Status::of(&service)).to_string();
        // A caller that has gone, or does not read, loses only its own answer.
        caller
            .set_write_timeout(Some(PATIENCE))
            .and_then(|()| caller.write_all(text.as_bytes()))
            .ok();
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
    }
}

/// Asks the daemon that runs from the site's home.
pub(crate) fn status(site: &Site) -> Result<Status> {
    let folder = site.home.daemon_folder();
    let not_running = |cause| {
        Error::in_file(
            site.path(),
            format!("no daemon answers for this home ({cause}); start one with `colabel serve`"),
        )
    };
    let socket = socket_in(&folder, Socket::connect).map_err(not_running)?;
    socket.set_read_timeout(Some(PATIENCE)).at(&folder)?;
    serde_json::from_reader(BufReader::new(socket)).map_err(|error| Error::in_file(&folder, error))
}
