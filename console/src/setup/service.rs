//! `service`: starts the broker at login.
//!
//! Each system reads a folder of the user's at login, so this only writes a file there, and talks
//! to no service manager.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use support::home::HomeFiles;

use super::Mode;
use super::programs::{BROKER, Programs};
use crate::broker::Console;
use crate::output::{self, say};
use crate::settings_file::write_atomically;

const UNIT: &str = "midi-console.service";
const LABEL: &str = "midi-console.broker";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum System {
    Systemd,
    Launchd,
    Windows,
}

pub fn install(console: &Console, mode: Mode) -> Result<()> {
    ensure!(console.forwarded().is_none(), "run this on the broker's machine, without --socket");
    let programs = Programs::locate(&console.home)?;
    let home = console.home.path().to_str().context("give --home a UTF-8 path")?;
    let broker = programs.path_of(BROKER)?;
    ensure!(
        ![home, &broker].concat().contains(char::is_control),
        "a path has a control character; rename it"
    );
    let (system, file) = (System::here(), System::here().file()?);
    let (text, path) = (system.entry(&broker, home), output::path(&file));
    programs.copy_out_of_build_folder(mode)?;

    let is_enabled = system.link(&file).is_none_or(|link| link.exists());
    if is_enabled && fs::read_to_string(&file).is_ok_and(|old| old == text) {
        say!("{path} is up to date.");
    } else if mode.dry_run {
        say!("Would write {path}:\n{text}");
    } else {
        // launchd opens the log in there before it starts the broker.
        console.home.create()?;
        write_atomically(&file, |new| io::Write::write_all(new, text.as_bytes()))
            .and_then(|()| system.link(&file).map_or(Ok(()), |link| enable(&file, &link)))
            .with_context(|| format!("cannot write {path}"))?;
        say!("Wrote {path}. The broker will start at login; `midi-console restart` starts it now.");
    }
    Ok(())
}

pub fn uninstall(mode: Mode) -> Result<()> {
    let file = System::here().file()?;
    let mut ours: Vec<_> = System::here().link(&file).into_iter().chain([file]).collect();
    ours.retain(|path| path.symlink_metadata().is_ok());
    if ours.is_empty() {
        say!("The broker is not set to start at login.");
    }
    for path in ours {
        if !mode.dry_run {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        say!("{} {}.", if mode.dry_run { "Would remove" } else { "Removed" }, output::path(&path));
    }
    Ok(())
}

/// What `systemctl --user enable` does.
fn enable(unit: &Path, link: &Path) -> io::Result<()> {
    fs::create_dir_all(link.parent().unwrap_or(link))?;
    let _ = fs::remove_file(link);
    #[cfg(unix)]
    return std::os::unix::fs::symlink(unit, link);
    #[cfg(not(unix))]
    fs::hard_link(unit, link)
}

impl System {
    fn here() -> Self {
        match env::consts::OS {
            "macos" => Self::Launchd,
            "windows" => Self::Windows,
            _ => Self::Systemd,
        }
    }

    fn file(self) -> Result<PathBuf> {
        let user = env::home_dir().context("cannot find your home folder")?;
        let folder = |variable, usual| {
            let chosen = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
            chosen.unwrap_or_else(|| user.join(usual))
        };
        Ok(match self {
            Self::Systemd => folder("XDG_CONFIG_HOME", ".config").join("systemd/user").join(UNIT),
            Self::Launchd => user.join(format!("Library/LaunchAgents/{LABEL}.plist")),
            Self::Windows => folder("APPDATA", r"AppData\Roaming")
                .join(r"Microsoft\Windows\Start Menu\Programs\Startup\midi-console.cmd"),
        })
    }

    fn link(self, file: &Path) -> Option<PathBuf> {
        (self == Self::Systemd).then(|| file.with_file_name("default.target.wants").join(UNIT))
    }

    /// After a crash the broker is started again, but not after `midi-console quit`.
    fn entry(self, broker: &str, home: &str) -> String {
        match self {
            Self::Systemd => {
                let quote = |path: &str| {
                    format!(
                        "\"{}\"",
                        path.replace('\\', r"\\").replace('"', "\\\"").replace('%', "%%")
                    )
                };
                // Variables are expanded in arguments, but not in the program's path.
                let (broker, home) = (quote(broker), quote(home).replace('$', "$$"));
                format!(
                    "[Unit]\nDescription=MIDI console for AI agents\n\n\
                     [Service]\nExecStart={broker} --home {home}\nRestart=on-abnormal\n\n\
                     [Install]\nWantedBy=default.target\n"
                )
            }
            Self::Launchd => {
                let text = |text: &str| {
                    format!(
                        "<string>{}</string>",
                        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
                    )
                };
                let (label, arguments) = (text(LABEL), [broker, "--home", home].map(text).concat());
                let log = text(&format!("{home}/broker.log"));
                format!(
                    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n\
                     <key>Label</key>{label}\n\
                     <key>ProgramArguments</key><array>{arguments}</array>\n\
                     <key>StandardErrorPath</key>{log}\n\
                     <key>RunAtLoad</key><true/>\n\
                     <key>KeepAlive</key><dict><key>Crashed</key><true/></dict>\n\
                     <key>ProcessType</key><string>Interactive</string>\n\
                     </dict></plist>\n"
                )
            }
            Self::Windows => {
                let [broker, home] =
                    [broker, home.trim_end_matches('\\')].map(|path| path.replace('%', "%%"));
                // The code page makes the next line UTF-8. `--detach` lets go of the window.
                format!(
                    "@chcp 65001 >nul\r\n@start \"\" /min \"{broker}\" --home \"{home}\\.\" --detach\r\n"
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_characters_in_a_path_stay_text() {
        let entry = |system: System| system.entry("/my tools/broker", "/Zoë & <50%> $HOME");
        assert!(
            entry(System::Systemd)
                .contains(r#"ExecStart="/my tools/broker" --home "/Zoë & <50%%> $$HOME""#)
        );
        assert!(
            entry(System::Launchd)
                .contains("<string>--home</string><string>/Zoë &amp; &lt;50%&gt; $HOME</string>")
        );
        assert!(entry(System::Launchd).contains("$HOME/broker.log</string>"));
        assert!(
            entry(System::Windows)
                .contains(r#""/my tools/broker" --home "/Zoë & <50%%> $HOME\." --detach"#)
        );
    }
}
