//! Plays the machine's cues, on a thread that nothing waits for.
//!
//! `score` says what a cue is, and `timeline` when its notes sound. Then either `synth` makes
//! samples of them for `speaker`, or `midi_out` sends them to a port.

mod midi_out;
mod midi_port;
mod score;
mod speaker;
mod synth;
mod timeline;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use protocol::text;
use support::settings::{Feedback, Sound};

use self::midi_out::MidiOut;
use self::score::Score;
use self::speaker::Speaker;
use crate::engine::Engine;
use crate::machine::Cue;

/// Time for the last cue to end, however short the idle time is set.
const SHORTEST_IDLE: Duration = Duration::from_secs(2);

/// Somewhere to play. Dropping it closes it.
trait Output {
    fn play(&mut self, score: Score);
    /// Does what is due, and says how long the next call may wait. It fails once it is broken.
    fn tend(&mut self) -> Result<Duration>;
}

/// `feedback` overrides the setting.
pub fn start(engine: &Arc<Engine>, feedback: Option<Feedback>, cues: Receiver<Cue>) {
    let engine = Arc::clone(engine);
    thread::spawn(move || Player { engine, feedback, open: None, has_failed: false }.follow(&cues));
}

struct Player {
    engine: Arc<Engine>,
    feedback: Option<Feedback>,
    open: Option<Open>,
    /// The failure has been logged. It is forgotten once an output has lasted until idle.
    has_failed: bool,
}

struct Open {
    output: Box<dyn Output>,
    route: Route,
    last_busy: Instant,
}

#[derive(Debug, PartialEq)]
enum Route {
    Audio,
    /// Part of the port's name.
    Midi(String),
}

impl Route {
    fn of(sound: &Sound, feedback: Option<Feedback>) -> Option<Self> {
        match feedback.unwrap_or(sound.feedback) {
            _ if sound.volume == 0 => None,
            Feedback::Audio => Some(Self::Audio),
            Feedback::Midi => Some(Self::Midi(sound.midi_port.clone())),
        }
    }
}

impl Player {
    fn follow(mut self, cues: &Receiver<Cue>) {
        loop {
            match cues.recv_timeout(self.tend()) {
                Ok(cue) => self.play(cue),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn play(&mut self, cue: Cue) {
        let settings = self.engine.settings();
        let Some(route) = Route::of(&settings.sound, self.feedback) else {
            self.open = None;
            return;
        };
        self.open.take_if(|open| open.route != route);
        let is_worth_a_try =
            !self.has_failed || matches!(cue, Cue::Request { .. } | Cue::Grave { .. } | Cue::Stop);
        if self.open.is_none() && is_worth_a_try {
            match open(&route) {
                Ok(output) => self.open = Some(Open { output, route, last_busy: Instant::now() }),
                Err(error) => self.fail(&route, &error),
            }
        }
        if let Some(open) = &mut self.open {
            let luck = RandomState::new().hash_one(()) as usize;
            open.output.play(Score::of(cue, settings.sound.volume, luck));
            open.last_busy = Instant::now();
        }
    }

    /// Closes an output that is broken or idle, and says how long the next call may wait.
    fn tend(&mut self) -> Duration {
        let Some(mut open) = self.open.take() else { return Duration::MAX };
        let due = match open.output.tend() {
            Ok(due) => due,
            Err(error) => {
                self.fail(&open.route, &error);
                return Duration::MAX;
            }
        };
        let idle = Duration::from_secs(self.engine.settings().sound.idle_seconds.into());
        let idle = idle.max(SHORTEST_IDLE);
        if open.last_busy.elapsed() >= idle {
            if self.engine.status().queue.is_empty() {
                self.has_failed = false;
                return Duration::MAX;
            }
            // Its answer must be heard without a lead-in.
            open.last_busy = Instant::now();
        }
        let until_idle = idle.saturating_sub(open.last_busy.elapsed());
        self.open = Some(open);
        due.min(until_idle)
    }

    fn fail(&mut self, route: &Route, error: &anyhow::Error) {
        if !std::mem::replace(&mut self.has_failed, true) {
            let what = if *route == Route::Audio { "the sound device" } else { "a MIDI output" };
            let cause = text::line(error.to_string().trim_end_matches('.'), 1000);
            tracing::warn!("no sound: cannot use {what}: {cause}. Each request tries again");
        }
    }
}

/// Opens the output that cues would use, and closes it unheard. `feedback` overrides the setting.
pub fn try_sound(sound: &Sound, feedback: Option<Feedback>) -> Result<()> {
    Route::of(sound, feedback).map_or(Ok(()), |route| open(&route).map(drop))
}

fn open(route: &Route) -> Result<Box<dyn Output>> {
    silence_alsa();
    Ok(match route {
        Route::Audio => Box::new(Speaker::open()?),
        Route::Midi(port) => Box::new(MidiOut::open(port)?),
    })
}

/// Keeps libasound from printing to standard error, for the calling thread.
fn silence_alsa() {
    #[cfg(target_os = "linux")]
    let _ = alsa::Output::local_error_handler();
}
