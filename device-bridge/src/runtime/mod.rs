//! What every kind of device gets for nothing: the connection to the broker, halts when that is
//! lost or the bridge ends, and one bridge for one address.
//!
//! A kind is an async function that serves a [`Link`]. It shares one task with the connection, so
//! a stop reaches it with no thread to wake, and it must never block.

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
pub use self::link::Link;
use crate::os;

/// How many devices a kind has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Serves {
    /// The bridge ends if the broker refuses it.
    One,
    /// They come and go, so the next may well be taken.
    Many,
}

/// Runs the kind that `serve` starts, until the bridge is told to end or loses its `lease`.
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
    // In this order, the kind hears of a silence before it acts on any timer of its own.
    tokio::select! {
        biased;
        outcome = until_the_end => outcome,
        mistake = &mut kind => mistake.map(|never| match never {}),
    }
}
