//! The relay starts once for every tool call, so it is linked to load quickly.

use std::env;

fn main() {
    let target = ["CARGO_CFG_TARGET_OS", "CARGO_CFG_TARGET_ENV"].map(|name| env::var(name).ok());
    if target == [Some("linux".into()), Some("gnu".into())] {
        // With the unwinder linked in, the linker drops libgcc_s.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
        // At a fixed address, the loader need not rewrite and so copy 30 pages of pointers. The
        // stack, the heap and libc stay at random ones.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // Scattered, the code of an ordinary call takes thirty more page faults. Linkers that
        // people choose, such as mold and gold, cannot read the script that gathers it.
        let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
        let is_chosen = ["RUSTC_LINKER", "MOLD_PATH"].map(env::var_os).iter().any(Option::is_some);
        if !is_chosen && !flags.contains("link") {
            println!("cargo::rustc-link-arg-bins=-T{}/hot-code.ld", env!("CARGO_MANIFEST_DIR"));
        }
    }
    println!("cargo::rerun-if-changed=hot-code.ld");
    println!("cargo::rerun-if-changed=build.rs");
}
