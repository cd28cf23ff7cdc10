//! Tells the clients that want it the hash of each audit entry about their requests.

use std::collections::{HashMap, HashSet};

use protocol::device::Receipt;
use protocol::{RequestId, ServerMessage};

use crate::machine::{ClientId, Effect, Ticket};

#[derive(Debug, Default)]
pub(super) struct Receipts {
    subscribers: HashSet<ClientId>,
    owed: HashMap<Ticket, (ClientId, RequestId)>,
}

impl Receipts {
    pub fn subscribe(&mut self, client: ClientId) {
        self.subscribers.insert(client);
    }

    pub fn forget(&mut self, client: ClientId) {
        self.subscribers.remove(&client);
    }

    pub fn are_wanted_by(&self, client: ClientId) -> bool {
        self.subscribers.contains(&client)
    }

    pub fn owe(&mut self, ticket: Ticket, client: ClientId, id: RequestId) {
        if self.are_wanted_by(client) {
            self.owed.insert(ticket, (client, id));
        }
    }

    pub fn give(&mut self, ticket: Ticket, hash: Option<String>) -> Option<Effect> {
        let (client, id) = self.owed.remove(&ticket)?;
        let receipt = Receipt::default().with_id(id).with_hash(hash);
        Some(Effect::Tell(client, ServerMessage::Receipt(receipt)))
    }
}
