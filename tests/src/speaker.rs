//! A sound device made of an ALSA configuration and a FIFO, and an ear for what reaches it.

use std::f64::consts::TAU;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{CWD, Mode, mkfifoat};

use crate::{Broker, Console, PATIENCE, Program};

/// cpal picks 48 kHz stereo `f32` for a device that takes anything.
pub const RATE: usize = 48_000;
const FRAME_BYTES: usize = 8;
/// This many silent frames end a sound.
const GAP: usize = RATE / 10;

/// The broker's only sound device. It has no clock, so cues never overlap.
#[derive(Debug)]
pub struct Speaker {
    config: PathBuf,
    fifo: PathBuf,
    /// None when the broker closes the stream.
    heard: Receiver<Option<Sound>>,
}

#[derive(Debug)]
pub struct Sound {
    /// When its first sample arrived.
    pub began: Instant,
    /// Frames since the stream opened or the last sound was over.
    pub silence_before: usize,
    pub samples: Vec<f32>,
}

impl Speaker {
    /// A device that takes samples slowly enough to leave the processor to others.
    pub fn new(console: &Console) -> Self {
        Self::resting(console, Duration::from_millis(10))
    }

    /// A device that rests this long after each read.
    pub fn resting(console: &Console, rest: Duration) -> Self {
        let (config, fifo) = (console.root().join("alsa.conf"), console.root().join("speaker"));
        mkfifoat(CWD, &fifo, Mode::RUSR | Mode::WUSR).unwrap();
        let (sender, heard) = mpsc::channel();
        let path = fifo.clone();
        thread::spawn(move || {
            while let Ok(stream) = File::open(&path) {
                listen(stream, rest, &sender);
            }
        });
        let speaker = Self { config, fifo, heard };
        speaker.plug_in();
        speaker
    }

    /// Starts a broker that plays here, and finds no desktop to notify.
    pub fn broker(&self, console: &Console, options: &[&str]) -> Broker {
        let mut command = console.command(Program::Broker);
        command.env_remove(support::environment::NO_DESKTOP).env("ALSA_CONFIG_PATH", &self.config);
        Broker::start(command.env("XDG_RUNTIME_DIR", console.root()).args(options), console.home())
    }

    pub fn plug_in(&self) {
        self.write_to(&self.fifo);
    }

    pub fn unplug(&self) {
        self.configure("type hw; card missing");
    }

    /// The next stream opens, and then fails.
    pub fn make_faulty(&self) {
        self.write_to(Path::new("/dev/full"));
    }

    fn write_to(&self, file: &Path) {
        self.configure(&format!("type file; slave.pcm {{ type null }}; file {file:?}; format raw"));
    }

    /// As a new file, since libasound overlooks an edit within the same second.
    fn configure(&self, device: &str) {
        let new = self.config.with_extension("new");
        fs::write(&new, format!("pcm.default {{ {device} }}\n")).unwrap();
        fs::rename(new, &self.config).unwrap();
    }

    #[track_caller]
    pub fn next_sound(&self) -> Sound {
        self.heard.recv_timeout(PATIENCE).expect("a sound").expect("the stream to stay open")
    }

    #[track_caller]
    pub fn wait_until_closed(&self) {
        assert!(self.heard.recv_timeout(PATIENCE).expect("the stream to close").is_none());
    }

    pub fn has_heard_nothing(&self) -> bool {
        self.heard.try_recv().is_err()
    }
}

fn listen(mut stream: File, rest: Duration, heard: &Sender<Option<Sound>>) {
    let (mut bytes, mut silence) = (vec![0; 1 << 16], 0);
    let mut sound: Option<Sound> = None;
    while let Ok(length @ 1..) = stream.read(&mut bytes) {
        let began = Instant::now();
        for frame in bytes[..length].chunks_exact(FRAME_BYTES) {
            let sample = f32::from_ne_bytes([frame[0], frame[1], frame[2], frame[3]]);
            if sample != 0.0 && sound.is_none() {
                sound = Some(Sound { began, silence_before: silence, samples: Vec::new() });
            }
            silence = if sample == 0.0 { silence + 1 } else { 0 };
            if let Some(sound) = &mut sound {
                sound.samples.push(sample);
            }
            if silence == GAP && sound.is_some() {
                let _ = heard.send(sound.take());
            }
        }
        thread::sleep(rest);
    }
    let _ = heard.send(None);
}

impl Sound {
    /// The MIDI notes in it, lowest first.
    pub fn notes(&self) -> Vec<u8> {
        let strengths: Vec<_> = (40..100).map(|it| (it, strength(&self.samples, it))).collect();
        let strongest = strengths.iter().map(|it| it.1).fold(0.0, f64::max);
        strengths.into_iter().filter(|it| it.1 > strongest / 4.0).map(|it| it.0).collect()
    }

    /// The same notes, in the order in which each is at its loudest.
    pub fn melody(&self) -> Vec<u8> {
        let mut notes = self.notes();
        notes.sort_by_cached_key(|&note| {
            let windows = self.samples.windows(RATE / 12).step_by(RATE / 100);
            let strengths = windows.map(|window| strength(window, note)).enumerate();
            strengths.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(at, _)| at)
        });
        notes
    }

    pub fn peak(&self) -> f32 {
        self.samples.iter().map(|sample| sample.abs()).fold(0.0, f32::max)
    }
}

/// How much of one note's frequency is in `samples`, by Goertzel's method.
fn strength(samples: &[f32], note: u8) -> f64 {
    let hertz = 440.0 * ((f64::from(note) - 69.0) / 12.0).exp2();
    let k = 2.0 * (TAU * hertz / RATE as f64).cos();
    let (a, b) = samples.iter().fold((0.0, 0.0), |(a, b), &it| (f64::from(it) + k * a - b, a));
    (a * a + b * b - k * a * b).sqrt()
}
