//! Goes through the files of a tar or zip archive, without unpacking to disk.

use std::io::{self, BufReader, Cursor, Read, Seek};

use jiff::Timestamp;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::location::Location;
use crate::unpack::{self, ByteCounts, Stream};
use crate::walk::Walker;
use crate::{DumpError, limits};

impl Walker<'_> {
    pub(super) fn tar(&mut self, location: &Location, stream: Stream) -> Result<(), DumpError> {
        let Stream { text, counts, layers, .. } = stream;
        let mut archive = tar::Archive::new(NoEof(text));
        for entry in archive.entries().map_err(|error| location.error(error))? {
            let entry = entry.map_err(|error| location.error(error))?;
            let header = entry.header();
            let written = header.mtime().ok().and_then(|time| time.try_into().ok());
            let written = written.and_then(|time| Timestamp::from_second(time).ok());
            if header.entry_type().is_file()
                && let Some(inner) = location.inner(&String::from_utf8_lossy(&entry.path_bytes()))
            {
                let open = || Stream::within(entry, counts.clone(), layers + 1);
                self.member(&Location { written, ..inner }, open)?;
            }
        }
        // A gzip checksum comes last.
        let NoEof(mut rest) = archive.into_inner();
        io::copy(&mut rest, &mut io::sink()).map(drop).map_err(|error| location.error(error))
    }

    pub(super) fn zip(&mut self, location: &Location, stream: Stream) -> Result<(), DumpError> {
        let Stream { text, counts, layers, file, .. } = stream;
        if let Some(file) = file {
            return self.zip_members(location, BufReader::new(file), &counts, layers);
        }
        let mut bytes = Vec::new();
        let limit = limits::PIPED_ZIP_BYTES;
        // Memory is taken only as it is filled, whereas doubling would overshoot the limit.
        bytes.try_reserve_exact(limit).ok();
        text.take(limit as u64).read_to_end(&mut bytes).map_err(|error| location.error(error))?;
        if bytes.len() == limit {
            return Err(location.error(format!(
                "a zip archive of over {} MiB has to be a file of its own",
                limit / limits::MIB
            )));
        }
        self.zip_members(location, Cursor::new(bytes), &counts, layers)
    }

    fn zip_members(
        &mut self,
        location: &Location,
        file: impl Read + Seek,
        counts: &ByteCounts,
        layers: usize,
    ) -> Result<(), DumpError> {
        let mut archive = ZipArchive::new(file).map_err(|error| match error {
            ZipError::InvalidArchive(_) => {
                location.error(format!("the zip archive is damaged or was cut short ({error})"))
            }
            other => location.error(other),
        })?;
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(|error| location.error(error))?;
            let name =
                entry.is_file().then(|| String::from_utf8_lossy(entry.name_raw()).into_owned());
            drop(entry);
            if let Some(inner) = name.and_then(|name| location.inner(&name)) {
                let archive = &mut archive;
                self.member(&inner, move || {
                    let entry = archive.by_index(index).map_err(io::Error::other)?;
                    Stream::within(counts.unpacking(entry), counts.clone(), layers + 1)
                })?;
            }
        }
        Ok(())
    }
}

/// A tar archive says where it ends, so the end of its file is never reached.
struct NoEof<R>(R);

impl<R: Read> Read for NoEof<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match self.0.read(into)? {
            0 if !into.is_empty() => Err(unpack::cut_short()),
            count => Ok(count),
        }
    }
}
