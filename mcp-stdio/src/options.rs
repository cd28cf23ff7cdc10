//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use protocol::Request;
use support::bridges::Device;

use crate::tools::Group;

/// An MCP server through which an agent asks the person, who answers on a MIDI keyboard
///
/// An MCP client starts it. To add it to Claude Code: claude mcp add midi-console -- mcp-stdio
#[derive(Debug, Parser)]
#[command(version, after_help = Device::SPECS)]
pub struct Options {
    /// Connect this device for the session; may be given more than once
    #[arg(long, value_name = "SPEC")]
    pub device: Vec<String>,

    #[command(flatten)]
    pub device_options: Device,

    /// The longest that any tool waits for the person [default: 110]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub max_wait: Option<Duration>,

    /// Offer only these groups of tools [default: all]
    #[arg(long, value_name = "GROUP,...", value_delimiter = ',')]
    pub tools: Vec<Group>,

    /// The folder for settings, state, the socket and the audit log [env: MIDI_CONSOLE_HOME]
    #[arg(long, value_name = "DIR")]
    pub home: Option<PathBuf>,

    /// Use a broker on another machine, through this forwarded socket
    #[arg(long, value_name = "PATH")]
    pub socket: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let longest = Request::LONGEST_TIMEOUT;
    let wait = text.parse().ok().and_then(|secs| Duration::try_from_secs_f64(secs).ok());
    wait.filter(|wait| !wait.is_zero() && *wait <= longest)
        .ok_or_else(|| format!("give a number of seconds above 0, up to {}", longest.as_secs()))
}
