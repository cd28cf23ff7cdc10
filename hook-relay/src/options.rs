//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use lexopt::{Arg, Parser, ValueExt};
use protocol::Request;

use crate::dialect::{self, Dialect};

pub const USAGE: &str = "\
Relays one hook call of an agent, read from standard input, to the keys

Agents run it. `midi-console setup` puts it into their hooks.

Usage: hook-relay claude|codex|dsh|hermes [OPTIONS]

Options:
      --timeout <SECS>    How long to wait for a key, from the start [default:
                          110, or 25 at Codex's ordinary prompts]
      --no-force-ask      Leave calls alone until the agent itself asks
      --answer-questions  Answer Claude Code's multiple-choice questions with
                          white keys
      --plugin <EVENT>    As the plugin's hook: do nothing if the hook from
                          `midi-console setup` takes this event
      --home <DIR>        The folder for settings, state, the socket and the
                          audit log [env: MIDI_CONSOLE_HOME]
      --socket <PATH>     Use a broker on another machine, through this
                          forwarded socket
  -h, --help              Print help
  -V, --version           Print version";

const VERSION: &str = concat!("hook-relay ", env!("CARGO_PKG_VERSION"));

pub struct Options {
    pub dialect: &'static dyn Dialect,
    pub timeout: Option<Duration>,
    pub force_ask: bool,
    pub answer_questions: bool,
    /// The event for which the plugin runs the relay.
    pub plugin_event: Option<String>,
    pub home: Option<PathBuf>,
    pub socket: Option<PathBuf>,
    /// Help or the version, to print instead of relaying.
    pub information: Option<&'static str>,
    /// The first thing wrong with the command line.
    pub mistake: Option<String>,
}

impl Options {
    /// Reads on past a mistake, because the reply to one still needs the dialect and the home.
    pub fn parse(arguments: impl IntoIterator<Item = OsString>) -> Self {
        let mut options = Self {
            dialect: dialect::ALL[0],
            timeout: None,
            force_ask: true,
            answer_questions: false,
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
            Some(Arg::Long("timeout")) => self.timeout = Some(parser.value()?.parse_with(seconds)?),
            Some(Arg::Long("no-force-ask")) => self.force_ask = false,
            Some(Arg::Long("answer-questions")) => self.answer_questions = true,
            Some(Arg::Long("plugin")) => self.plugin_event = Some(parser.value()?.string()?),
            Some(Arg::Long("home")) => self.home = Some(parser.value()?.into()),
            Some(Arg::Long("socket")) => self.socket = Some(parser.value()?.into()),
            Some(Arg::Long("help") | Arg::Short('h')) => self.information = Some(USAGE),
            Some(Arg::Long("version") | Arg::Short('V')) => self.information = Some(VERSION),
            Some(Arg::Value(name)) if !*named => {
                let known = dialect::ALL.iter().find(|dialect| name == dialect.name());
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
        .ok_or("--timeout takes seconds, above 0 and up to 86400")
}
