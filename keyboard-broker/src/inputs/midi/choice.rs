//! Picks the port to use, and the profile for it.

use profiles::Profile;

use super::Port;

/// Words in the names of a keyboard's extra ports, which repeat or add messages.
const SECOND_PORTS: [&str; 14] = [
    "daw",
    "incontrol",
    "mcu",
    "hui",
    "alv",
    "din thru",
    "midiin2",
    "midiin3",
    "midiin4",
    "midi 2",
    "midi 3",
    "midi 4",
    "port 2",
    "port 3",
];
/// The OS's own loopback, which is always there and is nobody's keyboard.
const LOOPBACK: &str = "midi through";

#[derive(Debug, Clone, PartialEq)]
pub struct Choice {
    pub port: Port,
    pub profile: Profile,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoChoice {
    #[error("no MIDI keyboard is plugged in")]
    Nothing,
    #[error(
        "refused the port \"{0}\": it is virtual, not a USB device, so any program could press its keys. \
         Plug in the keyboard, or accept that risk with --any-port"
    )]
    Virtual(String),
    #[error(
        "refused the port \"{port}\": it is USB device {found}, but the profile is for {wanted}. Change usb_id in the profile"
    )]
    OtherDevice { port: String, found: String, wanted: String },
    #[error(
        "no port fits the profile \"{profile}\". `midi-console ports` lists them; check port_match"
    )]
    NoneFits { profile: String },
    #[error(
        "\"{0}\" names a keyboard's second port, which Linux offers only through the sequencer, \
         where any program could press its keys. Name the first port, or accept that risk with --any-port"
    )]
    SecondPort(String),
}

/// The port that fits the earliest of `profiles`. Among equals, the first port wins.
pub fn choose(ports: &[Port], profiles: &[Profile], any_port: bool) -> Result<Choice, NoChoice> {
    for profile in profiles {
        let fits = |port: &&Port| {
            is_for_keys(port, profile)
                && if any_port {
                    profile.fits_port_name(&port.name)
                } else {
                    is_device(port, profile)
                }
        };
        if let Some(port) = ports.iter().find(fits) {
            return Ok(Choice { port: port.clone(), profile: profile.clone() });
        }
    }
    for profile in profiles.iter().filter(|profile| !part_of_name(profile).is_empty()) {
        if let Some(port) = ports
            .iter()
            .find(|port| is_for_keys(port, profile) && profile.fits_port_name(&port.name))
        {
            return Err(match port.usb.zip(profile.usb_id) {
                Some((found, wanted)) => NoChoice::OtherDevice {
                    port: port.name.clone(),
                    found: found.to_string(),
                    wanted: wanted.to_string(),
                },
                None => NoChoice::Virtual(port.name.clone()),
            });
        }
    }
    match profiles {
        // Each raw node is listed once, and read at its first port.
        [only] if cfg!(target_os = "linux") && !any_port && names_second_port(only) => {
            Err(NoChoice::SecondPort(protocol::text::line(&part_of_name(only), 200)))
        }
        [only] if ports.iter().any(|port| port.usb.is_some()) => {
            Err(NoChoice::NoneFits { profile: only.name.clone() })
        }
        _ => Err(NoChoice::Nothing),
    }
}

fn is_device(port: &Port, profile: &Profile) -> bool {
    let Some(id) = port.usb else { return false };
    match profile.usb_id {
        Some(pattern) if !pattern.matches(id) => false,
        // Each OS names a port in its own way, so a whole id counts for more.
        Some(pattern) if pattern.product.is_some() && !names_second_port(profile) => true,
        _ => profile.fits_port_name(&port.name),
    }
}

/// An extra port is used only by a profile that asks for it by name.
fn is_for_keys(port: &Port, profile: &Profile) -> bool {
    let (name, asked_for) = (port.name.to_lowercase(), part_of_name(profile));
    let mut unwanted = SECOND_PORTS.iter().chain([&LOOPBACK]);
    !unwanted.any(|word| has_word(&name, word) && !has_word(&asked_for, word))
}

fn names_second_port(profile: &Profile) -> bool {
    SECOND_PORTS.iter().any(|word| has_word(&part_of_name(profile), word))
}

fn part_of_name(profile: &Profile) -> String {
    profile.port_match.as_deref().unwrap_or_default().to_lowercase()
}

fn has_word(text: &str, word: &str) -> bool {
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(char::is_alphanumeric)
            && !text[at + word.len()..].starts_with(char::is_alphanumeric)
    })
}

#[cfg(test)]
mod tests {
    use profiles::UsbId;

    use super::*;

    fn usb(name: &str, vendor: u16, product: u16) -> Port {
        Port::new(name, "real", Some(UsbId { vendor, product }))
    }

    fn pick(ports: &[Port], any_port: bool) -> Result<String, NoChoice> {
        let choice = choose(ports, &Profile::built_in().collect::<Vec<_>>(), any_port)?;
        Ok(format!("{} {} as {}", choice.port.path, choice.port.name, choice.profile.name))
    }

    #[test]
    fn a_known_keyboard_beats_an_unknown_one_and_a_look_alike() {
        let ports = [
            Port::new("MicroLab", "fake", None),
            usb("Interface", 1, 2),
            usb("Keys", 0x1c75, 0x020c),
        ];
        assert_eq!(pick(&ports, false).unwrap(), "real Keys as Arturia MicroLab mk3");
        assert_eq!(pick(&ports[..2], false).unwrap(), "real Interface as Generic keyboard");
    }

    #[test]
    fn a_look_alike_is_named_and_taken_only_with_any_port() {
        let ports =
            [Port::new("Midi Through Port-0", "os", None), Port::new("MicroLab mk3", "fake", None)];
        assert_eq!(pick(&ports, false), Err(NoChoice::Virtual("MicroLab mk3".into())));
        assert_eq!(pick(&ports, true).unwrap(), "fake MicroLab mk3 as Arturia MicroLab mk3");
        assert_eq!(pick(&ports[..1], true), Err(NoChoice::Nothing));
    }

    #[test]
    fn a_second_port_is_used_only_when_the_profile_names_it() {
        let ports = [
            usb("Launchkey Mini DAW", 0x1235, 1),
            usb("MIDIIN2 (Launchkey Mini)", 0x1235, 1),
            usb("Launchkey Mini MIDI 25", 0x1235, 1),
        ];
        assert!(pick(&ports, false).unwrap().starts_with("real Launchkey Mini MIDI 25"));
        let profile = Profile { port_match: Some("DAW".into()), ..Profile::generic() };
        assert_eq!(choose(&ports, &[profile], false).unwrap().port, ports[0]);
    }

    #[test]
    fn a_second_port_is_passed_over_as_each_system_names_it() {
        for name in ["MIDIIN2 (Keys)", "Keys DAW Out", "Keys Port 2", "Keys MIDI 2", "Keys MCU/HUI"]
        {
            for any_port in [false, true] {
                assert_eq!(pick(&[usb(name, 0x1c75, 0x020c)], any_port), Err(NoChoice::Nothing));
            }
        }
    }

    #[test]
    fn asking_for_a_second_port_never_gives_the_first() {
        let profile =
            Profile { port_match: Some("DAW".into()), ..Profile::built_in().next().unwrap() };
        let refusal = choose(&[usb("MicroLab", 0x1c75, 0x020c)], &[profile], false).unwrap_err();
        assert_eq!(refusal == NoChoice::SecondPort("daw".into()), cfg!(target_os = "linux"));
    }

    #[test]
    fn a_chosen_profile_refuses_another_device_of_the_same_name() {
        let microlab: Vec<_> = Profile::built_in().take(1).collect();
        let error =
            choose(&[usb("MicroLab", 0x1c75, 1)], &microlab, false).unwrap_err().to_string();
        assert!(error.contains("1c75:0001") && error.contains("vid_1c75&pid_020c"), "{error}");
    }
}
