//! A Buddy on its USB cable.

use std::convert::Infallible;
use std::io;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_serial::{ClearBuffer, ErrorKind, SerialPort, SerialPortType, SerialStream};

use super::{Lines, Outgoing};
use crate::machine::{LinkInfo, Transport};

const BAUD: u32 = 115_200;
/// Its UART holds about 256 bytes, and is emptied once for each frame that it draws.
const CHUNK: usize = 64;
const CHUNK_EVERY: Duration = Duration::from_millis(20);

pub(super) async fn serve(port: &str, outgoing: Outgoing) -> Result<Infallible> {
    // The library puts this before a port's name on Windows, even if it is there already.
    let port = port.trim_start_matches(r"\\.\");
    let stream = SerialStream::open(&tokio_serial::new(port, BAUD)).map_err(|error| {
        let fix = match error.kind() {
            ErrorKind::Io(io::ErrorKind::PermissionDenied) if cfg!(target_os = "linux") => {
                "join the port's group, usually dialout, and log in again"
            }
            _ => "plug it in, and close any other program that has the port",
        };
        anyhow!("cannot open the Buddy's port {port}: {error}; {fix}")
    })?;
    let _ = stream.clear(ClearBuffer::Input);
    let address = usb_identity(port);
    let info =
        LinkInfo { transport: Transport::Serial, verified: Some(address.is_some()), address };

    let (mut reader, mut writer) = tokio::io::split(stream);
    let write = async |bytes: &[u8]| {
        for chunk in bytes.chunks(CHUNK) {
            writer.write_all(chunk).await?;
            tokio::time::sleep(CHUNK_EVERY).await;
        }
        Ok(())
    };
    let read = async {
        let (mut lines, mut buffer) = (Lines::default(), [0; 256]);
        while let Ok(count @ 1..) = reader.read(&mut buffer).await {
            lines.pass_on(&buffer[..count]);
        }
    };
    tokio::select! {
        _ = outgoing.deliver(info, write) => {}
        () = read => {}
    }
    Err(anyhow!("lost the Buddy on {port}; plug it in again"))
}

fn usb_identity(port: &str) -> Option<String> {
    let real = |name: &str| match cfg!(windows) {
        true => Some(name.to_uppercase().into()),
        false => Path::new(name).canonicalize().ok(),
    };
    let wanted = real(port)?;
    let ports = tokio_serial::available_ports().ok()?;
    let found = ports.into_iter().find(|port| real(&port.port_name).as_ref() == Some(&wanted))?;
    match found.port_type {
        SerialPortType::UsbPort(usb) => {
            let serial = protocol::text::line(&usb.serial_number.unwrap_or_default(), 100);
            Some(format!("usb:{:04x}:{:04x}:{serial}", usb.vid, usb.pid))
        }
        _ => None,
    }
}
