//! The listener, on real sockets.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;

use tokio::net::UnixStream;
use tokio_tungstenite::client_async;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::kinds::mhs::listener::{Channel, Listener};
use crate::kinds::mhs::wire::Wire;

#[tokio::test]
async fn only_a_stale_socket_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let [file, link, socket] = ["file", "link", "socket"].map(|name| folder.path().join(name));
    let refusal = |path| format!("{:#}", Listener::bind(path).unwrap_err());
    fs::write(&file, "mine").unwrap();
    std::os::unix::fs::symlink(&socket, &link).unwrap();
    let other = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    assert!(refusal(&socket).contains("another program"));
    drop(other);
    assert!(refusal(&file).contains("not a socket") && refusal(&link).contains("not a socket"));
    assert_eq!(fs::read_to_string(&file).unwrap(), "mine");

    let listener = Listener::bind(&socket).unwrap();
    assert_eq!(fs::metadata(&socket).unwrap().permissions().mode() & 0o777, 0o600);
    drop(listener);
    assert!(!socket.exists());
}

#[tokio::test]
async fn a_handshake_needs_one_of_two_paths_and_no_web_page() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("hub");
    let listener = Listener::bind(&socket).unwrap();
    for (path, (header, value), expected) in [
        ("mhs", ("sec-websocket-protocol", "other, mhs.v1"), Some(Channel::Command)),
        ("nerve", ("origin", "http://127.0.0.1:4180"), Some(Channel::Nerve)),
        ("mhs", ("origin", "https://example.com"), None),
        ("hub", ("user-agent", "test"), None),
    ] {
        let mut request = format!("ws://127.0.0.1:4180/ws/{path}").into_client_request().unwrap();
        request.headers_mut().insert(header, value.parse().unwrap());
        let stream = UnixStream::connect(&socket).await.unwrap();
        let caller = listener.accept().await.unwrap();
        let (device, hub) = tokio::join!(client_async(request, stream), caller.upgrade());
        assert_eq!(
            (device.is_ok(), hub.ok().map(|upgraded| upgraded.0)),
            (expected.is_some(), expected)
        );
    }
}

#[tokio::test]
async fn a_device_that_answers_no_ping_is_lost_after_five_seconds() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("hub");
    let listener = Listener::bind(&socket).unwrap();
    let stream = UnixStream::connect(&socket).await.unwrap();
    let caller = listener.accept().await.unwrap();
    let (_device, hub) = tokio::join!(client_async("ws://hub/ws/mhs", stream), caller.upgrade());
    tokio::time::pause();
    let start = tokio::time::Instant::now();
    let loss = Wire::new(hub.unwrap().1).next().await.err().unwrap();
    assert_eq!((start.elapsed().as_secs(), loss.cause.contains("silent")), (5, true));
}
