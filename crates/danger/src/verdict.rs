//! All that is dangerous in one call, put in the order in which the person should read it.

use std::cmp::Reverse;
use std::collections::HashMap;

use protocol::{Danger, Rule};

use crate::loss::Stake;
use crate::{Finding, Kind, loss};

/// Ends a reason that names only the first of a part's targets.
const MORE: &str = ", and more";

/// Why a call is dangerous.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verdict {
    /// One or more, with the worst first.
    pub findings: Vec<Finding>,
    /// What they would lose between them, where the disk tells.
    pub loss: String,
    /// What a hold for this call can also allow for the rest of the session.
    pub rule: Option<Rule>,
}

impl Verdict {
    /// There is none if nothing was found.
    pub(super) fn of(found: Vec<Finding>, rule: Option<Rule>) -> Option<Self> {
        let mut findings = merged(found);
        if findings.is_empty() {
            return None;
        }
        let loss = count_losses(&mut findings);
        // The sort is stable, so equals stay in the order in which they would run.
        findings.sort_by_key(|finding| Reverse((finding.gravity, finding.files_lost)));
        Some(Self { findings, loss, rule })
    }

    /// The verdict on the call `part`, given that its files cannot be saved.
    pub fn unsaved(otherwise: Option<Self>, part: &str) -> Self {
        match otherwise {
            Some(verdict) if verdict.destroys() => verdict,
            otherwise => {
                let others = otherwise.into_iter().flat_map(|verdict| verdict.findings);
                let mut findings =
                    Vec::from_iter(others.chain([Finding::new(Kind::Unsaved, part)]));
                findings.sort_by_key(|finding| Reverse(finding.gravity));
                Self { findings, loss: String::new(), rule: None }
            }
        }
    }

    /// Whether it destroys something, of which the person should hear whether it can be undone.
    pub fn destroys(&self) -> bool {
        use Kind::{Database, Disk, GitDiscard, InfraDelete, Unsaved};
        let mut kinds = self.findings.iter().map(|finding| finding.kind);
        kinds.any(|kind| {
            kind.deletes_files()
                || matches!(kind, Database | Disk | GitDiscard | InfraDelete | Unsaved)
        })
    }

    /// Whether its only dangers are losses of files that can all be seen, so that saving them
    /// makes it possible to undo.
    pub fn loses_only_files(&self) -> bool {
        self.findings.iter().all(|Finding { stakes, .. }| {
            !stakes.is_empty() && stakes.iter().all(Stake::is_fully_seen)
        })
    }

    /// Whether it may discard a staged version that is neither in the last commit nor in the file.
    pub fn loses_staged_version(&self) -> bool {
        let mut stakes = self.findings.iter().flat_map(|finding| &finding.stakes);
        stakes.any(
            |stake| matches!(stake, Stake::Discarded(discard) if discard.loses_staged_version()),
        )
    }

    pub fn worst(&self) -> &Finding {
        &self.findings[0]
    }
}

/// Fills in the loss of each finding, and returns the loss of them all.
fn count_losses(findings: &mut [Finding]) -> String {
    let all: Vec<_> = findings.iter().flat_map(|finding| finding.stakes.clone()).collect();
    let has_unseen = findings.iter().any(|one| one.kind.deletes_files() && one.stakes.is_empty());
    let mut counted: Vec<_> = findings.iter_mut().filter(|one| !one.stakes.is_empty()).collect();
    // The whole comes first, because it matters most if time runs out.
    let mut lists = vec![(all, has_unseen)];
    if counted.len() > 1 || has_unseen {
        lists.extend(counted.iter().map(|finding| (finding.stakes.clone(), false)));
    }
    if counted.is_empty() {
        return String::new();
    }
    let is_one_list = lists.len() == 1;
    let counts = loss::count(lists);
    for (finding, count) in counted.iter_mut().zip(counts.iter().skip(usize::from(!is_one_list))) {
        (finding.files_lost, finding.loss) = (count.files, count.text.clone());
    }
    counts.into_iter().next().unwrap_or_default().text
}

/// A loop or a function meets the same part many times. It is shown once, with all its targets.
fn merged(found: Vec<Finding>) -> Vec<Finding> {
    let (mut findings, mut places) = (Vec::<Finding>::new(), HashMap::new());
    for finding in found {
        let key = (finding.kind.name(), finding.part.clone());
        let place = *places.entry(key).or_insert(findings.len());
        match findings.get_mut(place) {
            Some(first) => {
                if finding.gravity > first.gravity {
                    (first.gravity, first.reason) = (finding.gravity, finding.reason);
                } else if finding.gravity == first.gravity && finding.reason != first.reason {
                    first.reason = first.reason.trim_end_matches(MORE).to_owned() + MORE;
                }
                first.stakes.extend(finding.stakes);
            }
            None => findings.push(finding),
        }
    }
    findings
}

impl From<&Finding> for Danger {
    fn from(finding: &Finding) -> Self {
        let Finding { kind, reason, part, loss, .. } = finding;
        let danger = Self::default().with_kind(kind.name()).with_part(part).with_loss(loss);
        danger.with_reason(format!("It {reason}.")).with_grave(finding.is_grave())
    }
}

impl From<&Verdict> for Danger {
    fn from(verdict: &Verdict) -> Self {
        let danger = Self::from(verdict.worst()).with_loss(&verdict.loss);
        match &verdict.findings[..] {
            [_] => danger,
            several => danger.with_all(several.iter().map(Self::from).collect::<Vec<_>>()),
        }
    }
}
