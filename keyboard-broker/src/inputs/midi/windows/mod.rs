//! Windows: ports come from WinMM, and their identity from the device interface behind each.
#![allow(unsafe_code)]

mod winmm;

use widestring::U16CString;
use windows_sys::Win32::Devices::DeviceAndDriverInstallation::{
    CM_Get_DevNode_PropertyW, CM_LOCATE_DEVNODE_NORMAL,
};
use windows_sys::Win32::Devices::DeviceAndDriverInstallation::{
    CM_Locate_DevNodeW, CR_NO_SUCH_DEVNODE, CR_SUCCESS,
};
use windows_sys::Win32::Devices::Properties::DEVPKEY_Device_LastArrivalDate;

use super::identity::InterfacePath;
use super::{Connection, OpenError, Output, Port, Receiver, numbered};
use winmm::Way;

pub(super) use list_ports as list_shared_ports;

const NO_INTERFACE: &str = "its driver does not say which USB device it is. Uninstall the maker's \
    MIDI driver, so that Windows uses its own, or accept any port with --any-port";

pub(super) fn list_ports() -> Vec<Port> {
    list(Way::In).map(|(_, port)| port).collect()
}

pub(crate) fn list_outputs() -> Result<Vec<Port>, OpenError> {
    Ok(list(Way::Out).map(|(_, port)| port).collect())
}

pub(super) fn open(
    port: &Port,
    _lit: &[u8],
    receiver: impl Receiver,
) -> Result<Connection, OpenError> {
    let input = winmm::Input::open(number_of(Way::In, port)?, Box::new(receiver))?;
    Ok(Connection { _keep_open: Box::new(input) })
}

pub(crate) fn open_output(port: &Port) -> Result<Output, OpenError> {
    Ok(Box::new(winmm::Output::open(number_of(Way::Out, port)?)?))
}

/// The output that goes with an input: the same device's, with the same place among its outputs.
pub(super) fn open_beside(port: &Port) -> Result<Output, OpenError> {
    let mut outputs = numbered(list_outputs()?).into_iter();
    let output =
        outputs.find(|output| output.is_on_same_device(port) && output.index == port.index);
    open_output(&output.ok_or_else(OpenError::gone)?)
}

/// WinMM's number for a port changes whenever a device comes or goes. All of a device's ports have
/// one path, and only their names differ.
fn number_of(way: Way, port: &Port) -> Result<u32, OpenError> {
    let found = list(way).find(|(_, now)| (&now.name, &now.path) == (&port.name, &port.path));
    found.map(|(number, _)| number).ok_or_else(OpenError::gone)
}

fn list(way: Way) -> impl Iterator<Item = (u32, Port)> {
    (0..way.count()).filter_map(move |number| {
        let interface = way.interface(number);
        let mut port = Port::new(&way.name(number)?, interface.clone().unwrap_or_default(), None);
        port.flaw = interface.is_none().then_some(NO_INTERFACE);
        if let Some(path) = InterfacePath::parse(&port.path) {
            // WinMM may go on listing a keyboard that has been unplugged.
            (port.usb, port.instance) = (Some(path.usb), plugged_in_at(&path.device)?.to_string());
        }
        Some((number, port))
    })
}

/// When a device last arrived (0 if Windows does not say), or None if it is not here now.
///
/// After a replug a port looks the same, but the old connection to it is dead.
fn plugged_in_at(device: &str) -> Option<u64> {
    let device = U16CString::from_str_truncate(device);
    let (mut node, mut kind, mut time, mut size) = (0, 0, 0_u64, size_of::<u64>() as u32);
    // SAFETY: the id ends in a NUL, and `time` has the `size` bytes of a FILETIME.
    unsafe {
        match CM_Locate_DevNodeW(&mut node, device.as_ptr(), CM_LOCATE_DEVNODE_NORMAL) {
            CR_NO_SUCH_DEVNODE => return None,
            CR_SUCCESS => {}
            _ => return Some(0),
        }
        CM_Get_DevNode_PropertyW(
            node,
            &DEVPKEY_Device_LastArrivalDate,
            &mut kind,
            (&raw mut time).cast(),
            &mut size,
            0,
        );
    }
    Some(time)
}
