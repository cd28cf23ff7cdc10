//! The manual's command lines are ones that the programs take.

use std::path::Path;

use end_to_end::{Console, Finished, Program};
use profiles::Robot;
use support::bridges::{Server, Service};

use super::page::{Page, repository};

/// Has our program in `line`, if there is one, parse its arguments, and says whether there was.
/// The program is the first word, or follows `--`, as in `claude mcp add NAME -- mcp-stdio`.
pub fn parse_ours(console: &Console, line: &str) -> bool {
    let words = shlex::split(line).unwrap_or_else(|| panic!("a quote is open in {line}"));
    let command = words.split(|word| word.starts_with(['>', '|', '&'])).next().unwrap();
    // What follows a tunnel's `--` runs on another machine.
    let mut parts = command.split(|word| word == "--");
    let is_tunnel = command.get(1).is_some_and(|word| word == "tunnel");
    let command = if is_tunnel { parts.next() } else { parts.next_back() }.unwrap();
    let Some((name, arguments)) = command.split_first() else { return false };
    let is_named = |it: &Program| Path::new(name).ends_with(it.name());
    let Some(program) = Program::ALL.into_iter().find(is_named) else { return false };
    // A last `--help` has the words before it parsed, and nothing run. The relay tells of a
    // mistake only when it runs, which with no input does nothing.
    let help = (program != Program::Relay).then_some("--help");
    let tried = Finished::run(console.scrubbed(program.path()).args(arguments).args(help));
    // `ask` has no other way to status 0 than a yes.
    assert!(
        (tried.status.success() || tried.stdout.contains("Usage: midi-console ask"))
            && tried.stderr.is_empty(),
        "{line}: {tried}"
    );
    arguments.iter().for_each(|word| parse_server(word));
    true
}

/// A bridge reads its `SPEC` only as it starts to dial, so the same parsers are called here.
pub fn parse_server(spec: &str) {
    let server = Server::in_spec(spec).transpose().unwrap();
    if let Some(server) = server.filter(|it| it.service == Service::Rosbridge) {
        Robot::load(&server.fragment.unwrap_or_default(), &[]).unwrap();
    }
}

/// An `sh` block is valid shell, with our own commands and files in it spelt right.
pub fn script(console: &Console, text: &str) {
    Finished::run(console.scrubbed("sh").args(["-n", "-c", text])).success();
    for line in text.replace("\\\n", "").lines().flat_map(|line| line.split(" && ")) {
        parse_ours(console, line);
        for word in line.split_whitespace() {
            let is_in_checkout = word.split_once('/').is_some_and(|(folder, _)| {
                !["", ".", ".."].contains(&folder) && repository().join(folder).is_dir()
            });
            assert!(!is_in_checkout || repository().join(word).exists(), "there is no {word}");
        }
    }
}

#[test]
fn each_command_within_a_sentence_is_one_that_exists() {
    let (console, mut count) = (Console::new(), 0);
    for page in Page::all() {
        let starts_with_ours = |code: &&str| {
            Program::ALL.iter().any(|it| code.starts_with(&format!("{} ", it.name())))
        };
        let is_synopsis =
            |code: &&str| code.contains(['[', '|', '…']) || code.contains("help COMMAND");
        for code in page.code().filter(starts_with_ours).filter(|it| !is_synopsis(it)) {
            count += usize::from(parse_ours(&console, code));
        }
    }
    assert!(count > 50, "only {count} commands were found");
}

#[test]
#[should_panic(expected = "tb3-jazy")]
fn a_misspelt_robot_is_noticed() {
    script(&Console::new(), "true && midi-console --device 'ws://robot:9090#tb3-jazy'");
}

#[test]
#[should_panic(expected = "unexpected argument '--tusk'")]
fn a_misspelt_option_is_noticed() {
    script(&Console::new(), "midi-console brain --tusk wave");
}
