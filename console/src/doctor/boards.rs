//! Board files, toolchains and serial ports. Someone who has none hears nothing of them.

use agents::doctor::Finding;
use profiles::Board;
use protocol::Home;
use toolchains::{Programs, ports};

use super::report::Report;
use crate::commands::firmware::describe;
use crate::os;

pub fn check(home: &Home, report: &mut Report) {
    let (boards, broken) = Board::all(home);
    report.add_all("Boards", broken.iter().map(Finding::failed));

    let usb_ports =
        Vec::from_iter(ports::list().into_iter().filter(|port| port.vendor_id.is_some()));
    report.add_all("Toolchains", toolchains());
    for port in &usb_ports {
        let described = describe(port, &boards, home);
        let finding = match os::may_open(&port.name) {
            true => Finding::good(described),
            false => Finding::warning(format!(
                "{described}: you may not open it; join the group that `ls -l` shows for it, \
                 usually dialout, and log in again"
            )),
        };
        report.add("Ports", finding);
    }
}

fn toolchains() -> Vec<Finding> {
    let installations = toolchains::installations(&Programs::on_this_machine());
    Vec::from_iter(installations.into_iter().filter_map(|toolchain| {
        let found = format!("{} at {}", toolchain.name, toolchain.path?.display());
        Some(match toolchain.missing.is_empty() {
            true => Finding::good(found),
            false => {
                Finding::warning(format!("{found} cannot flash: {}", toolchain.missing.join("; ")))
            }
        })
    }))
}
