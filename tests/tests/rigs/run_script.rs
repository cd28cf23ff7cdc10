//! `./run` and `run.ps1`, with a stand-in for cargo that reports the programs as already built.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use end_to_end::{Broker, Console, Finished, Program, Watch};
use serde_json::{Value, json};

/// Gives the command that starts one of the scripts.
type Script = fn(&Console) -> Command;

const SCRIPTS: &[Script] = &[
    bash,
    #[cfg(feature = "conda-forge")]
    powershell,
];

fn bash(console: &Console) -> Command {
    console.scrubbed(concat!(env!("CARGO_MANIFEST_DIR"), "/../run"))
}

#[cfg(feature = "conda-forge")]
fn powershell(console: &Console) -> Command {
    let mut command = console.scrubbed(end_to_end::rigs::installed("MIDI_CONSOLE_RIG_POWERSHELL"));
    command.env("POWERSHELL_TELEMETRY_OPTOUT", "1").env("POWERSHELL_UPDATECHECK", "Off");
    command.args(["-NoProfile", "-File", concat!(env!("CARGO_MANIFEST_DIR"), "/../run.ps1")]);
    command
}

fn write_program(file: &Path, script: &str) {
    fs::write(file, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
}

fn write_cargo(console: &Console, built: &[PathBuf], last_line: &str) {
    let built = Vec::from_iter(built.iter().map(|path| json!({ "executable": path }).to_string()));
    let script = format!("cat <<'END'\n{}\nEND\n{last_line}", built.join("\n"));
    write_program(&console.bin().join("cargo"), &script);
}

fn install_root(console: &Console) -> PathBuf {
    console.root().join("Zoë's [tools]")
}

fn run(script: Script, console: &Console, args: &[&str]) -> Finished {
    let mut command = script(console);
    command.env("CARGO_INSTALL_ROOT", install_root(console));
    Finished::run(command.arg("--home").arg(console.home().path()).args(args))
}

#[test]
fn it_installs_what_changed_even_over_a_running_program() {
    for &script in SCRIPTS {
        let console = Console::new();
        let folder = install_root(&console).join("bin");
        let installed = |program: Program| folder.join(program.name());
        write_cargo(&console, &Program::ALL.map(Program::path), "");

        let first = run(script, &console, &["--version"]);
        assert_eq!(first.stderr.matches("Installed").count(), Program::ALL.len(), "{first}");
        assert!(first.stderr.contains("PATH"), "{first}");
        assert_eq!(first.success(), console.run(&["--version"]).success());

        let newer = fs::read(Program::Broker.path()).unwrap();
        fs::write(installed(Program::Broker), [&newer[..], &[0]].concat()).unwrap();
        let mut older = console.scrubbed(installed(Program::Broker));
        let broker = Broker::start(older.arg("--home").arg(console.home().path()), console.home());
        let relay_file = || fs::metadata(installed(Program::Relay)).unwrap().ino();
        let relay_before = relay_file();

        let second = run(script, &console, &["status", "--json"]);
        assert!(second.stderr.contains("midi-console restart"), "{second}");
        let status: Value = serde_json::from_str(&second.success()).expect("only JSON on stdout");
        assert_eq!(status["broker"]["pid"], broker.status().broker.pid);
        assert!(fs::read(installed(Program::Broker)).unwrap() == newer);
        assert_eq!(relay_file(), relay_before);
        assert_eq!(
            fs::read_dir(&folder).unwrap().count(),
            Program::ALL.len(),
            "something was left behind"
        );
    }
}

#[test]
fn it_passes_on_its_arguments_and_the_exit_code() {
    for &script in SCRIPTS {
        let console = Console::new();
        let echo = console.root().join("midi-console");
        write_program(&echo, r#"shift 2; printf '%s\n' "$@"; exit 7"#);
        write_cargo(&console, &[echo], "");

        let args = ["two words", r"C:\Zoë Ng\", r#"say "$HOME""#, "", "a,b", "007", "-v", "*"];
        let finished = run(script, &console, &args);
        assert_eq!(Vec::from_iter(finished.stdout.lines()), args, "{finished}");
        assert_eq!(finished.status.code(), Some(7));
    }
}

#[test]
fn the_screen_gets_the_simulator_unless_a_device_is_named() {
    for &script in SCRIPTS {
        let console = Console::new();
        let echo = console.root().join("midi-console");
        write_program(&echo, r#"shift 2; echo "$@""#);
        write_cargo(&console, &[echo], "");

        for (given, added) in [
            ("", "--device sim"),
            ("--profile generic --quiet", " --device sim"),
            ("--quiet --device COM5", ""),
            ("--device=COM5", ""),
            ("--quiet status", ""),
            ("--profile", ""),
        ] {
            let printed =
                run(script, &console, &Vec::from_iter(given.split_whitespace())).success();
            assert_eq!(printed.trim(), format!("{given}{added}"));
        }
    }
}

#[test]
fn a_failed_build_installs_nothing() {
    for &script in SCRIPTS {
        let console = Console::new();
        write_cargo(&console, &Program::ALL.map(Program::path), "echo it is broken >&2; exit 101");
        assert!(run(script, &console, &["--version"]).failure().contains("it is broken"));
        assert!(!install_root(&console).exists());
    }
}

#[test]
fn a_folder_that_cannot_be_made_is_named_with_the_fix() {
    for &script in SCRIPTS {
        let console = Console::new();
        write_cargo(&console, &Program::ALL.map(Program::path), "");
        fs::write(install_root(&console), "a file").unwrap();
        let said = run(script, &console, &["--version"]).failure();
        assert!(said.contains("[tools]") && said.contains("set CARGO_INSTALL_ROOT"), "{said}");
    }
}

#[cfg(feature = "conda-forge")]
#[test]
fn powershell_says_how_to_get_rust_and_the_msvc_tools() {
    let console = Console::new();
    let without_rust = Finished::run(powershell(&console).env("PATH", console.bin()));
    assert!(without_rust.failure().contains("install Rust from"));

    write_cargo(&console, &[], "echo host: x86_64-pc-windows-msvc");
    assert!(run(powershell, &console, &[]).failure().contains("winget install"));
}
