//! The program that an agent's hooks run.
#![cfg_attr(all(target_os = "linux", target_env = "gnu", not(test)), no_main)]

#[global_allocator]
static ALLOCATOR: hook_relay::Allocator = hook_relay::Allocator;

#[cfg(not(all(target_os = "linux", target_env = "gnu", not(test))))]
fn main() {
    hook_relay::run();
}

/// Called by glibc in place of Rust's own start-up, which reads `/proc/self/maps` and gives each
/// thread a second stack, only to word a stack overflow. An agent would wait for that at every call.
#[cfg(all(target_os = "linux", target_env = "gnu", not(test)))]
#[allow(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    // SAFETY: neither call takes a pointer, and no other thread runs yet.
    unsafe {
        // Rust would have done this: a closed pipe must not end the relay before it has replied.
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        // The watchdog's thread only sleeps, so mapping a heap of its own is wasted time.
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
    hook_relay::run();
    std::process::exit(0)
}
