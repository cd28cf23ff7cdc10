mod promises;
mod script;
mod timelines;
