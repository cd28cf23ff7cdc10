//! The screen in a real terminal, with its real broker and relay.

use end_to_end::mcp::{Mcp, NEW};
use end_to_end::{Asked, Console, Keys, Program, Tmux, Watch, wait_until};
use protocol::status::Phase;
use protocol::{Danger, Outcome, Request, Status};
use rustix::fs::{self, Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{Action, tcflow};
use serde_json::json;

const FOCUS_LOST: &str = "\x1b[O";
const KITTY_Y_UP: &str = "\x1b[121;1:3u";

struct Screen<'a> {
    console: &'a Console,
    tmux: Tmux,
}

impl<'a> Screen<'a> {
    fn open(console: &'a Console, options: &[&str]) -> Self {
        let tmux = Tmux::start(console.command(Program::Console).args(options), 80, 24);
        tmux.wait_for_text("q quit");
        Self { console, tmux }
    }

    fn with_keys(console: &'a Console) -> Self {
        let screen = Self::open(console, &["--virtual-keys"]);
        screen.tmux.wait_for_text("for trying things out");
        screen
    }

    fn ask_for_a_hold(&self) -> Asked {
        let danger = Danger::default().with_reason("It deletes 文件.");
        let asked = self.console.ask(Request::new("test", "rm -r 文件").with_danger(danger));
        self.tmux.wait_for_text("HOLD a white right-hand key");
        asked
    }

    /// Puts the yes key down until letting go would be a yes.
    fn press_yes(&self) {
        self.tmux.send_keys(&["y"]);
        self.tmux.wait_for_text("LET GO");
        // Enter in the same instant would be taken for a paste.
        self.console
            .wait_for("a moment to pass", |it| it.gesture.is_some_and(|it| it.held_ms > 99));
    }

    fn say_yes(&self) {
        self.press_yes();
        self.tmux.send_keys(&["Enter"]);
    }

    /// A report of the left button going down (`M`) or up (`m`) on the highest key.
    fn mouse(&self, action: char) {
        let screen = self.tmux.capture();
        let (row, labels) =
            screen.lines().enumerate().find(|(_, it)| it.contains("white: yes")).unwrap();
        let column =
            labels.chars().count() - labels.chars().rev().position(|it| it == '╯').unwrap();
        self.tmux.send_bytes(format!("\x1b[<0;{column};{row}{action}"));
    }

    /// Shows that the request outlived all the input so far.
    fn deny(&self, asked: Asked) {
        self.console.wait_for_phase(Phase::Ready);
        self.tmux.send_keys(&["n"]);
        assert_eq!(asked.answer().outcome, Outcome::No);
    }

    fn quit(&self) {
        self.tmux.send_keys(&["q"]);
        assert_eq!(self.tmux.wait_for_exit(), Some(0));
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.tmux.pid() as i32).unwrap(), signal).unwrap();
    }
}

fn has_screen_keys(status: &Status) -> bool {
    status.inputs.iter().any(|input| input.on_screen)
}

#[test]
fn a_newcomer_tries_a_tap_a_hold_and_a_stop_with_no_agent() {
    let console = Console::new();
    let screen = Screen::open(&console, &[]);
    let tmux = &screen.tmux;
    tmux.wait_for_text("for trying things out");

    for (key, wanted) in [("s", "TAP a white right-hand key"), ("d", "HOLD a white right-hand key")]
    {
        tmux.send_keys(&[key]);
        tmux.wait_for_text(wanted);
        screen.say_yes();
        tmux.wait_for_text("would be told \"allow\"");
    }

    tmux.send_keys(&["d"]);
    tmux.wait_for_text("git push --force");
    tmux.send_keys(&["!"]);
    tmux.wait_for_text("would be told \"deny\"");
    tmux.wait_for_text("HOLD a white right-hand key to clear the stop");
    screen.say_yes();
    tmux.wait_for_text("Nothing is waiting");

    screen.quit();
    assert!(console.try_status().is_err(), "a broker with no keys is of no use");
    let gestures = Vec::from_iter(console.audit().iter().map(|entry| entry["gesture"].clone()));
    assert_eq!(gestures[..2], ["tap", "hold"]);
    assert!(gestures.contains(&"chord".into()), "{gestures:?}");
}

#[test]
fn space_stops_while_the_terminal_takes_no_output() {
    let console = Console::new();
    let _broker = console.broker();
    let screen = Screen::open(&console, &[]);
    let name = screen.tmux.run(&["display-message", "-p", "#{pane_tty}"]);
    let terminal = fs::open(name.trim(), OFlags::WRONLY | OFlags::NOCTTY, Mode::empty()).unwrap();
    tcflow(&terminal, Action::OOff).unwrap();
    let asked = console.ask(Request::new("test", "This cannot be drawn."));
    console.wait_for_phase(Phase::Ready);
    screen.tmux.send_keys(&["Space"]);
    assert_eq!(asked.answer().outcome, Outcome::Estop);
    tcflow(&terminal, Action::OOn).unwrap();
    screen.tmux.wait_for_text("EMERGENCY STOP");
}

#[test]
fn the_mouse_and_a_real_key_release_complete_a_hold() {
    let console = Console::new();
    let screen = Screen::with_keys(&console);
    let asked = screen.ask_for_a_hold();
    assert!(screen.tmux.capture().contains("rm -r 文件"));
    screen.mouse('M');
    screen.tmux.wait_for_text("LET GO");
    screen.mouse('m');
    assert!(asked.answer().is_yes());

    screen.tmux.wait_for_text("Nothing is waiting");
    let asked = screen.ask_for_a_hold();
    screen.press_yes();
    screen.tmux.send_bytes(KITTY_Y_UP);
    assert!(asked.answer().is_yes());
}

#[test]
fn losing_focus_never_completes_a_hold() {
    let console = Console::new();
    let screen = Screen::with_keys(&console);
    let asked = screen.ask_for_a_hold();
    screen.mouse('M');
    screen.tmux.wait_for_text("LET GO");
    screen.tmux.send_bytes(FOCUS_LOST);
    screen.mouse('m');
    screen.deny(asked);
}

#[test]
fn pasted_text_never_completes_a_hold() {
    let console = Console::new();
    let screen = Screen::with_keys(&console);
    let asked = screen.ask_for_a_hold();
    screen.press_yes();
    screen.tmux.run(&["set-buffer", "\n"]);
    screen.tmux.run(&["paste-buffer", "-p"]);
    screen.deny(asked);
}

#[test]
fn exiting_never_completes_a_hold_and_gives_the_terminal_back() {
    for signal in [None, Some(Signal::TERM), Some(Signal::HUP), Some(Signal::KILL)] {
        let console = Console::new();
        let screen = Screen::with_keys(&console);
        let asked = screen.ask_for_a_hold();
        screen.press_yes();
        signal.map_or_else(|| screen.tmux.send_keys(&["C-c"]), |signal| screen.signal(signal));
        assert!(!asked.answer().is_yes());
        screen.tmux.wait_for_exit();
        wait_until("the screen's broker to exit", || console.try_status().is_err());
        if signal != Some(Signal::KILL) {
            let modes =
                screen.tmux.run(&["display-message", "-p", "#{alternate_on}#{mouse_any_flag}"]);
            assert_eq!(modes.trim(), "00");
        }
    }
}

#[test]
fn a_screen_that_hangs_loses_its_keys() {
    let console = Console::new();
    let mut command = console.scrubbed("sh");
    // Under a shell, since tmux wakes a program of its own that is stopped.
    command.args(["-c", r#"sh -c 'echo $$ >pid; exec "$0" --home "$1"' "$0" "$1"; exit"#]);
    command.arg(Program::Console.path()).arg(console.home().path());
    let screen = Screen { console: &console, tmux: Tmux::start(&command, 80, 24) };
    screen.tmux.wait_for_text("for trying things out");
    let pid = std::fs::read_to_string(console.project().join("pid")).unwrap();
    let pid = Pid::from_raw(pid.trim().parse().unwrap()).unwrap();

    let asked = screen.ask_for_a_hold();
    screen.press_yes();
    kill_process(pid, Signal::STOP).unwrap();
    console.wait_for("the key to be cancelled", |status| status.inputs[0].keys_down.is_empty());
    kill_process(pid, Signal::CONT).unwrap();
    screen.tmux.send_keys(&["Enter"]);
    screen.tmux.wait_for_text("HOLD a white right-hand key");
    screen.deny(asked);
}

#[test]
fn beside_a_keyboard_the_screen_is_a_viewer() {
    let console = Console::new();
    let mut broker = console.broker();
    let screen = Screen::open(&console, &[]);

    let asked = screen.ask_for_a_hold();
    screen.tmux.send_keys(&["y"]);
    screen.tmux.wait_for_text("it can stop, deny and hand back");
    screen.tmux.send_keys(&["h"]);
    assert_eq!(asked.answer().outcome, Outcome::HandedBack);

    screen.tmux.send_keys(&["Space"]);
    screen.tmux.wait_for_text("EMERGENCY STOP");
    broker.hold();
    screen.tmux.wait_for_text("Nothing is waiting");

    screen.tmux.send_keys(&["s"]);
    console.wait_for_queue(1);
    screen.quit();
    assert!(console.status().queue.is_empty(), "a sample leaves with its screen");
    assert_eq!(console.status().broker.pid, broker.process.pid());
}

#[test]
fn a_broker_without_keys_is_replaced_and_put_back() {
    let console = Console::new();
    console.run(&["restart", "--profile", "nanokey2"]).success();
    let screen = Screen::open(&console, &[]);
    console.wait_for("on-screen keys", has_screen_keys);
    screen.quit();
    let status = console.status();
    assert!(!has_screen_keys(&status));
    assert_eq!(status.broker.options, ["--profile", "nanokey2"]);
}

#[test]
fn a_paused_broker_is_left_alone() {
    let console = Console::new();
    console.run(&["restart"]).success();
    console.run(&["pause"]).success();
    let pid = console.status().broker.pid;
    Screen::open(&console, &[]).tmux.wait_for_text("PAUSED");
    assert_eq!(console.status().broker.pid, pid);
}

#[test]
fn the_screen_follows_a_restart_and_respects_quit() {
    let console = Console::new();
    let screen = Screen::with_keys(&console);
    let first = console.status().broker.pid;
    console.run(&["restart"]).success();
    console.wait_for("keys again", |status| status.broker.pid != first && has_screen_keys(status));

    console.run(&["quit"]).success();
    screen.tmux.wait_for_text("No broker is running");
    screen.tmux.send_keys(&["Space"]);
    screen.tmux.wait_for_text("The emergency stop is latched");
    screen.quit();
    assert!(console.try_status().is_err());
}

#[test]
fn no_color_is_honoured() {
    let console = Console::new();
    let tmux = Tmux::start(console.command(Program::Console).env("NO_COLOR", "1"), 80, 24);
    tmux.wait_for_text("for trying things out");
    let styled = tmux.capture_styled();
    assert!(styled.contains('█') && !styled.contains("8;5;"), "{styled}");
}

#[test]
fn with_no_terminal_it_says_so_and_starts_nothing() {
    let console = Console::new();
    assert!(console.run(&[]).failure().contains("needs a terminal"));
    assert!(!console.home().path().exists());
}

fn sim_field(status: &Status, name: &str) -> f64 {
    let value = status.devices.first().and_then(|sim| sim.state.get(name));
    value.and_then(|it| it.as_f64()).unwrap_or_default()
}

#[test]
fn an_agents_drive_is_approved_and_drawn_and_the_stop_shows_on_the_car() {
    let console = Console::new();
    let screen = Screen::open(&console, &["--device", "sim"]);
    let tmux = &screen.tmux;
    tmux.wait_for_text("at     0.00, 0.00 m");

    let mut mcp = Mcp::start(&mut console.command(Program::Mcp), NEW, json!({}));
    let id = mcp.begin("device_send", json!({"command": "DRIVE 180 180 600"}));
    assert!(tmux.wait_for_text("HOLD a white right-hand key").contains("wheels 0 0"));
    screen.say_yes();
    assert_eq!(mcp.structured(id)["status"], "done");
    tmux.wait_for("the car to be drawn where it is", |drawn| {
        let x = sim_field(&console.status(), "x");
        x > 0.05 && drawn.contains(&format!("at     {x:.2}, 0.00 m"))
    });

    tmux.send_keys(&["Space"]);
    tmux.wait_for_text("sim: stop confirmed");
    tmux.wait_for_text("STOPPED ╮");
}

#[test]
fn teleop_on_the_arrow_keys_steers_lapses_and_ends_with_its_reason() {
    let console = Console::new();
    let screen = Screen::open(&console, &["teleop", "--device", "sim"]);
    let tmux = &screen.tmux;
    tmux.wait_for_text("HOLD a white right-hand key");
    screen.say_yes();
    tmux.wait_for_text("DRIVING");

    wait_until("the car to turn left", || {
        tmux.send_keys(&["Up", "Left"]);
        let status = console.status();
        sim_field(&status, "right") > sim_field(&status, "left")
    });
    console.wait_for("the keys to lapse", |it| sim_field(it, "right") == 0.0);
    tmux.send_keys(&["x"]);
    assert_eq!(tmux.wait_for_exit(), Some(0));
    let said = tmux.run(&["capture-pane", "-p", "-S", "-"]);
    assert!(said.contains("told to halt") && said.contains("sim: stop confirmed"), "{said}");
}

#[test]
fn on_screen_keys_move_a_bound_strip_and_supervise() {
    let console = Console::new();
    let screen = Screen::open(&console, &["--device", "sim"]);
    let tmux = &screen.tmux;
    tmux.wait_for_text("servos 90°");
    let mut mcp = Mcp::start(&mut console.command(Program::Mcp), NEW, json!({}));

    let binding =
        json!({"control": "mod_strip", "template": "SERVO 0 {v}", "out_min": 30, "out_max": 48});
    mcp.begin("bind_control", binding);
    tmux.wait_for_text("HOLD a white right-hand key");
    screen.say_yes();
    tmux.wait_for_text("A strip is bound");
    tmux.send_keys(&["+"]);
    tmux.wait_for_text("servos 31°");

    let id = mcp.begin("supervise_start", json!({"seconds": 60}));
    tmux.wait_for_text("HOLD a white right-hand key");
    screen.say_yes();
    tmux.wait_for_text("PRESS a white right-hand key");
    tmux.send_keys(&["y"]);
    assert_eq!(mcp.structured(id)["status"], "running");
    assert_eq!(mcp.call("device_send", json!({"command": "DRIVE 99 99 99"}))["status"], "done");
    tmux.wait_for_text("Press Enter to halt");
    tmux.send_keys(&["Enter"]);
    tmux.wait_for_text("Nothing is waiting");
}
