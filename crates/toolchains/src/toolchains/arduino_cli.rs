//! arduino-cli, with whatever cores the person has installed.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use profiles::Chip;

use super::sketch::{self, Sketch};
use super::{Clues, Found, Job, Kind, Toolchain};
use crate::chip;
use crate::programs::Program;
use crate::step::Step;

static PROGRAM: Program = Program {
    names: &["arduino-cli"],
    install: "install it from https://arduino.github.io/arduino-cli, and then the board's core, \
              such as with `arduino-cli core install arduino:avr`",
};

pub static KIND: Kind = Kind {
    name: "arduino-cli",
    programs: &[&PROGRAM],
    mark: sketch::MARK,
    recognises: sketch::recognises,
    open,
};

#[derive(Debug)]
struct ArduinoCli {
    sketch: Sketch,
    /// Whether a copy of the source files is all that the build needs. A profile downloads the
    /// platform that it names, and other cores have hooks that read more: the ESP32's passes
    /// build_opt.h to the compiler as options, and those can run programs.
    builds_a_copy: bool,
}

fn open(clues: &Clues) -> Result<Found> {
    let (sketch, board, port) = Sketch::open(clues)?;
    let builds_a_copy = board.fqbn.starts_with("arduino:avr:") && sketch.profile.is_none();
    Ok(Found { board, port, toolchain: Arc::new(ArduinoCli { sketch, builds_a_copy }) })
}

impl ArduinoCli {
    fn step(&self, verb: &str, job: &Job) -> Step {
        let step = Step::new(&PROGRAM)
            .variable("ARDUINO_LOCALE", "en")
            .variable("ARDUINO_UPDATER_ENABLE_NOTIFICATION", "false")
            .arg(verb)
            .arg("--no-color");
        match &self.sketch.profile {
            Some(profile) => step.arg(format!("--profile={profile}")),
            None => step.option("--fqbn", &job.board.fqbn),
        }
    }

    fn folder(&self, job: &Job) -> PathBuf {
        if self.builds_a_copy { self.sketch.copy_folder(job) } else { job.folder.into() }
    }

    fn upload(&self, job: &Job, port: &str) -> Step {
        // With --protocol, it would refuse a port that its own discovery does not list.
        self.step("upload", job).option("--port", port).arg("--verify")
    }
}

impl Toolchain for ArduinoCli {
    fn runs_own_scripts(&self) -> bool {
        !(self.builds_a_copy && self.sketch.is_apart)
    }

    fn compile(&self, job: &Job) -> Result<Step> {
        if self.builds_a_copy {
            self.sketch.copy(job)?;
        } else {
            sketch::check_name(job.folder)?;
            sketch::sources(job)?;
        }
        let step = self.step("compile", job).option("--warnings", "all");
        Ok(step.option("--build-path", sketch::output(job)).arg(self.folder(job)))
    }

    fn copies(&self, job: &Job) -> Vec<PathBuf> {
        self.sketch.copies(job)
    }

    fn size_patterns(&self) -> &'static [&'static str] {
        sketch::SIZE_PATTERNS
    }

    fn flash(&self, job: &Job, port: &str) -> Result<Step> {
        Ok(self.upload(job, port).option("--input-dir", sketch::output(job)).arg(self.folder(job)))
    }

    fn erase(&self, job: &Job, port: &str) -> Result<Step> {
        match &job.board.chip {
            // The core has its own avrdude, which is not on PATH.
            Some(Chip::Avr(avr)) if self.sketch.profile.is_none() => Ok(self
                .upload(job, port)
                .option("--input-file", chip::blank_image(avr, &job.build)?)),
            _ => chip::erase(job.board, port, &job.build),
        }
    }
}
