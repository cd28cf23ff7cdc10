//! The Windows screen's keys, typed through tmux into Wine's console, for agents there and in WSL.
//!
//! That console takes escape codes for text and garbles the picture, so the tests watch the broker.

use std::env;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};

use end_to_end::{Console, Finished, Hook, Program, Tmux, Watch, process, rigs, wait_until};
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

#[test]
#[ignore = "`tests/run --wine` runs it, once Wine has started"]
fn an_agent_in_wsl_reaches_the_windows_broker_through_one_windows_program() {
    let (screen, linux) = (Screen::open(), Console::new());
    // WSL would start the Windows program itself.
    let (windows, starts) =
        (wine(&screen.console, Program::Console, &[]), linux.root().join("starts"));
    let variables = windows
        .get_envs()
        .filter_map(|(name, value)| Some(format!("{}={}", name.display(), value?.display())));
    let words = [windows.get_program()].into_iter().chain(windows.get_args());
    let line = String::from_iter(
        variables
            .chain(words.map(|word| word.display().to_string()))
            .map(|word| format!("'{word}' ")),
    );
    let program = linux.bin().join("midi-console.exe");
    fs::write(&program, format!("#!/bin/sh\necho >>{}\nexec env {line}\"$@\"\n", starts.display()))
        .unwrap();
    fs::set_permissions(&program, PermissionsExt::from_mode(0o755)).unwrap();
    fs::create_dir(linux.claude_folder()).unwrap();
    Finished::run(linux.command(Program::Console).env("WSL_DISTRO_NAME", "Debian").arg("setup"))
        .success();
    let settings: Value =
        serde_json::from_slice(&fs::read(linux.claude_folder().join("settings.json")).unwrap())
            .unwrap();
    let hook = |command| {
        let mut relay = linux.configured(&settings["hooks"]["PreToolUse"][0]["hooks"][0]);
        Hook::start(&mut relay, linux.call(command).pre_tool_use().to_string())
    };

    assert_eq!(hook("ls").reply().decision(), None);
    let push = hook("git push");
    screen.wait_for_phase(Phase::Ready);
    screen.say_yes();
    assert_eq!(push.reply().decision(), Some("allow"));
    linux.run(&["stop"]).success();
    assert!(screen.status().estop);
    assert_eq!(hook("ls").reply().decision(), Some("deny"));
    assert_eq!(fs::read_to_string(starts).unwrap().len(), 1);
    process::kill(peer_of(&linux.home().path().join("windows.sock")));
    screen.tmux.send_keys(&["q"]);
}

/// The process that serves `socket`.
fn peer_of(socket: &Path) -> u32 {
    let peer = rustix::net::sockopt::socket_peercred(UnixStream::connect(socket).unwrap());
    peer.unwrap().pid.as_raw_pid() as u32
}
