//! What the real agents pass on to their models.

use std::fs;

use end_to_end::rigs::agent::{Claude, Codex, Script, ToolCall};
use serde_json::json;

use super::flat::Flat;

fn look(server: &str) -> Script {
    let tool = format!("mcp__{server}__read_device");
    Script::new([ToolCall::new(&tool, json!({"sources": ["camera"]}))])
}

#[test]
fn claude_code_shows_its_model_the_picture_and_the_text() {
    let mut flat = Flat::new();
    let _devices = flat.play(&["rover"]);
    flat.adopt("rover");
    let mut session = Claude::set_up(&flat.console).headless("manual", look("midi-console"));
    session.complete();
    let heard = session.model.result(0).text;
    assert!(heard.contains(r#""media_type":"image/png""#) && heard.contains("battery"), "{heard}");
}

#[test]
fn codex_shows_its_model_the_picture_and_the_text() {
    let mut flat = Flat::new();
    let _devices = flat.play(&["rover"]);
    flat.adopt("rover");
    let codex = Codex::set_up(&flat.console);
    // Otherwise the first turn does not wait for the server, which a busy machine starts late.
    let config = fs::read_to_string(codex.config_file()).unwrap();
    let waited_for = "required = true\nstartup_timeout_sec = 90\ntool_timeout_sec";
    fs::write(codex.config_file(), config.replace("tool_timeout_sec", waited_for)).unwrap();
    let mut session = codex.headless(look("midi_console"));
    session.complete();
    let heard = session.model.result(0).text;
    assert!(heard.contains("data:image/png;base64,") && heard.contains("battery"), "{heard}");
}
