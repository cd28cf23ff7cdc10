/// One test for each name, with a script on each line.
macro_rules! timelines {
    ($($name:ident: $scripts:literal)*) => { $(#[test] fn $name() { super::script::check($scripts) })* };
}

mod appliances;
mod buddy;
mod budgets;
mod device_promises;
mod devices;
mod fitted;
mod gadget;
mod garage;
mod grants;
mod leases;
mod octaves;
mod promises;
mod script;
mod timelines;
