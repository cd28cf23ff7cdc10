use std::collections::BTreeSet;

use protocol::status::{Broker, Device, Gesture, Grant, Input, Phase, Waiting};
use protocol::{Danger, Origin, Request, RequestId, Status};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::style::Color;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::*;
use crate::screen::app::losses::{Loss, Picked, Remedy};
use crate::screen::app::{Message, Outage};
use crate::screen::keys::{self, Control};

pub fn keyed() -> Status {
    let keys = Input::default().with_name("on-screen keys").with_split_note(keys::SPLIT);
    let keys = keys.with_range(keys::RANGE).with_on_screen(true);
    let broker = Broker::default().with_stop_keys(3);
    Status::default().with_input(keys.clone()).with_inputs([keys]).with_broker(broker)
}

pub fn push() -> Request {
    let danger =
        Danger::default().with_reason("It force-pushes fix to origin.").with_part("git push -f");
    Request::new("", "make && git push -f")
        .with_origin(Origin::default().with_agent("claude").with_project("/srv/shop"))
        .with_tool("Bash")
        .with_danger(danger)
}

pub fn asking(request: Request, id: u64) -> Status {
    let waiting = Waiting::default().with_id(RequestId(id)).with_time_left_ms(95_000_u64);
    keyed().with_queue([waiting]).with_front(request).with_gesture(hold(Phase::Ready, 0))
}

fn car(x: f64, y: f64, heading: f64, mode: &str) -> Device {
    let state = json!({"mode": mode, "x": x, "y": y, "heading": heading, "left": 120, "right": 150,
        "servo0": 90, "servo1": 45, "led0": [0, 80, 255]});
    let sim = Device::default().with_id("sim").with_kind("sim").with_online(true).with_moves(true);
    sim.with_state(state.as_object().unwrap().clone())
}

fn unplugged(id: &str) -> Device {
    Device::default().with_id(id).with_problem("Plug it in.".to_owned())
}

pub fn granted(kind: GrantKind) -> Status {
    let grant = Grant::default().with_kind(kind).with_device("sim").with_time_left_ms(42_000);
    let grant = grant.with_origin(Origin::default().with_agent("claude"));
    keyed().with_devices([car(0.0, 0.0, 0.0, "run")]).with_grants([grant.with_summary("mod_strip")])
}

pub fn lost(id: &str) -> Loss {
    Loss {
        id: id.into(),
        heading: format!("claude: rm {id}.txt"),
        files: vec![format!("{id}.txt")],
    }
}

pub fn render(app: &App, theme: Theme, size: (u16, u16), now: Instant) -> (Buffer, Drawn) {
    let mut terminal = Terminal::new(TestBackend::new(size.0, size.1)).unwrap();
    let mut drawn = Drawn::default();
    let frame = terminal.draw(|frame| drawn = draw(frame, app, theme, now)).unwrap();
    (frame.buffer.clone(), drawn)
}

fn hold(phase: Phase, held_ms: u64) -> Gesture {
    Gesture::default().with_wants(Wants::Hold).with_phase(phase).with_held_ms(held_ms)
}

fn app(status: Status, now: Instant) -> App {
    let mut app = App::new(false, true);
    app.set_has_keys(true);
    app.update(Message::Status(status.into()), now);
    app
}

fn words(buffer: &Buffer) -> String {
    let row = |cells: &[ratatui::buffer::Cell]| {
        let mut line = String::new();
        while let Some(cell) = cells.get(line.width()) {
            line.push_str(cell.symbol());
        }
        format!("{}\n", line.trim_end())
    };
    buffer.content.chunks(buffer.area.width.into()).map(row).collect()
}

fn screen(status: Status) -> String {
    let now = Instant::now();
    words(&render(&app(status, now), Theme::Plain, (80, 24), now).0)
}

#[test]
fn the_manual_shows_a_hold_as_it_is_drawn_at_80_by_24() {
    let mut status = asking(push(), 1).with_gesture(hold(Phase::Holding, 900));
    status.inputs[0].keys_down.push(keys::YES_NOTE);
    let drawn = screen(status);
    assert!(
        include_str!("../../../../docs/everyday/screen.md").contains(&drawn),
        "it is now:\n{drawn}"
    );
}

#[test]
fn the_main_screens_are_as_in_their_snapshots() {
    use protocol::status::{Session, SessionState};

    let ready = |wants| Gesture::default().with_wants(wants).with_phase(Phase::Ready);
    let origin =
        Origin::default().with_agent("codex").with_project("/srv/shop/").with_machine("box");
    let session = Session::default().with_origin(origin.clone()).with_note(67);
    let session = session.with_state(SessionState::Waiting);
    let test = Request::new("", "npm test").with_tool("Bash").with_origin(origin);
    let delete = |part, loss| Danger::default().with_part(part).with_loss(loss);
    let all = [delete("rm -rf photos", "3 files"), delete("rm -rf old", "1 file")];
    let deletes = push().with_summary("rm -rf photos; rm -rf old");
    let deletes = deletes.with_danger(delete("rm -rf photos", "4 files").with_all(all));
    let choice = Request::new("claude", "Which database?")
        .with_options(["SQLite", "PostgreSQL"].map(String::from));
    let scale = protocol::Scale::new(16.0, 26.0, 0.5).with_unit("°C");
    let number = asking(Request::new("claude", "How warm?").with_scale(scale), 1);

    let wipe = Danger::default().with_reason("It deletes your home folder.").with_part("rm -rf ~");
    let wipe = push().with_summary("rm -rf ~").with_danger(wipe.with_grave(true));
    let covers = "plain pushes of fix to origin (git@example.com:shop.git) from /srv/shop";
    let plain = Danger::default().with_reason("It pushes fix to origin.").with_part("git push");
    let plain = push().with_summary("git push").with_danger(plain);
    let rule = Grant::default().with_origin(plain.origin.clone()).with_summary(covers);
    let trusted = session.clone().with_origin(plain.origin.clone()).with_grants([rule]);
    let plain = plain.with_rule(protocol::Rule::default().with_covers(covers));

    for (name, status) in [
        ("grave", asking(wipe, 1)),
        ("rule_offered", asking(plain, 1)),
        ("rule_granted", keyed().with_sessions([trusted.with_state(SessionState::Working)])),
        ("no_keyboard", Status::default()),
        ("idle", keyed()),
        ("tap", asking(test, 1).with_gesture(ready(Wants::Tap)).with_sessions([session])),
        ("several_dangers", asking(deletes, 1)),
        ("choice", asking(choice, 1).with_gesture(ready(Wants::Choice))),
        ("number_unset", number.clone().with_gesture(ready(Wants::Value))),
        ("number", number.with_gesture(ready(Wants::Value).with_value(Some(21.5)))),
        ("stopped", keyed().with_estop(true).with_gesture(hold(Phase::Ready, 0))),
        ("awaiting_key", granted(GrantKind::AwaitingKey)),
        ("supervision", granted(GrantKind::Supervision)),
        ("binding", granted(GrantKind::Binding)),
    ] {
        insta::with_settings!({ prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(name, screen(status));
        });
    }
}

#[test]
fn a_buddy_is_named_with_the_press_that_it_wants() {
    use protocol::status::{Buddy, BuddyWants};

    let with = |wants, armed| {
        let buddy = Buddy::default().with_name("Claude-1A2B").with_wants(wants).with_armed(armed);
        asking(push(), 1).with_buddy(buddy)
    };
    let alone = |status: Status| screen(status.with_input(None).with_inputs([]));
    let second = alone(with(BuddyWants::SecondPress, true));
    for words in ["BUDDY ONLY", "Claude-1A2B (serial, unverified)", "PRESS A once more"] {
        assert!(second.contains(words) && !second.contains("HOLD a"), "{second}");
    }
    assert!(alone(with(BuddyWants::SecondPress, false)).contains("does not count yet"));
    let beside = screen(with(BuddyWants::Keys, true));
    assert!(beside.contains("HOLD a") && !beside.contains("PRESS A"), "{beside}");
}

#[test]
fn only_the_broker_says_when_to_let_go() {
    let at = |phase| screen(asking(push(), 1).with_gesture(hold(phase, 2000)));
    assert!(!at(Phase::Holding).contains("LET GO") && at(Phase::Holding).contains("1.4 / 1.5 s"));
    assert!(at(Phase::Release).contains("LET GO to approve"));
}

#[test]
fn scrolling_reaches_every_character_of_a_long_request() {
    let command: String = ('一'..).take(1500).collect();
    let now = Instant::now();
    for size in [(80, 24), (41, 14)] {
        let mut app = app(asking(push().with_summary(&command), 1), now);
        let (top, Drawn { last_scroll, page, .. }) = render(&app, Theme::Plain, size, now);
        assert!(words(&top).contains("git push -f") && words(&top).contains("more lines below"));

        let mut seen = BTreeSet::new();
        for scroll in (0..last_scroll + page).step_by(page) {
            app.scroll = scroll;
            seen.extend(words(&render(&app, Theme::Plain, size, now).0).chars());
        }
        assert!(command.chars().all(|character| seen.contains(&character)));
    }
}

#[test]
fn the_notice_and_problems_are_shown_and_too_many_are_marked() {
    let status = asking(push(), 1).with_notice("Too short.".to_owned());
    let one = screen(status.clone().with_problems(["The port is busy.".to_owned()]));
    assert!(one.contains("Too short.") && one.contains("The port is busy."));
    let many = screen(status.with_problems(vec!["The port is busy.".to_owned(); 30]));
    assert!(many.contains("see `midi-console status`") && many.contains("make && git push -f"));
}

#[test]
fn no_colour_draws_none() {
    let now = Instant::now();
    let has_colour = |theme| {
        let (buffer, _) = render(&app(asking(push(), 1), now), theme, (80, 24), now);
        buffer.content.iter().any(|cell| (cell.fg, cell.bg) != (Color::Reset, Color::Reset))
    };
    assert!(has_colour(Theme::Colour) && !has_colour(Theme::Plain));
}

#[test]
fn every_key_can_be_clicked() {
    let now = Instant::now();
    for width in [40, 64, 80, 200] {
        let (buffer, drawn) = render(&app(keyed(), now), Theme::Plain, (width, 24), now);
        let controls: Vec<_> =
            buffer.area.positions().filter_map(|at| drawn.control_at(at)).collect();
        assert!((48..=72).all(|note| controls.contains(&Control::Note(note))), "at {width}");
    }
}

#[test]
fn every_state_fits_every_size() {
    let now = Instant::now();
    let grand = Input::default().with_name("钢琴".repeat(40)).with_range((0, 127));
    let problems = vec!["问题".repeat(90); 3];
    let mut crowd = vec![unplugged(&"x".repeat(64)).with_stop(Confirmation::Unconfirmed); 255];
    crowd.push(car(-9e5, 9e5, 720.0, "estop"));
    let states = [
        Status::default(),
        keyed().with_estop(true).with_gesture(hold(Phase::Release, 1600)),
        asking(push().with_options(vec!["选项".repeat(30); 7]), 1).with_problems(problems),
        asking(push(), 1).with_input(grand),
        granted(GrantKind::Binding).with_problems(vec!["问题".repeat(90); 3]),
        granted(GrantKind::Teleop).with_devices(crowd),
    ];
    let mut apps = Vec::from(states.map(|status| app(status, now)));
    apps[3].set_has_keys(false);
    let mut lost = App::default();
    lost.update(Message::Lost(Outage { cause: "Gone.".into(), latched: true }), now);
    apps.push(lost);
    for app in &apps {
        for width in [0, 1, 39, 40, 63, 64, 72, 81] {
            for height in [0, 1, 13, 14, 17, 20, 24] {
                let (buffer, _) = render(app, Theme::Colour, (width, height), now);
                assert!(width < 39 || height < 13 || words(&buffer).contains("Space stop"));
            }
        }
    }
}

#[test]
fn the_manual_shows_teleop_as_it_is_drawn_at_80_by_24() {
    let now = Instant::now();
    let mut app = app(granted(GrantKind::Teleop), now);
    for degrees in (0..=90).step_by(5).map(f64::from) {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let on_a_curve = car(0.8 * sin, 0.8 - 0.8 * cos, degrees, "run");
        let status = granted(GrantKind::Teleop).with_devices([on_a_curve]);
        app.update(Message::Status(status.into()), now);
    }
    let drawn = words(&render(&app, Theme::Plain, (80, 24), now).0);
    assert!(
        include_str!("../../../../docs/everyday/screen.md").contains(&drawn),
        "it is now:\n{drawn}"
    );
}

#[test]
fn the_car_is_red_only_when_it_says_that_it_is_stopped() {
    let now = Instant::now();
    for (mode, colour) in [("run", Color::Green), ("estop", Color::LightRed)] {
        let status = keyed().with_estop(true).with_devices([car(0.0, 0.0, 0.0, mode)]);
        let (buffer, _) = render(&app(status, now), Theme::Colour, (80, 24), now);
        let is_dots = |symbol: &str| symbol.chars().all(|dot| ('⠁'..='⣿').contains(&dot));
        let mut dots = buffer.content.iter().filter(|cell| is_dots(cell.symbol())).peekable();
        assert!(dots.peek().is_some() && dots.all(|cell| cell.fg == colour), "{mode}");
    }
}

#[test]
fn the_devices_stand_beside_a_request_unless_it_needs_their_room() {
    let devices = [car(0.0, 0.0, 0.0, "run"), unplugged("arm")];
    let short = screen(asking(push(), 1).with_devices(devices.clone()));
    for text in
        ["make && git push -f", "HOLD a white", "servos 90° 45°", "arm: offline", "Plug it in."]
    {
        assert!(short.contains(text), "{text}:\n{short}");
    }
    let long = screen(asking(push().with_summary("x".repeat(500)), 1).with_devices(devices));
    assert!(!long.contains("servos") && !long.contains("more line"), "{long}");
}

#[test]
fn an_arm_is_drawn_until_it_has_a_fault_to_tell() {
    let arm = |fault: Option<&str>| {
        let state = json!({"shoulder_pan": 12, "shoulder_lift": 0, "elbow_flex": -30, "wrist_flex": 0,
            "wrist_roll": 0, "gripper": 0, "fault": fault});
        let arm = Device::default().with_id("arm").with_kind("arm").with_online(true);
        screen(keyed().with_devices([arm.with_state(state.as_object().unwrap().clone())]))
    };
    let drawn = arm(None);
    assert!(
        drawn.contains("elbow  -30°") && drawn.contains(|dot| ('⠁'..='⣿').contains(&dot)),
        "{drawn}"
    );
    assert!(arm(Some("gripper is hot")).contains("gripper is hot"));
}

#[test]
fn a_stop_that_is_not_confirmed_shows_at_any_size() {
    let now = Instant::now();
    let status = keyed()
        .with_devices([unplugged("arm").with_moves(true).with_stop(Confirmation::Unconfirmed)]);
    let drawn = words(&render(&app(status, now), Theme::Plain, SMALLEST, now).0);
    assert!(drawn.contains("arm: stop NOT confirmed"), "{drawn}");
}

#[test]
fn the_manual_shows_devices_with_health_place_and_jobs_as_they_are_drawn() {
    let devices = json!([
        {"id": "lamp", "online": true, "vitals": {"health": "ok"}},
        {"id": "rover", "online": true, "kind": "mhs",
         "vitals": {"health": "ok", "position": {"trust": "trusted", "zone": "Lounge", "x": 1.2}},
         "jobs": [{"id": 7, "action": "go_to", "paused": true, "progress": "40%"}]},
        {"id": "arm", "online": true, "vitals": {"health": "bad", "reasons": ["motor_heat is 95 °C"],
         "position": {"trust": "lost", "zone": "Kitchen"}}},
    ]);
    let devices: Vec<Device> = serde_json::from_value(devices).unwrap();
    let drawn = screen(keyed().with_devices(devices));
    let column = drawn.lines().skip(1).take(9).map(|line| String::from_iter(line.chars().skip(52)));
    let column = Vec::from_iter(column).join("\n");
    assert!(column.contains("#7 go_to, paused: 40%") && !column.contains("Kitchen"), "{drawn}");
    assert!(
        include_str!("../../../../docs/everyday/screen.md").contains(&column),
        "it is now:\n{column}"
    );
}

#[test]
fn teleop_of_manual_axes_names_them_and_promises_no_wheels() {
    let mut status = granted(GrantKind::Teleop);
    status.devices[0].kind = "mhs".into();
    status.grants[0].summary = "(keys: lift; pitch strip: roll)".into();
    let drawn = screen(status);
    for text in ["keys: lift; pitch strip: roll", "Keys +   ↑", "A key or the strip moves it"] {
        assert!(drawn.contains(text) && !drawn.contains("Forward"), "{text}:\n{drawn}");
    }
}

#[test]
fn the_latest_loss_is_offered_and_the_list_says_what_a_key_will_do() {
    let now = Instant::now();
    let mut app = app(keyed(), now);
    app.update(Message::Losses(vec![lost("new"), lost("old")]), now);
    let drawn = |app: &App| words(&render(app, Theme::Plain, (80, 24), now).0);
    assert!(drawn(&app).contains("Last lost: new.txt (u to undo)"), "{}", drawn(&app));

    app.picked = Some(Picked { id: "old".into(), remedy: Some(Remedy::Forget) });
    for line in ["  claude: rm new.txt", "> claude: rm old.txt", "Enter removes these saved"] {
        assert!(drawn(&app).contains(line), "{}", drawn(&app));
    }
}

#[test]
fn five_sessions_stay_in_view_beside_a_diff_and_help() {
    use protocol::session::{Colour, Pad};
    use protocol::status::{Session, SessionState::*};

    let sessions = [
        (60, "fix-cart", "Make the cart's tests pass", Waiting),
        (67, "main", "Update the changelog", Waiting),
        (64, "fix-cart", "Review the open pull request", Waiting),
        (72, "search", "Add fuzzy search", Working),
        (62, "main", "Why is the build slow?", Idle),
    ];
    let mut sessions = sessions.map(|(note, branch, title, state)| {
        let origin = Origin::default().with_agent("claude").with_project("/srv/shop");
        let session = Session::default().with_origin(origin.with_session(title)).with_note(note);
        session.with_branch(branch).with_title(title).with_state(state)
    });
    let colours = [Colour::Amber, Colour::Amber, Colour::White, Colour::Blue, Colour::Green];
    for ((session, colour), number) in sessions.iter_mut().zip(colours).zip(0..) {
        session.pad = Some(Pad::default().with_number(number).with_colour(colour));
    }
    sessions[2].in_terminal = Some("Which reviewer?".into());
    sessions[4].last_message = "Linking takes most of it.".into();
    let edit = Request::new("", "Edit /srv/shop/cart.js").with_tool("Edit");
    let edit = edit.with_origin(sessions[0].origin.clone()).with_detail(
        "Edits the file: +1 -1\n@@ line 7\n  let sum = 0;\n- for (i = 1; i < n; i++)\n+ for (i = 0; i < n; i++)",
    );
    let covers = "edits, other than of hidden files, in /srv/shop";
    let mut status = asking(edit.with_rule(protocol::Rule::default().with_covers(covers)), 1);
    status.gesture = Some(Gesture::default().with_wants(Wants::Tap).with_phase(Phase::Ready));
    status.queue[0].origin = sessions[0].origin.clone();
    let next = status.queue[0].clone().with_origin(sessions[1].origin.clone());
    status.queue.push(next.with_summary("npm test"));

    let now = Instant::now();
    let mut app = app(status.with_sessions(sessions), now);
    let drawn = |app: &App, size| words(&render(app, Theme::Plain, size, now).0);
    let rows = String::from_iter(drawn(&app, (80, 24)).split_inclusive('\n').skip(1).take(5));
    assert!(include_str!("../../../../docs/everyday/sessions.md").contains(&rows), "{rows}");
    insta::with_settings!({ prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("five_sessions", drawn(&app, (80, 24)));
        insta::assert_snapshot!("five_sessions_wide", drawn(&app, (140, 45)));
        app.shows_help = true;
        insta::assert_snapshot!("help", drawn(&app, (80, 24)));
    });
}
