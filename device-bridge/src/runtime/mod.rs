//! What every kind of device shares.
//!
//! - [`broker`] keeps the connection to the broker, and halts the devices when that is lost or the
//!   bridge ends. Its [`ledger`] remembers what a new broker must be told.
//! - [`link`] is the pair of queues between that connection and the kind.
//! - [`device_loop`] connects to the device, and gives the kind its commands.
//! - [`address_lock`] keeps a second bridge away from the same device.
//!
//! All of it runs in one task. So a stop that is read from the broker's socket is written to the
//! device in the same poll, with no thread to wake, and nothing here or in a kind may block.

mod address_lock;
mod broker;
mod device_loop;
mod ledger;
mod link;

use std::convert::Infallible;
use std::pin::pin;

use protocol::Endpoint;

pub use self::address_lock::AddressLock;
use self::broker::BrokerConnection;
pub use self::device_loop::{Driver, drive, stop_patience};
pub use self::link::{Event, Link};
use crate::os;

/// How many devices a kind has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Serves {
    /// The bridge ends if the broker refuses its device.
    One,
    /// Devices come and go, so the bridge goes on when the broker refuses one.
    Many,
}

/// Runs the kind that `serve` starts, until the bridge is told to end or loses its `lock`.
pub async fn run<Kind>(
    endpoint: &Endpoint,
    mut lock: AddressLock,
    serves: Serves,
    serve: impl FnOnce(Link) -> Kind,
) -> anyhow::Result<()>
where
    Kind: Future<Output = anyhow::Result<Infallible>>,
{
    let told_to_end = os::told_to_end()?;
    let (link, runtime_end) = link::pair();
    let mut connection = BrokerConnection::new(endpoint, runtime_end, serves);
    let mut kind = pin!(serve(link));

    let until_the_end = async {
        let outcome = tokio::select! {
            biased;
            refusal = connection.stay_connected() => Err(refusal),
            () = told_to_end => Ok(()),
            outcome = lock.until_over() => outcome,
        };
        connection.close().await;
        outcome
    };
    // The broker's connection is polled first. After a freeze or a sleep, the kind then gets its
    // halt before it acts on any timer of its own.
    tokio::select! {
        biased;
        outcome = until_the_end => outcome,
        mistake = &mut kind => mistake.map(|never| match never {}),
    }
}
