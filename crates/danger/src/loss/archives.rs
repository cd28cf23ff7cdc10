//! Lists what is in a tar or zip archive, to tell which files unpacking it would overwrite.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use tar::{Archive, Entries};

use crate::disk;

/// How much of a compressed archive is unpacked to find its names. The agent waits meanwhile.
const MAX_INFLATED_BYTES: u64 = 256 * 1024 * 1024;
const MAX_NAMES: usize = 50_000;
/// A zip file's last record is this near its end, since a comment may follow it.
const ZIP_TAIL: u64 = 66 * 1024;

/// Visits each name in the archive at `path`, as far as it can be read.
pub fn each_name(path: &Path, visit: &mut dyn FnMut(&str)) -> Option<()> {
    let mut file = BufReader::new(disk::open(path).ok()?);
    match file.fill_buf().ok()? {
        [b'P', b'K', 3, 4, ..] => each_in_zip(file, visit),
        [0x1f, 0x8b, ..] => {
            let tar = MultiGzDecoder::new(file).take(MAX_INFLATED_BYTES);
            each_in_tar(Archive::new(tar).entries().ok()?, visit)
        }
        _ => each_in_tar(Archive::new(file).entries_with_seek().ok()?, visit),
    }
}

fn each_in_tar(entries: Entries<'_, impl Read>, visit: &mut dyn FnMut(&str)) -> Option<()> {
    for entry in entries.take(MAX_NAMES) {
        visit(&String::from_utf8_lossy(&entry.ok()?.path_bytes()));
    }
    Some(())
}

fn each_in_zip(mut zip: BufReader<File>, visit: &mut dyn FnMut(&str)) -> Option<()> {
    let number =
        |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte));
    let length = zip.get_ref().metadata().ok()?.len();
    zip.seek(SeekFrom::Start(length.saturating_sub(ZIP_TAIL))).ok()?;
    let tail = take(&mut zip, length.min(ZIP_TAIL))?;
    let last = &tail[memchr::memmem::rfind(&tail, b"PK\x05\x06")?..];
    zip.seek(SeekFrom::Start(number(last.get(16..20)?))).ok()?;
    for _ in 0..MAX_NAMES {
        let header = take(&mut zip, 46).filter(|header| header.starts_with(b"PK\x01\x02"))?;
        visit(&String::from_utf8_lossy(&take(&mut zip, number(&header[28..30]))?));
        take(&mut zip, number(&header[30..32]) + number(&header[32..34]))?;
    }
    None
}

fn take(source: &mut impl Read, count: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; count as usize];
    source.read_exact(&mut bytes).ok().map(|()| bytes)
}
