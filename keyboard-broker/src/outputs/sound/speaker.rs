//! The default sound device, through cpal.

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};
use cpal::{BufferSize, Device, ErrorKind, FromSample, SampleFormat, SizedSample, StreamConfig};

use super::score::Score;
use super::synth::Synth;
use super::{Output, silence_alsa};

/// The longest that a cue waits for the next buffer: about 5 ms.
const PERIOD_FRAMES: u32 = 256;
const BACKLOG: usize = 64;
/// How soon a broken stream is noticed.
const CHECK_EVERY: Duration = Duration::from_millis(200);

pub struct Speaker {
    scores: SyncSender<Score>,
    fault: Arc<OnceLock<String>>,
    _stream: cpal::Stream,
}

impl Speaker {
    pub fn open() -> Result<Self> {
        let device = cpal::default_host().default_output_device().context("there is no device")?;
        let usual = device.default_output_config()?;
        let start = match usual.sample_format() {
            SampleFormat::I16 => Self::start::<i16>,
            SampleFormat::I24 => Self::start::<cpal::I24>,
            SampleFormat::I32 => Self::start::<i32>,
            _ => Self::start::<f32>,
        };
        let quick =
            StreamConfig { buffer_size: BufferSize::Fixed(PERIOD_FRAMES), ..usual.config() };
        start(&device, quick).or_else(|_| start(&device, usual.config()))
    }

    fn start<T: SizedSample + FromSample<f32>>(
        device: &Device,
        config: StreamConfig,
    ) -> Result<Self> {
        let (scores, to_play) = mpsc::sync_channel(BACKLOG);
        let (mut synth, channels) = (Synth::new(config.sample_rate), config.channels.into());
        let mut is_first = true;
        let fill = move |buffer: &mut [T], _: &cpal::OutputCallbackInfo| {
            if std::mem::take(&mut is_first) {
                silence_alsa();
            }
            to_play.try_iter().for_each(|score| synth.play(score));
            for frame in buffer.chunks_mut(channels) {
                frame.fill(T::from_sample(synth.next_sample()));
            }
        };
        let fault = Arc::new(OnceLock::new());
        let first_fault = Arc::clone(&fault);
        let note_fault = move |error: cpal::Error| match error.kind() {
            // The stream plays on after these.
            ErrorKind::Xrun | ErrorKind::DeviceChanged | ErrorKind::RealtimeDenied => {}
            _ => _ = first_fault.get_or_init(|| error.to_string()),
        };
        let stream = device.build_output_stream(config, fill, note_fault, None)?;
        stream.play()?;
        Ok(Self { scores, fault, _stream: stream })
    }
}

impl Output for Speaker {
    fn play(&mut self, score: Score) {
        let _ = self.scores.try_send(score);
    }

    fn tend(&mut self) -> Result<Duration> {
        match self.fault.get() {
            Some(fault) => bail!("{fault}"),
            None => Ok(CHECK_EVERY),
        }
    }
}
