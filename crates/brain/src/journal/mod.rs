//! `runs.db`: every run, and how far each of its steps got.

mod presence;
mod writer;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use protocol::{Home, text};
use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use support::home::{HomeFiles, private_file};

pub(crate) use self::writer::Writer;
use crate::milestone::PLAN;
use crate::status::{RunStatus, StepState};

const FILE: &str = "runs.db";
const VERSION: u32 = 1;
const BUSY: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Serialize)]
pub struct Run {
    pub id: String,
    pub status: RunStatus,
    pub resumable: bool,
    pub started: String,
    pub task: String,
    pub device: String,
    /// The `SPEC` that reached the device.
    pub address: String,
    pub model: Option<String>,
    /// Why it ended, or the model's own last word.
    pub message: String,
}

/// What a run starts from.
#[derive(Debug, Clone, Default)]
pub struct Brief {
    /// The id of the camera that it may look through.
    pub camera: Option<String>,
    pub task: String,
    /// The steps so far, if this is a resume.
    pub past: Option<Vec<Step>>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Step {
    pub number: u32,
    pub time: String,
    pub trace_id: String,
    pub tool: String,
    pub args: Value,
    pub state: StepState,
    pub decision: Option<String>,
    /// The hash of that decision's entry in the audit log.
    pub audit: Option<String>,
    /// The `status` of the device's reply.
    pub result: Option<String>,
    pub message: Option<String>,
    /// The device's state after an action, or before a plan.
    pub observed: Option<Value>,
}

#[derive(Debug)]
pub struct Journal {
    connection: Connection,
    home: Home,
}

impl Journal {
    /// None if no run was ever made in this home.
    pub fn open_existing(home: &Home) -> Result<Option<Self>> {
        path(home).exists().then(|| Self::open(home)).transpose()
    }

    pub(crate) fn open(home: &Home) -> Result<Self> {
        let connection = connect(home).with_context(|| cannot_use(home))?;
        Ok(Self { connection, home: home.clone() })
    }

    /// Oldest first.
    pub fn runs(&self) -> Result<Vec<Run>> {
        let ids = self.query("SELECT id FROM runs ORDER BY rowid", [], |row| row.get(0))?;
        ids.iter().map(|id: &String| self.run(id)).collect()
    }

    pub fn run(&self, id: &str) -> Result<Run> {
        // In this order, a run that is ending is never taken for one that has crashed.
        let is_live = presence::is_live(&self.home, id);
        let run = self.connection.query_row("SELECT * FROM runs WHERE id = ?", [id], |row| {
            let status = match word(row, "status")? {
                RunStatus::Running if !is_live => RunStatus::Crashed,
                status => status,
            };
            Ok(Run {
                id: row.get("id")?,
                status,
                resumable: status.is_resumable(),
                started: row.get("started")?,
                task: row.get("task")?,
                device: row.get("device")?,
                address: row.get("address")?,
                model: row.get("model")?,
                message: row.get("message")?,
            })
        });
        run.optional().with_context(|| cannot_use(&self.home))?.ok_or_else(|| no_such_run(id))
    }

    pub fn resumable(&self, id: &str) -> Result<Run> {
        let run = self.run(id)?;
        ensure!(run.status != RunStatus::Running, "run {id} is still going; end it first");
        ensure!(run.resumable, "run {id} ended as {}; start a new one with --task", run.status);
        Ok(run)
    }

    pub fn steps(&self, run: &Run) -> Result<Vec<Step>> {
        self.query("SELECT * FROM steps WHERE run = ? ORDER BY number", [&run.id], |row| {
            let json = |text: String| serde_json::from_str(&text).unwrap_or(Value::String(text));
            let tool: String = row.get("tool")?;
            let state = match word(row, "state")? {
                state if run.status == RunStatus::Running => state,
                StepState::Approved if tool == PLAN => StepState::Approved,
                state => StepState::when_abandoned(state),
            };
            Ok(Step {
                number: row.get("number")?,
                time: row.get("time")?,
                trace_id: row.get("trace_id")?,
                tool,
                args: json(row.get("args")?),
                state,
                decision: row.get("decision")?,
                audit: row.get("audit")?,
                result: row.get("result")?,
                message: row.get("message")?,
                observed: row.get::<_, Option<String>>("observed")?.map(json),
            })
        })
    }

    fn query<T>(
        &self,
        sql: &str,
        values: impl rusqlite::Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows = self
            .connection
            .prepare(sql)
            .and_then(|mut statement| statement.query_map(values, read)?.collect());
        rows.with_context(|| cannot_use(&self.home))
    }
}

pub fn no_such_run(id: &str) -> anyhow::Error {
    anyhow!("there is no run {}; `midi-console runs` lists them", text::line(id, 64))
}

fn path(home: &Home) -> PathBuf {
    home.path().join(FILE)
}

fn cannot_use(home: &Home) -> String {
    format!(
        "cannot use {}; if it is damaged, move it aside, which loses only the list of runs",
        path(home).display()
    )
}

fn connect(home: &Home) -> Result<Connection> {
    home.create()?;
    // Made here so that it is private. Closing it later would drop SQLite's locks on it.
    if !path(home).exists() {
        private_file().create(true).append(true).open(path(home))?;
    }
    let mut connection = Connection::open(path(home))?;
    connection.busy_timeout(BUSY)?;
    let version =
        |database: &Connection| database.pragma_query_value(None, "user_version", |row| row.get(0));
    let found: u32 = version(&connection)?;
    ensure!(found <= VERSION, "a newer release wrote it (format {found}); upgrade midi-console");
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;",
    )?;
    if found == 0 {
        let creation = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        // Another brain may have been quicker.
        if version(&creation)? == 0 {
            creation.execute_batch(include_str!("schema.sql"))?;
            creation.pragma_update(None, "user_version", VERSION)?;
        }
        creation.commit()?;
    }
    Ok(connection)
}

fn word<T: DeserializeOwned>(row: &Row, column: &str) -> rusqlite::Result<T> {
    serde_json::from_value(Value::String(row.get(column)?))
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, error.into()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn home() -> (Home, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        (Home::at(folder.path()).unwrap(), folder)
    }

    #[test]
    fn it_is_made_durable_and_with_a_version() {
        let (home, _folder) = home();
        assert!(Journal::open_existing(&home).unwrap().is_none());
        let query = "SELECT * FROM pragma_journal_mode, pragma_synchronous, pragma_user_version";
        let found =
            Journal::open(&home).unwrap().query(query, [], |row| <(String, u8, u8)>::try_from(row));
        assert_eq!(found.unwrap(), [("wal".to_owned(), 2, 1)]);
    }

    #[test]
    fn one_that_is_damaged_or_newer_is_refused_and_left_as_it_is() {
        let (home, _folder) = home();
        Journal::open(&home).unwrap().connection.pragma_update(None, "user_version", 2).unwrap();
        let newer = fs::read(path(&home)).unwrap();
        for (bytes, advice) in [(newer, "upgrade"), (vec![b'x'; 5000], "move it aside")] {
            fs::write(path(&home), &bytes).unwrap();
            let error = format!("{:#}", Journal::open(&home).unwrap_err());
            assert!(error.contains(advice), "{error}");
            assert_eq!(fs::read(path(&home)).unwrap(), bytes);
        }
    }
}
