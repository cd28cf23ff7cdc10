//! A rosbridge server that is as silent as the real one: it drops what is wrong without a word, and
//! sends no stop when a client goes.

mod graph;

use std::error::Error;
use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use tungstenite::{Message, WebSocket};

use self::graph::Client;
pub use self::graph::{Controller, Graph, Velocity};

const POLL: Duration = Duration::from_millis(5);
const ODOMETRY: Duration = Duration::from_millis(50);

type Outcome = Result<(), Box<dyn Error>>;

/// It serves one client at a time on 127.0.0.1, until it is dropped.
#[derive(Debug)]
pub struct Rosbridge {
    url: String,
    shared: Arc<Shared>,
}

#[derive(Debug)]
struct Shared {
    graph: Mutex<Graph>,
    is_reachable: AtomicBool,
}

impl Rosbridge {
    pub fn start() -> Self {
        Self::listen("ws", |stream, shared| shared.serve(stream.try_clone()?, &stream))
    }

    #[cfg(target_os = "linux")]
    pub fn start_with_tls(certificates: &crate::certificates::Certificates) -> Self {
        let [pem, key] =
            [&certificates.server, &certificates.server_key].map(|it| std::fs::read(it).unwrap());
        let identity = native_tls::Identity::from_pkcs8(&pem, &key).unwrap();
        let tls = native_tls::TlsAcceptor::new(identity).unwrap();
        Self::listen("wss", move |stream, shared| {
            shared.serve(tls.accept(stream.try_clone()?)?, &stream)
        })
    }

    fn listen(
        scheme: &str,
        serve: impl Fn(TcpStream, &Shared) -> Outcome + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let shared = Arc::new(Shared { graph: Graph::new().into(), is_reachable: true.into() });
        let weak = Arc::downgrade(&shared);
        thread::spawn(move || {
            while let Some(shared) = weak.upgrade() {
                match listener.accept() {
                    Ok((stream, _)) if shared.is_reachable.load(SeqCst) => {
                        stream.set_nonblocking(false).unwrap();
                        // However a client's visit ends, the robot hears nothing of it.
                        let _ = serve(stream, &shared);
                    }
                    _ => thread::sleep(POLL),
                }
            }
        });
        Self { url, shared }
    }

    /// The `SPEC` that takes what is behind this server for `robot`.
    pub fn spec(&self, robot: &str) -> String {
        format!("{}#{robot}", self.url)
    }

    pub fn graph(&self) -> MutexGuard<'_, Graph> {
        let mut graph = self.shared.graph();
        graph.roll();
        graph
    }

    /// While it is not, every client is dropped.
    pub fn set_reachable(&self, is_reachable: bool) {
        self.shared.is_reachable.store(is_reachable, SeqCst);
    }
}

impl Drop for Rosbridge {
    fn drop(&mut self) {
        self.set_reachable(false);
    }
}

impl Shared {
    fn graph(&self) -> MutexGuard<'_, Graph> {
        self.graph.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self, stream: impl Read + Write, tcp: &TcpStream) -> Outcome {
        let mut socket = tungstenite::accept(stream).map_err(|error| error.to_string())?;
        tcp.set_nodelay(true)?;
        tcp.set_nonblocking(true)?;
        let (mut client, mut next_odometry) = (Client::default(), Instant::now());
        while self.is_reachable.load(SeqCst) {
            let reply = match next_text(&mut socket)? {
                Some(text) => self.graph().handle(&mut client, &text),
                None if client.is_subscribed && Instant::now() >= next_odometry => {
                    next_odometry = Instant::now() + ODOMETRY;
                    Some(self.graph().odometry())
                }
                None => {
                    thread::sleep(POLL);
                    None
                }
            };
            if let Some(reply) = reply {
                socket.send(Message::text(reply.to_string()))?;
            }
        }
        Ok(())
    }
}

fn next_text(socket: &mut WebSocket<impl Read + Write>) -> Result<Option<String>, Box<dyn Error>> {
    match socket.read() {
        Ok(Message::Text(text)) => Ok(Some(text.as_str().into())),
        Ok(_) => Ok(None),
        Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        Err(error) => Err(error.into()),
    }
}
