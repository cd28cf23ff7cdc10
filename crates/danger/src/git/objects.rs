//! Reads git's objects, loose or packed, as `gitformat-pack(5)` describes them.

use std::fs::{self, File};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flate2::bufread::ZlibDecoder;

use super::bytes::{Bytes, hex};
use super::{pointed_to, text_of};
use crate::disk;

/// How much is unpacked in all. Each object also counts as `OBJECT_COST`, which bounds their number.
const MAX_BYTES: usize = 64 * 1024 * 1024;
const OBJECT_COST: usize = 2048;
const MAX_PACKS: usize = 256;
/// The types of a packed object that is stored as changes to another, by how it names that one.
const OFFSET_DELTA: u32 = 6;
const NAME_DELTA: u32 = 7;
/// In a pack's index, where the counts by first byte start, and where the names do.
const COUNTS: u64 = 8;
const NAMES: u64 = COUNTS + 256 * 4;

pub struct Objects {
    /// The repository's own, then those that it borrows from.
    folders: Vec<PathBuf>,
    /// The index file of each pack.
    packs: Vec<PathBuf>,
    room: usize,
}

impl Objects {
    pub fn in_folder(folder: &Path) -> Self {
        let borrowed = text_of(&folder.join("info/alternates"));
        let borrowed = borrowed.lines().take(8).filter_map(|line| pointed_to(folder, line));
        let folders = Vec::from_iter([folder.to_owned()].into_iter().chain(borrowed));
        let files = folders.iter().flat_map(|folder| fs::read_dir(folder.join("pack"))).flatten();
        let packs = files.flatten().map(|file| file.path());
        let packs = packs.filter(|file| file.extension().is_some_and(|ending| ending == "idx"));
        Self { packs: packs.take(MAX_PACKS).collect(), folders, room: MAX_BYTES }
    }

    /// The content of the object called `name`.
    pub fn read(&mut self, name: &[u8]) -> Option<Vec<u8>> {
        let (first, rest) = name.split_at_checked(1)?;
        let loose = |folder: &PathBuf| disk::open(&folder.join(hex(first)).join(hex(rest))).ok();
        if let Some(file) = self.folders.iter().find_map(loose) {
            let object = self.inflate(file)?;
            return Some(object[memchr::memchr(0, &object)? + 1..].to_vec());
        }
        let holding = |index: &PathBuf| Some((index.clone(), offset_in(index, name)?));
        let (index, mut offset) = self.packs.iter().find_map(holding)?;
        let (pack, mut deltas) = (disk::open(&index.with_extension("pack")).ok()?, Vec::new());
        let base = loop {
            let mut header = Vec::new();
            at(&pack, offset)?.take(64).read_to_end(&mut header).ok()?;
            let mut rest = Bytes(&header);
            let kind = u32::from(header.first()? >> 4 & 7);
            while rest.number(1)? >= 128 {}
            let base = match kind {
                OFFSET_DELTA => Some(offset.checked_sub(rest.varint()? as u64)?),
                NAME_DELTA => Some(offset_in(&index, rest.take(name.len())?)?),
                _ => None,
            };
            let data = self.inflate(at(&pack, offset + (header.len() - rest.0.len()) as u64)?)?;
            let Some(base) = base else { break data };
            deltas.push(data);
            offset = base;
        };
        deltas.iter().rev().try_fold(base, |base, delta| self.apply(&base, Bytes(delta)))
    }

    fn inflate(&mut self, file: impl Read) -> Option<Vec<u8>> {
        let mut data = Vec::new();
        ZlibDecoder::new(BufReader::new(file))
            .take(self.room as u64)
            .read_to_end(&mut data)
            .ok()?;
        self.spend(data.len() + OBJECT_COST).map(|()| data)
    }

    /// Counts `bytes` of memory against the limit.
    pub fn spend(&mut self, bytes: usize) -> Option<()> {
        self.room.checked_sub(bytes).map(|room| self.room = room)
    }

    fn apply(&mut self, base: &[u8], mut delta: Bytes<'_>) -> Option<Vec<u8>> {
        // It starts with the sizes of the base and of the result.
        for _ in 0..2 {
            while delta.number(1)? >= 128 {}
        }
        let mut result = Vec::new();
        while let Some(step) = delta.number(1) {
            let piece = if step < 128 {
                delta.take(step as usize)?
            } else {
                // Its low bits say which bytes of a start and of a length follow.
                let mut fields = 0_u64;
                for bit in (0..7).filter(|bit| step >> bit & 1 == 1) {
                    fields |= u64::from(delta.number(1)?) << (8 * bit);
                }
                let (start, length) = (fields as u32 as usize, (fields >> 32) as usize);
                base.get(start..)?.get(..if length == 0 { 0x10000 } else { length })?
            };
            self.spend(piece.len())?;
            result.extend(piece);
        }
        Some(result)
    }
}

fn at(mut file: &File, offset: u64) -> Option<&File> {
    file.seek(SeekFrom::Start(offset)).ok().map(|_| file)
}

/// Where the object called `name` starts in the pack that `index` lists.
fn offset_in(index: &Path, name: &[u8]) -> Option<u64> {
    let index = disk::open(index).ok()?;
    let read = |offset, length| {
        let mut bytes = vec![0; length];
        at(&index, offset)?.read_exact(&mut bytes).ok().map(|()| bytes)
    };
    let number = |offset, length| {
        Some(read(offset, length)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    };
    let (count, name_bytes) = (number(NAMES - 4, 4)?, name.len() as u64);
    let (mut low, mut high) = (0, number(COUNTS + 4 * u64::from(name[0]), 4)?);
    while low < high {
        let middle = low.midpoint(high);
        match read(NAMES + middle * name_bytes, name.len())?[..].cmp(name) {
            std::cmp::Ordering::Less => low = middle + 1,
            std::cmp::Ordering::Greater => high = middle,
            std::cmp::Ordering::Equal => {
                // After the names come checksums, offsets, and those offsets that need 8 bytes.
                let offsets = NAMES + count * (name_bytes + 4);
                let offset = number(offsets + 4 * middle, 4)?;
                return match offset.checked_sub(1 << 31) {
                    Some(large) => number(offsets + 4 * count + 8 * large, 8),
                    None => Some(offset),
                };
            }
        }
    }
    None
}
