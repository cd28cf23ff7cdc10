//! The pinned Codex.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::script::FAREWELL;
use super::{Model, Script, ToolCall, sandbox};
use crate::rigs::installed;
use crate::{Console, Finished, Program, Running, Tmux, wait_for};

const DIALOG: &str = "Would you like to run";
const KEY_VARIABLE: &str = "SCRIPTED_MODEL_KEY";

/// A machine's managed settings, which would apply even in a throw-away home.
const MANAGED_SETTINGS: &str = "/etc/codex";

/// Codex as a person has it.
#[derive(Debug)]
pub struct Codex<'a> {
    console: &'a Console,
}

impl<'a> Codex<'a> {
    /// After `midi-console setup`, with the hooks trusted.
    #[track_caller]
    pub fn set_up(console: &'a Console) -> Self {
        let codex = Self::fresh(console);
        codex.midi_console(&["setup"]).success();
        codex.trust_hooks();
        codex
    }

    /// Past its first-run questions, with nothing of ours.
    pub fn fresh(console: &'a Console) -> Self {
        let codex = Self { console };
        let (project, url) = (json!(console.project()), sandbox::model_url());
        let config = format!(
            r#"# The last model that calls tools directly, not from a script.
model = "gpt-5.5"
model_provider = "scripted"
approval_policy = "on-request"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
analytics.enabled = false

[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"

[model_providers.scripted]
name = "Scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "{KEY_VARIABLE}"

[projects.{project}]
trust_level = "trusted"
"#
        );
        fs::create_dir_all(codex.folder()).unwrap();
        fs::write(codex.config_file(), config).unwrap();
        codex
    }

    /// What `CODEX_HOME` names.
    pub fn folder(&self) -> PathBuf {
        self.console.user_folder().join("Zoë's codex")
    }

    pub fn config_file(&self) -> PathBuf {
        self.folder().join("config.toml")
    }

    pub fn hooks_file(&self) -> PathBuf {
        self.folder().join("hooks.json")
    }

    /// Runs `codex ARGS` to its end.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Finished {
        let model = Model::start(Script::default());
        Finished::run(self.sandboxed(&model).args(args))
    }

    /// Runs `midi-console ARGS` where it finds this Codex.
    #[track_caller]
    pub fn midi_console(&self, args: &[&str]) -> Finished {
        let mut command = self.console.command(Program::Console);
        Finished::run(command.env("CODEX_HOME", self.folder()).args(args))
    }

    /// The same in the agent's sandbox, with the agent on `PATH`, so that it may start it.
    #[track_caller]
    pub fn under_console(&self, args: &[&str]) -> Finished {
        let on_path = tempfile::tempdir_in(self.console.root()).unwrap();
        let link = on_path.path().join("codex");
        std::os::unix::fs::symlink(installed("MIDI_CONSOLE_RIG_CODEX"), link).unwrap();
        let model = Model::start(Script::default());
        let mut console =
            sandbox::command(self.console, &model, "env".as_ref(), &[MANAGED_SETTINGS]);
        let path = format!("PATH={}:{}", on_path.path().display(), self.console.bin().display());
        console.arg(path).arg(Program::Console.path());
        console.env("CODEX_HOME", self.folder()).arg("--home").arg(self.console.home().path());
        Finished::run(console.args(args))
    }

    /// Adds options to every installed hook, which must not be trusted yet.
    pub fn add_relay_options(&self, options: &str) {
        let hooks = fs::read_to_string(self.hooks_file()).unwrap();
        let edited = hooks.replace(" codex --", &format!(" codex {options} --"));
        assert_ne!(edited, hooks);
        fs::write(self.hooks_file(), edited).unwrap();
    }

    /// Codex's own account of the hooks that it has loaded, and of what it could not.
    #[track_caller]
    pub fn list_hooks(&self) -> Value {
        let model = Model::start(Script::default());
        let (server, mut input) =
            Running::start_with_pipe(self.sandboxed(&model).arg("app-server"));
        let mut ask = |method: &str, params: Value| {
            writeln!(input, "{}", json!({ "id": method, "method": method, "params": params }))
                .unwrap();
            wait_for(&format!("Codex to answer {method}"), || {
                let output = server.stdout();
                let mut replies = output.lines().filter_map(|it| serde_json::from_str(it).ok());
                replies.find(|reply: &Value| reply["id"] == method).ok_or_else(|| server.stderr())
            })
        };
        ask("initialize", json!({ "clientInfo": { "name": "end-to-end", "version": "1" } }));
        ask("hooks/list", json!({ "cwds": [self.console.project()] }))["result"]["data"][0].take()
    }

    /// Records what the person's review would.
    #[track_caller]
    pub fn trust_hooks(&self) {
        let listed = self.list_hooks();
        let mut config = fs::read_to_string(self.config_file()).unwrap();
        for hook in listed["hooks"].as_array().expect("a list of hooks") {
            if hook["trustStatus"] == "trusted" {
                continue;
            }
            let table = format!("\n[hooks.state.{}]\n", hook["key"]);
            // A hook that has changed has the record of its old hash, on one line.
            if let Some((before, after)) = config.split_once(&table) {
                config = format!("{before}{}", after.split_once('\n').unwrap().1);
            }
            config += &table;
            // A plugin's hook has a second hash, of the plugin's files.
            let hashes = hook["currentHash"].as_str().unwrap().split('/');
            for (name, hash) in ["trusted_hash", "trusted_content_hash"].iter().zip(hashes) {
                config += &format!("{name} = \"{hash}\"\n");
            }
        }
        fs::write(self.config_file(), config).unwrap();
    }

    /// Starts `codex exec`.
    #[track_caller]
    pub fn headless(&self, script: Script) -> CodexRun {
        let model = Model::start(script);
        let mut codex = self.sandboxed(&model);
        codex.args(["exec", "--skip-git-repo-check", "Follow the script"]);
        CodexRun { process: Running::start(&mut codex, ""), model }
    }

    /// Starts `codex` in a terminal.
    #[track_caller]
    pub fn interactive(&self, script: Script) -> CodexTerminal {
        let model = Model::start(script);
        let mut codex = self.sandboxed(&model);
        codex.args(["--no-daemon", "Follow the script"]);
        CodexTerminal { terminal: Tmux::start(&codex, 120, 50), model }
    }

    /// A command that stays in Codex's own sandbox, so that it raises no prompt.
    pub fn unasked(command: &str) -> ToolCall {
        // The longest wait, so that on a busy machine too it ends before the next call.
        let input = json!({ "cmd": command, "login": false, "yield_time_ms": 30_000 });
        ToolCall::new("exec_command", input)
    }

    /// A command that asks to leave Codex's own sandbox, which raises a prompt.
    pub fn asking(command: &str) -> ToolCall {
        let mut call = Self::unasked(command);
        call.input["sandbox_permissions"] = json!("require_escalated");
        call.input["justification"] = json!("The script says so");
        call
    }

    /// A patch that makes a file of one line.
    pub fn new_file(path: &str) -> ToolCall {
        let patch = format!("*** Begin Patch\n*** Add File: {path}\n+# New\n*** End Patch\n");
        ToolCall::new("apply_patch", json!(patch))
    }

    fn sandboxed(&self, model: &Model) -> Command {
        let program = installed("MIDI_CONSOLE_RIG_CODEX");
        let mut codex =
            sandbox::nesting_command(self.console, model, &program, &[MANAGED_SETTINGS]);
        codex.env("CODEX_HOME", self.folder()).env(KEY_VARIABLE, "not-a-key");
        codex.env("SHELL", "/bin/bash");
        codex
    }
}

/// A session under `codex exec`.
#[derive(Debug)]
pub struct CodexRun {
    pub model: Model,
    process: Running,
}

impl CodexRun {
    /// Waits for the session to end, which it must do at the end of its script.
    #[track_caller]
    pub fn complete(&mut self) {
        let output = self.process.finish().success();
        assert!(output.contains(FAREWELL), "the turn ended early: {output}");
    }
}

/// A session in a terminal.
#[derive(Debug)]
pub struct CodexTerminal {
    pub model: Model,
    pub terminal: Tmux,
}

impl CodexTerminal {
    /// Trusts every hook in the review that Codex opens.
    #[track_caller]
    pub fn trust_all_hooks(&self) {
        self.terminal.wait_for_text("2. Trust all and continue");
        self.press_while("› 1. Review hooks", "2");
        self.press_while("› 2. Trust all and continue", "Enter");
    }

    /// Picks Yes in the agent's own permission dialog.
    #[track_caller]
    pub fn answer_yes(&self) {
        self.press_while(DIALOG, "Enter");
    }

    #[track_caller]
    pub fn wait_for_dialog(&self) {
        self.terminal.wait_for_text(DIALOG);
    }

    /// Codex drops keys that come just as a screen opens.
    #[track_caller]
    fn press_while(&self, text: &str, key: &str) {
        self.terminal.wait_for(&format!("{text:?} to go"), |screen| {
            let is_shown = screen.contains(text);
            if is_shown {
                self.terminal.send_keys(&[key]);
            }
            !is_shown
        });
    }
}
