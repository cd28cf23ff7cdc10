//! The Windows screen's keys, typed through tmux into Wine's console.
//!
//! That console takes escape codes for text and garbles the picture, so the tests watch the broker.

use std::env;
use std::fs::{self, File};
use std::process::{Command, Stdio};

use end_to_end::{Console, Hook, Program, Tmux, Watch, process, rigs, wait_until};
use protocol::Status;
use protocol::status::Phase;
use serde_json::Value;

struct Screen {
    tmux: Tmux,
    console: Console,
}

impl Screen {
    fn open() -> Self {
        let console = Console::new();
        let tmux = Tmux::start(&wine(&console, Program::Console, &["--virtual-keys"]), 80, 24);
        let screen = Self { tmux, console };
        screen.wait_for("its keys", |status| status.inputs.iter().any(|input| input.on_screen));
        screen
    }

    /// Starts a hook, and waits until a key would answer it.
    fn ask(&self, payload: Value) -> Hook {
        let mut relay = wine(&self.console, Program::Relay, &["claude"]);
        let hook = Hook::start(&mut relay, payload.to_string());
        self.wait_for_phase(Phase::Ready);
        hook
    }

    fn say_yes(&self) {
        self.tmux.send_keys(&["y"]);
        // Enter in the same instant would be taken for a paste.
        self.wait_for("the time to let go", |status| {
            status.gesture.is_some_and(|it| it.phase == Phase::Release && it.held_ms > 99)
        });
        self.tmux.send_keys(&["Enter"]);
    }
}

impl Watch for Screen {
    fn try_status(&self) -> Result<Status, String> {
        // Not a pipe: the first program to need one of Wine's own processes starts it, and that
        // would hold the pipe open for as long as the screen runs.
        let output = self.console.root().join("status");
        let file = File::create(&output).unwrap();
        let mut status = wine(&self.console, Program::Console, &["status", "--json"]);
        status.stdin(Stdio::null()).stdout(file).stderr(Stdio::null());
        let exit = status.status().unwrap();
        let said = fs::read_to_string(output).unwrap();
        serde_json::from_str(&said).map_err(|_| format!("{exit}: {said}"))
    }
}

/// `PROGRAM.exe ARGS --home HOME`, under the Wine that `tests/run` has started.
fn wine(console: &Console, program: Program, args: &[&str]) -> Command {
    let programs = rigs::installed("MIDI_CONSOLE_RIG_WINDOWS_PROGRAMS");
    let mut command = console.scrubbed("setarch");
    // As `tests/rigs/wine/wine.sh` does, which says why.
    command.args(["--addr-no-randomize", "wine"]);
    command.envs(env::vars().filter(|(name, _)| name.starts_with("WINE")));
    command.arg(programs.join(program.name()).with_extension("exe")).args(args);
    command.arg("--home").arg(format!("Z:{}", console.home().path().display()));
    command
}

#[test]
#[ignore = "`tests/run --wine` runs it, once Wine has started"]
fn the_on_screen_keys_give_a_tap_a_hold_and_a_no() {
    let screen = Screen::open();
    let call = |command| screen.console.call(command);
    for payload in [call("touch a").permission_request(), call("git push").pre_tool_use()] {
        let hook = screen.ask(payload);
        screen.say_yes();
        assert_eq!(hook.reply().decision(), Some("allow"));
    }
    let hook = screen.ask(call("touch b").permission_request());
    screen.tmux.send_keys(&["n"]);
    assert_eq!(hook.reply().decision(), Some("deny"));

    screen.tmux.send_keys(&["q"]);
    assert_eq!(screen.tmux.wait_for_exit(), Some(0));
    assert!(screen.try_status().is_err(), "a broker with no keys is of no use");
    let audit = screen.console.audit();
    assert_eq!([&audit[0]["gesture"], &audit[1]["gesture"]], ["tap", "hold"]);
}

#[test]
#[ignore = "`tests/run --wine` runs it, once Wine has started"]
fn the_broker_of_a_screen_that_is_killed_ends_too() {
    let screen = Screen::open();
    process::kill(screen.tmux.pid());
    wait_until("the broker to end", || screen.try_status().is_err());
}
