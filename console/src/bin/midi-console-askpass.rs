//! For `SSH_ASKPASS`: each use of a key that was added with `ssh-add -c` takes a hold.

use std::env;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    // OpenSSH also runs this for passphrases, and would take what it prints for one.
    if env::var_os("SSH_ASKPASS_PROMPT").is_none_or(|kind| kind != "confirm") {
        eprintln!(
            "midi-console-askpass only confirms the use of a key; set it as SSH_ASKPASS for ssh-agent alone"
        );
        return ExitCode::FAILURE;
    }
    let mut ask = Command::new(support::launch::program("midi-console"));
    match ask.args(["ask", "--hold", "--"]).args(env::args_os().nth(1)).status() {
        Ok(status) if status.success() => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("cannot start midi-console: {error}; install it beside midi-console-askpass");
            ExitCode::FAILURE
        }
    }
}
