//! Writes a file under its name in one step, so that an interruption leaves no part of it.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// `mode` gives the permissions on Unix, before the umask.
pub(super) fn write(path: &Path, contents: &[u8], mode: u32, replace: bool) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    if write_unnamed(path, contents, mode, replace).is_ok() {
        return Ok(());
    }
    let mut options = OpenOptions::new();
    options.write(true).create_new(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    #[cfg(not(unix))]
    let _ = mode;
    let mut file = tempfile::Builder::new().make_in(folder_of(path), |path| options.open(path))?;
    file.write_all(contents)?;
    file.as_file().sync_all()?;
    let named = if replace { file.persist(path) } else { file.persist_noclobber(path) };
    named.map(drop::<File>).map_err(|error| error.error)
}

/// A file opened with `O_TMPFILE` has no name while it is written, and goes with the process. Not
/// every file system has that.
#[cfg(target_os = "linux")]
fn write_unnamed(path: &Path, contents: &[u8], mode: u32, replace: bool) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let mut file = File::from(open(folder_of(path), flags, Mode::from_raw_mode(mode))?);
    file.write_all(contents)?;
    file.sync_all()?;
    let unnamed = format!("/proc/self/fd/{}", file.as_raw_fd());
    let link = |path: &Path| Ok(linkat(CWD, &unnamed, CWD, path, AtFlags::SYMLINK_FOLLOW)?);
    match link(path) {
        // A link replaces nothing, so that takes a rename.
        Err(_) if replace => {
            let linked = tempfile::Builder::new().make_in(folder_of(path), link)?;
            linked.persist(path).map_err(|error| error.error)
        }
        outcome => outcome,
    }
}
