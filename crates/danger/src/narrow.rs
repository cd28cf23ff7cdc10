//! Finds the narrow rule that a hold can grant at an agent's prompt for a normal call.
//!
//! A later call is covered only if it is judged to be normal too, and has the very same rule. So a
//! rule needs no pattern matching, and **whatever is not plain to see gets no rule**.

use std::fmt;
use std::path::{Component, Path};

use crate::arguments::{among, fits};
use crate::invocation::Word;
use crate::shells::posix::outline::{is_ordinary, outline};
use crate::{Action, Place, disk};

/// Commands whose rule also covers other files, tests and the like. `*` stands for one word.
const OPEN_ENDED: &[&str] = &[
    "npm|pnpm|yarn|bun run *",
    "npm|pnpm|yarn|bun test",
    "cargo test|build|check|clippy|fmt|doc|bench",
    "go test|build|vet|fmt",
    "dotnet test|build",
    "git add|commit|status|diff|log|show",
    "ruff check|format",
    "pytest|jest|vitest|mocha|rspec|phpunit|ctest|tsc|eslint|prettier|mypy|pyright|black|flake8",
];
/// The options that such a rule covers. Others can name a program to run, or another folder.
const TAME_OPTIONS: &str = "-v|-vv|-q|-x|-k|-s|-m|-t|-a|-am|-j|-run|-race|-count|--verbose|--quiet|\
    --silent|--release|--workspace|--all|--all-targets|--all-features|--features|--lib|--tests|--test|\
    --package|--locked|--no-fail-fast|--check|--fix|--write|--coverage|--watch|--ci|--bail|--grep|\
    --run|--tb|--maxfail|--lf|--noemit|--stat|--oneline|--cached|--short";
/// After `--` the options are those of the project's own tests, and all are covered but these.
const WILD_OPTIONS: &str = "*exec*|*shell*|*config*|*require*|*import*|*loader*|*plugin*|*runner*|\
    *eval*|*setup*|*dir*|*cwd*|-r|-e|-c|-p";
/// These get no rule, since what they run is up to their arguments, a script or a server.
const RUNNING_PROGRAMS: &str = "sh|bash|zsh|dash|ksh|fish|pwsh|powershell|cmd|busybox|python*|pypy*|py|\
    ipython*|node*|deno|bun|tsx|ts-node|ruby*|perl*|php*|lua*|r|rscript|julia|java|osascript|*awk|sed|\
    npx|pnpx|bunx|uvx|pipx|curl|wget|http|https|xh|nc|ncat|netcat|socat|telnet|*ftp|ssh|scp|rsync|\
    sudo|doas|su|env|eval|exec|source|.|command|builtin|xargs|find|parallel|nohup|setsid|time|timeout|\
    nice|watch|tmux|screen|docker*|podman|kubectl|psql|mysql|sqlite3|redis-cli|cd|export|alias|set|\
    claude|codex|gemini";
/// The same, as another program's command.
const RUNNING_COMMANDS: &str = "exec|dlx|x|eval|run";
/// The same, as a word in the name of an MCP tool.
const RUNNING_TOOLS: &str = "*exec*|*eval*|*run*|*shell*|*bash*|*terminal*|*command*|*script*|*python*|\
    *sql*|*fetch*|*http*|*navigate*";

/// A sort of normal call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NarrowRule {
    /// One command with these words. If it is open-ended, tame arguments may follow them.
    Command {
        words: Vec<String>,
        is_open_ended: bool,
    },
    /// Changes to files in the project, but not to hidden ones, which hold tools' settings.
    Edits,
    McpTool {
        server: String,
        name: String,
    },
}

impl fmt::Display for NarrowRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command { words, is_open_ended } => {
                let shown = |word: &String| match !word.is_empty() && word.chars().all(is_ordinary)
                {
                    true => word.clone(),
                    false => format!("{word:?}"),
                };
                let more = if *is_open_ended { " …" } else { "" };
                write!(f, "`{}{more}`", Vec::from_iter(words.iter().map(shown)).join(" "))
            }
            Self::Edits => f.write_str("edits, other than of hidden files,"),
            Self::McpTool { server, name } => write!(f, "the tool {name} of {server}"),
        }
    }
}

impl NarrowRule {
    /// The rule for `action`, which has been judged to be normal.
    pub fn of(action: Action<'_>, place: &Place) -> Option<Self> {
        match action {
            Action::Shell(line) => Self::of_command(line),
            Action::Write(path, _) => is_plain_project_file(path, place).then_some(Self::Edits),
            Action::Patch(patch) => {
                let headings = patch.lines().filter_map(|line| line.trim().strip_prefix("*** "));
                let files = Vec::from_iter(headings.filter_map(|heading| heading.split_once(':')));
                let is_edit = |(verb, path): &(&str, &str)| {
                    *verb != "Delete File" && is_plain_project_file(path.trim(), place)
                };
                let is_whole = patch.starts_with("*** Begin Patch") && !files.is_empty();
                (is_whole && files.iter().all(is_edit)).then_some(Self::Edits)
            }
            Action::Tool { server, name, .. } => (!fits(RUNNING_TOOLS, name))
                .then(|| Self::McpTool { server: server.to_owned(), name: name.to_owned() }),
            _ => None,
        }
    }

    pub fn of_command(line: &str) -> Option<Self> {
        let pipelines = outline(line)?;
        let [stages] = &pipelines[..] else { return None };
        let [Some(command)] = &stages[..] else { return None };
        // Anything around the command, such as `&` or `!`, makes it another.
        if command.has_redirections || command.source != line.trim() {
            return None;
        }
        let mut words = command.words.iter().cloned().collect::<Option<Vec<_>>>()?;
        let start = OPEN_ENDED.iter().find_map(|start| length_of(start, &words));
        if let Some(length) = start.filter(|&length| are_tame(&words[length..])) {
            words.truncate(length);
            return Some(Self::Command { words, is_open_ended: true });
        }
        let (program, arguments) = words.split_first()?;
        let runs_anything = program.contains(['=', '/'])
            || fits(RUNNING_PROGRAMS, program)
            || (start.is_none()
                && arguments.iter().take(2).any(|word| among(RUNNING_COMMANDS, word)));
        (!runs_anything).then_some(Self::Command { words, is_open_ended: false })
    }
}

/// How many of `words` the row `start` of [`OPEN_ENDED`] takes, if they begin with it.
fn length_of(start: &str, words: &[String]) -> Option<usize> {
    let terms = Vec::from_iter(start.split(' '));
    let is_met = |(term, word): (&&str, &String)| {
        among(term, word) || (*term == "*" && !word.starts_with('-') && !word.contains(['/', '.']))
    };
    terms.iter().zip(words.get(..terms.len())?).all(is_met).then_some(terms.len())
}

/// Whether each is a harmless option, or a word that stays within the folder and sets no variable.
fn are_tame(arguments: &[String]) -> bool {
    let stays = |word: &str| {
        let climbs = word.split(['/', '\\']).any(|part| part == "..");
        let has_drive = word.as_bytes().get(1) == Some(&b':');
        let leaves = word.starts_with(['/', '\\', '~', '@']) || word.contains("://");
        !(climbs || has_drive || leaves || word.contains('='))
    };
    arguments.iter().enumerate().all(|(index, word)| {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        // One letter in the other case is another option.
        let name = if name.len() > 2 { name.to_lowercase() } else { name.to_owned() };
        match name.starts_with('-') {
            false => stays(word),
            true if arguments[..index].iter().any(|earlier| earlier == "--") => {
                !fits(WILD_OPTIONS, &name) && !name.contains('/') && stays(value)
            }
            true => word == "--" || (among(TAME_OPTIONS, &name) && stays(value)),
        }
    })
}

fn is_plain_project_file(path: &str, place: &Place) -> bool {
    let is_shown = |part: Component<'_>| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
    let inside = || {
        let path = disk::local(&place.resolve(&place.start(), &Word::literal(path)))?;
        // A dead link counts as there, and then cannot be followed.
        let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
        let real = disk::real(existing)?.join(path.strip_prefix(existing).ok()?);
        let project = disk::real(Path::new(&place.project().text))?;
        Some(real.strip_prefix(project).ok()?.components().all(is_shown))
    };
    place.is_in_project(&place.project()) && inside() == Some(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_has_an_open_rule_an_exact_one_or_none() {
        for (lines, rule) in [
            ("npm test|npm test -- cart -t 'adds up'|npm  'test'", "`npm test …`"),
            ("npm test -- --watchAll=false|npm test --watch", "`npm test …`"),
            ("npm test -- --require x", "`npm test -- --require x`"),
            ("npm run lint --silent", "`npm run lint …`"),
            ("pytest -x tests/test_cart.py::adds", "`pytest …`"),
            ("npm test --script-shell=./x", "`npm test --script-shell=./x`"),
            ("pytest ../other", "`pytest ../other`"),
            ("make test CC=x", "`make test CC=x`"),
            ("mkdir 'a b'", "`mkdir \"a b\"`"),
            ("npm test; id|npm test && id|npm test &|! npm test|(npm test)|npm test\nid", ""),
            ("npm test > x|npm test 2>&1|A=1 npm test|npm test $A|npm test $(id)|pytest *", ""),
            (
                "python3.12 a.py|npx jest|curl example.org|./check.sh|uv run a|npm exec a|bun a.ts",
                "",
            ),
        ] {
            for line in lines.split('|') {
                let found = NarrowRule::of_command(line).map(|rule| rule.to_string());
                assert_eq!(found.unwrap_or_default(), rule, "{line}");
            }
        }
        assert_eq!(NarrowRule::of_command("npm test | sh"), None);
    }

    #[test]
    fn edits_are_covered_only_where_they_stay_in_sight_in_the_project() {
        let folder = tempfile::tempdir().unwrap();
        let (place, input) = (Place::new(folder.path(), None), serde_json::Value::Null);
        let is_covered = |action| NarrowRule::of(action, &place).is_some();
        #[cfg(unix)]
        std::os::unix::fs::symlink("/etc", folder.path().join("link")).unwrap();
        assert!(is_covered(Action::Write("src/new/a.rs", &input)));
        assert_eq!(is_covered(Action::Write("link/a", &input)), cfg!(windows));
        for path in ["../a", "new/../../a", ".git/config", "src/.npmrc", "~/a"] {
            assert!(!is_covered(Action::Write(path, &input)), "{path}");
        }
        assert!(is_covered(Action::Patch("*** Begin Patch\n*** Add File: a\n+a")));
        assert!(!is_covered(Action::Patch(
            "*** Begin Patch\n*** Update File: a\n*** Move to: ../a"
        )));
    }
}
