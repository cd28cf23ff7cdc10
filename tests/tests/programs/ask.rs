//! `midi-console ask`.

use end_to_end::{Console, Keys, Program, Running, Watch};

#[test]
fn only_a_yes_gives_status_0() {
    let console = Console::new();
    let mut broker = console.broker();
    let ask = |words: &[&str]| {
        Running::start(console.command(Program::Console).arg("ask").args(words), "")
    };

    let mut asking = ask(&["--", "--help"]);
    assert_eq!(broker.wait_for_queue(1)[0].summary, "--help");
    broker.tap();
    assert_eq!(asking.finish().success(), "");

    let mut asking = ask(&["--hold", "Deploy?"]);
    broker.tap();
    broker.no();
    assert_eq!(asking.finish().status.code(), Some(1));

    broker.slap();
    for text in ["--help", "-h", "-V", "--version", "--hold", "--", "", "--home=x", "help", "Go?"] {
        assert_eq!(ask(&[text]).finish().status.code(), Some(1), "{text}");
    }
}
