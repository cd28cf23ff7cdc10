//! Microcontroller boards: how to build for one, find it, flash it and read its log.

use std::fs;
use std::path::{Path, PathBuf};

use protocol::{Home, text};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::data_file::{self, Error, Mistake};

const FORMAT_VERSION: u32 = 1;

const BUILT_IN: [&str; 5] = [
    include_str!("../../boards/uno.json"),
    include_str!("../../boards/esp32.json"),
    include_str!("../../boards/esp32-c3.json"),
    include_str!("../../boards/esp32-s3.json"),
    include_str!("../../boards/rp2040.json"),
];

/// One model of board. Whatever of it reaches a command line is checked to be a plain word.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Board {
    pub version: u32,
    pub id: String,
    pub name: String,
    /// Arduino's name for it, perhaps with options.
    pub fqbn: String,
    #[serde(deserialize_with = "vendor_ids")]
    pub usb_vendor_ids: Vec<u16>,
    /// What to press for download mode, if the flashing tool cannot enter that by itself.
    #[serde(rename = "download_mode", deserialize_with = "button")]
    pub button: Option<String>,
    /// Whether its port goes away during a flash, and comes back, perhaps by another name.
    pub re_enumerates: bool,
    pub boot_log_ms: u64,
    pub baud: u32,
    /// Text that it prints only when it has crashed.
    #[serde(default)]
    pub crash_markers: Vec<String>,
    /// With none, it can be built and flashed by arduino-cli or PlatformIO, but not erased.
    #[serde(default)]
    pub chip: Option<Chip>,
    /// The values of `board` in a platformio.ini that mean this board.
    #[serde(default)]
    pub platformio_boards: Vec<String>,
}

/// What the chip's own flashing tool needs to know.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Chip {
    Avr(Avr),
    /// By the name that esptool and ESP-IDF give it.
    Esp(String),
    Rp,
}

/// An AVR behind a serial bootloader, in avrdude's terms.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Avr {
    pub part: String,
    pub programmer: String,
    pub baud: u32,
    /// The flash below the bootloader.
    pub sketch_bytes: u32,
}

impl Board {
    /// Where a person keeps their own boards, each as `ID.json`.
    pub fn folder(home: &Home) -> PathBuf {
        home.path().join("boards")
    }

    /// The person's board of that id, or else the built-in one.
    pub fn load(id: &str, home: &Home) -> Result<Self, Error> {
        let folder = Self::folder(home);
        if let Some(path) = files(&folder).into_iter().find(|path| id_of(path) == id) {
            return Self::read(&path);
        }
        let (boards, _) = Self::all(home);
        boards.iter().find(|board| board.id == id).cloned().ok_or_else(|| {
            let known = Vec::from_iter(boards.iter().map(|board| board.id.as_str())).join(", ");
            let (id, folder) = (text::line(id, 100), folder.display());
            Error::NotFound(format!(
                "there is no board \"{id}\"; give --board one of {known}, or add a file to {folder}"
            ))
        })
    }

    /// Every board, the person's first, and what is wrong with each file that gives none.
    pub fn all(home: &Home) -> (Vec<Self>, Vec<Error>) {
        let files = files(&Self::folder(home));
        let (mut boards, mut errors) = (Vec::new(), Vec::new());
        for path in &files {
            match Self::read(path) {
                Ok(board) => boards.push(board),
                Err(error) => errors.push(error),
            }
        }
        let built_in =
            BUILT_IN.map(|source| Self::parse(source).expect("a test parses every board"));
        // A broken file still hides the board that it was meant to replace.
        let is_replaced = |board: &Self| files.iter().any(|path| id_of(path) == board.id);
        boards.extend(built_in.into_iter().filter(|board| !is_replaced(board)));
        (boards, errors)
    }

    /// Whether `text` is `vendor:architecture:board`, perhaps with `:option=value,...`.
    pub fn is_fqbn(text: &str) -> bool {
        let parts = Vec::from_iter(text.splitn(4, ':'));
        parts.len() >= 3
            && parts[..3].iter().all(|part| is_word(part))
            && parts.get(3).is_none_or(|options| options.split([',', '=']).all(is_word))
    }

    /// Fits it to a port with this USB vendor. Behind a UART chip, an ESP32 that was built to
    /// print on its own USB would never answer.
    pub fn fit_to_port(&mut self, vendor: Option<u16>) {
        const ESPRESSIF: u16 = 0x303a;
        if vendor.is_some_and(|vendor| vendor != ESPRESSIF) {
            self.fqbn = self.fqbn.replace("CDCOnBoot=cdc", "CDCOnBoot=default");
        }
    }

    /// Whether `fqbn` names this board, whatever the options of either.
    pub fn has_fqbn(&self, fqbn: &str) -> bool {
        self.fqbn.split(':').take(3).eq(fqbn.split(':').take(3))
    }

    fn read(path: &Path) -> Result<Self, Error> {
        let is_named_so = |board: Self| match id_of(path) {
            id if id == board.id => Ok(board),
            id => Err(format!("its id is not its name; write \"id\": \"{id}\", or rename it")),
        };
        data_file::read(path, |source| Self::parse(source).and_then(is_named_so))
    }

    fn parse(source: &str) -> Result<Self, String> {
        let if_empty = "start from the example in docs/hardware/toolchains.md";
        data_file::parse(source, FORMAT_VERSION, if_empty, Self::mistake)
    }

    fn mistake(&self) -> Option<Mistake> {
        let is_label = |text: &String| {
            !text.trim().is_empty() && text.len() <= 100 && !text.contains(char::is_control)
        };
        let is_baud = |baud: u32| (300..=4_000_000).contains(&baud);
        let chip_is_sound = match &self.chip {
            Some(Chip::Avr(avr)) => {
                is_word(&avr.part)
                    && is_word(&avr.programmer)
                    && is_baud(avr.baud)
                    && (256..=1 << 20).contains(&avr.sketch_bytes)
                    && avr.sketch_bytes % 16 == 0
            }
            Some(Chip::Esp(name)) => is_word(name),
            Some(Chip::Rp) | None => true,
        };
        let markers = &self.crash_markers;
        let rules = [
            ("id", is_word(&self.id), "use letters, digits, - and _, such as esp32-c3"),
            ("name", is_label(&self.name), "give one line of 1 to 100 bytes"),
            (
                "fqbn",
                Self::is_fqbn(&self.fqbn),
                "give it as `arduino-cli board listall` shows it, such as arduino:avr:uno",
            ),
            (
                "download_mode",
                self.button.as_ref().is_none_or(is_label),
                "say what to press, in one line of 1 to 100 bytes",
            ),
            ("boot_log_ms", (100..=30_000).contains(&self.boot_log_ms), "give 100 to 30000, in ms"),
            ("baud", is_baud(self.baud), "give 300 to 4000000, such as 115200"),
            (
                "crash_markers",
                markers.len() <= 32 && markers.iter().all(is_label),
                "give at most 32, each one line of 1 to 100 bytes",
            ),
            (
                "chip",
                chip_is_sound,
                "give names and a baud rate as avrdude or esptool takes them, and for sketch_bytes \
                 the board's upload.maximum_size",
            ),
        ];
        data_file::first_broken(rules)
    }
}

/// The board files in `folder`, without the hidden ones that editors and macOS leave.
fn files(folder: &Path) -> Vec<PathBuf> {
    let is_board = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
            && !id_of(path).starts_with('.')
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files = Vec::from_iter(entries.map(|entry| entry.path()).filter(is_board));
    files.sort();
    files
}

fn id_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn is_word(text: &str) -> bool {
    text.len() <= 64
        && text.starts_with(|first: char| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn vendor_ids<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<u16>, D::Error> {
    let parse = |id: &serde_json::Value| {
        let digits =
            id.as_str().map(|id| id.trim_start_matches("0x")).filter(|digits| digits.len() == 4);
        digits.and_then(|digits| u16::from_str_radix(digits, 16).ok()).ok_or_else(|| {
            D::Error::custom("write each vendor id as four hex digits in quotes, such as \"2341\",")
        })
    };
    Vec::deserialize(from)?.iter().map(parse).collect()
}

fn button<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum DownloadMode {
        Automatic,
        Button(String),
    }
    match DownloadMode::deserialize(serde_json::Value::deserialize(from)?) {
        Ok(DownloadMode::Automatic) => Ok(None),
        Ok(DownloadMode::Button(what)) => Ok(Some(what)),
        Err(_) => Err(D::Error::custom(
            "write \"automatic\" or {\"button\": \"what to press\"} for download_mode",
        )),
    }
}

#[cfg(test)]
mod tests;
