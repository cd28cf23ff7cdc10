//! Hardware behind the console: what a device offers, what a client may order, and how that ends.
//!
//! Every order takes one path in the broker: check, ask, record, send.

pub mod bridge;
pub(crate) mod condition;
mod description;
mod field;
mod lease;
mod listing;
mod order;
mod parameter;
mod report;
mod sensing;
mod watch;

pub use description::{Action, Budget, Description, Detail, StopAction, Tier};
pub use field::{Field, Shortcut};
pub use lease::{Lease, Receipt};
pub use listing::{Page, Search};
pub use order::{DeviceRequest, JobControl, Order, Step, StopVerb};
pub use parameter::{Kind, Narrowing, Parameter};
pub use report::{Halted, JobStatus, Reason, Report};
pub use sensing::{Health, Item, Picture, Place, Position, Source, Trust, Vitals};
pub use watch::{Comparison, Condition, News, Watch};

/// Arguments, or a device's state, by name.
pub type Values = serde_json::Map<String, serde_json::Value>;

/// The most devices that a broker takes.
pub const MAX_DEVICES: usize = 20_000;

/// The most devices in the status, or on a [`Page`].
pub const MAX_LISTED: usize = 256;

/// Why `name` cannot name a device, an action, a parameter or a state field, if it cannot.
///
/// Names go into questions as they are, so they have no room for words or control characters.
pub fn name_mistake(name: &str) -> Option<String> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
    (!(1..=64).contains(&name.len()) || !name.bytes().all(is_plain)).then(|| {
        let name = crate::text::line(name, 100);
        format!("\"{name}\" is not a name; use 1 to 64 ASCII letters, digits, `_`, `-` and `.`")
    })
}
