//! Stands in for an agent, once it is copied to an agent's name, and for that agent's commands.
//!
//! - `stand-in count FILE` appends to the file until it is killed.
//! - `stand-in` starts a child for each line of its input, which is `[INPUT, PROGRAM, ARGS...]` in JSON.

use std::fs::File;
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, thread};

fn main() -> io::Result<()> {
    if let Some(file) = env::args().nth(2) {
        let mut file = File::options().create(true).append(true).open(file)?;
        loop {
            file.write_all(b".")?;
            thread::sleep(Duration::from_millis(5));
        }
    }
    let mut children = Vec::new();
    for line in io::stdin().lines() {
        let words: Vec<String> = serde_json::from_str(&line?)?;
        let mut command = Command::new(&words[1]);
        command.args(&words[2..]).env("CLAUDE_CODE_SESSION_ID", "stand-in");
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        child.stdin.take().expect("it is piped").write_all(words[0].as_bytes())?;
        children.push(child);
    }
    children.iter_mut().for_each(|child| drop(child.kill()));
    Ok(())
}
