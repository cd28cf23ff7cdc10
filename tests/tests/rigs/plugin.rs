//! The plugin, installed by the real Claude Code and Codex.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use end_to_end::rigs::agent::{Claude, Codex, Script, ToolCall};
use end_to_end::{Console, Finished, Keys, Program, Watch};
use protocol::{Outcome, RELEASE};
use serde_json::{Value, json};

const ID: &str = "midi-console@midi-agent-console";
const FOLDER: &str = "hook-relay/plugins/midi-console";
const DANGEROUS: &str = "touch pushing && git push --force origin main";
const NOT_FOUND: &str = "cannot find hook-relay on PATH";

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn read(file: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

/// The plugin names no home, so this console has the usual one.
fn console_without_programs() -> Console {
    Console::with_home("user/.local/share/midi-console")
}

fn console() -> Console {
    let console = console_without_programs();
    for program in Program::ALL {
        symlink(program.path(), console.bin().join(program.name())).unwrap();
    }
    console
}

/// A copy, since an agent's sandbox may not reach the repository.
fn marketplace(console: &Console) -> String {
    let copy = console.root().join("Zoë's $plugins");
    fs::create_dir_all(&copy).unwrap();
    let mut cp = console.scrubbed("cp");
    cp.current_dir(repository()).args(["-R", "--parents", ".claude-plugin", FOLDER]).arg(&copy);
    Finished::run(&mut cp).success();
    copy.to_str().unwrap().to_owned()
}

fn claude(console: &Console) -> Claude<'_> {
    let (claude, marketplace) = (Claude::fresh(console), marketplace(console));
    claude.run(&["plugin", "validate", &format!("{marketplace}/{FOLDER}")]).success();
    claude.run(&["plugin", "marketplace", "add", &marketplace]).success();
    claude.run(&["plugin", "install", ID]).success();
    claude
}

fn untrusting_codex(console: &Console) -> Codex<'_> {
    let codex = Codex::fresh(console);
    codex.run(&["plugin", "marketplace", "add", &marketplace(console)]).success();
    codex.run(&["plugin", "add", ID]).success();
    codex
}

fn codex(console: &Console) -> Codex<'_> {
    let codex = untrusting_codex(console);
    codex.trust_hooks();
    codex
}

fn made(console: &Console, file: &str) -> bool {
    console.project().join(file).exists()
}

fn outcomes(console: &Console) -> Vec<Outcome> {
    console.status().recent.iter().rev().map(|decision| decision.answer.outcome).collect()
}

#[test]
fn claude_code_takes_one_gesture_a_call_with_the_plugin_alone_and_beside_setup() {
    for also_set_up in [false, true] {
        let console = console();
        let (mut broker, claude) = (console.broker(), claude(&console));
        if also_set_up {
            console.run(&["setup"]).success();
        }
        let script = Script::bash(["touch allowed", "touch denied", DANGEROUS]);
        let mut session = claude.headless("manual", script);
        broker.tap();
        broker.no();
        broker.hold();
        session.complete();
        assert!(
            made(&console, "allowed") && !made(&console, "denied") && made(&console, "pushing")
        );
        assert_eq!(outcomes(&console), [Outcome::Yes, Outcome::No, Outcome::Yes]);
    }
}

#[test]
fn codex_takes_one_gesture_a_call_whichever_of_the_two_sets_of_hooks_it_trusts() {
    let console = console();
    let (mut broker, codex) = (console.broker(), codex(&console));
    let edit_a_trusted_hook = || {
        let hooks = fs::read_to_string(codex.hooks_file()).unwrap();
        fs::write(codex.hooks_file(), hooks.replace("\"timeout\": 600", "\"timeout\": 601"))
            .unwrap();
    };
    let set_up = || drop(codex.midi_console(&["setup"]).success());
    let steps: [&dyn Fn(); 4] = [&|| (), &set_up, &|| codex.trust_hooks(), &edit_a_trusted_hook];
    for (round, step) in (1..).zip(steps) {
        step();
        let script =
            Script::new([Codex::asking(&format!("touch {round}")), Codex::unasked(DANGEROUS)]);
        let mut session = codex.headless(script);
        broker.tap();
        broker.no();
        session.complete();
        assert!(made(&console, &round.to_string()) && !made(&console, "pushing"));
        assert_eq!(outcomes(&console), [Outcome::Yes, Outcome::No].repeat(round));
    }
}

#[test]
fn the_plugin_takes_over_from_a_hook_whose_program_is_gone_and_that_does_not_block() {
    let console = console();
    let (mut broker, claude) = (console.broker(), claude(&console));
    console.run(&["setup"]).success();
    claude.edit_settings(|settings| {
        *settings = settings.to_string().replace("\"block\"", "\"continue\"").parse().unwrap();
    });
    fs::remove_dir_all(console.home().path().join("bin")).unwrap();
    let mut session = claude.headless("manual", Script::bash(["touch allowed"]));
    broker.tap();
    session.complete();
    assert!(made(&console, "allowed"));
}

#[test]
fn the_plugins_mcp_server_asks_with_one_tap() {
    let console = console();
    let mut broker = console.broker();
    let tool = "mcp__plugin_midi-console_midi-console__ask_confirm";
    let script = Script::new([ToolCall::new(tool, json!({"question": "Ship it?"}))]);
    let mut session = claude(&console).headless("manual", script);
    assert_eq!(broker.wait_for_queue(1)[0].summary, "Ship it?");
    broker.tap();
    session.complete();
    assert!(session.model.result(0).text.contains(r#""answer":"yes""#));

    let servers = codex(&console).run(&["mcp", "list", "--json"]).success();
    let servers: Value = serde_json::from_str(&servers).unwrap();
    assert_eq!(servers[0]["transport"]["command"], "mcp-stdio", "{servers}");
}

#[test]
fn with_no_programs_nothing_runs_until_the_plugin_is_removed_and_the_reason_is_given() {
    let console = console_without_programs();
    let claude = claude(&console);
    claude.edit_settings(|settings| settings["permissions"] = json!({"allow": ["Bash"]}));
    let mut session = claude.headless("manual", Script::bash([DANGEROUS]));
    session.complete();
    assert!(session.model.result(0).text.contains(NOT_FOUND));

    let codex = codex(&console);
    let mut session = codex.headless(Script::new([Codex::unasked(DANGEROUS)]));
    session.complete();
    assert!(session.model.result(0).text.contains(NOT_FOUND));
    assert!(!made(&console, "pushing"));

    claude.run(&["plugin", "uninstall", ID]).success();
    claude.headless("manual", Script::bash(["touch first"])).complete();
    codex.run(&["plugin", "remove", ID]).success();
    codex.headless(Script::new([Codex::unasked("touch second")])).complete();
    assert!(made(&console, "first") && made(&console, "second"));
}

#[test]
fn with_a_relay_that_crashes_nothing_runs() {
    let console = console_without_programs();
    symlink("/bin/false", console.bin().join("hook-relay")).unwrap();
    let claude = claude(&console);
    claude.edit_settings(|settings| settings["permissions"] = json!({"allow": ["Bash"]}));
    claude.headless("manual", Script::bash(["touch marker"])).complete();
    codex(&console).headless(Script::new([Codex::unasked("touch marker")])).complete();
    assert!(!made(&console, "marker"));
}

#[cfg(feature = "conda-forge")]
#[test]
fn the_line_for_codex_on_windows_runs_the_relay_or_denies() {
    let hooks = read(repository().join(FOLDER).join("codex/hooks.json"));
    let line = hooks["hooks"]["PreToolUse"][0]["hooks"][0]["commandWindows"].as_str().unwrap();
    for (console, reason) in
        [(console(), "is not running"), (console_without_programs(), NOT_FOUND)]
    {
        let mut call = console.call(DANGEROUS).pre_tool_use();
        call["turn_id"] = "1".into();
        let mut powershell =
            console.scrubbed(end_to_end::rigs::installed("MIDI_CONSOLE_RIG_POWERSHELL"));
        let reply = end_to_end::Hook::start(
            powershell.args(["-NoProfile", "-Command", line]),
            call.to_string(),
        )
        .reply();
        assert!(reply.decision() == Some("deny") && reply.reason().contains(reason), "{reply:?}");
    }
}

#[test]
fn doctor_checks_the_plugin_in_place_of_what_setup_adds() {
    let console = console();
    let _broker = console.broker();
    let (claude, codex) = (claude(&console), untrusting_codex(&console));
    let doctor = || codex.under_console(&["doctor"]);
    codex.midi_console(&["setup"]).success();
    assert!(doctor().failure().contains("one is enough"));

    assert!(codex.midi_console(&["hooks", "uninstall"]).success().contains("our plugin stays"));
    assert!(doctor().failure().contains("skips 8 of our 8 hooks"));
    codex.trust_hooks();
    assert_eq!(doctor().success().matches("MCP server from the plugin").count(), 2);

    let copy = format!("plugins/cache/midi-agent-console/midi-console/{RELEASE}");
    for (agent, folder) in [("claude", console.claude_folder()), ("codex", codex.folder())] {
        let file = folder.join(&copy).join(agent).join("hooks.json");
        fs::write(&file, fs::read_to_string(&file).unwrap().replace("onFailure", "other")).unwrap();
    }
    assert_eq!(doctor().failure().matches("the plugin is out of date").count(), 2);
    claude.run(&["plugin", "uninstall", ID]).success();
    claude.run(&["plugin", "install", ID]).success();
    codex.run(&["plugin", "remove", ID]).success();
    codex.run(&["plugin", "add", ID]).success();
    doctor().success();

    fs::remove_file(console.bin().join("hook-relay")).unwrap();
    assert!(doctor().failure().contains("the plugin cannot find hook-relay"));
}

#[test]
fn the_plugin_has_this_release_and_the_events_and_timeouts_that_setup_installs() {
    let console = Console::new();
    let codex = Codex::fresh(&console);
    for (agent, file) in
        [("claude", console.claude_folder().join("settings.json")), ("codex", codex.hooks_file())]
    {
        codex.midi_console(&["hooks", "install", agent]).success();
        let plugin = repository().join(FOLDER);
        assert_eq!(read(plugin.join(format!(".{agent}-plugin/plugin.json")))["version"], RELEASE);

        let (mut ours, mut set_up) = (read(plugin.join(agent).join("hooks.json")), read(file));
        for (event, groups) in ours["hooks"].as_object_mut().unwrap() {
            let hook = groups[0]["hooks"][0].as_object_mut().unwrap();
            let deadline = hook.get("onFailure").and(hook["timeout"].as_u64());
            let deadline = deadline.map(|timeout| format!(" --deadline {}", timeout - 10));
            let end = format!(" {agent} {event}{}", deadline.unwrap_or_default());
            assert!(hook["command"].as_str().unwrap().ends_with(&end));
        }
        for file in [&mut ours, &mut set_up] {
            let events = file["hooks"].as_object_mut().unwrap().values_mut();
            for group in events.flat_map(|groups| groups.as_array_mut().unwrap()) {
                group["hooks"][0]
                    .as_object_mut()
                    .unwrap()
                    .retain(|key, _| !key.starts_with("command") && key != "args");
            }
        }
        assert_eq!(ours["hooks"], set_up["hooks"]);
    }
}
