//! A webcam or a stream. **It is open only while one picture is taken**, by an `ffmpeg` of its own.
//!
//! It has a wiring, so the broker lets nobody use it before the person has adopted it.

mod source;

use std::convert::Infallible;
use std::future::pending;
use std::pin::Pin;

use protocol::RequestId;
use protocol::device::bridge::Command;
use protocol::device::{Action, Description, Picture, Reason, Report, StopAction, Tier, Values};
use serde_json::json;
use support::bridges::Camera;
use tokio_tungstenite::tungstenite::Bytes;

use crate::config::Config;
use crate::os::{self, Time};
use crate::pictures::{JPEG, PictureCache, ffmpeg};
use crate::runtime::{Driver, Event, Link, drive};

type Taking = Pin<Box<dyn Future<Output = Result<Bytes, String>>>>;

/// It fails only at the start, if the password cannot be found.
pub async fn serve(config: &Config, camera: &Camera, link: Link) -> anyhow::Result<Infallible> {
    let (model, password) = (source::model(camera), source::password(camera, &config.device)?);
    let (pictures, events) = (PictureCache::new(0), vec![Event::Online(())]);
    let driver = CameraDriver { config, camera, password, model, taking: None, pictures, events };
    Ok(drive(driver, link, async || Ok(())).await)
}

struct CameraDriver<'a> {
    config: &'a Config,
    camera: &'a Camera,
    password: Option<String>,
    /// What the system called it when it was registered.
    model: String,
    taking: Option<(RequestId, Taking)>,
    pictures: PictureCache,
    events: Vec<Event>,
}

impl CameraDriver<'_> {
    fn description(&self) -> Description {
        let take = (Action::default().with_name(Picture::TAKE).with_tier(Tier::Free))
            .with_description("Takes one picture. Use the tool `look`.")
            .with_cancelled_by_halt(true)
            .with_timeout_ms(ffmpeg::PATIENCE.as_millis() as u64);
        let (address, model) = (self.config.spec.address(), &self.model);
        Description::default()
            .with_id(&self.config.id)
            .with_kind("camera")
            .with_category(Picture::CAMERA)
            .with_model(model)
            .with_wiring(if model.is_empty() { "a camera" } else { model }.to_owned())
            .with_address(address)
            .with_actions([take, PictureCache::action()])
            .with_on_estop("It takes no pictures.")
            .with_stop_action(StopAction::Keep)
    }

    fn take(&mut self, job: RequestId) -> Report {
        // A number such as `/dev/video2` can pass to another camera, which was never adopted.
        let model = source::model(self.camera);
        if model != self.model {
            self.model = model;
            self.events.push(Event::Online(()));
            return Report::rejected(Reason::Offline, "It is another camera now, or none.");
        }
        if self.taking.is_some() {
            return Report::rejected(Reason::Busy, "It is taking a picture; try again.");
        }
        let (camera, password) = (self.camera.clone(), self.password.clone());
        self.taking =
            Some((job, Box::pin(async move { source::picture(&camera, password).await })));
        Report::running()
    }

    fn give_up(&mut self) {
        let ended = |(job, _)| {
            Event::Report(job, Report::interrupted(Reason::Stop, "No picture was taken."))
        };
        self.events.extend(self.taking.take().map(ended));
    }
}

impl Driver for CameraDriver<'_> {
    /// Nothing stays open between pictures.
    type Connection = ();

    fn command(&mut self, now: Time, commands: Vec<(String, Command)>) {
        self.pictures.forget_old(now);
        for (_, command) in commands {
            match command {
                Command::Run { job, action, args } => {
                    let report = if action == Picture::TAKE {
                        self.take(job)
                    } else {
                        self.pictures.part(now, &args)
                    };
                    self.events.push(Event::Report(job, report));
                }
                Command::Cancel { job }
                    if self.taking.as_ref().is_some_and(|(ours, _)| *ours == job) =>
                {
                    self.give_up()
                }
                Command::Stop { stop, .. } => {
                    self.give_up();
                    self.events.push(Event::Stopped(stop, None));
                }
                _ => {}
            }
        }
    }

    async fn act(&mut self, _: Option<&mut ()>, link: &Link) -> Result<(), String> {
        for event in std::mem::take(&mut self.events) {
            link.publish(&self.config.id, event, || self.description());
        }
        Ok(())
    }

    async fn receive(&mut self, (): &mut ()) -> Result<(), String> {
        let Some((job, taking)) = &mut self.taking else { return pending().await };
        let report = match taking.await {
            Ok(bytes) => {
                let picture = self.pictures.keep(os::now(), &(JPEG, bytes));
                Report::done().with_data(Values::from_iter([("picture".into(), json!(picture))]))
            }
            Err(problem) => Report::error(Reason::Failed, format!("{problem}.")),
        };
        self.events.push(Event::Report(*job, report));
        self.taking = None;
        Ok(())
    }

    fn deadline(&self) -> Time {
        Time::MAX
    }
}
