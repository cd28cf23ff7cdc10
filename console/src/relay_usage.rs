//! The relay's command line in clap's terms, for its man page and completions. The console writes
//! those, since the relay does without clap.

use agents::RELAY;
use agents::relay::{ABOUT, DETAIL, FLAGS, Flag};
use clap::{Arg, ArgAction, Command};

pub fn command() -> Command {
    Command::new(RELAY)
        .version(protocol::RELEASE)
        .about(ABOUT)
        .long_about(format!("{ABOUT}\n\n{DETAIL}"))
        .arg(Arg::new("AGENT").required(true).value_parser(agents::names()))
        .args(FLAGS.iter().map(option))
}

fn option(flag: &Flag) -> Arg {
    let option = Arg::new(flag.name).long(flag.name).help(flag.help.join(" "));
    match flag.value {
        Some(value) => option.value_name(value),
        None => option.action(ArgAction::SetTrue),
    }
}
