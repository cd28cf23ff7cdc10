//! PowerShell and `cmd` on scripts from the disk, and on input that is meant to break them.

use std::path::Path;

use midi_console_danger::{Action, Place, judge};

use crate::{cases, dice, fuzz_rounds, name, verdict};

fn kind_in(project: &Path, command: &str) -> &'static str {
    name(judge(Action::PowerShell(command), &Place::new(project, None)))
}

fn kind_of(command: &str) -> &'static str {
    name(verdict(Action::PowerShell(command)))
}

fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

#[test]
fn wrapping_keeps_a_command_dangerous_and_quoting_makes_it_data() {
    for (kind, case) in cases::powershell() {
        if kind == "normal" || kind == "unreadable" {
            continue;
        }
        let quoted = quote(&case);
        for wrapped in [
            format!("if ($a) {{\n{case}\n}}"),
            format!("1 | % {{\n{case}\n}}"),
            format!("iex {quoted}"),
            format!("pwsh -c {quoted}"),
        ] {
            assert_eq!(kind_of(&wrapped), kind, "{wrapped}");
        }
        for data in [format!("git commit -m {quoted}"), format!("@'\n{case}\n'@ > a.md")] {
            assert_eq!(kind_of(&data), "normal", "{data}");
        }
    }
}

#[test]
fn scripts_on_disk_are_judged_by_their_text() {
    let project = tempfile::tempdir().unwrap();
    let utf16 = "\u{feff}git push\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("clean.ps1", b"param($Folder = 'dist')\r\nrm $Folder -r\r\n".to_vec()),
        ("clean.bat", b"@echo off\r\n:: git push\r\nrd /s /q %1\r\n".to_vec()),
        ("wide.ps1", utf16),
        ("again.ps1", b"./again.ps1; & $cargo build".to_vec()),
    ] {
        std::fs::write(project.path().join(name), bytes).unwrap();
    }
    for (command, kind) in [
        (r".\clean.ps1", "normal"),
        (r".\again.ps1", "normal"),
        ("bash -c './clean.ps1 src'", "delete-recursive"),
        (r".\clean.ps1 -Folder src", "delete-recursive"),
        ("pwsh -File clean.ps1 src", "delete-recursive"),
        ("cmd /c clean.bat dist", "normal"),
        (r".\clean.bat src", "delete-recursive"),
        ("gc wide.ps1 -Raw | iex", "git-push"),
    ] {
        assert_eq!(kind_in(project.path(), command), kind, "{command}");
    }
}

#[test]
fn input_past_a_limit_is_dangerous() {
    let nestings = [
        ("(", ")"),
        ("& {", "}"),
        ("\"$(", ")\""),
        ("@{a=", "}"),
        ("$a=", ""),
        ("!", ""),
        ("[int]", ""),
    ];
    for (open, close) in nestings {
        let nest = |depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(kind_of(&nest(20)), "normal", "{open}");
        for depth in [65, 50_000] {
            assert_eq!(kind_of(&nest(depth)), "unreadable", "{open} {depth}");
        }
    }
    for command in [
        format!("$a='b';{}", "$a+=$a;".repeat(60)),
        format!("$a=1,2;{}", "$a=$a,$a;".repeat(60)),
        format!("{}{}", "while(1){".repeat(30), "}".repeat(30)),
        format!("cmd /c '{}a'", "call ".repeat(50_000)),
        format!("cmd /c '{}a'", "(".repeat(50_000)),
        format!("cmd /c 'set ab=c&{}'", "set ab=%ab%%ab%&".repeat(60)),
        "$a='iex $a'; iex $a".to_owned(),
    ] {
        assert_eq!(kind_of(&command), "unreadable", "{command:.60}");
    }
}

#[test]
fn a_long_command_is_followed_to_its_end() {
    for start in ["a && ", "a | ", "$a = 1\n", "# a\n"] {
        assert_eq!(kind_of(&(start.repeat(500) + "git push")), "git-push", "{start}");
    }
}

#[test]
fn spliced_cases_never_panic() {
    let batch = include_str!("../cases/windows-shells.txt")
        .lines()
        .filter_map(|line| line.split('\'').nth(1));
    let cases = cases::powershell().into_iter().map(|case| case.1).chain(batch.map(str::to_owned));
    let cases: Vec<Vec<char>> = cases.map(|case| case.chars().collect()).collect();
    let mut below = dice();
    for _ in 0..fuzz_rounds() {
        let mut code = cases[below(cases.len())].clone();
        for _ in 0..=below(3) {
            let other = &cases[below(cases.len())];
            let (from, at) = (below(other.len()), below(code.len()));
            let piece = &other[from..=from + below(other.len() - from)];
            code.splice(at..(at + below(4)).min(code.len()), piece.iter().copied());
        }
        let code = String::from_iter(code);
        for command in [format!("cmd /c {}", quote(&code)), code] {
            assert!(std::panic::catch_unwind(|| kind_of(&command)).is_ok(), "{command:?}");
        }
    }
}
