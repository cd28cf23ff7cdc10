//! ESP-IDF. Its CMake files are the project's own code.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};
use profiles::{Board, Chip};
use support::text_file;

use super::{Clues, Found, Job, Kind, Toolchain};
use crate::chip;
use crate::programs::Program;
use crate::step::Step;

static PROGRAM: Program = Program {
    names: &["idf.py"],
    install: "install ESP-IDF, and start this from a shell that has run its export script",
};

pub static KIND: Kind = Kind {
    name: "esp-idf",
    programs: &[&PROGRAM, &chip::ESPTOOL],
    mark: "a CMakeLists.txt that includes ESP-IDF's project.cmake",
    recognises,
    open,
};

#[derive(Debug)]
struct EspIdf {
    target: String,
}

fn recognises(folder: &Path) -> bool {
    text_file::read(&folder.join("CMakeLists.txt"))
        .is_ok_and(|cmake| cmake.contains("cmake/project.cmake"))
}

fn open(clues: &Clues) -> Result<Found> {
    let settings = clues.read("sdkconfig")?.or(clues.read("sdkconfig.defaults")?);
    let mut lines = settings.iter().flat_map(|settings| settings.lines());
    let target = lines.find_map(|line| line.trim().strip_prefix("CONFIG_IDF_TARGET="));
    let is =
        |board: &Board, name: &str| matches!(&board.chip, Some(Chip::Esp(chip)) if chip == name);
    let board = clues.board("sdkconfig", target.map(|quoted| quoted.trim_matches('"')), is)?;
    let Some(Chip::Esp(target)) = board.chip.clone() else {
        bail!("ESP-IDF cannot build for {}; give --board an ESP32 of some kind", board.id);
    };
    Ok(Found { board, port: None, toolchain: Arc::new(EspIdf { target }) })
}

impl Toolchain for EspIdf {
    fn compile(&self, job: &Job) -> Result<Step> {
        Ok(Step::new(&PROGRAM)
            .option("-C", job.folder)
            .option("-B", &job.build)
            // Unlike `set-target`, this refuses to replace an sdkconfig for another chip.
            .arg(format!("-DIDF_TARGET={}", self.target))
            .arg("build"))
    }

    fn size_patterns(&self) -> &'static [&'static str] {
        &[r"binary size (?<flash_used>0x\w+) bytes\. Smallest app partition is (?<flash_max>0x\w+)"]
    }

    /// `idf.py flash` would build again first. The build lists its images in flash_args.
    fn flash(&self, _job: &Job, port: &str) -> Result<Step> {
        Ok(chip::esptool(&self.target, port)
            .option("--baud", "460800")
            .arg("write_flash")
            .arg("@flash_args"))
    }
}
