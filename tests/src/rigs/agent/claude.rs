//! The pinned Claude Code.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, os};

use serde_json::{Value, json};

use super::script::FAREWELL;
use super::{Model, Script, sandbox};
use crate::rigs::installed;
use crate::{Console, Finished, Program, Running, Tmux};

/// Claude Code remembers an approved key by its last 20 characters; this one has no more.
const DUMMY_KEY: &str = "sk-ant-not-a-key-000";

const PROMPT: &str = "Follow the script";

/// A machine's managed settings, which would apply even in a throw-away home.
const MANAGED_SETTINGS: &str = "/etc/claude-code";

/// Claude Code as a person has it.
#[derive(Debug)]
pub struct Claude<'a> {
    console: &'a Console,
}

impl<'a> Claude<'a> {
    /// After `midi-console setup`.
    #[track_caller]
    pub fn set_up(console: &'a Console) -> Self {
        let claude = Self::fresh(console);
        console.run(&["setup"]).success();
        claude
    }

    /// Past its first-run questions, with nothing of ours.
    #[track_caller]
    pub fn fresh(console: &'a Console) -> Self {
        let claude = Self { console };
        os::unix::fs::symlink(installed("MIDI_CONSOLE_RIG_CLAUDE"), claude.program()).unwrap();
        let welcomed = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": { "approved": [DUMMY_KEY] },
            "projects": { console.project().to_string_lossy(): { "hasTrustDialogAccepted": true } },
        });
        fs::create_dir_all(console.claude_folder()).unwrap();
        fs::write(console.claude_folder().join(".claude.json"), welcomed.to_string()).unwrap();
        claude
    }

    /// Runs `claude ARGS` to its end.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Finished {
        let model = Model::start(Script::default());
        Finished::run(self.sandboxed(&model).args(args))
    }

    /// Changes `settings.json`, as the person might.
    pub fn edit_settings(&self, edit: impl FnOnce(&mut Value)) {
        let file = self.console.claude_folder().join("settings.json");
        let mut settings = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        edit(&mut settings);
        fs::write(file, settings.to_string()).unwrap();
    }

    /// Adds options to every installed hook.
    pub fn add_relay_options(&self, options: &[&str]) {
        self.edit_settings(|settings| {
            let events = settings["hooks"].as_object_mut().unwrap().values_mut();
            let groups = events.flat_map(|groups| groups.as_array_mut().unwrap());
            for hook in groups.flat_map(|group| group["hooks"].as_array_mut().unwrap()) {
                hook["args"].as_array_mut().unwrap().extend(options.iter().map(|it| json!(it)));
            }
        });
    }

    /// Starts `claude -p` in a permission mode, such as `manual` or `auto`.
    #[track_caller]
    pub fn headless(&self, mode: &str, script: Script) -> Headless {
        self.headless_with(PROMPT, mode, script)
    }

    /// The same, with what the person types.
    #[track_caller]
    pub fn headless_with(&self, prompt: &str, mode: &str, script: Script) -> Headless {
        let model = Model::start(script);
        let process = Running::start(self.command(&model, prompt, mode).arg("--print"), "");
        Headless { model, process }
    }

    /// Starts `midi-console ARGS` in the agent's sandbox, where it may start the agent itself.
    #[track_caller]
    pub fn under_console(&self, args: &[&str], script: Script) -> Headless {
        let model = Model::start(script);
        let mut console = self.in_sandbox(&model, &Program::Console.path());
        console.arg("--home").arg(self.console.home().path()).args(args);
        Headless { process: Running::start(&mut console, ""), model }
    }

    /// Starts `claude` in a terminal.
    #[track_caller]
    pub fn interactive(&self, mode: &str, script: Script) -> Interactive {
        let model = Model::start(script);
        let terminal = Tmux::start(&self.command(&model, PROMPT, mode), 120, 50);
        Interactive { model, terminal }
    }

    fn program(&self) -> PathBuf {
        self.console.bin().join("claude")
    }

    fn command(&self, model: &Model, prompt: &str, mode: &str) -> Command {
        let mut claude = self.sandboxed(model);
        claude.args([prompt, "--permission-mode", mode]);
        claude
    }

    fn sandboxed(&self, model: &Model) -> Command {
        self.in_sandbox(model, &self.program())
    }

    fn in_sandbox(&self, model: &Model, program: &Path) -> Command {
        let mut claude = sandbox::command(self.console, model, program, &[MANAGED_SETTINGS]);
        claude.env("ANTHROPIC_BASE_URL", sandbox::model_url()).env("ANTHROPIC_API_KEY", DUMMY_KEY);
        claude.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
        // Or it would run git and ssh of its own, which a stop then finds.
        claude.env("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
        claude.env("CLAUDE_CODE_TMPDIR", self.console.root()).env("SHELL", "/bin/bash");
        claude
    }
}

/// A session under `claude -p`.
#[derive(Debug)]
pub struct Headless {
    pub model: Model,
    process: Running,
}

impl Headless {
    /// Waits for the session to end, however it does.
    #[track_caller]
    pub fn finish(&mut self) -> Finished {
        self.process.finish()
    }

    /// Waits for the session to end, which it must do at the end of its script.
    #[track_caller]
    pub fn complete(&mut self) {
        let output = self.finish().success();
        assert!(output.contains(FAREWELL), "the turn ended early: {output}");
    }
}

/// A session in a terminal.
#[derive(Debug)]
pub struct Interactive {
    pub model: Model,
    pub terminal: Tmux,
}

impl Interactive {
    const DIALOG: &str = "Do you want to proceed?";

    /// Waits for the agent's own permission dialog, and gives the screen.
    #[track_caller]
    pub fn wait_for_dialog(&self) -> String {
        self.terminal.wait_for_text(Self::DIALOG)
    }

    /// Picks Yes in the dialog.
    #[track_caller]
    pub fn answer_yes(&self) {
        self.answer("1");
    }

    /// Dismisses the dialog, which is its No.
    #[track_caller]
    pub fn answer_no(&self) {
        self.answer("Escape");
    }

    #[track_caller]
    fn answer(&self, key: &str) {
        self.wait_for_dialog();
        self.terminal.send_keys(&[key]);
        self.terminal.wait_for("the dialog to close", |screen| !screen.contains(Self::DIALOG));
    }

    /// Waits for the end of the script, and gives the screen.
    #[track_caller]
    pub fn complete(&self) -> String {
        self.terminal.wait_for_text(FAREWELL)
    }
}
