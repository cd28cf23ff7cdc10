//! This release, installed over the last one while that is set up and running.

use std::fs;
use std::path::Path;

use end_to_end::freezing::copy_program;
use end_to_end::rigs::agent::{Claude, Codex, Script};
use end_to_end::rigs::installed;
use end_to_end::{Broker, Console, Finished, Keys, Program, Watch};

/// As `./run` does it: each file is replaced, and a program that runs stays the old one.
fn install(console: &Console, from: &Path) {
    for name in Program::ALL.map(Program::name) {
        copy_program(&from.join(name), &console.bin().join("new"));
        fs::rename(console.bin().join("new"), console.bin().join(name)).unwrap();
    }
}

fn start_broker(console: &Console) -> Broker {
    let mut command = console.scrubbed(console.bin().join("keyboard-broker"));
    Broker::start(command.arg("--home").arg(console.home().path()), console.home())
}

/// Each agent makes a dangerous call, which runs after a hold.
#[track_caller]
fn work(console: &Console, broker: &mut Broker, (claude, codex): (&Claude, &Codex), marker: &str) {
    let line = |agent| format!("touch {marker}-{agent} && git push --force origin main");
    let mut session = claude.headless("auto", Script::bash([&*line("claude")]));
    broker.hold();
    session.complete();
    let mut session = codex.headless(Script::new([Codex::unasked(&line("codex"))]));
    broker.hold();
    session.complete();
    assert!(
        ["claude", "codex"]
            .iter()
            .all(|agent| console.project().join(format!("{marker}-{agent}")).exists())
    );
}

#[test]
#[ignore = "needs the last release; run tests/upgrade"]
fn the_home_opens_whole_and_doctor_names_each_step_that_remains() {
    let console = Console::new();
    let agents = (&Claude::fresh(&console), &Codex::fresh(&console));
    let run = |command: &str| {
        let mut program = console.scrubbed(console.bin().join("midi-console"));
        program.env("CODEX_HOME", agents.1.folder()).arg("--home").arg(console.home().path());
        Finished::run(program.args(command.split(' ')))
    };
    install(&console, &installed("MIDI_CONSOLE_RIG_LAST_RELEASE"));
    run("setup").success();
    agents.1.trust_hooks();
    let mut broker = start_broker(&console);
    work(&console, &mut broker, agents, "old");
    let settings = fs::read(console.home().path().join("config.toml")).unwrap();

    install(&console, Program::Console.path().parent().unwrap());
    work(&console, &mut broker, agents, "between");
    let advice = run("doctor").to_string();
    assert!(
        advice.contains("midi-console setup") && advice.contains("midi-console restart"),
        "{advice}"
    );

    run("setup").success();
    run("quit").success();
    let mut broker = start_broker(&console);
    let advice = run("doctor").to_string();
    assert!(advice.contains("trust them") && !advice.contains("midi-console restart"), "{advice}");
    agents.1.trust_hooks();
    run("doctor").success();
    work(&console, &mut broker, agents, "new");

    run("audit").success();
    let history = run("audit list").success();
    assert!(
        ["old-claude", "old-codex", "new-codex"].iter().all(|call| history.contains(call)),
        "{history}"
    );
    assert_eq!(fs::read(console.home().path().join("config.toml")).unwrap(), settings);
    assert_eq!(broker.status().problems, [""; 0]);
}
