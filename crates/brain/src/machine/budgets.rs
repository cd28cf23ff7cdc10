//! How much one run may do.

use std::time::Duration;

use clap::value_parser;

use super::Time;

#[derive(Debug, Clone, Copy, clap::Args)]
pub struct Budgets {
    /// The most drives, servo moves and LED changes
    #[arg(long, value_name = "N", default_value_t = Self::default().max_actions)]
    pub max_actions: u32,
    /// The most replies from the model, the plan included
    #[arg(long, value_name = "N", default_value_t = Self::default().max_model_calls)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_model_calls: u32,
    /// The most time, not counting waits for you
    #[arg(long, value_name = "SECS", default_value_t = Self::default().max_seconds)]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub max_seconds: u32,
}

impl Default for Budgets {
    fn default() -> Self {
        Self { max_actions: 6, max_model_calls: 12, max_seconds: 120 }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Spent {
    pub actions: u32,
    pub model_calls: u32,
    /// Calls that were outside the limits.
    pub refused_calls: u32,
    /// On questions that have been answered.
    pub waiting: Duration,
}

impl Budgets {
    pub(super) fn time_is_up_at(&self, spent: &Spent) -> Time {
        Duration::from_secs(self.max_seconds.into()) + spent.waiting
    }
}
