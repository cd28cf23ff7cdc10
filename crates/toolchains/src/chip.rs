//! The chip makers' own flashing tools, which several toolchains share.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ihex::Record;
use profiles::{Avr, Board, Chip};

use crate::programs::Program;
use crate::step::Step;

pub static AVRDUDE: Program =
    Program { names: &["avrdude"], install: "install your system's avrdude package" };
pub static ESPTOOL: Program =
    Program { names: &["esptool", "esptool.py"], install: "run `pipx install esptool`" };
static PICOTOOL: Program =
    Program { names: &["picotool"], install: "install Raspberry Pi's picotool, 2.1 or later" };

/// Writes and verifies an Intel hex file through an AVR's bootloader.
pub fn avrdude(avr: &Avr, port: &str, image: &Path) -> Step {
    Step::new(&AVRDUDE)
        .option("-p", &avr.part)
        .option("-c", &avr.programmer)
        .option("-b", avr.baud.to_string())
        .option("-P", port)
        .arg("-D")
        // With the format at its end, a colon in the path is only a colon.
        .option("-U", format!("flash:w:{}:i", image.display()))
}

pub fn esptool(chip: &str, port: &str) -> Step {
    Step::new(&ESPTOOL).option("--chip", chip).option("--port", port)
}

/// Erases the board's flash. `folder` takes any file that this needs.
pub fn erase(board: &Board, port: &str, folder: &Path) -> Result<Step> {
    match &board.chip {
        Some(Chip::Avr(avr)) => Ok(avrdude(avr, port, &blank_image(avr, folder)?)),
        // esptool 5 prefers a hyphen, which 4 does not know.
        Some(Chip::Esp(chip)) => Ok(esptool(chip, port).arg("erase_flash")),
        Some(Chip::Rp) => Ok(Step::new(&PICOTOOL).arg("erase").arg("-a")),
        None => bail!("the board {} names no chip; add \"chip\" to its file to erase it", board.id),
    }
}

/// picotool erases the one board that is in BOOTSEL mode, and refuses if there are several. Such a
/// board has no port, so while the named port is on USB, any board that it finds is another.
pub fn check_is_reachable(chip: Option<&Chip>, port: &str, is_on_usb: bool) -> Result<()> {
    ensure!(
        !(matches!(chip, Some(Chip::Rp)) && is_on_usb),
        "the board on {port} is not in BOOTSEL mode, so picotool could only erase another; hold \
         BOOTSEL while you plug it in, then try again"
    );
    Ok(())
}

/// Optiboot answers "done" to a chip erase and erases nothing, so every page is overwritten.
pub fn blank_image(avr: &Avr, folder: &Path) -> Result<PathBuf> {
    let mut flash = vec![0xff; avr.sketch_bytes as usize];
    // avrdude 6 drops trailing 0xff, which would be everything. These jumps to themselves also
    // keep the chip from running on into the bootloader; two, as 0xffff may skip one.
    flash.splice(flash.len() - 4.., [0xff, 0xcf, 0xff, 0xcf]);

    let mut records = Vec::new();
    for (bank, bytes) in (0..).zip(flash.chunks(1 << 16)) {
        records.push(Record::ExtendedLinearAddress(bank));
        let rows = (0..=u16::MAX).step_by(16).zip(bytes.chunks(16));
        records.extend(rows.map(|(offset, row)| Record::Data { offset, value: row.to_vec() }));
    }
    records.push(Record::EndOfFile);

    let path = folder.join("blank.hex");
    let image = ihex::create_object_file_representation(&records)?;
    // A flash that is under way may be reading it.
    if fs::read_to_string(&path).ok().as_ref() != Some(&image) {
        fs::write(&path, image).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_rp2040_that_still_has_its_port_is_not_the_one_that_picotool_would_erase() {
        let (rp, esp) = (Chip::Rp, Chip::Esp("esp32".into()));
        let may_erase =
            |(chip, is_on_usb)| check_is_reachable(Some(chip), "COM5", is_on_usb).is_ok();
        assert_eq!([(&rp, true), (&rp, false), (&esp, true)].map(may_erase), [false, true, true]);
    }
}
