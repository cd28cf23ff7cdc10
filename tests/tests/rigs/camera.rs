//! Pictures, through the real ffmpeg.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{env, fs};

use end_to_end::mcp::{Mcp, NEW};
use end_to_end::{ChatReply, ChatServer, Console, Finished, Keys, Program, Running, Watch};
use serde_json::{Value, json};

/// The width and height that ffprobe finds in a JPEG.
#[track_caller]
pub fn size_of(console: &Console, base64: &str) -> String {
    let probe =
        "base64 -d | ffprobe -v error -f mjpeg -show_entries stream=width,height -of csv=p=0 -";
    Running::start(console.scrubbed("sh").args(["-c", probe]), base64)
        .finish()
        .success()
        .trim()
        .to_owned()
}

fn session(console: &Console) -> Mcp {
    let mut command = console.command(Program::Mcp);
    command.args(["--device", "sim", "--device", "camera:test"]);
    let mcp = Mcp::start(&mut command, NEW, json!({}));
    console.wait_for("both", |status| {
        status.devices.iter().filter(|device| device.online).count() == 2
    });
    mcp
}

#[test]
fn a_camera_gives_pictures_once_it_is_adopted_and_each_is_logged() {
    let console = Console::new();
    let mut broker = console.broker();
    let mut mcp = session(&console);
    let blind = mcp.begin("look", json!({"device": "sim"}));
    assert!(mcp.failure(blind)["message"].as_str().unwrap().starts_with("sim has no camera."));
    let early = mcp.begin("look", json!({}));
    assert!(mcp.failure(early)["message"].as_str().unwrap().contains("iot_adopt"));
    let adoption = mcp.begin("iot_adopt", json!({"device": "camera"}));
    broker.hold();
    mcp.structured(adoption);

    for _ in 0..2 {
        let look = mcp.begin("look", json!({}));
        assert_eq!(
            size_of(&console, mcp.result(look)["content"][0]["data"].as_str().unwrap()),
            "640,480"
        );
    }
    let log = console.audit();
    assert_eq!(
        log.iter()
            .filter(|entry| entry["event"] == "request" && entry["tool"] == "picture.take")
            .count(),
        2
    );
    broker.slap();
    let stopped = mcp.begin("look", json!({}));
    assert_eq!(mcp.failure(stopped)["reason"], "estop");
}

#[test]
fn a_missing_ffmpeg_is_named_with_how_to_install_it() {
    let console = Console::new();
    let mut broker = console.broker();
    let mut command = console.command(Program::Bridge);
    let _bridge = Running::start(command.arg("camera:test").env("PATH", console.bin()), "");
    broker.wait_for("the camera", |status| !status.devices.is_empty());
    let mut mcp = session(&console);
    let adoption = mcp.begin("iot_adopt", json!({"device": "camera"}));
    broker.hold();
    mcp.structured(adoption);
    let look = mcp.begin("look", json!({}));
    assert!(mcp.failure(look)["message"].as_str().unwrap().contains("apt install ffmpeg"));
}

#[test]
fn a_streams_password_reaches_the_camera_and_no_process_has_it_in_its_arguments() {
    let (console, server) = (Console::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (mut broker, file) = (console.broker(), console.root().join("still.jpg"));
    let encode = "-v error -f lavfi -i testsrc=size=320x240 -frames:v 1";
    Finished::run(console.scrubbed("ffmpeg").args(encode.split(' ')).arg(&file)).success();
    let spec = format!("camera:http://{}/now?pwd={{password}}", server.local_addr().unwrap());
    let mut command = console.command(Program::Mcp);
    command.args(["--device", &spec, "--camera-password-env", "DOOR"]).env("DOOR", "sesame&7");
    let mut mcp = Mcp::start(&mut command, NEW, json!({}));
    broker.wait_for("the camera", |status| !status.devices.is_empty());
    let adoption = mcp.begin("iot_adopt", json!({"device": "camera"}));
    broker.hold();
    mcp.structured(adoption);

    let look = mcp.begin("look", json!({}));
    let mut stream = server.accept().unwrap().0;
    let lines = BufReader::new(&stream).lines().map(Result::unwrap);
    let request = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    assert_eq!(request[0], "GET /now?pwd=sesame%267 HTTP/1.1");
    let processes = Finished::run(console.scrubbed("ps").args(["-eww", "-o", "args"])).success();
    assert!(processes.contains("ffmpeg") && !processes.contains("sesame"), "{processes}");
    stream.write_all(&[b"HTTP/1.0 200 OK\r\n\r\n", &*fs::read(file).unwrap()].concat()).unwrap();
    drop((stream, server));
    let result = mcp.result(look);
    assert_eq!(size_of(&console, result["content"][0]["data"].as_str().unwrap()), "320,240");
}

/// Runs a brain that looks once. `describe` answers the request with the picture. It gives what the
/// model was then told.
fn brain_looks(
    describe: impl Fn(&Value) -> ChatReply + Send + 'static,
) -> (Console, ChatServer, String) {
    let console = Console::new();
    let mut broker = console.broker();
    let mut script = [
        ChatReply::text("1. Look."),
        ChatReply::call("look", json!({})),
        ChatReply::call("finish", json!({})),
    ]
    .into_iter();
    let model =
        ChatServer::start(move |request| match request["messages"][0]["content"].is_array() {
            true => describe(request),
            false => script.next().unwrap(),
        });
    let mut command = console.command(Program::Console);
    command.args([
        "brain",
        "--task",
        "What is ahead?",
        "--device",
        "sim",
        "--camera",
        "camera:test",
    ]);
    let mut brain = Running::start(
        command.args(["--base-url", &model.base_url(), "--max-model-calls", "4"]),
        "",
    );
    broker.hold();
    broker.wait_for("the plan", |status| {
        status.front.as_ref().is_some_and(|front| front.tool == "plan")
    });
    broker.tap();
    brain.finish().success();
    let last = model.wait_for_request(3);
    assert!(!last.to_string().contains("base64"), "the picture is sent once");
    let told: Value = last["messages"].as_array().unwrap().last().unwrap()["content"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    let seen = told["seen"].as_str().unwrap_or_else(|| panic!("{told}")).to_owned();
    (console, model, seen)
}

#[test]
fn the_brain_goes_on_with_the_models_words_for_a_picture() {
    let (console, model, seen) = brain_looks(|_| ChatReply::text("Coloured bars."));
    assert_eq!(seen, "Coloured bars.");
    let request = model.wait_for_request(2);
    let url = request["messages"][0]["content"][0]["image_url"]["url"].as_str().unwrap();
    assert_eq!(size_of(&console, url.strip_prefix("data:image/jpeg;base64,").unwrap()), "640,480");
}

#[test]
#[ignore = "needs a model that sees; run tests/rigs/llama/look"]
fn a_real_model_describes_the_test_pattern() {
    let (console, url) = (Console::new(), env::var("MIDI_CONSOLE_RIG_EYES").unwrap());
    let (.., seen) = brain_looks(move |request| {
        fs::write(console.project().join("request"), request.to_string()).unwrap();
        let mut curl = console.scrubbed("curl");
        let reply = Finished::run(curl.args([
            "--silent",
            "--json",
            "@request",
            &format!("{url}/chat/completions"),
        ]));
        ChatReply::status(200, &[], &reply.success())
    });
    println!("It sees: {seen}");
    assert!(!seen.is_empty());
}
