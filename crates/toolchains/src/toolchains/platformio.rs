//! PlatformIO. A platformio.ini can name scripts and commands, which every target runs.

use std::sync::Arc;

use anyhow::{Result, bail};
use profiles::{Board, Chip};
use protocol::text;

use super::{Clues, Found, Job, Kind, Toolchain};
use crate::chip;
use crate::programs::Program;
use crate::step::Step;

const FILE: &str = "platformio.ini";

static PROGRAM: Program =
    Program { names: &["pio", "platformio"], install: "run `pipx install platformio`" };

pub static KIND: Kind = Kind {
    name: "platformio",
    programs: &[&PROGRAM],
    mark: "a platformio.ini",
    recognises: |folder| folder.join(FILE).is_file(),
    open,
};

#[derive(Debug)]
struct PlatformIo {
    environment: String,
}

fn open(clues: &Clues) -> Result<Found> {
    let ini = Ini::parse(&clues.read(FILE)?.unwrap_or_default());
    let is = |board: &Board, name: &str| board.platformio_boards.iter().any(|known| known == name);
    let all = Vec::from_iter(ini.0.iter().filter_map(|(name, _)| name.strip_prefix("env:")));
    let defaults = Vec::from_iter(items(ini.own("platformio", "default_envs").unwrap_or_default()));

    // Each test narrows the choice, unless it would leave none.
    let is_for_board = |environment: &str| {
        let named = clues.board.as_ref().zip(ini.of_environment(environment, "board"));
        named.is_some_and(|(board, name)| is(board, name))
    };
    let mut choice = all.clone();
    for test in [&is_for_board as &dyn Fn(&str) -> bool, &|name| defaults.contains(&name)] {
        if choice.iter().any(|name| test(name)) {
            choice.retain(|name| test(name));
        }
    }
    let environment = match choice[..] {
        [only] => only,
        [] => bail!("{FILE} has no [env:NAME] section; add one with `pio project init --board ID`"),
        _ => bail!(
            "{FILE} has several environments ({}); choose one with default_envs there, or --board",
            text::line(&choice.join(", "), 300)
        ),
    };
    let board = clues.board(FILE, ini.of_environment(environment, "board"), is)?;
    // A pattern or a variable is for PlatformIO to resolve, and names no one port.
    let port = ini
        .of_environment(environment, "upload_port")
        .filter(|port| !port.contains(['*', '?', '[', '$']));
    let toolchain = Arc::new(PlatformIo { environment: environment.into() });
    Ok(Found { board, port: port.map(Into::into), toolchain })
}

impl PlatformIo {
    fn run(&self, job: &Job) -> Step {
        Step::new(&PROGRAM)
            .variable("PLATFORMIO_BUILD_DIR", job.build.join("output"))
            .arg("run")
            .option("--project-dir", job.folder)
            .arg(format!("--environment={}", self.environment))
    }
}

impl Toolchain for PlatformIo {
    fn compile(&self, job: &Job) -> Result<Step> {
        // With no target named, `targets = upload` in the file would flash the board.
        Ok(self.run(job).option("--target", "checkprogsize").option("--target", "buildprog"))
    }

    fn size_patterns(&self) -> &'static [&'static str] {
        &[
            r"^Flash: .*\(used (?<flash_used>\d+) bytes from (?<flash_max>\d+) bytes",
            r"^RAM: .*\(used (?<ram_used>\d+) bytes from (?<ram_max>\d+) bytes",
        ]
    }

    /// This builds again what has changed. The `nobuild` target would not, but with it an ESP32
    /// gets neither its bootloader nor its partition table.
    fn flash(&self, job: &Job, port: &str) -> Result<Step> {
        Ok(self.run(job).option("--target", "upload").option("--upload-port", port))
    }

    fn erase(&self, job: &Job, port: &str) -> Result<Step> {
        match job.board.chip {
            // That platform has its own esptool, which is not on PATH.
            Some(Chip::Esp(_)) => {
                Ok(self.run(job).option("--target", "erase").option("--upload-port", port))
            }
            _ => chip::erase(job.board, port, &job.build),
        }
    }
}

/// Sections and their values, in the dialect of Python's configparser: an indented line goes on
/// with the value before it, and a backslash is only a backslash.
struct Ini(Vec<(String, Vec<(String, String)>)>);

impl Ini {
    fn parse(source: &str) -> Self {
        let mut sections: Vec<(String, Vec<(String, String)>)> = Vec::new();
        let mut key_indent = 0;
        for line in source.lines() {
            let starts_comment = |&(at, letter): &(usize, char)| {
                matches!(letter, ';' | '#')
                    && (at == 0 || line[..at].ends_with(char::is_whitespace))
            };
            let end = line.char_indices().find(starts_comment).map_or(line.len(), |(at, _)| at);
            let (content, indent) = (line[..end].trim(), line.len() - line.trim_start().len());
            let last = sections.last_mut().and_then(|(_, values)| values.last_mut());
            if let Some((_, value)) = last.filter(|_| indent > key_indent) {
                value.extend(["\n", content]);
            } else if let Some(name) =
                content.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'))
            {
                sections.push((name.into(), Vec::new()));
            } else if let Some(((key, value), (_, values))) =
                content.split_once(['=', ':']).zip(sections.last_mut())
            {
                values.push((key.trim().to_lowercase(), value.into()));
                key_indent = indent;
            }
        }
        Self(sections)
    }

    fn own(&self, section: &str, key: &str) -> Option<&str> {
        let (_, values) = self.0.iter().find(|(name, _)| name == section)?;
        values.iter().find(|(name, _)| name == key).map(|(_, value)| value.trim())
    }

    /// An environment's value, or that of a section which it extends, or else that of `[env]`.
    fn of_environment(&self, environment: &str, key: &str) -> Option<&str> {
        let start = format!("env:{environment}");
        let mut waiting = vec!["env", &start];
        // Sections may extend each other in a circle.
        for _ in 0..32 {
            let section = waiting.pop()?;
            if let Some(value) = self.own(section, key) {
                return Some(value);
            }
            waiting.extend(items(self.own(section, "extends").unwrap_or_default()));
        }
        None
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', '\n']).map(str::trim).filter(|item| !item.is_empty())
}
