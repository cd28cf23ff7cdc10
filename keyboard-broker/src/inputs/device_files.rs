//! Follows what the person's files say of devices: the policy, the adoptions, and the bridges to run.

use std::sync::Arc;

use protocol::{Endpoint, Home};
use support::bridges::Wanted;
use support::home::HomeFiles;
use support::settings::{Device, Settings};

use super::config::{Stamp, stamp};
use crate::engine::{Engine, Problem};
use crate::machine::{Adoption, Event};
use crate::store::adoptions::Adoptions;
use crate::store::budgets::Budgets;
use crate::store::policy::Policy;

pub(super) struct DeviceFiles {
    engine: Arc<Engine>,
    home: Home,
    policy_stamp: Stamp,
    adoptions_stamp: Stamp,
    /// A policy has been read without a mistake, and so there are old rules to fall back on.
    has_policy: bool,
    bridges: Vec<(Device, Wanted)>,
}

impl DeviceFiles {
    /// Returns once the policy is in force.
    pub fn open(engine: &Arc<Engine>, home: &Home) -> Self {
        let (engine, home) = (Arc::clone(engine), home.clone());
        let mut files = Self {
            engine,
            home,
            policy_stamp: None,
            adoptions_stamp: None,
            has_policy: false,
            bridges: Vec::new(),
        };
        files.read_policy();
        files.read_adoptions();
        files.read_budgets();
        files
    }

    pub fn look(&mut self, settings: &Settings) {
        if stamp(&self.home.policy_file()) != self.policy_stamp {
            self.read_policy();
        }
        if stamp(&self.home.adoptions_file()) != self.adoptions_stamp {
            self.read_adoptions();
        }
        self.bridges.retain(|(device, _)| settings.devices.contains(device));
        for device in &settings.devices {
            if !self.bridges.iter().any(|(running, _)| running == device) {
                let wanted = Wanted::start(&self.home, &Endpoint::Local(self.home.clone()), device);
                self.bridges.push((device.clone(), wanted));
            }
        }
        let problem = self.bridges.iter().find_map(|(_, wanted)| wanted.problem());
        self.engine.report(Problem::Bridges, problem);
    }

    pub fn adopt(&mut self, adoption: Adoption) {
        let stored = Adoptions::edit(&self.home, |adoptions| {
            let Adoption { device, fingerprint, names, .. } = adoption.clone();
            adoptions.insert(device, fingerprint, names);
            Ok(())
        });
        self.read_adoptions();
        self.engine.handle(Event::Adopted(adoption, stored));
    }

    pub fn store_budgets(&self, budgets: &Budgets) {
        self.report_on_budgets(budgets.store(&self.home));
    }

    /// Only at the start, so that no edit can add to a budget while the broker runs.
    fn read_budgets(&self) {
        let read = Budgets::load(&self.home)
            .map(|budgets| _ = self.engine.handle(Event::SetBudgets(budgets)));
        self.report_on_budgets(read);
    }

    fn report_on_budgets(&self, outcome: Result<(), String>) {
        let advice = |cause| format!("{cause}. Delete it, which costs one hold for each project");
        self.engine.report(Problem::Budgets, outcome.err().map(advice));
    }

    fn read_adoptions(&mut self) {
        self.adoptions_stamp = stamp(&self.home.adoptions_file());
        let read = Adoptions::load(&self.home)
            .map(|adoptions| self.engine.handle(Event::SetAdoptions(adoptions)));
        let problem = read
            .err()
            .map(|mistake| format!("{mistake}. Until it is fixed, it adopts nothing new"));
        self.engine.report(Problem::Adoptions, problem);
    }

    fn read_policy(&mut self) {
        let file = self.home.policy_file();
        self.policy_stamp = stamp(&file);
        let problem = match Policy::load(&file) {
            Ok(policy) => {
                self.has_policy = true;
                self.engine.handle(Event::SetPolicy(policy));
                None
            }
            Err(mistake) if self.has_policy => {
                Some(format!("{mistake}. The old rules stay in use"))
            }
            Err(mistake) => {
                self.engine.handle(Event::SetPolicy(Policy::unreadable()));
                Some(format!("{mistake}. Until it is fixed, devices can only be read and stopped"))
            }
        };
        self.engine.report(Problem::Policy, problem);
    }
}
