//! Parses the command line that `agents::relay` describes.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use agents::{DIALECTS, Dialect, relay};
use lexopt::{Arg, Parser, ValueExt};
use protocol::Request;

const VERSION: &str = concat!("hook-relay ", env!("CARGO_PKG_VERSION"));

pub struct Options {
    pub dialect: &'static dyn Dialect,
    pub deadline: Option<Duration>,
    pub timeout: Option<Duration>,
    pub force_ask: bool,
    pub answer_questions: bool,
    pub wake: bool,
    /// The event for which the plugin runs the relay.
    pub plugin_event: Option<String>,
    pub home: Option<PathBuf>,
    pub socket: Option<PathBuf>,
    /// Help or the version, to print instead of relaying.
    pub information: Option<String>,
    /// The first thing wrong with the command line.
    pub mistake: Option<String>,
}

impl Options {
    /// Reads on past a mistake, because the reply to one still needs the dialect and the home.
    pub fn parse(arguments: impl IntoIterator<Item = OsString>) -> Self {
        let mut options = Self {
            dialect: DIALECTS[0],
            deadline: None,
            timeout: None,
            force_ask: true,
            answer_questions: false,
            wake: false,
            plugin_event: None,
            home: None,
            socket: None,
            information: None,
            mistake: None,
        };
        let (mut parser, mut named) = (Parser::from_args(arguments), false);
        loop {
            match options.take(&mut parser, &mut named) {
                Ok(true) => {}
                Ok(false) => break,
                Err(mistake) => _ = options.mistake.get_or_insert(mistake.to_string()),
            }
        }
        if !named {
            options.mistake.get_or_insert("name the agent, as in `hook-relay claude`".into());
        }
        options
    }

    /// Takes one argument, and says whether there was one.
    fn take(&mut self, parser: &mut Parser, named: &mut bool) -> Result<bool, lexopt::Error> {
        match parser.next()? {
            None => return Ok(false),
            Some(Arg::Long("deadline")) => {
                self.deadline = Some(parser.value()?.parse_with(seconds)?)
            }
            Some(Arg::Long("timeout")) => self.timeout = Some(parser.value()?.parse_with(seconds)?),
            Some(Arg::Long("no-force-ask")) => self.force_ask = false,
            Some(Arg::Long("answer-questions")) => self.answer_questions = true,
            Some(Arg::Long("wake")) => self.wake = true,
            Some(Arg::Long("plugin")) => self.plugin_event = Some(parser.value()?.string()?),
            Some(Arg::Long("home")) => self.home = Some(parser.value()?.into()),
            Some(Arg::Long("socket")) => self.socket = Some(parser.value()?.into()),
            Some(Arg::Long("help") | Arg::Short('h')) => self.information = Some(relay::help()),
            Some(Arg::Long("version") | Arg::Short('V')) => self.information = Some(VERSION.into()),
            Some(Arg::Value(name)) if !*named => {
                let known = DIALECTS.iter().find(|dialect| name == dialect.name());
                self.dialect = *known.ok_or_else(|| format!("{name:?} is not a known agent"))?;
                *named = true;
            }
            Some(other) => return Err(other.unexpected()),
        }
        Ok(true)
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero() && *time <= Request::LONGEST_TIMEOUT)
        .ok_or("--timeout and --deadline take seconds, above 0 and up to 86400")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_in_the_help_is_taken() {
        for flag in relay::FLAGS {
            let name = format!("--{}", flag.name);
            let words = [DIALECTS[0].name(), &name].into_iter().chain(flag.value.map(|_| "1"));
            assert_eq!(Options::parse(words.map(OsString::from)).mistake, None);
        }
    }
}
