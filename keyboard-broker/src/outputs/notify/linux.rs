//! Linux: the desktop's notification service, on the session's D-Bus.

use std::env;
use std::time::Duration;

use anyhow::Result;
use dbus::arg::{PropMap, RefArg, Variant};
use dbus::blocking::{Connection, Proxy};
use dbus::channel::Channel;
use protocol::Risk;

use super::Notice;

const SERVICE: &str = "org.freedesktop.Notifications";
const PATH: &str = "/org/freedesktop/Notifications";
/// Long enough for the bus to start the service.
const PATIENCE: Duration = Duration::from_secs(10);
const NORMAL: u8 = 1;
/// Desktops keep such a notification in view.
const CRITICAL: u8 = 2;

#[derive(Default)]
pub struct Desktop {
    shown: Option<(Connection, u32)>,
}

impl Desktop {
    pub fn show(&mut self, notice: &Notice) -> Result<()> {
        if let Some((bus, id)) = &mut self.shown
            && let Ok(replacement) = notify(bus, *id, notice)
        {
            *id = replacement;
            return Ok(());
        }
        self.withdraw();
        let bus = connect()?;
        let id = notify(&bus, 0, notice)?;
        self.shown = Some((bus, id));
        Ok(())
    }

    pub fn withdraw(&mut self) {
        if let Some((bus, id)) = self.shown.take() {
            close(&bus, id);
        }
    }
}

/// An agent that starts the broker may have stripped the variables that lead to the bus.
fn connect() -> Result<Connection> {
    let address = env::var("DBUS_SESSION_BUS_ADDRESS").unwrap_or_else(|_| {
        let usual = |_| format!("/run/user/{}", rustix::process::getuid().as_raw());
        format!("unix:path={}/bus", env::var("XDG_RUNTIME_DIR").unwrap_or_else(usual))
    });
    let mut channel = Channel::open_private(&address)?;
    channel.register()?;
    Ok(channel.into())
}

fn service(bus: &Connection) -> Proxy<'_, &Connection> {
    bus.with_proxy(SERVICE, PATH, PATIENCE)
}

fn notify(bus: &Connection, replaces: u32, notice: &Notice) -> Result<u32> {
    let (abilities,): (Vec<String>,) = service(bus).method_call(SERVICE, "GetCapabilities", ())?;
    // A title is never markup.
    let body = match abilities.iter().any(|ability| ability == "body-markup") {
        true => notice.body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        false => notice.body.clone(),
    };
    let urgency = if notice.risk == Risk::Dangerous { CRITICAL } else { NORMAL };
    let hints = PropMap::from([hint("urgency", urgency), hint("suppress-sound", true)]);
    let no_actions = Vec::<String>::new();
    // So that it goes away even if the broker is killed. Zero would mean never.
    let expiry = i32::try_from(notice.time_left.as_millis()).unwrap_or(i32::MAX).max(1);
    let (app, icon) = ("midi-console", "dialog-question");
    let arguments = (app, replaces, icon, &notice.title, body, no_actions, hints, expiry);
    let (id,) = service(bus).method_call(SERVICE, "Notify", arguments)?;
    Ok(id)
}

fn hint(name: &str, value: impl RefArg + 'static) -> (String, Variant<Box<dyn RefArg>>) {
    (name.to_owned(), Variant(Box::new(value)))
}

/// This fails when the person has already dismissed it.
fn close(bus: &Connection, id: u32) {
    let _: Result<(), _> = service(bus).method_call(SERVICE, "CloseNotification", (id,));
}
