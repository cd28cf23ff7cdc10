//! Finds the programs under test. Cargo does not build another package's programs for a test.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

/// One of the programs that users run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Program {
    Broker,
    Relay,
    Console,
    Mcp,
    Bridge,
}

impl Program {
    /// Names a folder of programs to test as they are, with no build.
    pub const FOLDER_VARIABLE: &str = "MIDI_CONSOLE_PROGRAMS";
    pub const ALL: [Self; 5] = [Self::Broker, Self::Relay, Self::Console, Self::Mcp, Self::Bridge];

    pub fn name(self) -> &'static str {
        match self {
            Self::Broker => "keyboard-broker",
            Self::Relay => "hook-relay",
            Self::Console => "midi-console",
            Self::Mcp => "mcp-stdio",
            Self::Bridge => "device-bridge",
        }
    }

    /// The program's file, up to date, with the others beside it.
    pub fn path(self) -> PathBuf {
        // All at once, since on macOS a later build would replace files that tests are starting.
        static BUILT: LazyLock<Result<PathBuf, String>> = LazyLock::new(build);

        let folder = match env::var_os(Self::FOLDER_VARIABLE) {
            Some(folder) => workspace().join(folder),
            None => BUILT.clone().unwrap_or_else(|error| panic!("the build failed:\n{error}")),
        };
        let path = folder.join(format!("{}{}", self.name(), env::consts::EXE_SUFFIX));
        assert!(path.is_file(), "{} is missing; check {}", path.display(), Self::FOLDER_VARIABLE);
        path
    }
}

/// Builds the programs, and gives their folder. Cargo has let go of its lock before a test runs.
fn build() -> Result<PathBuf, String> {
    let mut cargo = Command::new(env!("CARGO"));
    // `--workspace --examples` picks the same features as `cargo test`, whose work is reused.
    cargo.current_dir(workspace()).args(["build", "--workspace", "--examples"]);
    cargo.args(["--message-format", "json-render-diagnostics"]);
    for program in Program::ALL {
        cargo.args(["--bin", program.name()]);
    }
    cargo.args(["--bin", "midi-console-askpass"]);
    if !cfg!(debug_assertions) {
        cargo.arg("--release");
    }
    // These describe the test's own package; build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }

    let output = cargo.output().map_err(|error| format!("cannot run cargo: {error}"))?;
    let folder = String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["kind"][0] == "bin")
        .find_map(|message| {
            Path::new(message["executable"].as_str()?).parent().map(Path::to_owned)
        });
    folder
        .filter(|_| output.status.success())
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

/// The folder with this package's own programs, which cargo builds before its tests.
pub(crate) fn helper_folder() -> PathBuf {
    let test = env::current_exe().expect("the test knows its own path");
    test.ancestors().nth(2).expect("a test is in the `deps` folder").into()
}

pub(crate) fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this package is in the workspace")
}
