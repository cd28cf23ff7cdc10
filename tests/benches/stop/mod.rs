//! From the chord's last byte to `ESTOP` on a serial line, beside `cat` between the same two ends.

use std::fs::File;
use std::io::{Read, Write};
use std::path::PathBuf;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use end_to_end::keys::{SLAP, note_off, note_on};
use end_to_end::{Broker, Console, Keys, PATIENCE, Program, Running, Watch, pty};
use firmware::Simulator;
use protocol::Request;
use rustix::fs::{Mode, OFlags};

/// So that every process is asleep when the chord comes, as it would be.
pub const CALM: Duration = Duration::from_millis(30);

pub fn measure() {
    let crowded = "a board, 31 simulators and 200 waiting requests";
    side_by_side(100, vec![("one board", Desk::new(1, 0, 0)), (crowded, Desk::new(1, 31, 200))]);
    side_by_side(
        20,
        vec![("the last of 32 boards, with 200 waiting requests", Desk::new(32, 0, 200))],
    );
}

/// Each round needs a real hold to clear its stop, which takes nearly 3 s. The desks share that time.
fn side_by_side(rounds: usize, mut desks: Vec<(&str, Desk)>) {
    let (mut cats, mut floor) = (Cats::new(desks[0].1.boards.len()), Vec::new());
    for _ in 0..rounds {
        floor.push(cats.time());
        desks.iter_mut().for_each(|(_, desk)| desk.time());
        thread::scope(|scope| {
            desks.iter_mut().for_each(|(_, desk)| drop(scope.spawn(|| desk.broker.hold())));
        });
    }
    let (floor_median, floor_p99) = median_and_p99(&mut floor);
    for (case, mut desk) in desks {
        let (median, p99) = median_and_p99(&mut desk.times);
        println!(
            "| the chord to `ESTOP`, {case}: median and p99 of {rounds} | {median:.2} ms ({:.1}x) and {p99:.2} ms | `cat`: {floor_median:.2} and {floor_p99:.2} ms | 1 and 5 ms |",
            median / floor_median
        );
    }
}

pub fn median_and_p99(times: &mut [Duration]) -> (f64, f64) {
    let median = super::median_ms(times);
    (median, times[(times.len() * 99).div_ceil(100) - 1].as_secs_f64() * 1e3)
}

struct Desk {
    times: Vec<Duration>,
    stops: Receiver<Instant>,
    boards: Vec<Port>,
    waiting: usize,
    _bridges: Vec<Running>,
    broker: Broker,
    console: Console,
}

impl Desk {
    fn new(boards: usize, simulators: usize, waiting: usize) -> Self {
        let console = Console::new();
        let broker = console.broker();
        let (seen, stops) = mpsc::channel();
        let boards = Vec::from_iter((0..boards).map(|_| board(seen.clone())));
        let ports = boards.iter().map(|board| board.path.as_os_str());
        let specs = ports.chain(std::iter::repeat_n("sim".as_ref(), simulators));
        let bridges = Vec::from_iter(specs.enumerate().map(|(index, spec)| {
            let mut bridge = console.command(Program::Bridge);
            Running::start(bridge.arg(spec).args(["--name", &format!("car{index}")]), "")
        }));
        broker.wait_for("every device", |status| {
            status.devices.iter().filter(|device| device.online).count() == bridges.len()
        });
        Self { times: Vec::new(), stops, boards, waiting, _bridges: bridges, broker, console }
    }

    fn time(&mut self) {
        let ask = |_| self.console.ask(Request::new("bench", "cargo test --workspace"));
        let _asked = Vec::from_iter((0..self.waiting).map(ask));
        self.broker.wait_for_queue(self.waiting);
        self.broker.send([note_on(SLAP[0]), note_on(SLAP[1])].as_flattened());
        thread::sleep(CALM);
        // A stop that was repeated last time is not this one.
        self.stops.try_iter().for_each(drop);

        let start = Instant::now();
        self.broker.down(SLAP[2]);
        // Asleep, so as not to take a core from what is being timed.
        thread::sleep(CALM);
        let last = self.boards.iter().map(|_| self.stops.recv_timeout(PATIENCE).unwrap()).max();
        self.times.push(last.unwrap() - start);
        self.broker.send(SLAP.map(note_off).as_flattened());
    }
}

struct Port {
    path: PathBuf,
    /// With no port open, reading the board's end would fail instead of waiting.
    file: File,
}

/// The firmware behind a pty. It says when each `ESTOP` arrives.
fn board(seen: Sender<Instant>) -> Port {
    let (mut line, path) = pty::open();
    let file =
        rustix::fs::open(&path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty());
    let port = Port { file: file.unwrap().into(), path };
    thread::spawn(move || {
        let (mut firmware, powered, mut bytes) = (Simulator::new(), Instant::now(), [0; 256]);
        while let Ok(count @ 1..) = line.read(&mut bytes) {
            let now = Instant::now();
            if bytes[..count].windows(5).any(|word| word == b"ESTOP") {
                let _ = seen.send(now);
            }
            firmware.advance(now - powered);
            firmware.receive(&bytes[..count]);
            let _ = line.write_all(&firmware.take_output());
        }
    });
    port
}

/// One `cat` for each board, as there is one bridge.
struct Cats {
    inputs: Vec<ChildStdin>,
    stops: Receiver<Instant>,
}

impl Cats {
    /// Each ends with its input, as the benchmark does.
    fn new(count: usize) -> Self {
        let (seen, stops) = mpsc::channel();
        let start = |_| {
            let port = board(seen.clone()).file;
            Command::new("cat").stdin(Stdio::piped()).stdout(port).spawn().unwrap().stdin.unwrap()
        };
        Self { inputs: (0..count).map(start).collect(), stops }
    }

    fn time(&mut self) -> Duration {
        thread::sleep(CALM);
        let start = Instant::now();
        self.inputs.iter_mut().for_each(|input| input.write_all(b"1 ESTOP\n").unwrap());
        thread::sleep(CALM);
        let last = self.inputs.iter().map(|_| self.stops.recv_timeout(PATIENCE).unwrap()).max();
        last.unwrap() - start
    }
}
