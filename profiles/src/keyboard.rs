//! Keyboards: how to recognise one, and what its keys and controls mean.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::data_file::{self, Error, Mistake};
use crate::{Control, Pads, UsbId, UsbPattern};

const FORMAT_VERSION: u32 = 1;

/// In the order in which they are tried, so the one that fits anything is last.
const BUILT_IN: [(&str, &str); 15] = [
    ("microlab_mk3", include_str!("../keyboards/microlab_mk3.json")),
    ("nanokey2", include_str!("../keyboards/nanokey2.json")),
    ("launchkey_mini_mk4", include_str!("../keyboards/launchkey_mini_mk4.json")),
    ("launchkey_mini_mk3", include_str!("../keyboards/launchkey_mini_mk3.json")),
    ("mpk_mini_mk3", include_str!("../keyboards/mpk_mini_mk3.json")),
    ("mpk_mini_mk2", include_str!("../keyboards/mpk_mini_mk2.json")),
    ("mpk_mini_iv", include_str!("../keyboards/mpk_mini_iv.json")),
    ("minilab_3", include_str!("../keyboards/minilab_3.json")),
    ("minilab_mk2", include_str!("../keyboards/minilab_mk2.json")),
    ("oxygen_pro_mini", include_str!("../keyboards/oxygen_pro_mini.json")),
    ("lpk25", include_str!("../keyboards/lpk25.json")),
    ("launchpad_mini_mk3", include_str!("../keyboards/launchpad_mini_mk3.json")),
    ("launchpad_x", include_str!("../keyboards/launchpad_x.json")),
    ("apc_mini_mk2", include_str!("../keyboards/apc_mini_mk2.json")),
    ("generic", include_str!("../keyboards/generic.json")),
];

/// How to recognise one model of keyboard, and what its keys and controls mean.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    #[serde(default = "first_version")]
    pub version: u32,
    pub name: String,
    /// Part of the port's name, in any letter case. Empty or null fits every port.
    #[serde(default)]
    pub port_match: Option<String>,
    #[serde(default)]
    pub usb_id: Option<UsbPattern>,
    /// For a model that is sold under several ids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_usb_ids: Vec<UsbPattern>,
    /// The first note of the right half. A controller with no keys has none.
    #[serde(default)]
    pub split_note: u8,
    /// The lowest and highest keys, which the screen draws.
    #[serde(default)]
    pub range: Option<(u8, u8)>,
    #[serde(default)]
    pub layout: Layout,
    /// Every press has the same velocity, so none of them is a slam.
    #[serde(default)]
    pub fixed_velocity: bool,
    /// The momentary control, among `controls`, that counts as a tap.
    #[serde(default)]
    pub approve_control: Option<String>,
    /// The approve control sends a low value when it is pressed.
    #[serde(default)]
    pub reversed_pedal: bool,
    /// Notes on channel 10, where pads send, count as keys.
    #[serde(default)]
    pub use_pads: bool,
    #[serde(default)]
    pub controls: BTreeMap<String, Control>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pads: Option<Pads>,
    /// What no manual states and nobody has measured.
    #[serde(default)]
    pub unverified: Vec<String>,
}

fn first_version() -> u32 {
    1
}

/// Which white keys say yes. Black keys say no in every layout.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    /// Those from the split up. The rest do nothing.
    #[default]
    Halves,
    /// All of them.
    #[serde(alias = "colors")]
    Colours,
}

impl Profile {
    /// The built-in profiles, the generic one last.
    pub fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().map(|(_, source)| Self::parse_built_in(source))
    }

    /// The profile that fits any keyboard.
    pub fn generic() -> Self {
        Self::parse_built_in(BUILT_IN[BUILT_IN.len() - 1].1)
    }

    pub fn is_built_in(name: &str) -> bool {
        BUILT_IN.iter().any(|(known, _)| *known == name)
    }

    /// A built-in profile by name, or else the file at that path from `folder`.
    pub fn load(name_or_file: &str, folder: &Path) -> Result<Self, Error> {
        if let Some((_, source)) = BUILT_IN.iter().find(|(name, _)| *name == name_or_file) {
            return Ok(Self::parse_built_in(source));
        }
        let path = folder.join(name_or_file);
        if path.try_exists().is_ok_and(|exists| !exists) {
            let names = BUILT_IN.map(|(name, _)| name).join(", ");
            let why =
                format!("there is no profile {name_or_file:?}; give a file, or one of {names}");
            return Err(Error::NotFound(why));
        }
        data_file::read(&path, Self::parse)
    }

    pub fn fits_port_name(&self, port_name: &str) -> bool {
        let part = self.port_match.as_deref().unwrap_or_default();
        // A name that was copied from a web page may have non-breaking spaces.
        let plain = |name: &str| name.to_lowercase().replace(char::is_whitespace, " ");
        plain(port_name).contains(&plain(part))
    }

    /// True too if the profile names no id.
    pub fn fits_usb_id(&self, id: UsbId) -> bool {
        self.usb_id.is_none()
            || self.usb_id.iter().chain(&self.other_usb_ids).any(|pattern| pattern.matches(id))
    }

    /// Without keys, its marked pads say yes and no.
    pub fn has_keys(&self) -> bool {
        self.pads.as_ref().is_none_or(|pads| pads.yes.is_empty())
    }

    /// The control change that counts as a tap.
    pub fn pedal(&self) -> Option<u8> {
        match self.controls.get(self.approve_control.as_ref()?)? {
            Control::Change(number) => Some(*number),
            Control::PitchBend => None,
        }
    }

    fn parse_built_in(source: &str) -> Self {
        Self::parse(source).expect("a test parses every built-in profile")
    }

    fn parse(source: &str) -> Result<Self, String> {
        let if_empty = "`midi-console learn --wizard` writes one";
        data_file::parse(source, FORMAT_VERSION, if_empty, Self::mistake)
    }

    fn mistake(&self) -> Option<Mistake> {
        let (lowest, highest) = self.range.unwrap_or((0, 127));
        let above_lowest = lowest.saturating_add(1);
        data_file::first_broken([
            (
                "range",
                lowest < highest && highest <= 127,
                "give the lowest note and then the highest, from 0 to 127",
            ),
            (
                "split_note",
                !self.has_keys() || (above_lowest..=highest).contains(&self.split_note),
                &format!(
                    "use a note from {above_lowest} to {highest}, so that both halves have keys"
                ),
            ),
            (
                "approve_control",
                self.approve_control.is_none() || self.pedal().is_some(),
                r#"name a "cc:" entry of controls, or use null"#,
            ),
        ])
        .or_else(|| self.pads.as_ref()?.mistake())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST_FORMAT: &str = r#"{"name": "Arturia MicroLab mk3", "port_match": "MicroLab",
 "usb_id": "vid_1c75&pid_020c",
 "split_note": 60, "approve_control": "pedal",
 "controls": {"pitch_strip": "pitchbend", "mod_strip": "cc:1", "pedal": "cc:64"},
 "unverified": ["mod strip is CC1"]}"#;

    fn load(bytes: impl AsRef<[u8]>) -> Result<Profile, Error> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("mine.json"), bytes).unwrap();
        Profile::load("mine.json", folder.path())
    }

    #[test]
    fn every_built_in_profile_parses_and_is_pinned_to_its_product() {
        let is_loose = |profile: &Profile| profile.usb_id.is_none_or(|id| id.product.is_none());
        assert_eq!(Vec::from_iter(Profile::built_in().filter(is_loose)), [Profile::generic()]);
        assert!(Profile::generic().fits_port_name("anything"));
        let pasted = Profile { port_match: Some("MPK\u{a0}mini".into()), ..Profile::generic() };
        assert!(pasted.fits_port_name("MPK mini 3"));
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = load(FIRST_FORMAT).unwrap();
        assert_eq!(clean.usb_id, Some(UsbPattern { vendor: 0x1c75, product: Some(0x020c) }));
        let notepad = format!("\u{feff}{}", FIRST_FORMAT.replace('\n', "\r\n"));
        let utf16: Vec<u8> = notepad.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let with_id = |id| FIRST_FORMAT.replace("vid_1c75&pid_020c", id).into_bytes();
        for bytes in
            [notepad.into_bytes(), utf16, with_id("VID_1C75&PID_020C"), with_id("1c75:020c")]
        {
            assert_eq!(load(bytes).unwrap(), clean);
        }
    }

    #[test]
    fn a_mistake_in_the_pads_is_named() {
        let launchpad = include_str!("../keyboards/launchpad_x.json");
        for (right, wrong, fix) in [
            ("[17, 18]", "[17, 81]", "two jobs"),
            ("[11, 12]", "[]", "both yes and no"),
            ("0E 01 F7", "0E 1G F7", "in hex"),
            (r#""pulse_channel": 3"#, r#""pulse_channel": 0"#, "1 to 16"),
        ] {
            let error = load(launchpad.replace(right, wrong)).unwrap_err().to_string();
            assert!(error.contains(fix), "{error}");
        }
    }

    #[test]
    fn a_newer_format_is_named_as_that_and_not_by_a_field_that_it_adds() {
        let newer = FIRST_FORMAT.replacen('{', r#"{"version": 2, "zones": [], "#, 1);
        assert!(load(newer).unwrap_err().to_string().contains("upgrade midi-console"));
    }

    #[test]
    fn a_mistake_names_the_file_the_line_and_the_fix() {
        for (right, wrong, line, fix) in [
            ("vid_1c75&", "vid_1c7&", 2, "write it like"),
            ("60", "0", 3, "from 1 to 127"),
            (r#"l": "pedal""#, r#"l": "pitch_strip""#, 3, "entry of controls"),
            ("cc:64", "cc:123", 4, "cc:119"),
            (r#"CC1"]"#, r#"CC1"],"#, 5, "remove the comma"),
            ("60,", "60, // middle C\n", 3, "no comments"),
            (r#""usb_id""#, "\u{201c}usb_id\u{201d}", 2, "curly quotes"),
            (r#""usb_id""#, "'usb_id'", 2, "use double quotes"),
            ("60", r#""60""#, 3, "without quotes"),
            ("60,", "60", 3, "check the commas"),
            ("unverified", "unverifed", 5, "`unverified`"),
        ] {
            let error = load(FIRST_FORMAT.replace(right, wrong)).unwrap_err().to_string();
            for part in ["mine.json", &format!("line {line}"), fix] {
                assert!(error.contains(part), "{error}");
            }
        }
        assert!(
            Profile::load("microlab", Path::new(""))
                .unwrap_err()
                .to_string()
                .contains("microlab_mk3")
        );
    }
}
