//! A client for any OpenAI-style `chat/completions` server.

mod failure;
mod reply;

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use protocol::text;
use serde_json::{Value, json};
use support::text_file;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use ureq::{Agent, Proxy};

pub use failure::Failure;
pub use reply::{Call, Reply, Usage};

const PATH: &str = "/chat/completions";
const MAX_REPLY_BYTES: u64 = 4 * 1024 * 1024;
const CONNECTING: Duration = Duration::from_secs(10);
/// A shorter key is a placeholder, such as `x`, and hiding it would garble every reply.
const SHORTEST_SECRET: usize = 8;

const LLAMA: &str = "chat_template_kwargs";
/// Ollama's too.
const OPENAI: &str = "reasoning_effort";
const DEEPSEEK: &str = "thinking";
const THINKING_KEYS: [&[&str]; 6] =
    [&[LLAMA, OPENAI, DEEPSEEK], &[OPENAI], &[DEEPSEEK, LLAMA], &[DEEPSEEK], &[LLAMA], &[]];

#[derive(Debug, Clone, Default, clap::Args)]
pub struct ModelOptions {
    /// An OpenAI-compatible server, such as http://127.0.0.1:8081/v1
    #[arg(long, value_name = "URL")]
    pub base_url: String,
    /// The model's name, for a server that has several
    #[arg(long, value_name = "NAME")]
    pub model: Option<String>,
    /// A file that holds the server's key
    #[arg(long, value_name = "FILE")]
    pub api_key_file: Option<PathBuf>,
    /// Ask the server to turn the model's reasoning off
    #[arg(long)]
    pub no_thinking: bool,
}

#[derive(Debug, Clone)]
pub struct Model {
    agent: Agent,
    url: Uri,
    name: Option<String>,
    key: Option<Key>,
    /// Which of [`THINKING_KEYS`] to send.
    thinking_keys: Arc<AtomicUsize>,
}

#[derive(Clone)]
struct Key(String);

impl Model {
    pub fn new(options: &ModelOptions) -> Result<Self> {
        let url = completions_url(&options.base_url)?;
        let tls = TlsConfig::builder().provider(TlsProvider::NativeTls);
        let config = Agent::config_builder()
            .tls_config(tls.root_certs(RootCerts::PlatformVerifier).build())
            .proxy(Proxy::try_from_env().filter(|_| !is_loopback(&url)))
            .timeout_connect(Some(CONNECTING))
            .http_status_as_error(false)
            // The key and the task go only where the person said.
            .max_redirects(0)
            // A server may close an idle connection while the person decides.
            .max_idle_connections(0)
            .user_agent(format!("midi-console/{}", protocol::RELEASE));
        Ok(Self {
            agent: config.build().new_agent(),
            url,
            name: options.model.clone(),
            key: options.api_key_file.as_deref().map(Key::read).transpose()?,
            thinking_keys: Arc::new(
                if options.no_thinking { 0 } else { THINKING_KEYS.len() - 1 }.into(),
            ),
        })
    }

    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    pub(crate) fn host(&self) -> &str {
        self.url.host().unwrap_or_default()
    }

    /// Makes one attempt, which takes no longer than `patience`.
    ///
    /// Each server has its own key for "do not think", and some refuse the others'. So after a
    /// refusal the next choice of keys is tried, and the one that works is kept.
    pub(crate) fn ask(&self, mut body: Value, patience: Duration) -> Result<Reply, Failure> {
        // Some servers require a name, even though they have only one model.
        body["model"] = self.name().unwrap_or("default").into();
        let (started, mut choice) = (Instant::now(), self.thinking_keys.load(Ordering::Relaxed));
        loop {
            let mut body = body.clone();
            for key in THINKING_KEYS[choice] {
                body[key] = match *key {
                    LLAMA => json!({ "enable_thinking": false }),
                    DEEPSEEK => json!({ "type": "disabled" }),
                    _ => json!("none"),
                };
            }
            match self.post(&body, patience.saturating_sub(started.elapsed())) {
                Err(failure) if failure.is_refusal && choice + 1 < THINKING_KEYS.len() => {
                    choice += 1
                }
                outcome => {
                    return outcome
                        .inspect(|_| self.thinking_keys.store(choice, Ordering::Relaxed));
                }
            }
        }
    }

    fn post(&self, body: &Value, patience: Duration) -> Result<Reply, Failure> {
        let mut request = self.agent.post(&self.url).content_type("application/json");
        if let Some(Key(key)) = &self.key {
            request = request.header("authorization", format!("Bearer {key}"));
        }
        let request = request.config().timeout_global(Some(patience)).build();
        let unreached = |error| Failure::of_transport(&error, &self.url);
        let (head, mut body) = request.send(body.to_string()).map_err(unreached)?.into_parts();
        let body = body.with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(unreached)?;
        let body = self.without_key(&String::from_utf8_lossy(&body));
        if head.status.is_success() {
            Reply::parse(&body).ok_or_else(|| Failure::of_body(&body))
        } else {
            Err(Failure::of_status(&head, &body, self.name.is_some()))
        }
    }

    /// Servers echo a key in their errors, and all that they say may be logged.
    fn without_key(&self, body: &str) -> String {
        let Some(Key(key)) = self.key.as_ref().filter(|key| key.0.len() >= SHORTEST_SECRET) else {
            return body.to_owned();
        };
        // Written afresh, JSON has no escapes that could disguise the key.
        let plain = serde_json::from_str::<Value>(body).map(|body| body.to_string());
        plain.as_deref().unwrap_or(body).replace(key, "[key]")
    }
}

impl Key {
    fn read(file: &Path) -> Result<Self> {
        // The name is left out, since it may be the key itself, given by mistake.
        let text = text_file::read(file).context("cannot read --api-key-file")?;
        let key = text.trim();
        let is_allowed = |c: char| c.is_ascii_graphic() && !matches!(c, '"' | '\\');
        ensure!(
            !key.is_empty() && key.chars().all(is_allowed),
            "--api-key-file must hold the key alone, on one line, with no quotes"
        );
        Ok(Self(key.to_owned()))
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[key]")
    }
}

fn completions_url(base: &str) -> Result<Uri> {
    ensure!(
        !base.contains(['@', '?', '#']),
        "--base-url takes no login or query; put a key in a file, and give --api-key-file"
    );
    let root = base.trim().trim_end_matches('/').trim_end_matches(PATH);
    match format!("{root}{PATH}").parse::<Uri>() {
        Ok(url) if matches!(url.scheme_str(), Some("http" | "https")) => Ok(url),
        _ => bail!(
            "--base-url {} is no web address; write it like http://127.0.0.1:8081/v1",
            text::line(base, 200)
        ),
    }
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_key(saved: &[u8]) -> Result<Model> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, saved)?;
        let (base_url, api_key_file) = ("http://localhost".into(), Some(file.path().into()));
        Model::new(&ModelOptions { base_url, api_key_file, ..Default::default() })
    }

    #[test]
    fn a_base_url_may_be_pasted_in_any_usual_form() {
        for base in ["http://h:1/v1", " http://h:1/v1/", "http://h:1/v1/chat/completions"] {
            assert_eq!(completions_url(base).unwrap(), "http://h:1/v1/chat/completions");
        }
        for base in ["", "h:1/v1", "ftp://h", "http://me:hunter2@h", "http://h?key=hunter2"] {
            let error = completions_url(base).unwrap_err().to_string();
            assert!(error.starts_with("--base-url") && !error.contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn a_key_is_read_as_editors_save_it_and_hidden_however_it_comes_back() {
        let utf16 = "\u{feff}open/sesame\r\n".encode_utf16().flat_map(u16::to_le_bytes);
        for saved in
            [b"open/sesame".into(), "\u{feff}open/sesame\r\n".into(), Vec::from_iter(utf16)]
        {
            let model = with_key(&saved).unwrap();
            assert_eq!(model.without_key(r#"["open\/sesame"]"#), r#"["[key]"]"#);
            assert_eq!(model.without_key("bad open/sesame"), "bad [key]");
            assert!(!format!("{model:?}").contains("sesame"));
        }
        assert_eq!(with_key(b"1").unwrap().without_key("[1]"), "[1]");
        for saved in ["", "two\nlines", "\"quoted\""] {
            assert!(with_key(saved.as_bytes()).unwrap_err().to_string().contains("the key alone"));
        }
    }
}
