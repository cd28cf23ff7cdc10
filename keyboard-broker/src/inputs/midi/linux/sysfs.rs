//! Tells whether a sound card is a USB device behind a real controller.

use std::fs;
use std::path::Path;

use profiles::UsbId;

/// Controllers that software feeds: gadgets on this machine, and USB over IP. Real ones on ARM
/// boards are platform devices too, so the bus cannot tell them apart.
const SOFTWARE_CONTROLLERS: [&str; 4] =
    ["dummy_hcd", "vhci_hcd", "usb_vhci_hcd", "usb_vhci_iocifc"];

#[derive(Debug, PartialEq)]
pub(super) struct UsbDevice {
    pub id: UsbId,
    pub product: String,
    /// The bus and the address on it, which is new each time the device is plugged in.
    pub instance: String,
}

/// The device that a card's `device` link leads to.
pub(super) fn usb_device(link: &Path) -> Option<UsbDevice> {
    let interface = fs::canonicalize(link).ok()?;
    let usb_folders: Vec<&Path> =
        interface.ancestors().filter(|folder| folder.join("idVendor").exists()).collect();
    let (device, root_hub) = (usb_folders.first()?, usb_folders.last()?);
    let driver = fs::read_link(root_hub.parent()?.join("driver")).ok()?;
    if SOFTWARE_CONTROLLERS.iter().any(|name| driver.ends_with(name)) {
        return None;
    }
    let read = |name| fs::read_to_string(device.join(name)).map(|text| text.trim().to_owned()).ok();
    let hex = |name| u16::from_str_radix(&read(name)?, 16).ok();
    Some(UsbDevice {
        id: UsbId { vendor: hex("idVendor")?, product: hex("idProduct")? },
        product: read("product").unwrap_or_default(),
        instance: format!("{}.{};", read("busnum")?, read("devnum")?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn device_behind(driver: &str) -> Option<UsbDevice> {
        let controller = tempfile::tempdir().unwrap();
        let (hub, device) = (controller.path().join("usb1"), controller.path().join("usb1/1-1"));
        fs::create_dir_all(device.join("1-1:1.0")).unwrap();
        std::os::unix::fs::symlink(
            format!("../drivers/{driver}"),
            controller.path().join("driver"),
        )
        .unwrap();
        fs::write(hub.join("idVendor"), "1d6b\n").unwrap();
        for (name, value) in
            [("idVendor", "1c75\n"), ("idProduct", "020c\n"), ("busnum", "1\n"), ("devnum", "4\n")]
        {
            fs::write(device.join(name), value).unwrap();
        }
        usb_device(&device.join("1-1:1.0"))
    }

    #[test]
    fn only_a_real_controller_gives_an_identity() {
        for real in ["xhci_hcd", "dwc2"] {
            assert_eq!(device_behind(real).unwrap().id, UsbId { vendor: 0x1c75, product: 0x020c });
        }
        for software in ["dummy_hcd", "vhci_hcd"] {
            assert_eq!(device_behind(software), None);
        }
    }
}
