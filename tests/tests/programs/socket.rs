//! The broker's socket, with well-behaved clients and others.

use end_to_end::{Console, Finished, Keys, PATIENCE, Program, Watch};
use protocol::{ClientMessage, Outcome, Request};

fn question(text: &str) -> Request {
    Request::new("test", text)
}

#[test]
fn a_second_broker_refuses_and_a_crashed_one_is_replaced() {
    let console = Console::new();
    let mut first = console.broker();
    let refusal = Finished::run(&mut console.command(Program::Broker)).failure();
    assert!(
        refusal.contains("already running") && refusal.contains("midi-console quit"),
        "{refusal}"
    );
    assert_eq!(console.status().broker.pid, first.process.pid());

    first.process.kill();
    let second = console.broker();
    assert_eq!(console.status().broker.pid, second.process.pid());
}

#[test]
fn a_long_home_with_spaces_works() {
    let console = Console::with_home(format!("{}/家 é", "a long folder name".repeat(7)));
    let mut broker = console.broker();
    let hook = console.relay(&console.call("touch marker").permission_request());
    broker.tap();
    assert_eq!(hook.reply().decision(), Some("allow"));
}

#[test]
fn a_request_leaves_with_its_client_and_the_others_keep_their_order() {
    let console = Console::new();
    let mut broker = console.broker();
    let mut asked = Vec::new();
    for text in ["first", "second", "third"] {
        asked.push(console.ask(question(text)));
        broker.wait_for_queue(asked.len());
    }
    drop(asked.remove(0));
    let left: Vec<_> =
        broker.wait_for_queue(2).into_iter().map(|waiting| waiting.summary).collect();
    assert_eq!(left, ["second", "third"]);
    broker.tap();
    broker.no();
    let outcomes: Vec<_> = asked.into_iter().map(|it| it.answer().outcome).collect();
    assert_eq!(outcomes, [Outcome::Yes, Outcome::No]);
}

#[test]
fn any_client_may_deny_hand_back_and_stop() {
    let console = Console::new();
    let broker = console.broker();
    type Order = fn(protocol::RequestId) -> ClientMessage;
    let orders: [(Order, _); 3] = [
        (|id| ClientMessage::Deny { id }, Outcome::No),
        (|id| ClientMessage::HandBack { id }, Outcome::HandedBack),
        (|_| ClientMessage::Stop, Outcome::Estop),
    ];
    for (order, outcome) in orders {
        let asked = console.ask(question("x"));
        console.client().call(&order(broker.wait_for_queue(1)[0].id)).unwrap();
        assert_eq!(asked.answer().outcome, outcome);
    }
}

#[test]
fn a_subscriber_sees_changes_with_outside_text_escaped() {
    let console = Console::new();
    let _broker = console.broker();
    let mut viewer = console.client();
    assert_eq!(viewer.call(&ClientMessage::Subscribe).unwrap().into_status().unwrap().queue, []);
    // Not through `Request::into`, which would escape it on this side.
    let mut asker = console.client();
    asker.send(&ClientMessage::Ask(question("ls\x1b[2K\u{202e}").into())).unwrap();
    let status = viewer.receive(PATIENCE).unwrap().into_status().unwrap();
    assert_eq!(status.front.unwrap().summary, r"ls\u{1b}[2K\u{202e}");
}

#[cfg(unix)]
mod raw_bytes {
    use std::io::{BufRead, BufReader, Read, Write};
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::net::UnixStream;

    use end_to_end::wait_until;
    use protocol::transport;

    use super::*;

    const HELLO: &str = "{\"type\":\"hello\",\"protocol\":1}\n";

    fn send(console: &Console, bytes: impl AsRef<[u8]>) -> UnixStream {
        let mut stream = UnixStream::connect(transport::address(console.home())).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        // The broker may hang up before it has read everything.
        let _ = stream.write_all(bytes.as_ref());
        stream
    }

    fn until_dropped(mut stream: UnixStream) -> String {
        let mut said = Vec::new();
        if let Err(error) = stream.read_to_end(&mut said) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
        }
        String::from_utf8(said).unwrap()
    }

    #[test]
    fn nothing_sent_over_the_socket_says_yes() {
        let console = Console::new();
        let mut broker = console.broker();
        let asked = console.ask(question("x"));
        broker.wait_for_phase(protocol::status::Phase::Ready);
        for kind in ["answer", "approve", "yes", "midi", "reset"] {
            let line = format!(
                r#"{{"type":"{kind}","id":1,"outcome":"yes","bytes":[144,64,80,128,64,0]}}"#
            );
            let reply = BufReader::new(send(&console, format!("{HELLO}{line}\n"))).lines().nth(1);
            assert!(reply.unwrap().unwrap().contains(r#""code":"unsupported""#));
        }
        until_dropped(send(&console, [0x90, 64, 80, 0x80, 64, 0, b'\n']));
        broker.no();
        assert_eq!(asked.answer().outcome, Outcome::No);
    }

    #[test]
    fn a_rude_client_is_told_why_and_dropped() {
        let console = Console::new();
        let _broker = console.broker();
        for (bytes, why) in [
            ("GET / HTTP/1.1\n".to_owned(), "not a message"),
            ("{\"type\":\"status\"}\n".to_owned(), "begin with"),
            (HELLO.replace('1', "2"), "midi-console restart"),
            (format!("{HELLO}{}\n", "[".repeat(100_000)), "not a message"),
            (format!("{HELLO}{}", "x".repeat(1 << 20)), "over 1 MiB"),
        ] {
            let said = until_dropped(send(&console, bytes));
            assert!(said.contains(why), "{said}");
        }
    }

    #[test]
    fn slow_clients_delay_nobody_and_are_dropped() {
        let console = Console::new();
        let mut broker = console.broker();
        let silent = send(&console, "");
        let halfway = send(&console, format!("{HELLO}{{\"type\":"));
        let asked = console.ask(question(&"long ".repeat(5000)));
        broker.wait_for_queue(1);
        let mut deaf = send(&console, format!("{HELLO}{}", "{\"type\":\"status\"}\n".repeat(200)));

        broker.tap();
        assert_eq!(asked.answer().outcome, Outcome::Yes);
        assert!(until_dropped(silent).contains("within 5 s"));
        assert!(until_dropped(halfway).contains("within 5 s"));
        wait_until("the client that reads nothing to be dropped", || deaf.write_all(b" ").is_err());
    }

    #[test]
    fn a_stop_counts_even_if_its_sender_has_left() {
        let console = Console::new();
        let broker = console.broker();
        drop(send(&console, format!("{HELLO}{{\"type\":\"stop\"}}\n")));
        broker.wait_for("the stop", |status| status.estop);
    }

    #[test]
    fn the_home_and_everything_in_it_are_private() {
        let console = Console::new();
        let mut broker = console.broker();
        broker.slap();
        broker.hold();
        let home = console.home().path();
        for path in home.read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([home.into()])
        {
            let mode = path.metadata().map_or(0, |file| file.permissions().mode());
            assert_eq!(mode & 0o077, 0, "{}", path.display());
        }
    }
}
