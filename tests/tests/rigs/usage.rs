//! The man pages and completions that the programs write, as `man` and the shells read them.

use std::ffi::OsStr;
use std::path::PathBuf;

use end_to_end::{Console, Finished, Program};

fn written(console: &Console) -> PathBuf {
    let share = console.root().join("my share");
    for program in Program::ALL.into_iter().filter(|it| *it != Program::Relay) {
        Finished::run(console.scrubbed(program.path()).arg("--write-usage").arg(&share)).success();
    }
    share
}

#[test]
fn each_man_page_has_every_option_of_the_help() {
    let console = Console::new();
    let pages = written(&console).join("man");
    let commands = Program::ALL.map(|program| (program, None));
    for (program, command) in commands.into_iter().chain([(Program::Console, Some("brain"))]) {
        let mut man = console.scrubbed("man");
        man.env("MANPATH", &pages).env("MANWIDTH", "1000").env("LANG", "C");
        let page = Finished::run(man.arg(program.name()).args(command)).success();

        let help = Finished::run(console.scrubbed(program.path()).args(command).arg("-h"));
        let help = help.success();
        let options = Vec::from_iter(help.split_whitespace().filter(|it| it.starts_with("--")));
        assert!(options.len() > 3, "{help}");
        for option in options {
            let option = option.trim_end_matches(|it: char| !it.is_alphabetic());
            assert!(page.contains(option), "no {option} in:\n{page}");
        }
    }
}

/// `script` prints what `shell` offers for `$NAME $TYPED`, with the completions in `$SHARE`.
#[track_caller]
fn assert_completes(shell: impl AsRef<OsStr>, script: &str) {
    let console = Console::new();
    let share = written(&console);
    for (program, typed, whole) in [
        (Program::Console, "hooks ins", "install"),
        (Program::Broker, "--any", "--any-port"),
        (Program::Relay, "--no", "--no-force-ask"),
        (Program::Mcp, "--max", "--max-wait"),
        (Program::Bridge, "check --mov", "--move"),
    ] {
        let mut command = console.scrubbed(&shell);
        command.env("SHARE", &share).env("NAME", program.name()).env("TYPED", typed);
        let offered = Finished::run(command.args(["-c", script])).success();
        assert_eq!(offered.split_whitespace().next(), Some(whole));
    }
}

#[test]
fn bash_completes_each_program() {
    let script = r#". "$SHARE/bash-completion/completions/$NAME.bash"
        function=$(complete -p "$NAME" | sed 's/.* -F //; s/ .*//')
        COMP_WORDS=($NAME $TYPED)
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        "$function" "$NAME" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}""#;
    assert_completes("bash", script);
}

#[test]
fn fish_completes_each_program() {
    let script = r#"source "$SHARE/fish/vendor_completions.d/$NAME.fish"
        complete --do-complete "$NAME $TYPED""#;
    assert_completes("fish", script);
}

#[cfg(feature = "conda-forge")]
#[test]
fn powershell_completes_each_program() {
    let script = r#". "$env:SHARE/powershell/_$env:NAME.ps1"
        $line = "$env:NAME $env:TYPED"
        (TabExpansion2 $line $line.Length).CompletionMatches.CompletionText"#;
    assert_completes(end_to_end::rigs::installed("MIDI_CONSOLE_RIG_POWERSHELL"), script);
}

#[test]
fn zsh_finds_and_parses_the_completions_of_each_program() {
    let console = Console::new();
    let script = r#"fpath+=("$SHARE/zsh/site-functions") && autoload compinit && compinit -u -D
        for name; do autoload +X "$_comps[$name]" || exit; done"#;
    let mut zsh = console.scrubbed("zsh");
    zsh.env("SHARE", written(&console)).args(["-c", script, "zsh"]);
    Finished::run(zsh.args(Program::ALL.map(Program::name))).success();
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let console = Console::new();
    let mut command = console.scrubbed(Program::Mcp.path());
    let said = Finished::run(command.args(["--write-usage", "/dev/null/share"])).failure();
    assert!(said.contains("cannot write in /dev/null/share"), "{said}");
}
