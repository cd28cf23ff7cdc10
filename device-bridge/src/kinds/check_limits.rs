//! What `device-bridge check` may do to a device. It bypasses the broker, so it has to heed the
//! emergency stop by itself.

use protocol::client::{Client, Error};
use protocol::{Endpoint, Home};
use support::bridges::PROGRAM;
use support::latch;

pub struct CheckLimits {
    pub may_move: bool,
    /// Whether the person's emergency stop is latched right now.
    pub console_is_stopped: Box<dyn Fn() -> bool>,
}

impl CheckLimits {
    pub fn new(home: &Home, endpoint: &Endpoint, may_move: bool) -> Self {
        let (home, endpoint) = (home.clone(), endpoint.clone());
        let console_is_stopped =
            Box::new(move || latch::is_set(&home) || broker_is_stopped(&endpoint));
        Self { may_move, console_is_stopped }
    }
}

/// A broker that cannot say counts as stopped. Only a local one can be known not to run.
fn broker_is_stopped(endpoint: &Endpoint) -> bool {
    match Client::connect(endpoint, PROGRAM).and_then(|mut client| client.status()) {
        Ok(status) => status.estop,
        Err(Error::NoBroker(_)) => !matches!(endpoint, Endpoint::Local(_)),
        Err(_) => true,
    }
}
