//! Tells agents and their hooks from other processes, by their command lines.

use crate::install::shell_line;
use crate::{DIALECTS, Dialect, RELAY};

const SHELLS: [&str; 11] =
    ["sh", "bash", "dash", "ash", "zsh", "ksh", "fish", "nu", "cmd", "powershell", "pwsh"];
const INTERPRETERS: [&str; 5] = ["node", "nodejs", "bun", "python", "python3"];

/// The agent that a process with this command line is, if it is one.
pub fn agent_of(command: &[String]) -> Option<&'static dyn Dialect> {
    let first = command.first()?;
    let runs_script = is_shell(command) || INTERPRETERS.contains(&&*plain_name(first));
    let program = if runs_script { operand(command)? } else { first };
    // A shell's `-c` line is no program, whatever it ends in.
    if is_shell(command) && command.iter().any(|word| is_line_flag(word)) {
        return None;
    }
    let (name, path) = (plain_name(program), program.replace('\\', "/"));
    let is_it =
        |agent: &&dyn Dialect| name == agent.name() || path.contains(agent.signature().package);
    DIALECTS.iter().copied().find(is_it)
}

pub fn is_shell(command: &[String]) -> bool {
    command.first().is_some_and(|first| SHELLS.contains(&&*plain_name(first)))
}

/// Whether this is a shell that only runs the relay, as for an agent whose hooks are shell lines.
pub fn is_hook_shell(command: &[String]) -> bool {
    let is_relay = |word: &String| plain_name(word) == RELAY;
    let Some(operand) = operand(command).filter(|_| is_shell(command)) else { return false };
    match command.iter().any(|word| is_line_flag(word)) {
        // The plugin's line is `sh hook-relay.sh`.
        true => shell_line::split(operand).is_some_and(|words| words.iter().take(2).any(is_relay)),
        false => is_relay(operand),
    }
}

/// A program's name in lower case, without its folder, its ending or the `-` of a login shell.
pub fn plain_name(program: &str) -> String {
    let file =
        program.rsplit(['/', '\\']).next().unwrap_or_default().trim_start_matches(['-', '.']);
    file.split(['.', ':', ' ']).next().unwrap_or_default().to_lowercase()
}

/// The script or line that an interpreter runs.
fn operand(command: &[String]) -> Option<&String> {
    command.iter().skip(1).find(|word| !word.starts_with('-') && !is_line_flag(word))
}

fn is_line_flag(word: &str) -> bool {
    ["-c", "-lc", "-ic", "/c", "-command"].contains(&&*word.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split('|').map(String::from).collect()
    }

    #[test]
    fn an_agent_is_known_by_its_program_or_its_script_and_not_by_an_argument() {
        for (command, agent) in [
            ("claude|--resume", Some("claude")),
            ("/home/a/.local/share/claude/versions/2.1.358", Some("claude")),
            (r"C:\Program Files\Codex.exe|exec", Some("codex")),
            (r"node.exe|--no-warnings|C:\npm\@deepseek-ai\dsh\lib\bin.js", Some("dsh")),
            ("/venv/bin/python3.11|/venv/bin/hermes|chat", Some("hermes")),
            ("python|-m|hermes_cli.main", Some("hermes")),
            ("vim|claude", None),
            ("bash|-c|cd /x && ./claude", None),
            ("/usr/share/cursor/cursor", None),
            ("sshd: me@pts/1", None),
            ("-zsh", None),
        ] {
            assert_eq!(agent_of(&words(command)).map(|agent| agent.name()), agent, "{command}");
        }
    }

    #[test]
    fn a_hooks_shell_runs_the_relay_and_nothing_else() {
        for (command, is_hook) in [
            ("/bin/bash|-lc|'/my tools/hook-relay' codex --home /h", true),
            ("sh|/plugin/hook-relay.sh|claude|Stop", true),
            (r"pwsh.exe|-NoProfile|-Command|& 'C:\a b\hook-relay.exe' codex", true),
            ("bash|-c|while true; do rm x; done # /bin/hook-relay", false),
            ("python|hook-relay", false),
        ] {
            assert_eq!(is_hook_shell(&words(command)), is_hook, "{command}");
        }
    }
}
