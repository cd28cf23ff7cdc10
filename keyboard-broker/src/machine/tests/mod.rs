/// One test for each name, with a script on each line.
macro_rules! timelines {
    ($($name:ident: $scripts:literal)*) => { $(#[test] fn $name() { super::script::check($scripts) })* };
}

mod appliances;
mod buddy;
mod budgets;
mod device_promises;
mod devices;
mod fake_bridge;
mod fake_buddy;
mod frozen;
mod grants;
mod leases;
mod mhs;
mod octaves;
mod pads;
mod promises;
mod rules;
mod script;
mod sequences;
mod sessions;
mod timelines;
