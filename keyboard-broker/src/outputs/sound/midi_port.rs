//! Picks a MIDI output from which no cue can come back as a key.
//!
//! Whatever the broker reads keys from, now or after a replug or an edit, is a MIDI input. So a
//! device that offers any input is out: a keyboard, and a loopback by whatever name.

use anyhow::{Result, bail};

/// Parts of the names of ports that pass on what they are sent.
const RELAYS: [&str; 7] = ["through", "thru", "loop", "iac ", "virmidi", "network", "midi-console"];

/// The index of the first safe output whose name has `wanted` in it.
pub fn choose(outputs: &[String], inputs: &[String], wanted: &str) -> Result<usize> {
    let mut refusals = Vec::new();
    for (index, output) in outputs.iter().enumerate() {
        let name = output.to_lowercase();
        if !name.contains(&wanted.to_lowercase()) {
            continue;
        } else if RELAYS.iter().any(|relay| name.contains(relay)) {
            refusals.push(format!("\"{output}\" passes on what it is sent"));
        } else if inputs.iter().any(|input| device(input) == device(output)) {
            refusals.push(format!("\"{output}\" also sends MIDI"));
        } else {
            return Ok(index);
        }
    }
    match (refusals.is_empty(), wanted) {
        (true, "") => bail!("there is no MIDI output; start a software synthesizer"),
        (true, _) => bail!("no MIDI output has \"{wanted}\" in its name; check midi_port"),
        (false, _) => bail!(
            "a cue could come back as a key, since {}; use a software synthesizer",
            refusals.join(" and ")
        ),
    }
}

/// The first word of a port's name. The rest often differs between one device's in and out.
fn device(port: &str) -> String {
    // Windows calls a further port `MIDIOUT2 (Name)`, and a further device `2- Name`.
    let is_prefix = |word: &str| {
        ["", "midiin", "midiout"].contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()))
    };
    let name = port.to_lowercase();
    let mut words = name.split(|c: char| !c.is_alphanumeric());
    words.find(|word| !is_prefix(word)).unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pick(outputs: &[&str], inputs: &[&str], wanted: &str) -> Result<usize, String> {
        let owned = |names: &[&str]| names.iter().map(|&name| name.into()).collect::<Vec<_>>();
        choose(&owned(outputs), &owned(inputs), wanted).map_err(|error| error.to_string())
    }

    #[test]
    fn a_port_that_could_echo_is_refused_even_when_asked_for() {
        for (output, input) in [
            ("MicroLab mk3:MicroLab mk3 MIDI 1 20:0", "MicroLab mk3"),
            ("MIDIOUT2 (Launchkey Mini)", "Launchkey Mini"),
            ("2- nanoKEY2 CTRL", "nanoKEY2 KEYBOARD"),
            ("Launchkey Mini MIDI In", "Launchkey Mini MIDI Out"),
            ("My cable", "My cable"),
            ("Midi Through:Midi Through Port-0 14:0", "other"),
            ("IAC Driver Bus 1", "other"),
            ("loopMIDI Port", "other"),
            ("midi-console:keys 129:0", "other"),
        ] {
            let refusal = pick(&[output], &[input], output).unwrap_err();
            assert!(refusal.contains(output) && refusal.contains("come back"), "{refusal}");
            assert_eq!(pick(&[output, "FLUID Synth (7)"], &[input], ""), Ok(1));
        }
    }

    #[test]
    fn the_setting_picks_among_safe_ports() {
        let outputs = ["Microsoft GS Wavetable Synth", "TiMidity port 0"];
        assert_eq!(pick(&outputs, &["MicroLab"], "timidity"), Ok(1));
        assert!(pick(&outputs, &[], "fluid").unwrap_err().contains("midi_port"));
    }
}
