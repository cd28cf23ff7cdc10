//! WinMM's MIDI calls. midir is not used here: it aborts on a driver that has no device interface.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;
use std::{ptr, thread};

use widestring::U16CString;
use windows_sys::Win32::Media::Audio::{
    CALLBACK_FUNCTION, CALLBACK_NULL, HMIDIIN, HMIDIOUT, MIDIERR_STILLPLAYING, MIDIHDR,
    MIDIINCAPSW, MIDIOUTCAPSW, midiInClose, midiInGetDevCapsW, midiInGetNumDevs, midiInMessage,
    midiInOpen, midiInReset, midiInStart, midiOutClose, midiOutGetDevCapsW, midiOutGetNumDevs,
    midiOutLongMsg, midiOutMessage, midiOutOpen, midiOutPrepareHeader, midiOutShortMsg,
    midiOutUnprepareHeader,
};
use windows_sys::Win32::Media::{MM_MIM_DATA, MMSYSERR_ALLOCATED, MMSYSERR_NOERROR};

use crate::inputs::midi::{OpenError, Receiver};

/// From `mmddk.h`.
const DRV_QUERYDEVICEINTERFACE: u32 = 0x80C;
const DRV_QUERYDEVICEINTERFACESIZE: u32 = 0x80D;
const START_OF_SYSEX: u8 = 0xF0;
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);
const SYSEX_POLL: Duration = Duration::from_millis(1);

#[derive(Debug, Clone, Copy)]
pub(super) enum Way {
    In,
    Out,
}

impl Way {
    pub fn count(self) -> u32 {
        // SAFETY: these take nothing.
        unsafe {
            match self {
                Self::In => midiInGetNumDevs(),
                Self::Out => midiOutGetNumDevs(),
            }
        }
    }

    pub fn name(self, number: u32) -> Option<String> {
        let (mut input, mut output) = (MIDIINCAPSW::default(), MIDIOUTCAPSW::default());
        let (input_size, output_size) = (size_of_val(&input) as u32, size_of_val(&output) as u32);
        // SAFETY: each call fills a structure of the size that it is told.
        let (result, name) = unsafe {
            match self {
                Self::In => {
                    (midiInGetDevCapsW(number as usize, &mut input, input_size), input.szPname)
                }
                Self::Out => {
                    (midiOutGetDevCapsW(number as usize, &mut output, output_size), output.szPname)
                }
            }
        };
        (result == MMSYSERR_NOERROR).then(|| U16CString::from_vec_truncate(name).to_string_lossy())
    }

    /// The path of the device behind a port. A maker's own driver may have none.
    pub fn interface(self, number: u32) -> Option<String> {
        let ask = |message, first: usize, second: usize| {
            // These two questions take a port's number in place of a handle.
            let port = ptr::without_provenance_mut(number as usize);
            // SAFETY: both callers below give the address of as many bytes as the message writes.
            let result = unsafe {
                match self {
                    Self::In => midiInMessage(port, message, first, second),
                    Self::Out => midiOutMessage(port, message, first, second),
                }
            };
            (result == MMSYSERR_NOERROR).then_some(())
        };
        let mut bytes = 0_u32;
        ask(DRV_QUERYDEVICEINTERFACESIZE, (&raw mut bytes).expose_provenance(), 0)?;
        let mut path = vec![0_u16; bytes as usize / 2 + 1];
        ask(DRV_QUERYDEVICEINTERFACE, path.as_mut_ptr().expose_provenance(), bytes as usize)?;
        Some(U16CString::from_vec_truncate(path).to_string_lossy()).filter(|path| !path.is_empty())
    }
}

type Slot = Mutex<Option<Box<dyn Receiver>>>;

/// No SysEx buffer is given to it, so only short messages arrive.
pub(super) struct Input {
    handle: HMIDIIN,
    /// It is never freed, since a driver that hangs while closing may still call back.
    slot: &'static Slot,
}

impl Input {
    pub fn open(number: u32, receiver: Box<dyn Receiver>) -> Result<Self, OpenError> {
        let slot = Box::new(Mutex::new(Some(receiver)));
        let (mut handle, address) =
            (ptr::null_mut(), ptr::from_ref::<Slot>(&slot).expose_provenance());
        // SAFETY: `deliver` has the signature of a `MidiInProc`, and its slot outlives the port.
        check(unsafe {
            midiInOpen(
                &mut handle,
                number,
                deliver as *const () as usize,
                address,
                CALLBACK_FUNCTION,
            )
        })?;
        let input = Self { handle, slot: Box::leak(slot) };
        // SAFETY: the handle is open.
        check(unsafe { midiInStart(handle) }).map(|()| input)
    }
}

extern "system" fn deliver(_: HMIDIIN, message: u32, slot: usize, packed: usize, _time: usize) {
    if message != MM_MIM_DATA {
        return;
    }
    let bytes = (packed as u32).to_le_bytes();
    let length = match bytes[0] {
        0xC0..=0xDF | 0xF1 | 0xF3 => 2,
        ..=0xEF | 0xF2 => 3,
        _ => 1,
    };
    // SAFETY: it is the address that `Input::open` gave, of a slot that is never freed.
    let slot = unsafe { &*ptr::with_exposed_provenance::<Slot>(slot) };
    if let Some(receiver) = slot.lock().unwrap_or_else(PoisonError::into_inner).as_mut() {
        receiver.bytes(&bytes[..length]);
    }
}

impl Drop for Input {
    /// Some drivers never return from closing an unplugged port, so that is left to a thread.
    fn drop(&mut self) {
        self.slot.lock().unwrap_or_else(PoisonError::into_inner).take();
        let ((closing, closed), handle) = (mpsc::channel::<()>(), self.handle.expose_provenance());
        thread::spawn(move || {
            let handle = ptr::with_exposed_provenance_mut(handle);
            // SAFETY: the handle is open, and nothing else has it now.
            unsafe { (midiInReset(handle), midiInClose(handle)) };
            drop(closing);
        });
        let _ = closed.recv_timeout(CLOSE_TIMEOUT);
    }
}

pub(super) struct Output(HMIDIOUT);

// SAFETY: WinMM's handles belong to the process, not to a thread.
unsafe impl Send for Output {}

impl Output {
    pub fn open(number: u32) -> Result<Self, OpenError> {
        let mut handle = ptr::null_mut();
        // SAFETY: it writes one handle, and calls nothing back.
        check(unsafe { midiOutOpen(&mut handle, number, 0, 0, CALLBACK_NULL) })
            .map(|()| Self(handle))
    }

    fn send_long(&self, mut message: Vec<u8>) -> Result<(), OpenError> {
        let size = size_of::<MIDIHDR>() as u32;
        let (data, length) = (message.as_mut_ptr(), message.len() as u32);
        let mut header = MIDIHDR { lpData: data, dwBufferLength: length, ..MIDIHDR::default() };
        // SAFETY: the header and the message outlive the driver's use of them, which the loop waits for.
        unsafe {
            check(midiOutPrepareHeader(self.0, &mut header, size))?;
            let sent = midiOutLongMsg(self.0, &header, size);
            while midiOutUnprepareHeader(self.0, &mut header, size) == MIDIERR_STILLPLAYING {
                thread::sleep(SYSEX_POLL);
            }
            check(sent)
        }
    }
}

impl Write for Output {
    fn write(&mut self, message: &[u8]) -> io::Result<usize> {
        let sent = if message.first() == Some(&START_OF_SYSEX) {
            self.send_long(message.to_vec())
        } else {
            let packed =
                message.iter().take(3).rfold(0, |packed, &byte| packed << 8 | u32::from(byte));
            // SAFETY: the handle is open.
            check(unsafe { midiOutShortMsg(self.0, packed) })
        };
        sent.map(|()| message.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        // SAFETY: the handle is open, and no message is under way.
        unsafe { midiOutClose(self.0) };
    }
}

fn check(result: u32) -> Result<(), OpenError> {
    match result {
        MMSYSERR_NOERROR => Ok(()),
        // Windows does not say which program has it.
        MMSYSERR_ALLOCATED => Err(OpenError::Busy(None)),
        error => Err(OpenError::Other(format!("WinMM error {error}"))),
    }
}
