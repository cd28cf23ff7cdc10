//! Windows.

use std::env;
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command};

use anyhow::{Result, bail};
use protocol::text;

const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

/// In a console of its own, the program hears neither our Ctrl-C nor the closing of our window.
pub fn own_group(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW);
}

pub fn end_group(child: &Child) {
    let windows = PathBuf::from(env::var_os("SystemRoot").unwrap_or_else(|| r"C:\Windows".into()));
    let _ = Command::new(windows.join(r"System32\taskkill.exe"))
        .args(["/F", "/T", "/PID", &child.id().to_string()])
        .creation_flags(CREATE_NO_WINDOW)
        .output();
}

/// The port as `COM` and a number, which no tool takes for an option, a host or a pattern.
pub fn port_argument(port: &str) -> Result<String> {
    let name = port.strip_prefix(r"\\.\").unwrap_or(port).to_ascii_uppercase();
    match name.strip_prefix("COM").map(str::parse::<u16>) {
        Some(Ok(number)) => Ok(format!("COM{number}")),
        _ => bail!(
            "\"{}\" is not a serial port here; plug the board in and give its port, such as \
             COM5, as `midi-console firmware --list` shows it",
            text::line(port, 200)
        ),
    }
}

/// For PowerShell, which also ends a string at a curly quote.
pub fn shell_line(words: &[String]) -> String {
    let quote = |word: &String| {
        let double = |letter| {
            vec![letter; 1 + usize::from(matches!(letter, '\'' | '\u{2018}'..='\u{201b}'))]
        };
        format!("'{}'", String::from_iter(word.chars().flat_map(double)))
    };
    format!("& {}", Vec::from_iter(words.iter().map(quote)).join(" "))
}
