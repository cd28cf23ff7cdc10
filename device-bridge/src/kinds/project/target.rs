//! Works out a project's board, toolchain and port.

use std::path::{Path, PathBuf};

use anyhow::Result;
use protocol::Home;
use protocol::device::Values;
use serde_json::json;
use support::bridges::Device;
use toolchains::Project;
use toolchains::ports::{self, Found, PortLock};

use crate::config::Config;

/// Finds a project's [`Target`], from its files and the options that the person gave.
#[derive(Debug, Clone)]
pub struct Detector {
    pub id: String,
    pub address: String,
    pub home: Home,
    folder: PathBuf,
    options: Device,
}

/// A project with its board, toolchain and port, as they were when it was last detected.
#[derive(Debug, Clone)]
pub struct Target {
    pub project: Project,
    pub port: Option<String>,
}

impl Detector {
    pub fn new(config: &Config, folder: &Path, home: &Home) -> Self {
        let (id, address) = (config.id.clone(), config.spec.address());
        Self {
            id,
            address,
            home: home.clone(),
            folder: folder.into(),
            options: config.device.clone(),
        }
    }

    /// The `last` port is kept while none is found: a board in download mode may have none.
    pub fn detect(&self, last: Option<String>) -> Result<Target> {
        let Device { board, toolchain, port, .. } = &self.options;
        let mut project =
            Project::detect(&self.folder, board.as_deref(), toolchain.as_deref(), &self.home)?;
        let port = match port.as_ref().or(project.port.as_ref()) {
            Some(named) => Some(ports::port_name(named)?),
            None => {
                let is_free = |name: &str| PortLock::holder(&self.home, name).is_none();
                let vendors = &project.board.usb_vendor_ids;
                pick(ports::list(), vendors, last, is_free)
            }
        };
        project.board.fit_to_port(port.as_deref().and_then(ports::vendor_of));
        Ok(Target { project, port })
    }
}

/// A port that another of our programs has is some other board, unless the person names it.
fn pick(
    found: Vec<Found>,
    vendors: &[u16],
    last: Option<String>,
    is_free: impl Fn(&str) -> bool,
) -> Option<String> {
    let fits = |port: &Found| port.vendor_id.is_some_and(|vendor| vendors.contains(&vendor));
    let fitting = Vec::from_iter(found.into_iter().filter(fits).map(|port| port.name));
    if last.as_ref().is_some_and(|last| fitting.contains(last)) {
        return last;
    }
    match Vec::from_iter(fitting.into_iter().filter(|name| is_free(name))).as_slice() {
        [] => last,
        [only] => Some(only.clone()),
        _ => None,
    }
}

impl Target {
    /// Whether an approval for `self` is one for `other`.
    pub fn has_terms_of(&self, other: &Self) -> bool {
        let terms = |target: &Self| {
            (
                target.project.board.id.clone(),
                target.project.toolchain(),
                target.project.runs_own_scripts(),
                target.port.clone(),
            )
        };
        terms(self) == terms(other)
    }

    pub fn facts(&self, home: &Home) -> Values {
        let holder = self.port.as_ref().and_then(|port| PortLock::holder(home, port));
        Values::from_iter([
            ("board".into(), json!(self.project.board.id)),
            ("toolchain".into(), json!(self.project.toolchain())),
            ("port".into(), json!(self.port)),
            ("port_holder".into(), json!(holder)),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_picked_only_when_there_is_no_doubt_and_is_found_again_under_a_new_name() {
        for (plugged, last, picked) in [
            ("a", None, Some("a")),
            ("a mouse", None, Some("a")),
            ("a b", None, None),
            ("a b", Some("b"), Some("b")),
            ("car", None, None),
            ("car a", None, Some("a")),
            ("", Some("a"), Some("a")),
            ("b", Some("a"), Some("b")),
        ] {
            let found = plugged.split_whitespace().map(|name| Found {
                name: name.into(),
                vendor_id: Some(if name == "mouse" { 2 } else { 1 }),
                product: String::new(),
            });
            let found = pick(found.collect(), &[1], last.map(String::from), |name| name != "car");
            assert_eq!(found.as_deref(), picked, "{plugged} after {last:?}");
        }
    }
}
