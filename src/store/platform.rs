//! What differs between systems' files. On Windows a file has its folder's access list, and the usual home lies in the
//! user's profile, which only that user can read.
#![cfg_attr(not(unix), allow(unused_variables, unused_mut))]

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

#[cfg(unix)]
pub(crate) use std::os::unix::fs::symlink as link_folder;
#[cfg(windows)]
pub(crate) use std::os::windows::fs::symlink_dir as link_folder;

/// Makes the folder and any above it that are missing, for their owner alone.
pub(super) fn make_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(path)
}

/// Options under which a new file is its owner's alone.
pub(super) fn private_file() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    options.mode(0o600);
    options
}

/// Takes from everyone but its owner all rights to the file or folder.
pub(crate) fn make_private(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    std::fs::set_permissions(
        path,
        PermissionsExt::from_mode(if path.is_dir() { 0o700 } else { 0o600 }),
    )?;
    Ok(())
}

/// Whether the file's mode gives others any right to it.
pub(super) fn is_open_to_others(path: &Path) -> io::Result<bool> {
    #[cfg(unix)]
    return Ok(path.metadata()?.permissions().mode() & 0o077 != 0);
    #[cfg(not(unix))]
    Ok(false)
}

/// Makes the folder's entries survive a power cut. Windows cannot open a folder as a file, and NTFS journals them.
pub(super) fn sync_folder(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    File::open(path)?.sync_all()?;
    Ok(())
}
