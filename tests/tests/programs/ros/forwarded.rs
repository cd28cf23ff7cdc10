//! The safe arrangement: the bridge runs on the robot, and reaches the broker through a socket.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use super::*;

/// Forwards connections until `is_cut`, and then loses every byte, as a dead network does.
fn forward(there: &Path, here: PathBuf, is_cut: Arc<AtomicBool>) {
    let listener = UnixListener::bind(there).unwrap();
    thread::spawn(move || {
        for far in listener.incoming().map(Result::unwrap) {
            let Ok(near) = UnixStream::connect(&here) else { return };
            for (from, to) in [(&far, &near), (&near, &far)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                let is_cut = is_cut.clone();
                thread::spawn(move || {
                    let mut buffer = [0; 4096];
                    while let Ok(length @ 1..) = from.read(&mut buffer) {
                        if !is_cut.load(SeqCst) && to.write_all(&buffer[..length]).is_err() {
                            break;
                        }
                    }
                });
            }
        }
    });
}

#[test]
fn a_bridge_on_the_robot_sends_the_zeros_itself_when_the_link_is_cut() {
    let (desk, robot, server) = (Console::new(), Console::new(), Rosbridge::start());
    let mut broker = desk.broker();
    let (socket, is_cut) = (robot.root().join("desk.sock"), Arc::new(AtomicBool::new(false)));
    forward(&socket, desk.home().path().join("broker.sock"), is_cut.clone());
    let options = [&server.spec("tb3-jazzy"), "--socket", socket.to_str().unwrap()];
    let _bridge = bridge(&robot, &options);
    online(&broker);

    let call = send(&desk, "DRIVE 180 180 5000");
    let question = broker.wait_for_queue(1).remove(0).summary;
    assert!(!question.contains(WARNING), "{question}");
    broker.hold();
    wait_for_velocity(&server, (0.22, 0.0));
    is_cut.store(true, SeqCst);
    server.graph().commands.clear();
    wait_for_velocity(&server, REST);
    let speeds = server.graph().commands.iter().filter(|it| **it != REST).count();
    assert!(speeds < 40, "{speeds} speeds, at 20 a second, came after the cut");
    assert_eq!(result(call).reason, Some(Reason::Unknown));
}
