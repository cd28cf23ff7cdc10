//! Ending or removing the console's own programs, and unknown tools aimed at protected files.

use super::options::only_rehearses;
use super::verbs::NO_VERBS;
use crate::arguments::{Arguments, among};
use crate::invocation::{Invocation, Word};
use crate::judge::Judge;
use crate::{Judged, Kind};

const PROGRAMS: [&str; 5] =
    ["keyboard-broker", "midi-console", "hook-relay", "mcp-stdio", "device-bridge"];
const KILLERS: &str =
    "kill|pkill|killall|skill|taskkill|tskill|pskill|renice|gdb|lldb|strace|cpulimit";
const MANAGERS: &str =
    "systemctl|launchctl|service|sc|schtasks|cargo|brew|apt|apt-get|dnf|winget|scoop|choco|wmic";
const ENDINGS: &str =
    "stop|kill|restart|start|kickstart|freeze|remove|uninstall|install|purge|delete|/end|terminate";

/// These only look, or stop. `firmware` has its own row among the flashing tools.
const HARMLESS_COMMANDS: &str =
    "status|ask|audit|report|explain|stop|revoke|on|ports|runs|help|firmware|-V";

/// Beyond the everyday programs, those that only look at the files they are given.
const LOOKERS: &str = "json.tool|json_pp|jsonlint|ajv|check-jsonschema|taplo|tomlq|gron|fx|jless|glow|nl|tac|od|\
    xxd|hexdump|strings|column|md5sum|sha1sum|sha256sum|shasum|cksum|eza|exa|lsd|lsof|fuser|getfacl|namei|\
    colordiff|delta|difft|shfmt|markdownlint|biome|watch|inotifywait|pushd|source|.|pbcopy|base64|gh";

pub fn check(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    let words = call.arguments();
    let touches_ours = if program == "midi-console" {
        !is_harmless_command(words) && !only_rehearses(program, call)
    } else if among(KILLERS, program) {
        kills_ours(judge, program, call)
    } else {
        among(MANAGERS, program)
            && words.iter().any(|word| among(ENDINGS, &word.text.to_lowercase()))
            && words.iter().any(|word| names_ours(&word.text))
    };
    if touches_ours { judge.flag(Kind::Console, call.source) } else { Ok(()) }
}

/// Only the command counts, and not an option's value that is spelt like one.
fn is_harmless_command(words: &[Word]) -> bool {
    match words {
        [place, _, rest @ ..] if among("--home|--socket", &place.text) => is_harmless_command(rest),
        [place, rest @ ..]
            if ["--home=", "--socket="].iter().any(|option| place.text.starts_with(option)) =>
        {
            is_harmless_command(rest)
        }
        // An adoption takes its own hold. Forgetting one takes a device out of the stop's reach.
        [command, rest @ ..] if command.text == "devices" => {
            rest.first().is_none_or(|next| next.text == "adopt")
                || matches!(rest, [only] if only.text == "--json")
        }
        [command, ..] => among(HARMLESS_COMMANDS, &command.text),
        [] => false,
    }
}

fn kills_ours(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> bool {
    let words = call.arguments();
    let arguments = Arguments::parse(words, "-u|-U|--user|-s|--signal|-P|-g|-G|-t");
    if arguments.has("-0|-l") && words.first().is_some_and(|word| among("-0|-l", &word.text)) {
        return false;
    }
    let is_everyone = match program {
        "kill" => words.len() > 1 && words.last().is_some_and(|word| word.text == "-1"),
        "pkill" | "killall" => arguments.operands.is_empty() && arguments.has("-u|-U|--user"),
        _ => false,
    };
    let is_ours = |word: &Word| {
        let is_pattern_for_ours = program == "pkill" && word.text.split('|').any(matches_ours);
        names_ours(&word.text) || is_pattern_for_ours || is_our_process(&word.text)
            // As in `kill $(pgrep keyboard-broker)`.
            || (!word.is_known() && judge.mentions(names_ours))
    };
    is_everyone || words.iter().filter(|word| !word.text.starts_with('-')).any(is_ours)
}

pub fn names_ours(text: &str) -> bool {
    let text = text.to_lowercase();
    PROGRAMS.iter().any(|name| text.contains(name))
}

/// Whether a pattern such as `broker` or `key.*` would match one of our names.
fn matches_ours(pattern: &str) -> bool {
    let pieces: Vec<_> = pattern
        .split(['.', '*', '^', '$', '+', '[', ']'])
        .filter(|piece| !piece.is_empty())
        .collect();
    !pattern.is_empty()
        && PROGRAMS.iter().any(|name| pieces.iter().all(|piece| name.contains(piece)))
}

/// Only Linux has the name in a file; elsewhere a bare process id says nothing.
fn is_our_process(pid: &str) -> bool {
    pid.parse::<u32>().is_ok()
        && std::fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| names_ours(&name))
}

/// A tool that nothing is known of may change any settings, or talk to any socket, that it is given.
pub fn check_unknown_tool(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    let is_known = among(NO_VERBS, program) || among(LOOKERS, program);
    if is_known && !among("curl|sqlite3|code|open", program) {
        return Ok(());
    }
    for word in call.arguments() {
        // As in `--file=PATH` and `UNIX-CONNECT:PATH`.
        let path = word.with_text(word.text.rsplit(['=', ':']).next().unwrap_or_default());
        if word.text.contains("://")
            || !path.text.contains(['/', '\\', '.'])
            || path.text.contains(['*', '\n'])
        {
            continue;
        }
        judge.spend(path.text.len() + call.cwd.text.len(), call.source)?;
        if let Some(kind @ (Kind::AgentConfig | Kind::Console)) =
            judge.place.danger_by_name(call.cwd, &path)
            && !path.text.starts_with("/dev/")
            && !judge.is_agent_text(call.cwd, &path)
        {
            return judge.flag(kind, call.source);
        }
    }
    Ok(())
}
