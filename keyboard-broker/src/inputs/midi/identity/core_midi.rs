use profiles::UsbId;

/// Apple's drivers for ports that programs or other machines feed.
const SOFTWARE_DRIVERS: [&str; 4] = ["iac", "rtp", "network", "bluetooth"];

/// What CoreMIDI says about the USB device behind a port. Programs can edit these properties.
#[derive(Debug, Clone)]
pub struct Claim {
    pub port: String,
    /// The CoreMIDI device, which a keyboard's ports share.
    pub device: u32,
    pub driver: String,
    pub location: u32,
    /// The vendor in the upper half.
    pub vendor_product: Option<u32>,
}

/// A device that IOKit has on a USB bus now.
#[derive(Debug, PartialEq)]
pub struct UsbDevice {
    pub id: UsbId,
    pub location: u32,
    /// New each time the device is plugged in.
    pub registry_entry: u64,
}

/// The USB device behind `port`, if CoreMIDI and IOKit agree and no other device claims it too.
pub fn confirm<'a>(
    port: &str,
    claims: &[Claim],
    devices: &'a [UsbDevice],
) -> Option<&'a UsbDevice> {
    let plausible = || claims.iter().filter(|claim| !is_software(&claim.driver));
    let claim = plausible().find(|claim| claim.port == port)?;
    let contested =
        plausible().any(|other| other.location == claim.location && other.device != claim.device);
    devices.iter().filter(|_| !contested).find(|device| {
        let id = u32::from(device.id.vendor) << 16 | u32::from(device.id.product);
        device.location == claim.location
            && claim.vendor_product.is_none_or(|claimed| claimed == id)
    })
}

fn is_software(driver: &str) -> bool {
    let driver = driver.to_ascii_lowercase();
    driver.starts_with("com.apple.") && SOFTWARE_DRIVERS.iter().any(|name| driver.contains(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLUGGED_IN: [UsbDevice; 1] = [UsbDevice {
        id: UsbId { vendor: 0x1c75, product: 0x020c },
        location: 0x0110_0000,
        registry_entry: 9,
    }];

    fn keyboard() -> Claim {
        let driver = "com.apple.AppleMIDIUSBDriver".into();
        Claim {
            port: "keys".into(),
            device: 1,
            driver,
            location: 0x0110_0000,
            vendor_product: Some(0x1c75_020c),
        }
    }

    #[test]
    fn a_claim_counts_only_if_iokit_has_that_device_there() {
        let second_port = Claim { port: "daw".into(), ..keyboard() };
        assert_eq!(confirm("keys", &[keyboard(), second_port], &PLUGGED_IN), Some(&PLUGGED_IN[0]));
        assert_eq!(confirm("virtual", &[keyboard()], &PLUGGED_IN), None);
        assert_eq!(confirm("keys", &[keyboard()], &[]), None);
        assert_eq!(confirm("keys", &[Claim { location: 7, ..keyboard() }], &PLUGGED_IN), None);
        assert_eq!(
            confirm("keys", &[Claim { vendor_product: Some(7), ..keyboard() }], &PLUGGED_IN),
            None
        );
    }

    #[test]
    fn a_port_that_copies_the_keyboards_properties_is_never_confirmed() {
        let copy = Claim { port: "copy".into(), device: 2, ..keyboard() };
        let loopback =
            [keyboard(), Claim { driver: "com.apple.AppleMIDIIACDriver".into(), ..copy.clone() }];
        assert_eq!(confirm("copy", &loopback, &PLUGGED_IN), None);
        assert!(confirm("keys", &loopback, &PLUGGED_IN).is_some());
        assert_eq!(confirm("copy", &[keyboard(), copy], &PLUGGED_IN), None);
    }
}
