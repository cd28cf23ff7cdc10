//! A Buddy over Bluetooth LE, through its Nordic UART service. The OS does the pairing.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use btleplug::api::{BDAddr, Central, CentralState, Manager as _, Peripheral as _};
use btleplug::api::{ScanFilter, WriteType};
use btleplug::platform::{Adapter, Manager, Peripheral};
use futures_util::StreamExt;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::{Lines, Outgoing};
use crate::machine::{LinkInfo, Transport};

const SERVICE: Uuid = Uuid::from_u128(0x6e400001_b5a3_f393_e0a9_e50e24dcca9e);
const TO_BUDDY: Uuid = Uuid::from_u128(0x6e400002_b5a3_f393_e0a9_e50e24dcca9e);
const FROM_BUDDY: Uuid = Uuid::from_u128(0x6e400003_b5a3_f393_e0a9_e50e24dcca9e);
const NAME_PREFIX: &str = "Claude";

const LOOK_EVERY: Duration = Duration::from_secs(1);
const LOOKS: u32 = 20;
/// Before the first one is pinned, a second must have had time to show itself.
const LOOKS_BEFORE_PINNING: u32 = 3;
const ATT_HEADER: usize = 3;
const CHUNK_RANGE: (usize, usize) = (20, 180);

/// `connected` is for [`hang_up`], since this may be dropped at any point.
pub(super) async fn serve(
    pinned: Option<&str>,
    outgoing: Outgoing,
    connected: &mut Option<Peripheral>,
) -> Result<Infallible> {
    let adapter = adapter().await?;
    let buddy = connected.insert(find(&adapter, pinned).await?);
    let unpaired = |error: btleplug::Error| {
        let fix = "bring it near, and pair it in the system's Bluetooth settings";
        anyhow!("cannot connect to the Buddy: {error}; {fix}")
    };
    if !buddy.is_connected().await.map_err(unpaired)? {
        buddy.connect().await.map_err(unpaired)?;
    }
    buddy.discover_services().await.map_err(unpaired)?;
    let characteristic = |uuid| {
        let mut all = buddy.characteristics().into_iter();
        all.find(|found| (found.service_uuid, found.uuid) == (SERVICE, uuid))
            .ok_or_else(|| unpaired(btleplug::Error::NoSuchCharacteristic))
    };
    let (to_buddy, from_buddy) = (characteristic(TO_BUDDY)?, characteristic(FROM_BUDDY)?);
    let mut notifications = buddy.notifications().await.map_err(unpaired)?;
    buddy.subscribe(&from_buddy).await.map_err(unpaired)?;

    let chunk = usize::from(buddy.mtu()).saturating_sub(ATT_HEADER);
    let write = async |bytes: &[u8]| {
        for chunk in bytes.chunks(chunk.clamp(CHUNK_RANGE.0, CHUNK_RANGE.1)) {
            // With a response, so that "delivered" is true and its buffer cannot overflow.
            buddy.write(&to_buddy, chunk, WriteType::WithResponse).await?;
        }
        Ok(())
    };
    // A Buddy refuses this until it is paired, so pairing is over by the time it returns.
    buddy.write(&to_buddy, b"\n", WriteType::WithResponse).await.map_err(unpaired)?;
    let address = Some(address(buddy));
    let info = LinkInfo { transport: Transport::Bluetooth, address, verified: is_paired(buddy) };

    let read = async {
        let mut lines = Lines::default();
        while let Some(notification) = notifications.next().await {
            if notification.uuid == FROM_BUDDY {
                lines.pass_on(&notification.value);
            }
        }
    };
    let stays_connected = async {
        while buddy.is_connected().await.unwrap_or(false) {
            sleep(LOOK_EVERY).await;
        }
    };
    tokio::select! {
        _ = outgoing.deliver(info, write) => {}
        () = read => {}
        () = stays_connected => {}
    }
    bail!("lost the Buddy's Bluetooth link; turn it on, and bring it near")
}

/// A Buddy that is left connected does not advertise, and so is not found again.
pub(super) async fn hang_up(connected: Option<Peripheral>) {
    if let Some(buddy) = connected {
        let _ = timeout(LOOK_EVERY, buddy.disconnect()).await;
    }
}

async fn adapter() -> Result<Adapter> {
    let adapters = async { Manager::new().await?.adapters().await }.await.map_err(unavailable)?;
    let mut adapters = Vec::from_iter(adapters.into_iter().map(|adapter| (String::new(), adapter)));
    for (name, adapter) in &mut adapters {
        *name = adapter.adapter_info().await.unwrap_or_default();
    }
    // BlueZ lists them in any order, and a pairing belongs to one of them.
    adapters.sort_by(|a, b| a.0.cmp(&b.0));
    for (_, adapter) in adapters {
        if !matches!(adapter.adapter_state().await, Ok(CentralState::PoweredOff)) {
            return Ok(adapter);
        }
    }
    bail!("Bluetooth is off or has no adapter; turn it on, or use the Buddy's USB cable")
}

fn unavailable(error: btleplug::Error) -> anyhow::Error {
    anyhow!(
        "cannot use Bluetooth: {error}; start it and allow its use, or use the Buddy's USB cable"
    )
}

async fn find(adapter: &Adapter, pinned: Option<&str>) -> Result<Peripheral> {
    adapter.start_scan(ScanFilter { services: vec![SERVICE] }).await.map_err(unavailable)?;
    let mut found = Vec::new();
    for look in 1..=LOOKS {
        sleep(LOOK_EVERY).await;
        found.clear();
        for device in adapter.peripherals().await.map_err(unavailable)? {
            if is_wanted(&device, pinned).await {
                found.push(device);
            }
        }
        if !found.is_empty() && (pinned.is_some() || look >= LOOKS_BEFORE_PINNING) {
            break;
        }
    }
    let _ = adapter.stop_scan().await;
    match (found.pop(), pinned) {
        (Some(buddy), _) if found.is_empty() => Ok(buddy),
        (Some(_), _) => {
            bail!("several Buddies are in range; turn the others off until yours is pinned")
        }
        (None, None) => {
            bail!("no Buddy is in range; turn it on, and disconnect Claude Desktop from it")
        }
        (None, Some(pinned)) => bail!(
            "the pinned Buddy ({pinned}) is not in range; turn it on, or delete buddy.json in the \
             console's home folder to use another"
        ),
    }
}

async fn is_wanted(device: &Peripheral, pinned: Option<&str>) -> bool {
    if let Some(pinned) = pinned {
        return address(device) == pinned;
    }
    let Ok(Some(seen)) = device.properties().await else { return false };
    let names = [seen.advertisement_name, seen.local_name];
    // The OS also lists devices that it only remembers.
    (seen.rssi.is_some() || device.is_connected().await.unwrap_or(false))
        && seen.services.contains(&SERVICE)
        && names.iter().flatten().any(|name| name.starts_with(NAME_PREFIX))
}

/// macOS hides addresses, and has an id of its own for each device.
fn address(device: &Peripheral) -> String {
    match device.address() {
        hidden if hidden == BDAddr::default() => device.id().to_string(),
        address => address.to_string(),
    }
}

/// btleplug does not tell, so this asks BlueZ. Otherwise there is only the Buddy's own word.
#[cfg(target_os = "linux")]
fn is_paired(buddy: &Peripheral) -> Option<bool> {
    use dbus::blocking::Connection;
    use dbus::blocking::stdintf::org_freedesktop_dbus::Properties;

    let ask = || {
        let path = dbus::Path::new(format!("/org/bluez/{}", buddy.id())).ok()?;
        let bus = Connection::new_system().ok()?;
        let device = bus.with_proxy("org.bluez", path, Duration::from_secs(5));
        device.get("org.bluez.Device1", "Paired").ok()
    };
    Some(ask().unwrap_or(false))
}

#[cfg(not(target_os = "linux"))]
fn is_paired(_: &Peripheral) -> Option<bool> {
    None
}
