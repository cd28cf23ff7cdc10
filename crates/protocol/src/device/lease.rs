//! Having a device to oneself, for a client that must know exactly what was sent to it.
//!
//! While a device is leased, other clients can only read it and stop it. The holder's orders carry
//! the [`Lease::fence`]. Each is put to the person, even where the policy says `free`, and after the
//! yes it waits for the holder's go-ahead.

use std::time::Duration;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::{Origin, RequestId};

/// One client's hold on a device. It ends with its connection, and with anyone else's stop.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Lease {
    /// The device's id.
    pub device: String,
    /// Who holds it.
    pub origin: Origin,
    /// Greater than that of every earlier lease from this broker.
    pub fence: u64,
}

impl Lease {
    /// How long a lease lasts from its last renewal.
    pub const TERM: Duration = Duration::from_secs(10);
    /// How long an approved order waits for its go-ahead.
    pub const GO_WITHIN: Duration = Duration::from_secs(2);
}

/// Says that a request's outcome is in the audit log. Clients that have had a lease get these.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Receipt {
    /// The request, or the order's `job`.
    pub id: RequestId,
    /// The entry's hash, unless it could not be written.
    pub hash: Option<String>,
}
