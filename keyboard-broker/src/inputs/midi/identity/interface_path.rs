use profiles::UsbId;

/// Enumerators of devices that software makes up, and may name as it likes.
const SOFTWARE: [&str; 3] = ["root", "sw", "swd"];

/// A USB port's path on Windows: `\\?\ENUMERATOR#vid_XXXX&pid_XXXX…#INSTANCE#{CLASS}\NAME`.
#[derive(Debug, PartialEq)]
pub struct InterfacePath {
    pub usb: UsbId,
    /// The device instance id.
    pub device: String,
}

impl InterfacePath {
    /// None unless the path is a USB device's. A maker's own driver may be the enumerator.
    pub fn parse(path: &str) -> Option<Self> {
        let path = path.to_ascii_lowercase();
        let mut parts = path.strip_prefix(r"\\?\")?.split('#');
        let (enumerator, hardware, instance) = (parts.next()?, parts.next()?, parts.next()?);
        let mut fields = hardware.split('&');
        let mut number = |prefix| {
            let digits = fields.next()?.strip_prefix(prefix).filter(|digits| digits.len() == 4)?;
            u16::from_str_radix(digits, 16).ok()
        };
        let usb = UsbId { vendor: number("vid_")?, product: number("pid_")? };
        let device = [enumerator, hardware, instance].join(r"\").to_ascii_uppercase();
        (!SOFTWARE.contains(&enumerator)).then_some(Self { usb, device })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLASS: &str = r"{6994ad04-93ef-11d0-a3cc-00a0c9223196}\global";

    #[test]
    fn a_usb_path_gives_the_id_and_the_device() {
        for (path, device) in [
            (
                "usb#vid_1c75&pid_020c&mi_00#7&2a8b&0&0000",
                r"USB\VID_1C75&PID_020C&MI_00\7&2A8B&0&0000",
            ),
            ("USB#VID_1C75&PID_020C#SN01", r"USB\VID_1C75&PID_020C\SN01"),
            (
                "tusbaudio_enum#vid_1c75&pid_020c&ks#6&1&0",
                r"TUSBAUDIO_ENUM\VID_1C75&PID_020C&KS\6&1&0",
            ),
        ] {
            let usb = UsbId { vendor: 0x1c75, product: 0x020c };
            assert_eq!(
                InterfacePath::parse(&format!(r"\\?\{path}#{CLASS}")),
                Some(InterfacePath { usb, device: device.into() })
            );
        }
    }

    #[test]
    fn a_virtual_port_has_no_identity_whatever_it_is_called() {
        for path in [
            format!(r"\\?\root#media#0000#{CLASS}"),
            format!(r"\\?\root#media#0000#{CLASS}\usb#vid_1c75&pid_020c#1"),
            format!(r"\\?\swd#midisrv#midiu_loop_a_vid_1c75&pid_020c#{CLASS}"),
            format!(r"\\?\swd#vid_1c75&pid_020c#1#{CLASS}"),
            format!(r"\\?\bthledevice#{{03b80e5a}}_dev_vid&021c75_pid&020c#8#{CLASS}"),
            "vid_1c75&pid_020c".to_owned(),
            String::new(),
        ] {
            assert_eq!(InterfacePath::parse(&path), None, "{path}");
        }
    }
}
