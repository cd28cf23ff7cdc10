//! The POSIX shell on wrapped commands, and on input that is meant to break it.

use midi_console_danger::{Action, Verdict};

use crate::{assert_none, cases, dice, fuzz_rounds, name, verdict};

fn shell(command: &str) -> Option<Verdict> {
    verdict(Action::Shell(command))
}

fn kind_of(command: &str) -> &'static str {
    name(shell(command))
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
        cases::posix().into_iter().filter(|(kind, _)| kind != "normal" && kind != "unreadable")
    {
        let mut command = case;
        for level in 0..=below(3) {
            let mention = fill(MENTIONS[below(MENTIONS.len())], &command, level);
            faults.extend(
                shell(&mention).map(|held| format!("{mention:?} is {}", held.worst().kind.name())),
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
    // A long word uses the fuel up in fewer steps, which keeps this test quick.
    let costly = format!("z='{}'", "z".repeat(50_000));
    let doubling: String = (1..40).map(|n| format!("f{n}() {{ f{0}; f{0}; }};", n - 1)).collect();
    for command in [
        format!("echo {}", "a".repeat(1024 * 1024)),
        format!("echo {}", "{a,b}".repeat(60)),
        format!("a=b; {}", "a=$a$a;".repeat(60)),
        nest("for a in b c d; do ", &format!("; {costly}; done"), 15),
        "a;".repeat(400_000),
        format!("a=({})", "b ".repeat(60_000)),
        // Each script is within the limit, and the two that are in memory at once are not.
        format!("eval '{0}'; {0}", "a=b ".repeat(30_000)),
        "git\0 status".to_owned(),
        format!("f0() {{ {costly}; }}; {doubling}"),
    ] {
        assert_eq!(kind_of(&command), "unreadable", "{:.60}", command);
    }
}

#[test]
fn a_long_command_is_followed_to_its_end() {
    for start in [
        "a && ".repeat(500),
        "a | ".repeat(500),
        "a\n".repeat(500),
        format!(
            "cat > a <<E\n{}E\n",
            "a line of some length, to fill most of 1 MiB\n".repeat(20_000)
        ),
    ] {
        assert_eq!(kind_of(&(start.clone() + "git push")), "git-push", "{start:.20}");
    }
}

#[test]
fn spliced_cases_never_panic() {
    let commands: Vec<Vec<char>> =
        cases::posix().iter().map(|case| case.1.chars().collect()).collect();
    let mut below = dice();
    for _ in 0..fuzz_rounds() {
        let mut command = String::new();
        for _ in 0..3 {
            let case = &commands[below(commands.len())];
            let start = below(case.len());
            command.extend(&case[start..=start + below(case.len() - start)]);
        }
        assert!(std::panic::catch_unwind(|| shell(&command)).is_ok(), "{command:?}");
    }
}
