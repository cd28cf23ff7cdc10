//! Lists what is in a tar or zip archive, to tell which files unpacking it would overwrite.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use crate::disk;
use crate::inflate::Inflated;

/// How much of a compressed archive is unpacked to find its names. The agent waits meanwhile.
const MAX_INFLATED_BYTES: u64 = 256 * 1024 * 1024;
const MAX_NAMES: usize = 50_000;
const MAX_NAME_BYTES: u64 = 64 * 1024;
const TAR_BLOCK: u64 = 512;
/// A zip file's last record is this near its end, since a comment may follow it.
const ZIP_TAIL: u64 = 66 * 1024;

/// Visits each name in the archive at `path`, as far as it can be read.
pub fn each_name(path: &Path, visit: &mut dyn FnMut(&str)) -> Option<()> {
    let mut file = BufReader::new(disk::open(path).ok()?);
    match file.fill_buf().ok()? {
        [b'P', b'K', 3, 4, ..] => each_in_zip(file, visit),
        [0x1f, 0x8b, ..] => {
            let tar = Inflated::gzip(file).ok()?.take(MAX_INFLATED_BYTES);
            each_in_tar(
                tar,
                |tar, bytes| io::copy(&mut tar.take(bytes), &mut io::sink()).map(drop),
                visit,
            )
        }
        _ => each_in_tar(file, |tar, bytes| tar.seek_relative(bytes as i64), visit),
    }
}

fn each_in_tar<R: Read>(
    mut tar: R,
    skip: fn(&mut R, u64) -> io::Result<()>,
    visit: &mut dyn FnMut(&str),
) -> Option<()> {
    let mut long_name = None;
    for _ in 0..MAX_NAMES {
        let header = take(&mut tar, TAR_BLOCK)?;
        let size = u64::from_str_radix(text(&header[124..136]).trim(), 8).ok()?;
        let padded = size.next_multiple_of(TAR_BLOCK);
        // GNU and POSIX each put a long name in an entry before the file's own.
        if let kind @ (b'L' | b'x') = header[156] {
            let data = text(&take(&mut tar, padded.min(MAX_NAME_BYTES))?);
            let in_records =
                || data.lines().find_map(|line| line.split_once(' ')?.1.strip_prefix("path="));
            long_name = if kind == b'L' { Some(&*data) } else { in_records() }.map(String::from);
            skip(&mut tar, padded.saturating_sub(MAX_NAME_BYTES)).ok()?;
            continue;
        }
        let folder = if &header[257..263] == b"ustar\0" { &header[345..500] } else { &[] };
        visit(
            &long_name
                .take()
                .unwrap_or_else(|| format!("{}/{}", text(folder), text(&header[..100]))),
        );
        skip(&mut tar, padded).ok()?;
    }
    None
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
        visit(&text(&take(&mut zip, number(&header[28..30]))?));
        take(&mut zip, number(&header[30..32]) + number(&header[32..34]))?;
    }
    None
}

fn take(source: &mut impl Read, count: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; count as usize];
    source.read_exact(&mut bytes).ok().map(|()| bytes)
}

/// The text before any NUL.
fn text(field: &[u8]) -> String {
    String::from_utf8_lossy(field.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}
