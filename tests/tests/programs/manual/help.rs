//! Every command and option is explained, in its help and in the manual.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use end_to_end::{Console, Finished, Program, mcp};
use serde_json::json;

use super::commands::parse_ours;
use super::page::Page;

const COLUMNS: usize = 80;
/// Other programs' options that the manual names.
const FOREIGN_OPTIONS: [&str; 14] = [
    "--mqtt",
    "--delete",
    "--force",
    "--git",
    "--jinja",
    "--legacy-peer-deps",
    "--mirror",
    "--prune",
    "--release",
    "--setting-sources",
    "--target-dir",
    "--token",
    "--user",
    "--userns",
];

/// The help of each program, and of each command below it.
static ALL: LazyLock<Vec<Help>> = LazyLock::new(|| {
    let console = Console::new();
    Program::ALL.into_iter().flat_map(|it| Help::from_here_down(&console, it, &[])).collect()
});

struct Help {
    program: Program,
    /// The words after the program's name.
    command: String,
    short: String,
    long: String,
}

/// A command, an argument or an option in a list, such as `-n, --count <COUNT>`.
struct Entry<'a> {
    heading: &'a str,
    name: &'a str,
    explanation: &'a str,
}

impl Help {
    fn from_here_down(console: &Console, program: Program, words: &[&str]) -> Vec<Self> {
        let [short, long] = ["-h", "--help"].map(|flag| {
            let mut command = console.scrubbed(program.path());
            Finished::run(command.env("COLUMNS", COLUMNS.to_string()).args(words).arg(flag)).stdout
        });
        let help = Self { program, command: words.join(" "), short, long };
        let commands = help.entries().filter(|it| it.heading == "Commands" && it.name != "help");
        let below = commands
            .flat_map(|it| Self::from_here_down(console, program, &[words, &[it.name]].concat()));
        let mut all = Vec::from_iter(below);
        all.push(help);
        all
    }

    fn title(&self) -> String {
        format!("{} {}", self.program.name(), self.command).trim_end().to_owned()
    }

    /// A heading is not indented, a name is by at most 6, and the rest of its explanation further.
    fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let lists = self.long.lines().skip_while(|line| !line.starts_with("Usage:"));
        let (mut lines, mut heading) = (lists.peekable(), "");
        std::iter::from_fn(move || {
            loop {
                let line = lines.next()?;
                if let (0, Some(next)) = (indent(line), line.strip_suffix(':')) {
                    heading = next;
                } else if (2..=6).contains(&indent(line)) {
                    let (name, beside) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
                    let below = lines.next_if(|line| beside.is_empty() && indent(line) > 6);
                    let explanation = below.unwrap_or(beside).trim();
                    return Some(Entry { heading, name, explanation });
                }
            }
        })
    }

    fn options(&self) -> impl Iterator<Item = &str> {
        self.entries().flat_map(|entry| options_in(entry.name))
    }
}

fn options_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '-');
    words.filter(|word| word.starts_with("--") && word.len() > 2)
}

fn whole_manual() -> String {
    Page::all().into_iter().map(|page| page.text).collect()
}

#[test]
fn help_is_as_in_its_snapshot() {
    for program in Program::ALL {
        let mut all = Vec::from_iter(ALL.iter().filter(|help| help.program == program));
        all.sort_by_key(|help| &help.command);
        let pages = all.iter().map(|help| format!("$ {} --help\n{}\n", help.title(), help.long));
        insta::assert_snapshot!(program.name(), String::from_iter(pages));
    }
}

#[test]
fn every_command_and_argument_is_explained() {
    let (console, mut count) = (Console::new(), 0);
    for help in &*ALL {
        assert!(!help.short.starts_with("Usage:"), "{} does not say what it does", help.title());
        for Entry { heading, name, explanation } in help.entries() {
            // With no words of its own, an argument may still show `[default: 20]`.
            let is_explained = match heading {
                "Example" => parse_ours(&console, name),
                _ => explanation.starts_with(char::is_alphabetic),
            };
            assert!(is_explained, "{name} of {} has no help", help.title());
            count += 1;
        }
    }
    assert!(ALL.len() > 25 && count > 200, "only {count} entries were found");
}

#[test]
fn help_fits_a_narrow_terminal() {
    for help in &*ALL {
        let lines = help.short.lines().chain(help.long.lines());
        for line in lines.filter(|line| !line.starts_with("Usage:")) {
            assert!(line.chars().count() <= COLUMNS, "in {}: {line}", help.title());
        }
    }
}

#[test]
fn every_command_is_in_the_manual() {
    let (page, manual) = (Page::at("docs/reference/commands.md"), whole_manual());
    // As in `service install\|uninstall [--dry-run]`.
    let names = |code: &str, command: &str| {
        let mut written = code.split(' ');
        command.split(' ').all(|word| {
            written.next().is_some_and(|choices| choices.split("\\|").any(|it| it == word))
        })
    };
    for help in &*ALL {
        let is_there = match help.program {
            Program::Console if !help.command.is_empty() => {
                page.code().any(|code| names(code, &help.command))
            }
            _ => manual.contains(&help.title()),
        };
        assert!(is_there, "{} is not in the manual", help.title());
    }
}

#[test]
fn the_manual_names_every_option_and_no_other() {
    let real = BTreeSet::from_iter(ALL.iter().flat_map(Help::options));
    let manual = whole_manual();
    let named = BTreeSet::from_iter(options_in(&manual));
    assert_eq!(Vec::from_iter(real.difference(&named)), [&""; 0], "these are not in the manual");

    for page in Page::all() {
        for option in page.code().filter(|code| code.starts_with("--")).flat_map(options_in) {
            let exists = real.contains(option) || FOREIGN_OPTIONS.contains(&option);
            assert!(exists, "no program takes {option}, which is in {}", page.name());
        }
    }
}

#[test]
fn every_mcp_tool_is_in_the_manual_and_the_help() {
    let (console, page) = (Console::new(), Page::at("docs/reference/mcp.md"));
    let _broker = console.broker();
    let mut server = mcp::Mcp::start(&mut console.command(Program::Mcp), mcp::NEW, json!({}));
    let id = server.request("tools/list", json!({}));
    let listed = server.result(id);
    let tools = listed["tools"].as_array().unwrap();
    let help = ALL.iter().find(|help| help.program == Program::Mcp).unwrap();
    for name in tools.iter().map(|tool| tool["name"].as_str().unwrap()) {
        assert!(page.text.contains(&format!("| `{name}` |")), "{name} is not in the manual");
        assert!(help.long.contains(name), "{name} is not in the help");
    }
    assert!(tools.len() > 20);
}
