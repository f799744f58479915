//! A log that somebody saved: plain or gzipped, in UTF-8 or as PowerShell's UTF-16.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use unstuck_dump::{is_stdin, to_utf8};

use super::Digest;

/// Far more than a kubelet keeps, and an end to an archive that unpacks without one.
const LARGEST: u64 = 8 << 30;

/// One digest of all the files, or `None` for no file.
pub fn read(paths: &[PathBuf]) -> Result<Option<Digest>, String> {
    let mut digest = None::<Digest>;
    for path in paths {
        let name =
            if is_stdin(path) { "standard input".into() } else { path.display().to_string() };
        add(path, digest.get_or_insert_default())
            .map_err(|error| format!("cannot read {name}: {error}"))?;
    }
    Ok(digest)
}

fn add(path: &Path, digest: &mut Digest) -> io::Result<()> {
    let mut bytes: Box<dyn BufRead> = match is_stdin(path) {
        true => Box::new(io::stdin().lock()),
        false => Box::new(BufReader::new(File::open(path)?)),
    };
    if bytes.fill_buf()?.starts_with(b"\x1f\x8b") {
        bytes = Box::new(BufReader::new(MultiGzDecoder::new(bytes)));
    }
    let text = to_utf8(bytes);
    let mut text = BufReader::new(text.take(LARGEST));
    let before = (digest.lines, digest.last_words.clone());
    digest.read(&mut text)?;
    if text.get_ref().limit() == 0 {
        return Err(io::Error::other("it is larger than 8 GiB; give its last part"));
    }
    if before == (digest.lines, digest.last_words.clone()) {
        return Err(io::Error::other(
            "it has no line of the operator's log; save one with `kubectl logs`",
        ));
    }
    Ok(())
}
