//! Picks the ports to use, and the profile for each.
//!
//! An audio interface has a USB MIDI port too, and nothing but a key press tells it from a keyboard
//! that we do not know. So **among several, all are read and the doubt is named**, until the person
//! has shown which one it is.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::anyhow;
use profiles::{Profile, UsbPattern};
use support::settings;

use super::Port;
use crate::machine::Part;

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
/// The system's own ports, which are always there and are nobody's keyboard.
const LOOPBACKS: [&str; 2] = ["midi through", "pipewire"];

/// What the person has said about their keyboard.
#[derive(Debug, Clone, Default)]
pub struct Wishes {
    pub profile: Option<Profile>,
    pub usb_id: Option<UsbPattern>,
    pub any_port: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Choice {
    pub port: Port,
    pub profile: Profile,
    pub part: Part,
}

#[derive(Debug, Default)]
pub struct Choices {
    pub used: Vec<Choice>,
    /// The ports that may be the keyboard, if only a key press can tell.
    pub doubtful: Vec<Port>,
    pub trouble: Option<Trouble>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Trouble {
    #[error("which is the keyboard: {0}? Run `midi-console doctor`, and press a key when it asks")]
    Several(String),
    #[error(
        "your keyboard, USB device {wanted}, is not plugged in. To use {others} instead, run `midi-console doctor`"
    )]
    Absent { wanted: String, others: String },
    #[error("refused the port \"{port}\": {why}")]
    Refused { port: String, why: String },
    #[error("no port fits the profile \"{0}\". `midi-console ports` lists them; check port_match")]
    NoneFits(String),
}

impl Wishes {
    /// `profile` is from the command line, and wins over the settings.
    pub fn new(
        settings: &settings::Keyboard,
        profile: Option<&str>,
        home: &Path,
    ) -> anyhow::Result<Self> {
        let profile = profile.or(settings.profile.as_deref()).map(|name| Profile::load(name, home));
        let usb_id = settings.usb_id.clone().map(UsbPattern::try_from).transpose();
        Ok(Self {
            profile: profile.transpose()?,
            usb_id: usb_id.map_err(|mistake| anyhow!("usb_id in config.toml: {mistake}"))?,
            any_port: settings.any_port,
        })
    }

    /// Those to try, in order. A chosen keyboard leaves pad controllers in use, and the reverse.
    fn profiles(&self) -> impl Iterator<Item = &Profile> {
        static BUILT_IN: LazyLock<Vec<Profile>> = LazyLock::new(|| Profile::built_in().collect());
        let chosen = self.profile.as_ref();
        let is_other_kind = move |profile: &&Profile| {
            chosen.is_none_or(|chosen| chosen.has_keys() != profile.has_keys())
        };
        chosen.into_iter().chain(BUILT_IN.iter().filter(is_other_kind))
    }

    fn fits(&self, port: &Port, profile: &Profile) -> bool {
        match port.usb {
            _ if self.any_port => profile.fits_port_name(&port.name),
            Some(id) if profile.fits_usb_id(id) => {
                // Each OS names a port in its own way, so a whole id counts for more.
                let is_whole = profile.usb_id.is_some_and(|pattern| pattern.product.is_some());
                (is_whole && !names_second_port(profile)) || profile.fits_port_name(&port.name)
            }
            _ => false,
        }
    }
}

/// Among equals, and with `any_port`, the earlier of `ports` wins.
pub fn choose(ports: &[Port], wishes: &Wishes) -> Choices {
    let (mut keyboards, mut pads) = (Vec::new(), Vec::new());
    for port in ports.iter().filter(|port| port.flaw.is_none() || wishes.any_port) {
        // A pad controller's ports must not pass for an unknown keyboard's.
        let fitting = || wishes.profiles().filter(|profile| wishes.fits(port, profile));
        let controller = fitting().find(|profile| !profile.has_keys());
        let Some(profile) = controller.or_else(|| fitting().next()) else { continue };
        let choice = |part| Choice { port: port.clone(), profile: profile.clone(), part };
        if port.usb.is_some() && profile.pads.as_ref().is_some_and(|pads| pads.port == port.index) {
            pads.push(choice(Part::Pads));
        } else if profile.has_keys() && is_for_keys(port, profile) {
            keyboards.push(choice(Part::Keys));
        }
    }
    let mut choices = pick_keyboard(keyboards, wishes);
    if choices.used.is_empty() && choices.trouble.is_none() && pads.is_empty() {
        choices.trouble = refusal(ports, wishes);
    }
    choices.used.extend(pads);
    choices
}

fn pick_keyboard(all: Vec<Choice>, wishes: &Wishes) -> Choices {
    let ports =
        |choices: &[Choice]| Vec::from_iter(choices.iter().map(|choice| choice.port.clone()));
    let names = |choices: &[Choice]| {
        Vec::from_iter(choices.iter().map(|choice| format!("\"{}\"", choice.port.name)))
            .join(" or ")
    };
    let only = |fits: &dyn Fn(&Choice) -> bool| {
        Vec::from_iter(all.iter().filter(|one| fits(one)).cloned())
    };
    let remembered = wishes.usb_id.filter(|_| !wishes.any_port);
    let used =
        only(&|one| remembered.zip(one.port.usb).is_some_and(|(wanted, id)| wanted.matches(id)));
    if !used.is_empty() {
        return Choices { used, ..Choices::default() };
    }
    let known = only(&|one| one.profile.usb_id.is_some() || !part_of_name(&one.profile).is_empty());
    let is_known = !known.is_empty();
    if let Some(wanted) = remembered.filter(|_| !is_known && !all.is_empty()) {
        let trouble = Trouble::Absent { wanted: wanted.to_string(), others: names(&all) };
        return Choices { used, doubtful: ports(&all), trouble: Some(trouble) };
    }
    let mut used = if is_known { known } else { all };
    if wishes.any_port && used.len() > 1 {
        // Reading every virtual port would let any player's notes in.
        let why = format!(
            "\"{}\" is read instead. To choose, give a profile with port_match",
            used[0].port.name
        );
        let trouble = Trouble::Refused { port: used.split_off(1).remove(0).port.name, why };
        return Choices { used, doubtful: Vec::new(), trouble: Some(trouble) };
    }
    let trouble = (used.len() > 1).then(|| Trouble::Several(names(&used)));
    let doubtful = if trouble.is_some() || !is_known { ports(&used) } else { Vec::new() };
    Choices { used, doubtful, trouble }
}

/// Why the likeliest port is not in use, when none is.
fn refusal(ports: &[Port], wishes: &Wishes) -> Option<Trouble> {
    let chosen = wishes.profile.as_ref();
    let is_loopback =
        |port: &&Port| LOOPBACKS.iter().any(|name| port.name.to_lowercase().contains(name));
    let is_named = |port: &&Port| {
        wishes
            .profiles()
            .any(|profile| !part_of_name(profile).is_empty() && profile.fits_port_name(&port.name))
    };
    let ports = ports.iter().filter(|port| !is_loopback(port));
    let port = ports.min_by_key(|port| (!is_named(port), port.usb.is_none()))?;
    let why = match (port.flaw, port.usb, chosen) {
        (Some(flaw), ..) => flaw.to_owned(),
        (_, None, _) if !wishes.any_port => "it is virtual, not a USB device, so any program could \
            press its keys. Plug in the keyboard, or accept that risk with --any-port".to_owned(),
        (_, Some(found), Some(profile @ Profile { usb_id: Some(wanted), .. })) if !profile.fits_usb_id(found) => {
            format!("it is USB device {found}, but the profile is for {wanted}. Choose another profile, or none")
        }
        (.., Some(profile)) => return Some(Trouble::NoneFits(profile.name.clone())),
        _ => "it is a device's second port, and not its keys. To use it, name it in a profile's port_match".to_owned(),
    };
    Some(Trouble::Refused { port: port.name.clone(), why })
}

/// An extra port is used only by a profile that asks for it by name.
fn is_for_keys(port: &Port, profile: &Profile) -> bool {
    let (name, asked_for) = (port.name.to_lowercase(), part_of_name(profile));
    let mut unwanted = SECOND_PORTS.iter().chain(&LOOPBACKS);
    !unwanted.any(|word| has_word(&name, word) && !has_word(&asked_for, word))
        && (port.index == 0
            || (!asked_for.is_empty() && asked_for == name)
            || names_second_port(profile))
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

    const INTERFACE: (u16, u16) = (0x1235, 0x8212);
    const LAUNCHPAD: (u16, u16) = (0x1235, 0x0113);
    const MICROLAB: (u16, u16) = (0x1c75, 0x020c);

    fn usb(name: &str, (vendor, product): (u16, u16), index: u8) -> Port {
        Port { index, ..Port::new(name, "real", Some(UsbId { vendor, product })) }
    }

    /// Each port in use with its profile's last word, and then any trouble.
    fn pick(ports: &[Port], wishes: &Wishes) -> String {
        let Choices { used, trouble, .. } = choose(ports, wishes);
        let used = used.iter().map(|Choice { port, profile, part }| {
            format!("{} {part:?} {}", port.name, profile.name.rsplit(' ').next().unwrap())
        });
        Vec::from_iter(used.chain(trouble.map(|trouble| trouble.to_string()))).join("; ")
    }

    #[test]
    fn a_known_keyboard_wins_and_among_unknown_ones_the_doubt_is_named_until_one_is_remembered() {
        let ports =
            [usb("Scarlett", INTERFACE, 0), usb("Keys", (1, 2), 0), usb("Lab", MICROLAB, 0)];
        let mut wishes = Wishes::default();
        assert_eq!(pick(&ports, &wishes), "Lab Keys mk3");
        let doubt = pick(&ports[..2], &wishes);
        assert!(
            doubt.starts_with("Scarlett Keys keyboard; Keys Keys keyboard; which is"),
            "{doubt}"
        );

        wishes.usb_id = Some(UsbPattern { vendor: 1, product: Some(2) });
        assert_eq!(pick(&ports, &wishes), "Keys Keys keyboard");
        assert!(
            pick(&ports[..1], &wishes).starts_with("your keyboard, USB device vid_0001&pid_0002")
        );
        assert_eq!(pick(&ports[2..], &wishes), "Lab Keys mk3");
    }

    #[test]
    fn pads_are_used_on_their_own_port_beside_any_keyboard_and_never_as_keys() {
        let launchkey = (0x1235, 0x0142);
        let ports = [
            usb("DAW", LAUNCHPAD, 0),
            usb("MIDIIN2 (LPMiniMK3 MIDI)", LAUNCHPAD, 1),
            usb("Launchkey", launchkey, 0),
            usb("Launchkey 2", launchkey, 1),
        ];
        let pads = "MIDIIN2 (LPMiniMK3 MIDI) Pads MK3";
        assert_eq!(
            pick(&ports, &Wishes::default()),
            format!("Launchkey Keys MK4; {pads}; Launchkey 2 Pads MK4")
        );
        let generic = Wishes { profile: Some(Profile::generic()), ..Wishes::default() };
        assert_eq!(pick(&ports, &generic), format!("Launchkey Keys keyboard; {pads}"));
    }

    #[test]
    fn the_37_key_mpk_is_not_taken_for_the_25_key_one() {
        for any_port in [false, true] {
            let wishes = Wishes { any_port, ..Wishes::default() };
            assert_eq!(
                pick(&[usb("MPK mini Plus", (0x09e8, 0x0054), 0)], &wishes),
                "MPK mini Plus Keys keyboard"
            );
        }
    }

    #[test]
    fn each_refusal_names_its_port_and_the_reason() {
        let microlab = Wishes { profile: Profile::built_in().next(), ..Wishes::default() };
        let flawed = Port { flaw: Some("its driver is odd"), ..Port::new("Korg", "", None) };
        for (port, wishes, why) in [
            (Port::new("Anything", "fake", None), &Wishes::default(), "it is virtual"),
            (flawed, &Wishes::default(), "its driver is odd"),
            (usb("MIDIIN2 (Keys)", MICROLAB, 0), &Wishes::default(), "second port"),
            (usb("Keys B", MICROLAB, 1), &Wishes::default(), "second port"),
            (
                usb("MicroLab", (0x1c75, 1), 0),
                &microlab,
                "1c75:0001, but the profile is for vid_1c75&pid_020c",
            ),
        ] {
            let said = pick(&[Port::new("Midi Through Port-0", "os", None), port.clone()], wishes);
            assert!(
                said.starts_with(&format!("refused the port \"{}\"", port.name))
                    && said.contains(why),
                "{said}"
            );
        }
    }

    #[test]
    fn a_look_alike_is_taken_only_with_any_port_and_a_second_port_only_by_name() {
        let ports =
            [Port::new("Midi Through Port-0", "os", None), Port::new("MicroLab mk3", "fake", None)];
        let any_port = Wishes { any_port: true, ..Wishes::default() };
        assert_eq!(pick(&ports, &any_port), "MicroLab mk3 Keys mk3");
        assert_eq!(pick(&ports[..1], &any_port), "");

        let ports = [usb("Keys", (1, 2), 0), usb("Keys DAW", (1, 2), 1)];
        let profile = Some(Profile { port_match: Some("DAW".into()), ..Profile::generic() });
        assert_eq!(
            pick(&ports, &Wishes { profile, ..Wishes::default() }),
            "Keys DAW Keys keyboard"
        );
    }
}
