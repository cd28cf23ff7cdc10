//! Replies to the agent when memory runs out. Rust would abort, and has no stable hook for that.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

use crate::failsafe;

/// The system's allocator, except that a failure ends in a reply.
pub struct Allocator;

fn or_give_up(memory: *mut u8) -> *mut u8 {
    if memory.is_null() {
        failsafe::give_up("it is out of memory");
    }
    memory
}

// SAFETY: each call goes to `System` unchanged, and `give_up` exits without unwinding.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        or_give_up(unsafe { System.alloc(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        or_give_up(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}
