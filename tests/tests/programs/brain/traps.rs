//! Ways to hold an unchanged brain between two of its steps.

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use end_to_end::{Console, PATIENCE, wait_for, wait_until};
use rusqlite::Connection;
use serde_json::Value;

/// The test's own way into `runs.db`.
pub struct Journal(Connection);

impl Journal {
    pub fn of(console: &Console) -> Self {
        let connection = Connection::open(console.home().path().join("runs.db")).unwrap();
        connection.busy_timeout(PATIENCE).unwrap();
        Self(connection)
    }

    /// Makes the write that would bring a step to `state` spin for ever.
    pub fn hang_before(&self, state: &str) {
        let forever = "WITH RECURSIVE it(n) AS (SELECT 1 UNION ALL SELECT n FROM it) \
                       SELECT count(*) FROM it";
        let trigger = format!(
            "CREATE TRIGGER hang BEFORE UPDATE ON steps WHEN NEW.state = '{state}' \
             BEGIN SELECT ({forever}); END"
        );
        self.0.execute_batch(&trigger).unwrap();
    }

    pub fn mend(&self) {
        self.0.execute_batch("DROP TRIGGER hang").unwrap();
    }

    /// The stage that is on disk for the only drive.
    pub fn stored(&self) -> String {
        let query = "SELECT state FROM steps WHERE tool = 'drive'";
        self.0.query_row(query, [], |row| row.get(0)).unwrap()
    }

    #[track_caller]
    pub fn wait_for(&self, state: &str) {
        wait_for(state, || match self.stored() {
            stored if stored == state => Ok(()),
            stored => Err(stored),
        });
    }
}

/// A socket that leads to the broker, and passes everything but a go-ahead.
pub struct Forwarder {
    socket: PathBuf,
    withheld: Arc<AtomicBool>,
}

impl Forwarder {
    pub fn start(console: &Console) -> Self {
        let forwarder = Self { socket: console.root().join("forwarded"), withheld: Arc::default() };
        let listener = UnixListener::bind(&forwarder.socket).unwrap();
        let address = protocol::transport::address(console.home());
        let withheld = Arc::clone(&forwarder.withheld);
        thread::spawn(move || {
            for client in listener.incoming().map_while(Result::ok) {
                let Ok(broker) = UnixStream::connect(&address) else { continue };
                let ends = Arc::new((client, broker));
                let (back, withheld) = (Arc::clone(&ends), Arc::clone(&withheld));
                thread::spawn(move || {
                    let _ = pass_all_but_go(&ends.0, &ends.1, &withheld);
                    ends.1.shutdown(Shutdown::Both)
                });
                thread::spawn(move || {
                    let _ = io::copy(&mut &back.1, &mut &back.0);
                    back.0.shutdown(Shutdown::Both)
                });
            }
        });
        forwarder
    }

    /// The brain's options for it.
    pub fn options(&self) -> [&str; 2] {
        ["--socket", self.socket.to_str().unwrap()]
    }

    #[track_caller]
    pub fn wait_for_go(&self) {
        wait_until("the brain's go-ahead", || self.withheld.load(Ordering::SeqCst));
    }
}

fn pass_all_but_go(
    from: &UnixStream,
    mut to: &UnixStream,
    withheld: &AtomicBool,
) -> io::Result<()> {
    for line in BufReader::new(from).lines() {
        let line = line? + "\n";
        if serde_json::from_str::<Value>(&line)?["type"] == "go" {
            withheld.store(true, Ordering::SeqCst);
        } else {
            to.write_all(line.as_bytes())?;
        }
    }
    Ok(())
}
