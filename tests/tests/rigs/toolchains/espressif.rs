//! The real esptool, as far as its call to a chip that is not there. ESP-IDF is a stand-in.

use std::fs::File;
use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use end_to_end::rigs::installed;
use end_to_end::{Console, pty, wait_until};

use super::{Quiet, project, script, text, write};

/// Leaves what ESP-IDF 5 leaves for esptool.
const IDF: &str = r#"cd "$4" && mkdir -p bootloader && echo boot >bootloader/bootloader.bin &&
echo app >app.bin && printf '%s\n' '--flash_mode dio --flash_freq 80m --flash_size 2MB' \
  '0x0 bootloader/bootloader.bin' '0x10000 app.bin' >flash_args"#;

/// Whether the frame by which esptool greets a chip's ROM has come.
fn listen_for_sync(mut line: File) -> Arc<AtomicBool> {
    let heard = Arc::new(AtomicBool::new(false));
    let flag = Arc::clone(&heard);
    thread::spawn(move || {
        let (mut all, mut bytes) = (Vec::<u8>::new(), [0; 256]);
        while let Ok(count @ 1..) = line.read(&mut bytes) {
            all.extend(&bytes[..count]);
            flag.store(all.windows(4).any(|it| it == [7, 7, 0x12, 0x20]), Ordering::Relaxed);
        }
    });
    heard
}

#[test]
fn esptool_takes_the_flash_and_the_erase_and_calls_the_chip() {
    let console = Console::new();
    write(&console, "CMakeLists.txt", "include($ENV{IDF_PATH}/tools/cmake/project.cmake)\n");
    script(&console, "idf.py", IDF);
    let esptool = installed("MIDI_CONSOLE_RIG_FLASHERS").join("esptool");
    script(&console, "esptool", &format!("exec '{}' --connect-attempts 1 \"$@\"", text(&esptool)));
    let project = project(&console, "esp32-c3", "esp-idf");
    assert!(project.compile(&Quiet).unwrap().succeeded);

    for write in [toolchains::Project::flash, toolchains::Project::erase] {
        let (line, port) = pty::open();
        // A pseudo-terminal that nobody has open cannot be read.
        let _held = File::open(&port).unwrap();
        let heard = listen_for_sync(line);
        let error = write(&project, text(&port), &Quiet).unwrap_err().to_string();
        assert!(error.contains("Failed to connect to ESP32-C3"), "{error}");
        wait_until("esptool's greeting", || heard.load(Ordering::Relaxed));
    }
}
