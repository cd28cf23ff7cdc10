//! What was found, and its two printed forms.

use std::collections::HashMap;
use std::fmt::Write;

use protocol::text;
use serde::Serialize;
use serde_json::json;

use super::ids::{self, Id};
use crate::kinds::mhs::document::PROTOCOL;

/// For each id and status, so that a device cannot grow the report without end.
const MOST_FINDINGS: usize = 4;

/// From the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Skip,
    Pass,
    Manual,
    Warn,
    Fail,
}

impl Status {
    const ALL: [Self; 5] = [Self::Pass, Self::Fail, Self::Warn, Self::Manual, Self::Skip];

    fn word(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Debug, Default)]
pub struct Report {
    pub device: Option<String>,
    findings: HashMap<Id, Vec<(Status, String)>>,
}

#[derive(Serialize)]
struct Row {
    id: Id,
    requirement: &'static str,
    status: Status,
    evidence: String,
}

impl Report {
    /// `evidence` may quote the device, so it is escaped here.
    pub fn note(&mut self, id: Id, status: Status, evidence: impl AsRef<str>) {
        debug_assert!(ids::ALL.iter().any(|(known, _)| *known == id), "{id} is not an id");
        let finding = (status, text::line(evidence.as_ref(), 300));
        let findings = self.findings.entry(id).or_default();
        let alike = findings.iter().filter(|(other, _)| *other == status).count();
        if alike < MOST_FINDINGS && !findings.contains(&finding) {
            findings.push(finding);
        }
    }

    pub fn pass(&mut self, id: Id, evidence: impl AsRef<str>) {
        self.note(id, Status::Pass, evidence);
    }

    pub fn fail(&mut self, id: Id, evidence: impl AsRef<str>) {
        self.note(id, Status::Fail, evidence);
    }

    pub fn has_failure(&self) -> bool {
        self.findings.keys().any(|id| self.has_failed(id))
    }

    pub fn has_failed(&self, id: Id) -> bool {
        self.findings.get(id).into_iter().flatten().any(|(status, _)| *status == Status::Fail)
    }

    pub fn count(&self, status: Status) -> usize {
        self.rows().filter(|row| row.status == status).count()
    }

    /// Each id once, with its worst status. A pass also says what was left out of it.
    fn rows(&self) -> impl Iterator<Item = Row> {
        ids::ALL.iter().map(|&(id, requirement)| {
            let findings = self.findings.get(id).map_or(&[][..], Vec::as_slice);
            let said = |wanted| {
                let chosen = findings.iter().filter(|(status, _)| *status == wanted);
                Vec::from_iter(chosen.map(|(_, evidence)| evidence.as_str())).join("; ")
            };
            let status = findings.iter().map(|(status, _)| *status).max().unwrap_or(Status::Skip);
            let evidence = match (status, said(Status::Skip)) {
                _ if findings.is_empty() => "not tested".into(),
                (Status::Pass, left) if !left.is_empty() => {
                    format!("{} (in part: {left})", said(status))
                }
                _ => said(status),
            };
            Row { id, requirement, status, evidence }
        })
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for Row { id, requirement, status, evidence } in self.rows() {
            let _ = writeln!(text, "{:<6}  {id:<7}  {requirement}: {evidence}", status.word());
        }
        let counts = Status::ALL.map(|status| format!("{} {}", self.count(status), status.word()));
        format!("{text}\n{}\n", counts.join(", "))
    }

    pub fn json(&self, may_move: bool, unfinished: Option<&str>) -> String {
        let report = json!({
            "device": self.device,
            "protocol": PROTOCOL,
            "motion": may_move,
            "unfinished": unfinished,
            "results": Vec::from_iter(self.rows()),
        });
        format!("{report:#}\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manuals_lines_are_as_a_report_prints_them() {
        let mut blocks = include_str!("../../../../../docs/hardware/mhs-check.md").split("```");
        let shown = blocks.find_map(|block| block.strip_prefix("text mhs-report\n")).unwrap();
        let evidence = Vec::from_iter(shown.lines().map(|line| line.split_once(": ").unwrap().1));
        let mut report = Report::default();
        report.pass("SAFE-2", evidence[0]);
        report.note("MAN-5", Status::Manual, evidence[1]);
        let text = report.text();
        assert!(shown.lines().all(|line| text.contains(line)), "{text}");
    }

    #[test]
    fn the_worst_finding_stands_and_an_untested_id_is_skipped() {
        let mut report = Report::default();
        report.pass("CTL-1", "fine");
        report.fail("CTL-1", "it said \x1b[2J");
        report.pass("CTL-1", "fine again");
        report.pass("TOOL-2", "one tool");
        report.note("TOOL-2", Status::Skip, "not the other");
        let text = report.text();
        assert!(text.contains("\nfail    CTL-1 ") && text.contains(": it said \\u{1b}[2J\n"));
        assert!(text.contains("one tool (in part: not the other)\n"));
        assert_eq!(report.count(Status::Skip), ids::ALL.len() - 2);
    }
}
