//! Packs one platform's archive. The same files give the same bytes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{Platform, repository};

/// What goes in beside `bin/`, at its place in the repository, so that the docs' paths hold.
const BESIDE: [&str; 8] =
    ["LICENSE", "README.md", "completions", "docs", "examples", "k9s", "rbac", "schemas"];
/// 2020-01-01, since tar warns of a file from 1970.
const MODIFIED: u64 = 1_577_836_800;

/// Always a plain file: krew refuses an archive with a link in it.
struct Entry {
    name: String,
    source: PathBuf,
    mode: u32,
}

/// The archive gets its name once it is whole.
pub fn write(out: &Path, platform: Platform, executables: &[PathBuf]) -> Result<PathBuf> {
    let (top, mut entries) = (platform.folder(), Vec::new());
    for source in executables.iter().cloned() {
        let name = source.file_name().unwrap_or_default().to_string_lossy();
        entries.push(Entry { name: format!("{top}/bin/{name}"), source, mode: 0o755 });
    }
    for name in BESIDE {
        collect(repository().join(name), format!("{top}/{name}"), &mut entries)?;
    }
    entries.sort_by(|one, other| one.name.cmp(&other.name));

    let path = out.join(platform.archive());
    let write = || -> Result<()> {
        fs::create_dir_all(out)?;
        let draft = tempfile::Builder::new().make_in(out, |path| File::create_new(path))?;
        let pack = if platform.is_windows() { zip } else { tar };
        pack(&entries, draft.as_file())?;
        Ok(draft.persist(&path).map(drop)?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

fn collect(source: PathBuf, name: String, entries: &mut Vec<Entry>) -> Result<()> {
    if !source.is_dir() {
        entries.push(Entry { name, source, mode: 0o644 });
        return Ok(());
    }
    for child in fs::read_dir(&source)? {
        let child = child?.file_name().to_string_lossy().into_owned();
        if !child.starts_with('.') {
            collect(source.join(&child), format!("{name}/{child}"), entries)?;
        }
    }
    Ok(())
}

impl Entry {
    fn open(&self) -> Result<File> {
        File::open(&self.source).with_context(|| format!("cannot read {}", self.source.display()))
    }
}

fn tar(entries: &[Entry], file: &File) -> Result<()> {
    let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::default()));
    for entry in entries {
        let (source, mut header) = (entry.open()?, tar::Header::new_gnu());
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(source.metadata()?.len());
        header.set_mode(entry.mode);
        header.set_mtime(MODIFIED);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, &entry.name, source)?;
    }
    Ok(archive.into_inner()?.finish()?.flush()?)
}

fn zip(entries: &[Entry], file: &File) -> Result<()> {
    let mut archive = ZipWriter::new(file);
    for entry in entries {
        archive
            .start_file(&entry.name, SimpleFileOptions::default().unix_permissions(entry.mode))?;
        io::copy(&mut entry.open()?, &mut archive)?;
    }
    Ok(archive.finish()?.flush()?)
}
