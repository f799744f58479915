//! The one way in which a command writes: preview, confirm, send and record.
//!
//! As text, stdout gets the preview and then what came of it. In any other format it gets one whole
//! report at the end, and the preview goes to stderr.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use serde_json::Value;
use unstuck_client as client;
use unstuck_client::Connection;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::Handle;
use unstuck_core::report::{Report, Write};

use crate::exit::{Fallible, UsageError};
use crate::flags::{DryRun, OutputFlags, SharedFlags, WriteFlags};
use crate::output::{self, Page, PrintError, Render, Style};
use crate::prompt;
use crate::source::{self, Source};

pub const DRY_RUN: &str = "This was a dry run, so nothing was written.";
pub const DECLINED: &str = "Nothing was written.";

/// Why a mutation was not applied, or may not have been.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The object is no longer as it was read: it has changed, is gone, or has come to exist.
    #[error(transparent)]
    Stale(Box<client::Error>),
    /// The server refused with a 4xx status: RBAC, validation, admission or a disruption budget.
    #[error(transparent)]
    Denied(Box<client::Error>),
    /// It was sent and no reply came, so it may have been applied.
    #[error(transparent)]
    Unconfirmed(Box<client::Error>),
    /// Anything else, such as a server error or Ctrl-C.
    #[error(transparent)]
    Failed(Box<source::Error>),
    #[error("the user has not agreed to this write, so it was not sent; this is a bug")]
    NotApproved,
}

impl From<client::Error> for WriteError {
    fn from(error: client::Error) -> Self {
        match error {
            client::Error::Unconfirmed { .. } => Self::Unconfirmed(error.into()),
            _ if error.is_stale() => Self::Stale(error.into()),
            _ if matches!(error.code(), Some(400..500)) => Self::Denied(error.into()),
            _ => source::Error::from(error).into(),
        }
    }
}

impl From<source::Error> for WriteError {
    fn from(error: source::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl WriteError {
    /// The connection's error, where there was one.
    pub fn cause(&self) -> Option<&client::Error> {
        match self {
            Self::Stale(error) | Self::Denied(error) | Self::Unconfirmed(error) => Some(error),
            Self::Failed(error) if let source::Error::Connection(error) = &**error => Some(error),
            Self::Failed(_) | Self::NotApproved => None,
        }
    }

    /// The HTTP status, if the server refused.
    pub fn code(&self) -> Option<u16> {
        self.cause()?.code()
    }
}

/// The server's answer to a write: the object as it stored it. A client-side dry run gives `Null`.
pub type WriteResult = Result<Value, WriteError>;

pub struct Executor<'f> {
    output: &'f OutputFlags,
    flags: &'f WriteFlags,
    timeout: Duration,
    /// Whether `--yes` or the last answer allows writes.
    is_approved: Cell<bool>,
    applied: RefCell<Vec<Write>>,
    /// The mutations that got no reply, each with its context.
    unconfirmed: RefCell<Vec<(String, Mutation)>>,
}

impl<'f> Executor<'f> {
    pub fn new(flags: &'f SharedFlags) -> Self {
        Self {
            output: &flags.output,
            flags: &flags.write,
            timeout: flags.input.wait_timeout(),
            is_approved: Cell::new(flags.write.yes),
            applied: RefCell::default(),
            unconfirmed: RefCell::default(),
        }
    }

    pub fn is_dry_run(&self) -> bool {
        self.flags.dry_run != DryRun::None
    }

    /// Shows the report that the writes rest on.
    pub fn preview<T: Render>(&self, report: &Report<T>) -> Result<(), PrintError> {
        if self.output.output.is_text() {
            return output::print(report, self.output);
        }
        self.output.eprint(|page| T::text(report, page));
        Ok(())
    }

    /// Shows what is about to be written to a cluster, under a heading.
    pub fn preview_writes(&self, context: &str, list: impl FnOnce(&mut Page)) {
        self.output.eprint_section(|page| {
            page.writes_heading(context);
            list(page);
        });
    }

    /// Whether the user has to confirm. It is wrong usage if so, and there is nobody to ask.
    pub fn must_ask(&self) -> Result<bool, UsageError> {
        if self.flags.yes || self.is_dry_run() {
            return Ok(false);
        }
        prompt::require_terminal("add --yes, or --dry-run")?;
        Ok(true)
    }

    /// Whether the writes that were shown may go ahead. A dry run may.
    pub fn confirm(&self, contexts: &str) -> Fallible<bool> {
        self.ask(|| prompt::confirm(&format!("Write this to {contexts}?")))
    }

    /// As [`Self::confirm`], for what cannot be undone. The user has to type `name`.
    pub fn confirm_by_name(&self, question: &str, name: &str) -> Fallible<bool> {
        self.ask(|| prompt::confirm_by_name(question, name))
    }

    /// Allows writes with no question, for a command that only finishes what the user has confirmed
    /// in an earlier run.
    pub fn approve_without_asking(&self) {
        self.is_approved.set(true);
    }

    fn ask(&self, prompt: impl FnOnce() -> dialoguer::Result<bool>) -> Fallible<bool> {
        if !self.must_ask()? {
            return Ok(true);
        }
        std::io::Write::write_all(&mut std::io::stderr(), b"\n")?;
        self.is_approved.set(prompt()?);
        Ok(self.is_approved.get())
    }

    /// Sends a mutation as `--dry-run` says, and records it if it was applied.
    pub async fn apply_on(&self, connection: &Connection, mutation: &Mutation) -> WriteResult {
        match self.flags.dry_run {
            DryRun::Client => return Ok(Value::Null),
            DryRun::Server => return self.validate_on(connection, mutation).await,
            DryRun::None if !self.is_approved.get() => return Err(WriteError::NotApproved),
            DryRun::None => {}
        }
        let answer = tokio::time::timeout(self.timeout, connection.mutate(mutation, false)).await;
        let answer = answer.unwrap_or_else(|_| {
            Err(client::Error::unconfirmed(&mutation.object, "change", self.timed_out(connection)))
        });
        let context = connection.name();
        match &answer {
            Ok(_) => self.record(context, mutation),
            Err(client::Error::Unconfirmed { .. }) => {
                self.unconfirmed.borrow_mut().push((context.to_owned(), mutation.clone()));
            }
            Err(_) => {}
        }
        Ok(answer?)
    }

    /// Has the server check a mutation as a dry run, whatever `--dry-run` says.
    pub async fn validate_on(&self, connection: &Connection, mutation: &Mutation) -> WriteResult {
        let answer = tokio::time::timeout(self.timeout, connection.mutate(mutation, true)).await;
        Ok(answer.map_err(|_| self.timed_out(connection))??)
    }

    /// As [`Self::apply_on`], blocking, on the cluster of `source`.
    pub fn apply(&self, source: &Source, mutation: &Mutation) -> WriteResult {
        source.block_on(async |connection| self.apply_on(connection, mutation).await)?
    }

    /// As [`Self::validate_on`], blocking, on the cluster of `source`.
    pub fn validate(&self, source: &Source, mutation: &Mutation) -> WriteResult {
        source.block_on(async |connection| self.validate_on(connection, mutation).await)?
    }

    fn timed_out(&self, connection: &Connection) -> source::Error {
        source::Error::Timeout { cluster: connection.name().to_owned(), after: self.timeout }
    }

    /// Records a mutation as applied. A caller needs this only where there was no reply, and a later
    /// read has shown the result.
    pub fn record(&self, context: &str, mutation: &Mutation) {
        self.applied.borrow_mut().push(Write {
            context: context.to_owned(),
            verb: mutation.verb(),
            object: mutation.object.reference(),
            undo: mutation.undo.clone(),
        });
    }

    /// Replaces the undo command of the writes to an object, which a later write has outdated.
    pub fn replace_undo(&self, object: &Handle, undo: Option<&str>) {
        let object = object.reference();
        for write in self.applied.borrow_mut().iter_mut().filter(|write| write.object == object) {
            write.undo = undo.map(str::to_owned);
        }
    }

    /// What has been applied so far, in order.
    pub fn writes(&self) -> Vec<Write> {
        self.applied.borrow().clone()
    }

    /// The mutations that got no reply, each with its context.
    pub fn unconfirmed(&self) -> Vec<(String, Mutation)> {
        self.unconfirmed.borrow().clone()
    }

    /// After a [preview](Self::preview), text goes on with `closing`, and other formats get `report`.
    pub fn conclude<T: Render>(
        &self,
        report: &Report<T>,
        closing: impl FnOnce(&mut Page),
    ) -> Result<(), PrintError> {
        if !self.output.output.is_text() {
            if self.is_dry_run() {
                self.output.eprintln(Style::Plain, DRY_RUN);
            }
            return output::print(report, self.output);
        }
        let mut page = Page::for_stdout(self.output);
        page.verbatim(&[]);
        closing(&mut page);
        output::write(&page.finish(), self.output.color).map(drop)
    }
}
