//! What the checks found, printed as they go.

use agents::doctor::Finding;
use anyhow::{Result, bail};

use crate::output::{plain, say};

#[derive(Default)]
pub struct Report {
    warnings: usize,
    failures: usize,
}

impl Report {
    pub fn add(&mut self, topic: &str, finding: Finding) {
        let (mark, text) = match finding {
            Finding::Good(text) => ("ok", text),
            Finding::Warning(text) => {
                self.warnings += 1;
                ("warn", text)
            }
            Finding::Failed(text) => {
                self.failures += 1;
                ("FAIL", text)
            }
        };
        say!("{mark:<4}  {topic:<11}  {}", plain(&text));
    }

    pub fn add_all(&mut self, topic: &str, findings: impl IntoIterator<Item = Finding>) {
        findings.into_iter().for_each(|finding| self.add(topic, finding));
    }

    pub fn failures(&self) -> usize {
        self.failures
    }

    pub fn conclude(self) -> Result<()> {
        match (self.failures, self.warnings) {
            (0, 0) => say!("\nEvery check passed."),
            (0, _) => say!("\nNo check failed; see the warnings above."),
            (1, _) => bail!("1 check failed"),
            (failures, _) => bail!("{failures} checks failed"),
        }
        Ok(())
    }
}
