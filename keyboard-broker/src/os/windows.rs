#![allow(unsafe_code)]

use std::fs::File;
use std::os::windows::io::{AsRawHandle, FromRawHandle, IntoRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{io, ptr, thread};

use support::daemon;
use widestring::U16CString;
use windows_sys::Win32::Devices::Communication::{COMMTIMEOUTS, SetCommTimeouts};
use windows_sys::Win32::System::Console::{FreeConsole, STD_ERROR_HANDLE, SetStdHandle};
use windows_sys::Win32::System::Threading::{
    CreateEventW, EVENT_MODIFY_STATE, INFINITE, OpenEventW, SetEvent, WaitForSingleObject,
};

/// Windows cannot: a process's owner may always give itself access to it.
pub fn keep_private() {}

/// Windows has no small limit on handles.
pub fn allow_clients(_count: usize) {}

/// The end to read and the end to write.
pub fn private_pipe() -> io::Result<(io::PipeReader, io::PipeWriter)> {
    io::pipe()
}

/// Runs this program again, with no window.
pub fn own_program() -> io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.creation_flags(windows_sys::Win32::System::Threading::CREATE_NO_WINDOW);
    Ok(command)
}

/// Lets go of the window that a start-up entry opens, and of the starter's folder. Messages go to
/// `log` from then on.
pub fn detach(log: &Path) {
    // SAFETY: it takes nothing, and writing to a console that has gone only fails.
    unsafe { FreeConsole() };
    if let Ok(log) = support::home::private_file().create(true).append(true).open(log) {
        // SAFETY: the handle is open, and is never closed.
        unsafe { SetStdHandle(STD_ERROR_HANDLE, log.into_raw_handle()) };
    }
    daemon::detach();
}

/// Stands in for SIGTERM. Only this user, in this logon session, can set it.
fn end_event(pid: u32) -> U16CString {
    U16CString::from_str_truncate(format!(r"Local\midi-console-end-{pid}"))
}

/// Asks the broker with this process id to end.
pub fn ask_to_end(pid: u32) -> io::Result<()> {
    // SAFETY: the name ends in a NUL, and the handle is new or null.
    let event = unsafe { owned(OpenEventW(EVENT_MODIFY_STATE, 0, end_event(pid).as_ptr())) }?;
    // SAFETY: the handle is an open event.
    match unsafe { SetEvent(event.as_raw_handle()) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Completes when the OS passes on a request to end.
pub fn told_to_end() -> io::Result<impl Future<Output = ()>> {
    let name = end_event(std::process::id());
    // SAFETY: the name ends in a NUL, and the handle is new or null.
    let event = unsafe { owned(CreateEventW(ptr::null(), 1, 0, name.as_ptr())) }?;
    let (tell, told) = tokio::sync::oneshot::channel();
    thread::spawn(move || {
        // SAFETY: this thread owns the event.
        unsafe { WaitForSingleObject(event.as_raw_handle(), INFINITE) };
        tell.send(())
    });
    let signalled = daemon::told_to_end()?;
    Ok(async move {
        tokio::select! {
            _ = told => {}
            () = signalled => {}
        }
    })
}

/// A pipe goes away with its last handle.
pub fn remove_socket(_: &Path) {}

/// Whether a raw input is a device, and not a pipe.
pub fn is_port(path: &Path) -> bool {
    path.to_string_lossy().to_uppercase().starts_with(r"\\.\COM")
}

/// Opens a named pipe or a serial adapter, whose speed is left as it is.
pub fn open_raw_input(path: &Path) -> io::Result<File> {
    if !path.to_string_lossy().starts_with(r"\\.\") {
        return Err(io::Error::other(
            r"it is not a port or a pipe; give one like COM5 or \\.\pipe\keys",
        ));
    }
    let file = File::open(path)?;
    // These values mean "return as soon as there is a byte". By default a read fills its buffer.
    let timeouts = COMMTIMEOUTS {
        ReadIntervalTimeout: u32::MAX,
        ReadTotalTimeoutMultiplier: u32::MAX,
        ReadTotalTimeoutConstant: u32::MAX - 1,
        ..COMMTIMEOUTS::default()
    };
    // SAFETY: both arguments outlive the call, which fails cleanly for a pipe.
    unsafe { SetCommTimeouts(file.as_raw_handle(), &timeouts) };
    Ok(file)
}

/// Opens a named pipe, a serial adapter, or a file to append to.
pub fn open_raw_output(path: &Path) -> io::Result<File> {
    let is_device = path.to_string_lossy().starts_with(r"\\.\");
    File::options().write(true).create(!is_device).append(!is_device).open(path)
}

/// # Safety
///
/// `handle` must be null, or open and owned by nothing else.
unsafe fn owned(handle: std::os::windows::io::RawHandle) -> io::Result<OwnedHandle> {
    if handle.is_null() {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
