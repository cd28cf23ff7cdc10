//! Ending processes by a name that other people's programs have too.

use crate::arguments::{Arguments, among, fits};
use crate::invocation::Invocation;
use crate::judge::Judge;
use crate::{Finding, Judged, Kind};

/// Runtimes, shells, browsers, editors and agents: many unrelated processes are called so.
const BROAD_NAMES: &str = "node|nodejs|bun|deno|npm|npx|pnpm|yarn|python|python?|python?.*|java|ruby|php|perl|dotnet|\
    sh|bash|zsh|fish|pwsh|powershell|cmd|conhost|wsl|tmux|screen|ssh|sshd|terminal|windowsterminal|iterm2|\
    chrome|google␣chrome|chromium|firefox|safari|msedge|electron|code|cursor|vim|nvim|emacs|docker|dockerd|\
    claude|codex|gemini|hermes|dsh|opencode|copilot";
/// Options that limit it to one process, or to one family.
const NARROWERS: &str = "-P|--parent|-g|-s|--session|-t|-F|--pidfile|-n|--newest|-o|--oldest";

pub fn check(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    if !among("pkill|killall|taskkill|tskill|kill", program) {
        return Ok(());
    }
    // A signal's name is no cluster of options.
    let is_signal =
        |text: &str| text.len() > 2 && text.starts_with('-') && !text.contains(char::is_lowercase);
    let words =
        Vec::from_iter(call.arguments().iter().filter(|word| !is_signal(&word.text)).cloned());
    let arguments = Arguments::parse(&words, "-u|-U|--user|--signal");
    let name = match program {
        _ if arguments.has("-0|-l|--help") || (program == "pkill" && arguments.has(NARROWERS)) => {
            None
        }
        "kill" if arguments.words().any(|word| word.many) => looked_up(judge.command(call.source)?),
        "kill" => None,
        _ => arguments.words().flat_map(|word| word.text.split('|')).find(|name| is_broad(name)),
    };
    let Some(name) = name else { return Ok(()) };
    judge.note(
        Finding::new(Kind::Kill, call.source).because(format!("ends every process called {name}")),
    )
}

fn is_broad(pattern: &str) -> bool {
    let name = pattern.trim_matches(['^', '$', '*', '.', '\'', '"', ')', '`']);
    fits(BROAD_NAMES, name.strip_suffix(".exe").unwrap_or(name))
}

/// The broad name in `kill $(pgrep node)` or `ps ax | grep node | … | xargs kill`.
fn looked_up(command: &str) -> Option<&str> {
    let pipelines = command.split([';', '\n', '&']).filter(|pipeline| pipeline.contains("kill"));
    pipelines.flat_map(|pipeline| pipeline.split(['|', '(', ')', '`'])).find_map(|stage| {
        match Vec::from_iter(
            stage.split_whitespace().filter(|word| *word == "-v" || !word.starts_with('-')),
        )[..]
        {
            ["pgrep" | "pidof" | "grep", name] if is_broad(name) => Some(name),
            _ => None,
        }
    })
}
