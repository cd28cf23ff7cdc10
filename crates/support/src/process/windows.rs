#![allow(unsafe_code)]

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{HANDLE, WAIT_TIMEOUT};
use windows_sys::Win32::System::Threading::{
    OpenProcess, PROCESS_SUSPEND_RESUME, PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, TerminateProcess,
    WaitForSingleObject,
};

// The documented calls take one thread at a time, and so would miss a thread that is starting.
#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtSuspendProcess(process: HANDLE) -> i32;
    fn NtResumeProcess(process: HANDLE) -> i32;
}

pub fn kill(pid: u32) -> io::Result<()> {
    // SAFETY: the handle is an open process.
    act(pid, PROCESS_TERMINATE, |process| unsafe { TerminateProcess(process, 1) } != 0)
}

/// Windows counts these calls, so each takes one [`resume`].
pub fn freeze(pid: u32) -> io::Result<()> {
    // SAFETY: the handle is an open process.
    act(pid, PROCESS_SUSPEND_RESUME, |process| unsafe { NtSuspendProcess(process) } >= 0)
}

pub fn resume(pid: u32) -> io::Result<()> {
    // SAFETY: the handle is an open process.
    act(pid, PROCESS_SUSPEND_RESUME, |process| unsafe { NtResumeProcess(process) } >= 0)
}

pub fn is_running(pid: u32) -> bool {
    // SAFETY: the handle is an open process.
    let wait = |process: OwnedHandle| unsafe { WaitForSingleObject(process.as_raw_handle(), 0) };
    open(pid, PROCESS_SYNCHRONIZE).is_ok_and(|process| wait(process) == WAIT_TIMEOUT)
}

/// A process that has gone needs nothing done to it.
fn act(pid: u32, access: u32, succeeds: impl FnOnce(HANDLE) -> bool) -> io::Result<()> {
    let done = open(pid, access).and_then(|process| {
        succeeds(process.as_raw_handle())
            .then_some(())
            .ok_or(io::ErrorKind::PermissionDenied.into())
    });
    match done {
        // No process has that id any more.
        Err(error) if error.kind() == io::ErrorKind::InvalidInput => Ok(()),
        Err(_) if open(pid, PROCESS_SYNCHRONIZE).is_ok() && !is_running(pid) => Ok(()),
        done => done,
    }
}

fn open(pid: u32, access: u32) -> io::Result<OwnedHandle> {
    // SAFETY: the handle is owned only if the call has made one.
    unsafe {
        let process = OpenProcess(access, 0, pid);
        if process.is_null() {
            return Err(io::Error::last_os_error());
        }
        Ok(OwnedHandle::from_raw_handle(process))
    }
}
