//! Reads what ALSA says in `/proc/asound`.

use std::fs;

use crate::inputs::midi::Port;

/// Kernel clients below this number are the sequencer's own, not a card's.
const FIRST_CARD_CLIENT: u32 = 16;

/// A sequencer port that can be read.
#[derive(Debug, PartialEq)]
pub(super) struct Source {
    pub port: Port,
    /// It mirrors a raw node.
    pub is_card: bool,
}

/// The sources in `seq/clients`. A name can forge lines here, so none is ever called real.
pub(super) fn sources(clients: &str) -> Vec<Source> {
    let mut sources = Vec::new();
    let mut client = None;
    for line in clients.lines() {
        if let Some(found) = heading(line, "Client") {
            client = Some(found);
        } else if let Some((port, port_name, flags)) = heading(line, "  Port")
            && let Some((number @ 1.., name, kind)) = client
            && flags.starts_with("(R")
        {
            let name = if port_name.starts_with(name) {
                port_name.to_owned()
            } else {
                format!("{name}:{port_name}")
            };
            let is_card = kind.starts_with("[Kernel") && number >= FIRST_CARD_CLIENT;
            sources
                .push(Source { port: Port::new(&name, format!("{number}:{port}"), None), is_card });
        }
    }
    sources
}

/// Splits `Client  14 : "Midi Through" [Kernel]` into its number, name and the rest.
fn heading<'a>(line: &'a str, word: &str) -> Option<(u32, &'a str, &'a str)> {
    let (number, rest) = line.strip_prefix(word)?.split_once(" : \"")?;
    let (name, rest) = rest.rsplit_once("\" ")?;
    Some((number.trim().parse().ok()?, name, rest))
}

pub(super) fn inputs(node_state: &str) -> u8 {
    node_state.lines().skip(1).filter(|line| line.starts_with("Input ")).count() as u8
}

/// The thread that has a stream of a raw node open. `stream` is like `Input 0`.
pub(super) fn owner(node_state: &str, stream: &str) -> Option<u32> {
    let fields = node_state.lines().skip_while(|line| *line != stream).skip(1);
    fields
        .take_while(|line| line.starts_with(' '))
        .find_map(|line| field(line.trim(), "Owner PID")?.parse().ok())
}

/// Names the program that a thread belongs to, if it still runs.
pub(super) fn program_of(thread: u32) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{thread}/status")).ok()?;
    let pid = status.lines().find_map(|line| field(line, "Tgid"))?;
    let name = fs::read_to_string(format!("/proc/{pid}/comm")).ok()?;
    Some(format!("{} (process {pid})", name.trim_end()))
}

fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.strip_prefix(name)?.trim_start().strip_prefix(':')?.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn readable_ports_are_listed_and_none_is_real() {
        let clients = r#"Client info
Client   0 : "System" [Kernel]
  Port   0 : "Timer" (Rwe-)
Client  14 : "Midi Through" [Kernel Legacy]
  Port   0 : "Midi Through Port-0" (RWe-) [In/Out]
Client  16 : "MicroLab" [Kernel]
  Port   0 : "MicroLab MIDI 1" (RWeX)
Client 128 : "a" [Kernel] "b" [User]
  Port   0 : "in" (-We-)
  Port   1 : "MicroLab" (R-e-)"#;
        let found: Vec<_> =
            sources(clients).into_iter().map(|source| (source.port, source.is_card)).collect();
        let expected = [
            (Port::new("Midi Through Port-0", "14:0", None), false),
            (Port::new("MicroLab MIDI 1", "16:0", None), true),
            (Port::new(r#"a" [Kernel] "b:MicroLab"#, "128:1", None), false),
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn each_stream_has_its_own_owner() {
        let state = "Keys\n\nOutput 0\n  Tx bytes     : 0\nInput 0\n  Rx bytes     : 3\n  Owner PID    : 77\nInput 1\n";
        assert_eq!(
            ["Output 0", "Input 0", "Input 1"].map(|stream| owner(state, stream)),
            [None, Some(77), None]
        );
    }
}
