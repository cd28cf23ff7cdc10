//! The screen. [`app`] decides and [`view`] draws, both without I/O; this loop does the rest.

mod app;
mod focus;
mod host;
mod input;
mod jobs;
mod keys;
mod losses;
mod progress;
mod sample;
mod terminal;
mod tmux;
mod trail;
mod view;
mod watch;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;
use std::{panic, thread};

use anyhow::{Context, Result};
use protocol::ClientMessage;
use support::bridges::{Device, Wanted};

use self::app::reason::Refusal;
use self::app::{App, Effect, Message};
use self::focus::Focus;
use self::host::Host;
use self::jobs::Jobs;
use self::progress::OnScreen;
pub use self::progress::Progress;
use self::terminal::Terminal;
pub use self::terminal::is_possible;
use self::view::Theme;
use self::watch::News;
use crate::broker::Console;
use crate::os;

/// Where the screen gets its keys.
#[derive(Debug, Default, PartialEq, clap::Args)]
pub struct KeyOptions {
    /// Use on-screen keys, even if that means restarting a broker that has a keyboard
    #[arg(long)]
    pub virtual_keys: bool,
    #[command(flatten)]
    pub broker: keyboard_broker::Options,
}

impl KeyOptions {
    pub fn shows_screen(&self) -> bool {
        self.virtual_keys || is_possible()
    }
}

/// Shows the screen until the person closes it, with a bridge for each of `devices`.
pub fn run(console: &Console, keys: &KeyOptions, devices: &[Device]) -> Result<()> {
    open(console, keys, |screen| {
        screen.bridges.extend(devices.iter().map(|device| console.want(device)));
        screen.show()
    })
}

/// Shows the screen until `work` returns. If the person closes it first, `work` is called off.
pub fn run_during<T: Send>(
    console: &Console,
    keys: &KeyOptions,
    work: impl FnOnce(&dyn Progress) -> T + Send,
) -> Result<T> {
    let closed = AtomicBool::new(false);
    open(console, keys, |screen| {
        let progress = OnScreen { sender: screen.sender.clone(), closed: &closed };
        thread::scope(|scope| {
            let working = scope.spawn(move || {
                let result = work(&progress);
                let _ = progress.sender.send(Message::Close);
                result
            });
            let shown = screen.show();
            closed.store(true, Ordering::Relaxed);
            let result = working.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
            shown.map(|()| result)
        })
    })
}

fn open<T>(
    console: &Console,
    keys: &KeyOptions,
    show: impl FnOnce(&mut Screen) -> Result<T>,
) -> Result<T> {
    terminal::require()?;
    // Whoever can write to this process's memory can press its keys.
    keyboard_broker::os::keep_private();
    let ending = os::watch_for_ending().context("cannot handle signals")?;

    let mut host = Host::new(console.clone(), keys.broker.to_args());
    let remark = host.start(keys.virtual_keys)?;
    let shown = Terminal::open().context("cannot use this terminal").and_then(|terminal| {
        let (sender, messages) = mpsc::channel();
        let (focus, jobs) = (Focus::default(), Jobs::new(console.clone(), sender.clone()));
        let is_typing = Arc::<AtomicBool>::default();
        input::forward(sender.clone(), focus.clone(), jobs.clone(), Arc::clone(&is_typing));
        let news = watch::start(console.clone(), sender.clone(), focus);
        losses::follow(console.home.clone(), sender.clone());
        let mut app = App::new(terminal.reports_release(), console.forwarded().is_none());
        if let Some(remark) = remark {
            app.update(Message::Note(remark), Instant::now());
        }
        let (host, ending, bridges) = (&mut host, &ending, Vec::new());
        let mut screen = Screen {
            console,
            host,
            terminal,
            app,
            sender,
            messages,
            news,
            ending,
            jobs,
            bridges,
            is_typing,
        };
        let shown = show(&mut screen);
        screen.close();
        shown
    });
    let left = host.leave();
    console.warn_if_stopped();
    shown.and_then(|result| left.map(|()| result))
}

struct Screen<'a> {
    console: &'a Console,
    host: &'a mut Host,
    terminal: Terminal,
    app: App,
    sender: Sender<Message>,
    messages: Receiver<Message>,
    news: News,
    /// Whether the OS has asked the program to end.
    ending: &'a dyn Fn() -> bool,
    jobs: Jobs,
    bridges: Vec<Wanted>,
    is_typing: Arc<AtomicBool>,
}

impl Screen<'_> {
    fn show(&mut self) -> Result<()> {
        let (theme, ending) = (Theme::from_environment(), self.ending);
        while !ending() {
            let now = Instant::now();
            self.app.set_has_keys(self.host.has_keys());
            self.app.set_bridge_problems(self.bridges.iter().filter_map(Wanted::problem));
            let drawn = self.terminal.draw(|frame| view::draw(frame, &self.app, theme, now))?;
            self.app.shown(drawn, Instant::now());

            // Ticks come from this loop, so a screen that hangs loses its keys.
            let first = self.messages.recv_timeout(self.app.frame_time()).ok();
            let batch = Vec::from_iter(first.into_iter().chain(self.messages.try_iter()));
            for message in self.news.take().into_iter().chain(batch).chain([Message::Tick]) {
                for effect in self.app.update(message, Instant::now()) {
                    if effect == Effect::Quit || ending() {
                        return Ok(());
                    }
                    self.perform(effect);
                }
                self.is_typing.store(self.app.refusal.is_some(), Ordering::Relaxed);
            }
        }
        Ok(())
    }

    fn perform(&mut self, effect: Effect) {
        match effect {
            Effect::Midi(bytes) => self.host.play(&bytes),
            Effect::Deny(id) => self.jobs.tell(ClientMessage::Deny { id }),
            Effect::HandBack(id) => self.jobs.tell(ClientMessage::HandBack { id }),
            Effect::Refuse(Refusal { id, reason, end_turn }) => {
                self.jobs.tell(ClientMessage::Refuse { id, reason, end_turn })
            }
            Effect::Next => self.jobs.tell(ClientMessage::Next),
            Effect::Pad(number) => self.jobs.tell(ClientMessage::Pad { number }),
            Effect::EndGrants => self.jobs.tell(ClientMessage::Revoke { id: None }),
            Effect::GoTo(pane) => self.jobs.go_to(pane),
            Effect::Stop => self.jobs.stop(),
            Effect::Halt => self.jobs.halt(),
            Effect::Sample(risk) => {
                // Not a job, since the screen does not wait for it to close.
                let (console, sender) = (self.console.clone(), self.sender.clone());
                thread::spawn(move || {
                    let _ = sender.send(Message::SampleEnded(risk, sample::raise(&console, risk)));
                });
            }
            Effect::Remedy(remedy, id) => self.jobs.remedy(remedy, id),
            Effect::SupplyKeys => {
                if let Err(error) = self.host.supply_keys() {
                    let _ = self.sender.send(Message::Note(format!("{error:#}")));
                }
            }
            Effect::Quit => {}
        }
    }

    fn close(self) {
        self.host.play(&keys::CANCEL);
        drop(self.terminal);
        self.jobs.finish();
        if self.app.has_samples() {
            sample::withdraw(self.console);
        }
    }
}
