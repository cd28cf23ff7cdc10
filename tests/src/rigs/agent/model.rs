//! The scripted model's HTTP server. It listens on a Unix socket, which crosses into the sandbox.

use std::collections::BTreeMap;
use std::io;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;

use tempfile::TempDir;

use super::script::call_id;
use super::{Script, ToolResult, anthropic, chat, gemini, responses};
use crate::http::{self, HttpRequest};
use crate::wait_for;

/// What the model has been told so far.
#[derive(Debug, Default)]
pub(super) struct Transcript {
    /// By the id of the call.
    pub results: BTreeMap<String, ToolResult>,
    pub calls_made: usize,
    requests: Vec<String>,
}

/// A model for one agent session.
#[derive(Debug)]
pub struct Model {
    folder: TempDir,
    transcript: Arc<Mutex<Transcript>>,
}

impl Model {
    pub(super) fn start(script: Script) -> Self {
        // Not `$TMPDIR`, which may be too long for a socket's path.
        let folder = TempDir::with_prefix_in("model-", "/tmp").unwrap();
        let model = Self { folder, transcript: Arc::default() };
        let listener = UnixListener::bind(model.socket()).unwrap();
        let transcript = Arc::clone(&model.transcript);
        thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                let (script, transcript) = (script.clone(), Arc::clone(&transcript));
                thread::spawn(move || serve(&stream, &script, &transcript));
            }
        });
        model
    }

    pub(super) fn socket(&self) -> PathBuf {
        self.folder.path().join("socket")
    }

    /// Waits for the result of the script's call number `step`, from 0.
    #[track_caller]
    pub fn result(&self, step: usize) -> ToolResult {
        self.result_of(&call_id("main", step))
    }

    /// The same, for the subagent's calls.
    #[track_caller]
    pub fn subagent_result(&self, step: usize) -> ToolResult {
        self.result_of(&call_id("subagent", step))
    }

    /// Whether the agent has sent the model `text`, anywhere in a request.
    pub fn has_heard(&self, text: &str) -> bool {
        self.transcript.lock().unwrap().requests.iter().any(|request| request.contains(text))
    }

    /// How many of the script's calls the agent has come to fetch.
    pub fn calls_made(&self) -> usize {
        self.transcript.lock().unwrap().calls_made
    }

    #[track_caller]
    fn result_of(&self, id: &str) -> ToolResult {
        wait_for(&format!("the model to hear the result of {id}"), || {
            let transcript = self.transcript.lock().unwrap();
            transcript.results.get(id).cloned().ok_or_else(|| format!("{:#?}", transcript.results))
        })
    }
}

fn serve(stream: &UnixStream, script: &Script, heard: &Mutex<Transcript>) -> io::Result<()> {
    let HttpRequest { path, body: request, .. } = http::read_request(stream)?;
    heard.lock().unwrap().requests.push(request.to_string());
    let (status, (kind, body)) = match path.split('?').next() {
        Some("/v1/messages") => {
            (200, anthropic::reply(&request, script, &mut heard.lock().unwrap()))
        }
        Some("/chat/completions" | "/v1/chat/completions") => {
            (200, chat::reply(&request, script, heard))
        }
        Some("/v1/responses") => {
            (200, responses::reply(&request, script, &mut heard.lock().unwrap()))
        }
        Some(path) if path.ends_with(":streamGenerateContent") => {
            (200, gemini::reply(&request, script, heard))
        }
        _ => (404, ("application/json", String::new())),
    };
    http::respond(stream, status, &[("content-type", kind)], &body)
}
