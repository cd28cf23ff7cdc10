//! Works out a project's board, toolchain and port.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use protocol::device::Values;
use protocol::{Home, text};
use serde_json::json;
use support::bridges::{self, Device, Port};
use toolchains::Project;
use toolchains::ports::{self, Found, PortLock};

use crate::spec::Spec;

/// What the person said of a project.
#[derive(Debug, Clone)]
pub struct Survey {
    pub id: String,
    pub address: String,
    pub home: Home,
    folder: PathBuf,
    options: Device,
}

/// A project as it was at one look.
#[derive(Debug, Clone)]
pub struct Bench {
    pub project: Project,
    pub port: Option<String>,
}

impl Survey {
    pub fn new(spec: &Spec, folder: &Path, home: &Home) -> Self {
        let (id, address) = (spec.id.clone(), bridges::address(&spec.device));
        Self {
            id,
            address,
            home: home.clone(),
            folder: folder.into(),
            options: spec.device.clone(),
        }
    }

    /// The `last` port is kept while none is found: a board in download mode may have none.
    pub fn look(&self, last: Option<String>) -> Result<Bench> {
        let Device { board, toolchain, port, .. } = &self.options;
        let project =
            Project::detect(&self.folder, board.as_deref(), toolchain.as_deref(), &self.home)?;
        let port = match port.as_ref().or(project.port.as_ref()) {
            Some(named) => Some(port_name(named)?),
            None => {
                let is_free = |name: &str| PortLock::holder(&self.home, name).is_none();
                let vendors = &project.board.usb_vendor_ids;
                pick(ports::list(), vendors, last, is_free)
            }
        };
        Ok(Bench { project, port })
    }
}

/// A path or a name like `COM5`, which no toolchain can take for an option or a host.
pub fn port_name(named: &str) -> Result<String> {
    let port = Port::in_spec(named).filter(|port| port.baud.is_none()).with_context(|| {
        let named = text::line(named, 200);
        format!("\"{named}\" is not a serial port; give --port, such as COM5 or /dev/ttyACM0")
    })?;
    let is_bare = !named.contains(path::is_separator);
    Ok(if is_bare { port.address() } else { port.path.to_string_lossy().into_owned() })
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

impl Bench {
    /// Whether an approval for `self` is one for `other`.
    pub fn has_terms_of(&self, other: &Self) -> bool {
        let terms = |it: &Self| {
            (
                it.project.board.id.clone(),
                it.project.toolchain(),
                it.project.runs_own_scripts(),
                it.port.clone(),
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

    #[test]
    fn only_a_port_passes_for_one() {
        assert_eq!(port_name("com5").unwrap(), "COM5");
        for other in ["", "-U", "usb", "net:host:23", "rfc2217://host/x", "/dev/ttyUSB0@9600"] {
            assert!(port_name(other).unwrap_err().to_string().contains("give --port"), "{other}");
        }
    }
}
