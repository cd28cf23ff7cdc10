//! Debian's arduino-builder and AVR core, with avrdude.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use profiles::{Avr, Chip};

use super::sketch::{self, Sketch};
use super::{Clues, Found, Job, Kind, Toolchain};
use crate::chip;
use crate::programs::Program;
use crate::step::Step;

static PROGRAM: Program = Program {
    names: &["arduino-builder"],
    install: "on Debian or Ubuntu run `sudo apt install arduino-builder arduino-core-avr avrdude`, \
              and elsewhere use arduino-cli",
};

pub static KIND: Kind = Kind {
    name: "arduino-builder",
    programs: &[&PROGRAM, &chip::AVRDUDE],
    mark: sketch::MARK,
    recognises: sketch::recognises,
    open,
};

#[derive(Debug)]
struct ArduinoBuilder {
    sketch: Sketch,
    avr: Avr,
}

fn open(clues: &Clues) -> Result<Found> {
    let (sketch, board, port) = Sketch::open(clues)?;
    let avr = match &board.chip {
        Some(Chip::Avr(avr)) if board.fqbn.starts_with("arduino:avr:") => avr.clone(),
        _ => bail!(
            "arduino-builder has only Arduino's AVR boards, each with a \"chip\" in its file; for \
             {}, install arduino-cli and give --toolchain arduino-cli",
            board.id
        ),
    };
    Ok(Found { board, port, toolchain: Arc::new(ArduinoBuilder { sketch, avr }) })
}

impl Toolchain for ArduinoBuilder {
    /// It sees only a copy of the source files, and the AVR core's recipes have no hooks.
    fn runs_own_scripts(&self) -> bool {
        !self.sketch.is_apart
    }

    fn compile(&self, job: &Job) -> Result<Step> {
        let main = self.sketch.copy(job)?.join(format!("{}.ino", self.sketch.name));
        let output = sketch::output(job);
        // It would go on compiling its own copy of a file that has been deleted.
        sketch::remove(&output.join("sketch"))?;
        std::fs::create_dir_all(&output)?;

        let step = Step::new(&PROGRAM)
            .arg("-compile")
            .option("-fqbn", &job.board.fqbn)
            .option("-warnings", "all")
            .option("-build-path", output)
            .option("-hardware", "/usr/share/arduino-builder")
            .option("-hardware", "/usr/share/arduino/hardware")
            .option("-tools", "/usr/bin")
            // Debian's core does not compile without it.
            .option("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__");
        let sketchbook = env::home_dir().map(|user| user.join("Arduino/libraries"));
        let libraries = sketchbook.into_iter().chain(["/usr/share/arduino/libraries".into()]);
        let usable = libraries.filter(|folder| folder.is_dir());
        Ok(usable.fold(step, |step, folder| step.option("-libraries", folder)).arg(main))
    }

    fn copies(&self, job: &Job) -> Vec<PathBuf> {
        self.sketch.copies(job)
    }

    fn size_patterns(&self) -> &'static [&'static str] {
        sketch::SIZE_PATTERNS
    }

    fn flash(&self, job: &Job, port: &str) -> Result<Step> {
        let image = sketch::output(job).join(format!("{}.ino.hex", self.sketch.name));
        Ok(chip::avrdude(&self.avr, port, &image))
    }
}
