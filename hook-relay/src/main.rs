//! The program that an agent's hooks run.

#[global_allocator]
static ALLOCATOR: hook_relay::Allocator = hook_relay::Allocator;

fn main() {
    hook_relay::run();
}
