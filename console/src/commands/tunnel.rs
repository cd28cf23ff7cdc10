//! `tunnel`: carries a broker's socket over standard input and output, to WSL or another machine.
//!
//! The desk's end is a client of the broker, once for each client at the far end. So the far end can
//! say what any client can, and never yes.
//!
//! Each end sends a greeting, and then frames: a connection's number and a length, as two big-endian
//! `u32`, and that many bytes. A frame of no bytes opens a new number, or closes a known one.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use protocol::transport::{self, AsyncStream, Listener};
use support::file_lock::FileLock;
use support::{latch, launch};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;

use crate::broker::Console;
use crate::output::warn;

const DESK: &str = "midi-console tunnel 1: desk\n";
const FAR: &str = "midi-console tunnel 1: far\n";
/// A login script may print this much before the greeting.
const MAX_NOISE: u64 = 64 * 1024;
const MAX_FRAME: usize = 64 * 1024;
/// A connection that is this many frames behind is closed, so that it cannot hold up the others.
const BACKLOG: usize = 1024;

type Frame = (u32, Vec<u8>);

#[derive(Debug, clap::Args)]
pub struct Options {
    /// What runs the other end, such as `ssh` [default: standard input and output]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// `socket` makes this the far end.
pub fn run(console: &Console, socket: Option<&Path>, options: &Options) -> Result<()> {
    let lock = socket.map(|socket| FileLock::take(&socket.with_extension("lock"), Duration::ZERO));
    let lock = lock.transpose().context("cannot write beside the socket; make its folder first")?;
    if let Some(None) = lock {
        warn("another tunnel serves that socket already");
        return Ok(());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let Some((program, arguments)) = options.command.split_first() else {
            return carry(console, socket, tokio::io::stdin(), tokio::io::stdout()).await;
        };
        let mut other = tokio::process::Command::new(program);
        other.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
        let mut other =
            other.spawn().with_context(|| format!("cannot start {}", program.display()))?;
        let (input, output) = other.stdout.take().zip(other.stdin.take()).context("no pipes")?;
        carry(console, socket, input, output).await
    });
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    result
}

async fn carry(
    console: &Console,
    socket: Option<&Path>,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> Result<()> {
    let (ours, theirs) = if socket.is_some() { (FAR, DESK) } else { (DESK, FAR) };
    if socket.is_none() {
        launch::ensure_ready(&console.endpoint)?;
    }
    output.write_all(ours.as_bytes()).await?;
    output.flush().await?;
    let mut input = BufReader::new(input).take(MAX_NOISE);
    let mut line = Vec::new();
    while !line.ends_with(theirs.as_bytes()) {
        let is_open = input.read_until(b'\n', &mut line).await? > 0;
        ensure!(
            is_open && !line.ends_with(ours.as_bytes()),
            "the other end is no tunnel that fits; it needs `midi-console tunnel` of this release, with --socket at the far end only"
        );
    }
    // Only now, so that a client which gets through knows that the desk is there.
    let listener = socket.map(Listener::bind_at).transpose().context("cannot serve the socket")?;

    let (arrive, arrived) = mpsc::channel(1);
    let (send, mut to_send) = mpsc::channel::<Frame>(1);
    let reading = async {
        let mut input = input.into_inner();
        while arrive.send(read_frame(&mut input).await?).await.is_ok() {}
        io::Result::Ok(())
    };
    let writing = async {
        while let Some((number, bytes)) = to_send.recv().await {
            let length = bytes.len() as u32;
            output
                .write_all(&[&number.to_be_bytes()[..], &length.to_be_bytes(), &bytes].concat())
                .await?;
            output.flush().await?;
        }
        io::Result::Ok(())
    };
    let ended = tokio::select! {
        ended = reading => ended,
        ended = writing => ended,
        ended = route(console, listener, arrived, send) => ended,
    };
    ended.context("the tunnel has closed")
}

async fn read_frame(input: &mut (impl AsyncRead + Unpin)) -> io::Result<Frame> {
    let (number, length) = (input.read_u32().await?, input.read_u32().await? as usize);
    if length > MAX_FRAME {
        return Err(io::Error::other("something else has written into it"));
    }
    let mut bytes = vec![0; length];
    input.read_exact(&mut bytes).await.map(|_| (number, bytes))
}

/// Hands each frame to its connection. The far end has the `listener`, and numbers the connections.
async fn route(
    console: &Console,
    listener: Option<Listener>,
    mut arrived: mpsc::Receiver<Frame>,
    send: mpsc::Sender<Frame>,
) -> io::Result<()> {
    let mut open = HashMap::<u32, mpsc::Sender<Vec<u8>>>::new();
    let mut newest = 0;
    loop {
        let accepted = async { Some(listener.as_ref()?.accept().await) };
        let (number, bytes) = tokio::select! {
            Some(client) = accepted => {
                newest += 1;
                let (inbox, received) = mpsc::channel(BACKLOG);
                open.insert(newest, inbox);
                // The desk tells a new connection by its number, so they must be announced in order.
                let _ = send.send((newest, Vec::new())).await;
                tokio::spawn(pump(newest, Some(client?), received, send.clone()));
                continue;
            }
            Some(frame) = arrived.recv() => frame,
        };
        open.retain(|_, inbox| !inbox.is_closed());
        if listener.is_none() && number > newest {
            newest = number;
            let (inbox, received) = mpsc::channel(BACKLOG);
            open.insert(number, inbox);
            let (console, send) = (console.clone(), send.clone());
            tokio::spawn(
                async move { pump(number, reach_broker(console).await, received, send).await },
            );
        } else if bytes.is_empty()
            || open.get(&number).is_some_and(|inbox| inbox.try_send(bytes).is_err())
        {
            open.remove(&number);
        }
    }
}

/// The far end cannot see this machine's disk, so a latched stop needs a broker to tell of it.
async fn reach_broker(Console { home, endpoint }: Console) -> Option<AsyncStream> {
    if let Ok(broker) = transport::connect_async(&endpoint).await {
        return Some(broker);
    }
    let start = move || match latch::is_set(&home) {
        true => launch::ensure_broker(&home, &[] as &[&str]),
        false => launch::revive_broker(&home).map(drop),
    };
    tokio::task::spawn_blocking(start).await.ok()?.ok()?;
    transport::connect_async(&endpoint).await.ok()
}

/// Copies one connection both ways, until either side hangs up.
async fn pump(
    number: u32,
    stream: Option<AsyncStream>,
    mut received: mpsc::Receiver<Vec<u8>>,
    send: mpsc::Sender<Frame>,
) {
    if let Some(stream) = stream {
        let (mut reader, mut writer) = tokio::io::split(stream);
        let outwards = async {
            let mut buffer = vec![0; MAX_FRAME];
            while let Ok(length @ 1..) = reader.read(&mut buffer).await
                && send.send((number, buffer[..length].to_vec())).await.is_ok()
            {}
        };
        let inwards = async {
            while let Some(bytes) = received.recv().await
                && writer.write_all(&bytes).await.is_ok()
            {}
        };
        tokio::select! { () = outwards => {}, () = inwards => {} }
    }
    let _ = send.send((number, Vec::new())).await;
}
