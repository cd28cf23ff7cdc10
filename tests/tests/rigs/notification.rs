//! The real broker and screen, on a private desktop.

use end_to_end::rigs::desktop::Desktop;
use end_to_end::{Console, Keys, Program, Tmux, Watch};
use protocol::session::Dialog;
use protocol::{ClientMessage, Danger, Origin, Request};

fn request(session: &str, summary: &str) -> Request {
    let origin = Origin::default().with_agent("codex").with_project("/code/shop");
    Request::default().with_origin(origin.with_session(session)).with_summary(summary)
}

#[test]
fn the_front_request_is_shown_as_text_then_replaced_then_withdrawn() {
    let console = Console::new();
    let desktop = Desktop::start(&console);
    let mut broker = desktop.broker();
    let danger = Danger::default().with_reason("It deletes files.");
    let _first = console.ask(request("a", "rm <b>x</b> && \u{202e}ls\n").with_danger(danger));
    let shown = desktop.notification(1);
    let words = r#"   string "Dangerous request from codex in shop"
   string "It deletes files.
rm &lt;b&gt;x&lt;/b&gt; &amp;&amp; \u{202e}ls\n"
"#;
    let no_actions = "   array [\n   ]\n";
    assert!(shown.contains(&format!("{words}{no_actions}")), "{shown}");
    desktop.wait_until_showing(1);

    let _second = console.ask(request("a", "second --password letmein"));
    console.wait_for_queue(2);
    broker.no();
    let replacement = desktop.notification(2);
    assert!(
        replacement.contains("second --password ***") && !replacement.contains("uint32 0"),
        "{replacement}"
    );
    desktop.wait_until_showing(1);
    broker.tap();
    desktop.wait_until_showing(0);

    let _third = console.ask(request("a", "third"));
    desktop.wait_until_showing(1);
    console.write_settings("[notifications]\nenabled = false\n");
    desktop.wait_until_showing(0);
    console.write_settings("version = 1");
    desktop.wait_until_showing(1);
    console.run(&["quit"]).success();
    desktop.wait_until_showing(0);
}

#[test]
fn a_focused_screen_is_enough_until_another_session_waits() {
    let console = Console::new();
    let desktop = Desktop::start(&console);
    let _broker = desktop.broker();
    let _first = console.ask(request("a", "first"));
    desktop.wait_until_showing(1);
    let mut screen = console.client();
    screen.call(&ClientMessage::Focus { focused: true }).unwrap();
    desktop.wait_until_showing(0);

    let second = console.ask(request("b", "second"));
    assert!(desktop.notification(2).contains("first"));
    desktop.wait_until_showing(1);
    drop(second);
    desktop.wait_until_showing(0);
    drop(screen);
    desktop.wait_until_showing(1);
}

#[test]
fn the_screen_reports_its_focus_to_each_broker() {
    let console = Console::new();
    let broker = console.broker();
    let screen = Tmux::start(&console.command(Program::Console), 80, 24);
    screen.wait_for_text("q quit");
    screen.send_bytes("\x1b[I");
    console.wait_for("the focus", |status| status.screen_focused);
    drop(broker);
    let _broker = console.broker();
    console.wait_for("the focus again", |status| status.screen_focused);
    screen.send_bytes("\x1b[O");
    console.wait_for("the focus to go", |status| !status.screen_focused);
}

#[test]
fn a_question_in_a_terminal_and_a_stop_are_announced() {
    let console = Console::new();
    let desktop = Desktop::start(&console);
    let mut broker = desktop.broker();
    let call = protocol::Call::default().with_origin(request("a", "").origin);
    let dialog = Dialog::default().with_call(call).with_summary("login --password letmein");
    console.client().call(&ClientMessage::Dialog(dialog.into())).unwrap();
    let shown = desktop.notification(1);
    assert!(shown.contains("asks in its terminal") && shown.contains("--password ***"), "{shown}");
    broker.slap();
    assert!(desktop.notification(2).contains("Emergency stop"));
}
