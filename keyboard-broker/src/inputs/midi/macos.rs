//! macOS: ports come from CoreMIDI, and what they claim to be is checked against IOKit.
#![allow(unsafe_code)]

use std::sync::{Once, mpsc};
use std::thread;
use std::time::Duration;

use core_foundation::base::TCFType;
use core_foundation::runloop::CFRunLoop;
use core_foundation::string::CFString;
use coremidi_sys::{
    MIDIEndpointGetEntity, MIDIEntityGetDevice, MIDIGetNumberOfSources, MIDIGetSource,
};
use coremidi_sys::{MIDIObjectGetIntegerProperty, MIDIObjectGetStringProperty, MIDIObjectRef};
use coremidi_sys::{kMIDIPropertyDriverOwner, kMIDIPropertyUniqueID};
use nusb::MaybeFuture;
use profiles::UsbId;

use super::identity::{Claim, UsbDevice, confirm};
pub(super) use super::shared::open;
use super::{Port, shared};

pub(super) use list_ports as list_shared_ports;

const RUN_LOOP_RETRY: Duration = Duration::from_millis(250);

pub(super) fn list_ports() -> Vec<Port> {
    follow_hot_plugs();
    // SAFETY: these take no pointers, and an index that has gone stale gives 0.
    let sources = unsafe {
        (0..MIDIGetNumberOfSources()).map(|index| MIDIGetSource(index)).collect::<Vec<_>>()
    };
    let claims: Vec<Claim> = sources.into_iter().filter_map(claim).collect();
    let devices = if claims.is_empty() { Vec::new() } else { usb_devices() };
    let identified = |port: Port| match confirm(&port.path, &claims, &devices) {
        Some(device) => {
            Port { usb: Some(device.id), instance: device.registry_entry.to_string(), ..port }
        }
        None => port,
    };
    shared::list().into_iter().map(identified).collect()
}

/// CoreMIDI updates its lists only on the run loop of the thread that made the first client.
fn follow_hot_plugs() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let (making, made) = mpsc::channel::<()>();
        thread::spawn(move || {
            let _first_client = midir::MidiInput::new(shared::CLIENT_NAME);
            drop(making);
            loop {
                // It returns at once while the loop has nothing to wait for.
                CFRunLoop::run_current();
                thread::sleep(RUN_LOOP_RETRY);
            }
        });
        let _ = made.recv();
    });
}

/// What a source says of its USB device. A program's virtual source has no entity, and so no claim.
fn claim(source: MIDIObjectRef) -> Option<Claim> {
    let (mut entity, mut device) = (0, 0);
    // SAFETY: each call writes one reference, and fails cleanly for one that is not valid.
    let found = unsafe {
        MIDIEndpointGetEntity(source, &mut entity) == 0
            && MIDIEntityGetDevice(entity, &mut device) == 0
    };
    if !found || device == 0 {
        return None;
    }
    // SAFETY: these are CoreMIDI's own constants, which live as long as the process.
    let [unique_id, driver_owner] = unsafe {
        [kMIDIPropertyUniqueID, kMIDIPropertyDriverOwner]
            .map(|key| CFString::wrap_under_get_rule(key))
    };
    Some(Claim {
        // As midir writes a port's id.
        port: number(source, &unique_id)?.to_string(),
        device,
        driver: text(device, &driver_owner)?,
        location: number(device, &"USBLocationID".into())?,
        vendor_product: number(device, &"USBVendorProduct".into()),
    })
}

fn number(object: MIDIObjectRef, key: &CFString) -> Option<u32> {
    let mut value = 0;
    // SAFETY: the key and the value outlive the call.
    let status =
        unsafe { MIDIObjectGetIntegerProperty(object, key.as_concrete_TypeRef(), &mut value) };
    (status == 0).then_some(value.cast_unsigned())
}

fn text(object: MIDIObjectRef, key: &CFString) -> Option<String> {
    let mut value = std::ptr::null();
    // SAFETY: the key and the value outlive the call. On success the string is ours to release.
    unsafe {
        let status = MIDIObjectGetStringProperty(object, key.as_concrete_TypeRef(), &mut value);
        (status == 0 && !value.is_null())
            .then(|| CFString::wrap_under_create_rule(value).to_string())
    }
}

/// From the kernel's registry, which programs cannot write to.
fn usb_devices() -> Vec<UsbDevice> {
    let describe = |device: nusb::DeviceInfo| UsbDevice {
        id: UsbId { vendor: device.vendor_id(), product: device.product_id() },
        location: device.location_id(),
        registry_entry: device.registry_entry_id(),
    };
    nusb::list_devices().wait().into_iter().flatten().map(describe).collect()
}
