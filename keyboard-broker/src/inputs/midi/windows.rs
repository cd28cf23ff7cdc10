//! Windows: ports come from WinMM, and their identity from the device interface behind each.
#![allow(unsafe_code)]

use widestring::U16CString;
use windows_sys::Win32::Devices::DeviceAndDriverInstallation::{
    CM_Get_DevNode_PropertyW, CM_LOCATE_DEVNODE_NORMAL,
};
use windows_sys::Win32::Devices::DeviceAndDriverInstallation::{
    CM_Locate_DevNodeW, CR_NO_SUCH_DEVNODE, CR_SUCCESS,
};
use windows_sys::Win32::Devices::Properties::DEVPKEY_Device_LastArrivalDate;

use super::identity::InterfacePath;
pub(super) use super::shared::open;
use super::{Port, shared};

pub(super) use list_ports as list_shared_ports;

pub(super) fn list_ports() -> Vec<Port> {
    let identified = |port: Port| match InterfacePath::parse(&port.path) {
        // WinMM may go on listing a keyboard that has been unplugged.
        Some(path) => Some(Port {
            usb: Some(path.usb),
            instance: plugged_in_at(&path.device)?.to_string(),
            ..port
        }),
        None => Some(port),
    };
    shared::list().into_iter().filter_map(identified).collect()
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
