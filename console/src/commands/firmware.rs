//! `firmware`: builds the car's sketch, which this program carries, and flashes a board with it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgGroup, Args};
use firmware::SKETCH_FILES;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use profiles::{Board, Chip};
use protocol::Home;
use support::home::HomeFiles;
use support::latch;
use toolchains::ports::{self, PortLock};
use toolchains::{Build, Project, Watch};

use crate::broker::Console;
use crate::os;
use crate::output::{self, plain, say};

const PROGRESS: &str = "{spinner} {prefix} {elapsed} {wide_msg}";

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("job").required(true).args(["board", "list", "export"])))]
pub struct Options {
    /// The board to flash, such as uno, esp32 or esp32-c3
    #[arg(long, value_name = "ID", requires = "port")]
    board: Option<String>,
    /// Its serial port, such as /dev/ttyACM0 or COM5
    #[arg(long, conflicts_with_all = ["list", "export"])]
    port: Option<String>,
    /// arduino-cli or arduino-builder [default: the first that is installed]
    #[arg(long, value_name = "NAME", conflicts_with_all = ["list", "export"])]
    toolchain: Option<String>,
    /// Flash this sketch instead, such as an exported one that you have edited
    #[arg(long, value_name = "DIR", conflicts_with_all = ["list", "export"])]
    from: Option<PathBuf>,
    /// List the boards, and the serial ports
    #[arg(long)]
    list: bool,
    /// Write the sketches into this folder, as car/ and dongle/
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
}

pub fn run(console: &Console, options: &Options) -> Result<()> {
    match (&options.export, options.board.as_ref().zip(options.port.as_ref())) {
        (Some(folder), _) => export(folder),
        (None, Some((board, port))) => flash(&console.home, board, port, options),
        (None, None) => {
            list(&console.home);
            Ok(())
        }
    }
}

/// Whether the car's sketch has pins for this chip.
fn runs_the_car(board: &Board) -> bool {
    match &board.chip {
        Some(Chip::Avr(avr)) => ["atmega328p", "m328p"].contains(&avr.part.as_str()),
        Some(Chip::Esp(chip)) => ["esp32", "esp32c3"].contains(&chip.as_str()),
        Some(Chip::Rp) | None => false,
    }
}

fn list(home: &Home) {
    let (boards, broken) = Board::all(home);
    broken.iter().for_each(|error| output::warn(&error.to_string()));
    let width = boards.iter().map(|board| board.id.len()).max().unwrap_or_default();
    for board in &boards {
        let limit = if runs_the_car(board) { "" } else { ", for your own projects only" };
        say!("{:<width$}  {}{limit}", board.id, plain(&board.name));
    }
    let ports = ports::list();
    say!("\n{}", if ports.is_empty() { "No serial port. Plug a board in." } else { "Ports:" });
    for port in &ports {
        say!("{}", plain(&describe(port, &boards, home)));
    }
}

/// A port, the boards that it could be, and which of our programs has it.
pub fn describe(port: &ports::Found, boards: &[Board], home: &Home) -> String {
    let fits = |board: &&Board| port.vendor_id.is_some_and(|id| board.usb_vendor_ids.contains(&id));
    let ids = Vec::from_iter(boards.iter().filter(fits).map(|board| board.id.as_str()));
    let parts = [
        Some(port.name.clone()),
        (!port.product.is_empty()).then(|| port.product.clone()),
        (!ids.is_empty()).then(|| format!("perhaps {}", ids.join(" or "))),
        PortLock::holder(home, &port.name).map(|holder| format!("in use by {holder}")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

fn export(folder: &Path) -> Result<()> {
    for (file, text) in SKETCH_FILES {
        let path = folder.join(file);
        ensure!(
            path.symlink_metadata().is_err() || has_text(&path, text),
            "{} is there already, and differs; export to another folder",
            output::path(&path)
        );
    }
    write_sketches(folder)?;
    say!("Wrote the sketches car and dongle into {}.", output::path(folder));
    Ok(())
}

fn has_text(path: &Path, text: &str) -> bool {
    support::text_file::read(path).is_ok_and(|found| found == text)
}

fn write_sketches(folder: &Path) -> Result<()> {
    for (file, text) in SKETCH_FILES {
        let path = folder.join(file);
        if !has_text(&path, text) {
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&path, text))
                .with_context(|| format!("cannot write {}", output::path(&path)))?;
        }
    }
    Ok(())
}

/// The car's sketch, under the home. No file of another release, or of anyone else, is in it.
fn unpack_car(home: &Home, board: &Board) -> Result<PathBuf> {
    ensure!(
        runs_the_car(board),
        "the car has no pins for the board {}; choose another from `midi-console firmware --list`, \
         or use --export, add them to src/pins.h, and flash that with --from",
        board.id
    );
    let folder = home.path().join("builds").join(format!("{}-sketches", board.id));
    home.create()
        .and_then(|()| if folder.exists() { fs::remove_dir_all(&folder) } else { Ok(()) })
        .with_context(|| format!("cannot clear {}", output::path(&folder)))?;
    write_sketches(&folder)?;
    Ok(folder.join("car"))
}

fn flash(home: &Home, board: &str, port: &str, options: &Options) -> Result<()> {
    let refuse_if_stopped = || {
        let stopped = "the emergency stop is latched; open `midi-console` and hold a yes key";
        if latch::is_set(home) { bail!(stopped) } else { Ok(()) }
    };
    refuse_if_stopped()?;
    toolchains::check_port(port)?;
    let folder = match &options.from {
        Some(folder) => folder.clone(),
        None => unpack_car(home, &Board::load(board, home)?)?,
    };
    let mut project = Project::detect(&folder, Some(board), options.toolchain.as_deref(), home)?;
    project.board.fit_to_port(ports::vendor_of(port));
    let is_asked_to_end = os::watch_for_ending()?;

    say!("Building for {} with {}.", plain(&project.board.name), project.toolchain());
    let build = project.compile(&Spinner::new("building", &is_asked_to_end)?)?;
    report(&build)?;

    let _lock = PortLock::take_over(home, port, "midi-console firmware")?;
    refuse_if_stopped()?;
    ensure!(!is_asked_to_end(), "interrupted, so nothing was flashed");
    if let Some(button) = &project.board.button {
        say!("{}.", plain(button));
    }
    say!("Flashing {}. Leave it plugged in; Ctrl-C waits for the end.", plain(port));
    project.flash(port, &Spinner::new("flashing", &is_asked_to_end)?)?;
    say!("Flashed. To test the car's rules, run `device-bridge check {}`.", plain(port));
    Ok(())
}

fn report(build: &Build) -> Result<()> {
    if !build.succeeded {
        let errors = build.errors.iter().map(|error| {
            let line = error.line.map(|line| format!(":{line}")).unwrap_or_default();
            format!("{}{line}: {}", error.file, error.message)
        });
        let errors = Vec::from_iter(errors).join("\n");
        let why = if errors.is_empty() { &build.log } else { &errors };
        bail!("the build failed, so nothing was flashed:\n{why}");
    }
    if let Some((used, most)) = build.sizes.and_then(|sizes| sizes.flash_used.zip(sizes.flash_max))
    {
        say!("It takes {used} of {most} bytes of flash.");
    }
    Ok(())
}

/// Shows the toolchain's latest line, on a terminal only.
struct Spinner<'a> {
    bar: ProgressBar,
    is_asked_to_end: &'a dyn Fn() -> bool,
}

impl<'a> Spinner<'a> {
    fn new(doing: &'static str, is_asked_to_end: &'a dyn Fn() -> bool) -> Result<Self> {
        let bar = ProgressBar::new_spinner().with_style(ProgressStyle::with_template(PROGRESS)?);
        let bar = bar.with_prefix(doing).with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(100));
        Ok(Self { bar, is_asked_to_end })
    }
}

impl Watch for Spinner<'_> {
    fn progress(&self, line: &str) {
        self.bar.set_message(line.to_owned());
    }

    fn is_called_off(&self) -> bool {
        (self.is_asked_to_end)()
    }
}
