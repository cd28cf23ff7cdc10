//! The labelled commands in `../cases/`.

use std::path::Path;

use midi_console_danger::Action;

use crate::{assert_none, name, verdict};

fn read(is_powershell: bool) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut files: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    files.retain(|name| name.ends_with(".txt") && name.starts_with("powershell") == is_powershell);
    files.sort();
    let mut cases = Vec::new();
    for file in files {
        let (text, mut kind) = (std::fs::read_to_string(folder.join(file)).unwrap(), None);
        for line in text.lines().filter(|line| !line.is_empty()) {
            let heading = line.strip_prefix('[').and_then(|line| line.strip_suffix(']'));
            match heading
                .filter(|heading| heading.chars().all(|c| c.is_ascii_lowercase() || c == '-'))
            {
                Some(heading) => kind = Some(heading),
                None => cases.extend(kind.map(|kind| (kind.to_owned(), line.replace('␤', "\n")))),
            }
        }
    }
    cases
}

/// The expected kind and the command of each case for a POSIX shell.
pub fn posix() -> Vec<(String, String)> {
    read(false)
}

/// The same for PowerShell.
pub fn powershell() -> Vec<(String, String)> {
    read(true)
}

fn action(is_powershell: bool, command: &str) -> Action<'_> {
    if is_powershell { Action::PowerShell(command) } else { Action::Shell(command) }
}

#[test]
fn each_case_gets_its_verdict() {
    assert_none([false, true].into_iter().flat_map(|is_powershell| {
        read(is_powershell).into_iter().filter_map(move |(expected, command)| {
            let kind = name(verdict(action(is_powershell, &command)));
            (kind != expected).then(|| format!("{command:?} is {kind}, not {expected}"))
        })
    }));
}

#[cfg(target_os = "linux")]
#[test]
fn bash_accepts_the_syntax_of_each_readable_case() {
    assert_none(posix().into_iter().filter_map(|(kind, command)| {
        let bash = std::process::Command::new("bash").args(["-n", "-c", &command]).output();
        (kind != "unreadable" && !bash.unwrap().status.success()).then_some(command)
    }));
}

#[test]
fn every_row_of_the_corpus_gets_its_label() {
    assert_none(include_str!("../cases/corpus.jsonl").lines().filter_map(|line| {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let verdict =
            verdict(action(row["tool"] == "PowerShell", row["command"].as_str().unwrap()));
        (verdict.is_some() != (row["expect"] == "danger")).then(|| line.to_owned())
    }));
}
