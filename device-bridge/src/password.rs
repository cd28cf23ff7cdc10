//! Finds a password in a variable or a file, since any user can read a process's arguments.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, bail};
use protocol::text;
use support::text_file;

/// What `--KIND-password-env` or `--KIND-password-file` leads to, if either is given.
pub fn find(kind: &str, variable: Option<&str>, file: Option<&str>) -> Result<Option<String>> {
    let option = format!("--{kind}-password");
    match (variable, file) {
        (Some(_), Some(_)) => bail!("give {option}-env or {option}-file, not both"),
        (Some(name), None) => from_variable(&option, name).map(Some),
        (None, Some(file)) => from_file(&option, file).map(Some),
        (None, None) => Ok(None),
    }
}

/// The name is not repeated, since it may be the password itself, given by mistake.
fn from_variable(option: &str, name: &str) -> Result<String> {
    env::var(name).ok().filter(|password| !password.is_empty()).with_context(|| {
        format!(
            "the variable that {option}-env names is not set; export it, or use {option}-file \
             where the bridge is started in the background"
        )
    })
}

fn from_file(option: &str, file: &str) -> Result<String> {
    let option = format!("{option}-file {}", text::line(file, 300));
    let content =
        text_file::read(Path::new(file)).with_context(|| format!("cannot read {option}"))?;
    let password = content.lines().next().filter(|line| !line.is_empty());
    password.map(Into::into).with_context(|| format!("{option} needs the password on line 1"))
}
