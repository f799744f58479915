//! Writes files for the user, whole or not at all.

mod atomic;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot write {}: {source}", .path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{} is not a plain file, so nothing was written", .0.display())]
    NotPlain(PathBuf),
    #[error("{} exists and differs, so nothing was written; choose another place, or add --yes to replace it", .0.display())]
    Exists(PathBuf),
    #[error("{} exists, so nothing was written; choose another name, or add --yes to replace it", .0.display())]
    Taken(PathBuf),
    #[error("{} is also an input, so nothing was written; choose another name", .0.display())]
    Input(PathBuf),
}

/// Writes `(name, contents)` pairs into a folder. No name can lead out of it.
pub fn write_all(
    folder: &Path,
    files: &[(String, String)],
    replace: bool,
) -> Result<Vec<PathBuf>, Error> {
    let paths: Vec<_> = files.iter().map(|(name, _)| folder.join(safe_name(name))).collect();
    for (path, (_, contents)) in paths.iter().zip(files) {
        require_plain(path)?;
        let is_same = fs::read(path).is_ok_and(|present| present == contents.as_bytes());
        if path.symlink_metadata().is_ok() && !is_same && !replace {
            return Err(Error::Exists(path.clone()));
        }
    }
    fs::create_dir_all(folder).map_err(|source| Error::Io { path: folder.to_owned(), source })?;
    for (path, (_, contents)) in paths.iter().zip(files) {
        // The umask decides who may read it.
        atomic::write(path, contents.as_bytes(), 0o666, true)
            .map_err(|source| Error::Io { path: path.clone(), source })?;
    }
    Ok(paths)
}

/// A rename would replace a device or a pipe, and reading one may never end.
pub fn require_plain(path: &Path) -> Result<(), Error> {
    match fs::metadata(path) {
        Ok(target) if !target.is_file() => Err(Error::NotPlain(path.to_owned())),
        _ => Ok(()),
    }
}

/// No consent covers the loss of a file that the same command reads.
pub fn require_apart<'a>(
    path: &Path,
    inputs: impl IntoIterator<Item = &'a PathBuf>,
) -> Result<(), Error> {
    let Ok(own) = path.canonicalize() else { return Ok(()) };
    match inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == own)) {
        true => Err(Error::Input(path.to_owned())),
        false => Ok(()),
    }
}

/// Writes a file that only its owner may read, in place of any that is there.
pub fn write_private(path: &Path, contents: &str) -> Result<(), Error> {
    save_private(path, contents.as_bytes(), true)
}

/// Fails now as [`save_private`] would later.
pub fn check_private(path: &Path, replace: bool) -> Result<(), Error> {
    require_free(path, replace)?;
    let folder = atomic::folder_of(path);
    tempfile::tempfile_in(folder).map(drop).map_err(|error| {
        // That error may name a temporary file.
        let source = folder.metadata().err().unwrap_or(error.kind().into());
        Error::Io { path: path.to_owned(), source }
    })
}

/// Writes a file that only its owner may read. It gets its name once it is whole.
pub fn save_private(path: &Path, contents: &[u8], replace: bool) -> Result<(), Error> {
    check_private(path, replace)?;
    atomic::write(path, contents, 0o600, replace)
        .map_err(|source| Error::Io { path: path.to_owned(), source })
}

fn require_free(path: &Path, replace: bool) -> Result<(), Error> {
    require_plain(path)?;
    if !replace && path.symlink_metadata().is_ok() {
        return Err(Error::Taken(path.to_owned()));
    }
    Ok(())
}

/// Saves text in a new temporary file that only its owner may read, and that outlives the process.
pub fn keep_private(name: &str, contents: &str) -> Result<PathBuf, Error> {
    let write = || {
        let mut file = NamedTempFile::with_suffix(format!("-{}", safe_name(name)))?;
        file.write_all(contents.as_bytes())?;
        file.as_file().sync_all()?;
        file.keep().map(|(_, path)| path).map_err(|error| error.error)
    };
    write().map_err(|source| Error::Io { path: std::env::temp_dir(), source })
}

/// A file name with no separator and no leading dot.
pub fn safe_name(name: &str) -> String {
    let kept =
        name.chars().map(|c| if c.is_ascii_alphanumeric() || "-.".contains(c) { c } else { '_' });
    kept.skip_while(|c| *c == '.').collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_in_its_folder_and_replaces_only_with_consent() {
        let folder = tempfile::tempdir().unwrap();
        let file = |contents: &str| [("../a.yaml".to_owned(), contents.to_owned())];
        let path = folder.path().join("_a.yaml");
        assert_eq!(
            write_all(folder.path(), &file("one"), false).unwrap(),
            std::slice::from_ref(&path)
        );
        write_all(folder.path(), &file("one"), false).unwrap();
        assert!(matches!(write_all(folder.path(), &file("two"), false), Err(Error::Exists(_))));
        assert_eq!(fs::read_to_string(&path).unwrap(), "one");
        write_all(folder.path(), &file("two"), true).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "two");
    }
}
