//! Sends writes, and keeps the list of those that were done.

use std::{cell::RefCell, time::Duration};

use unstuck_client::{Connection, Error};
use unstuck_core::{
    duration,
    kubectl::Kubectl,
    objects::{Object, ObjectRef},
    redact,
    report::{self, Verb},
};

use crate::{
    kinds::Job,
    model::write::{Change, Write},
    report::Remarks,
};

pub struct Writer {
    patience: Duration,
    done: RefCell<Vec<report::Write>>,
    /// The writes that got no reply, each with its context.
    unconfirmed: RefCell<Vec<(String, Write)>>,
}

impl Writer {
    pub fn new(patience: Duration) -> Self {
        Self { patience, done: RefCell::default(), unconfirmed: RefCell::default() }
    }

    pub async fn send(&self, link: &Connection, write: &Write, dry_run: bool) -> Result<(), Error> {
        let object = &write.object;
        let sending = async {
            match &write.change {
                Change::Create(manifest) => link.create(object, manifest, dry_run).await,
                Change::Edit(operations) => link.edit(object, operations, dry_run).await,
                Change::Delete => link.delete(object, dry_run).await,
            }
        };
        let answer = tokio::time::timeout(self.patience, sending).await.unwrap_or_else(|_| {
            let after = duration::human(self.patience);
            let late = format!("{} took more than {after}; raise --timeout", link.name());
            Err(if dry_run {
                Error::Config(late)
            } else {
                unstuck_client::Error::unconfirmed(object, "change", late)
            })
        });
        if let Err(Error::Unconfirmed { .. }) = answer {
            self.unconfirmed.borrow_mut().push((link.name().to_owned(), write.clone()));
        }
        answer?;
        let (mut done, context, reference) =
            (self.done.borrow_mut(), link.name().to_owned(), object.reference());
        let is_repeat = done.iter().any(|other| {
            other.verb == Verb::Patch
                && write.verb() == Verb::Patch
                && other.object == reference
                && other.context == context
        });
        if !dry_run && !is_repeat {
            done.push(report::Write {
                context,
                verb: write.verb(),
                object: reference,
                undo: undo(link, write),
            });
        }
        Ok(())
    }

    /// Names the writes that `writes` cannot vouch for either way.
    pub fn own_up(&self, remarks: &mut Remarks) {
        let mut unconfirmed = self.unconfirmed.take();
        unconfirmed.dedup();
        for (context, write) in unconfirmed {
            let message = format!(
                "{context} gave no reply to a request to {write}, which may have been carried out."
            );
            remarks.warn("write-unconfirmed", &write.object.reference(), message);
        }
    }

    /// The Jobs that were deleted through a context.
    pub fn deleted_jobs(&self, context: &str) -> Vec<ObjectRef> {
        let done = self.done.borrow();
        let deletions = done.iter().filter(|write| {
            write.context == context
                && write.verb == Verb::Delete
                && write.object.kind == Job::KIND.name
        });
        deletions.map(|write| write.object.clone()).collect()
    }

    pub fn into_writes(self) -> Vec<report::Write> {
        self.done.into_inner()
    }
}

/// Deleting a Job does not undo what it ran, and the old value of a patch may hold credentials.
fn undo(link: &Connection, write: &Write) -> Option<String> {
    let object = &write.object;
    let (verb, more) = match (&write.change, object.kind == Job::KIND) {
        (Change::Create(_), false) => ("delete", &[][..]),
        (Change::Edit(_), true) => ("patch", &["-p", r#"{"spec":{"suspend":false}}"#][..]),
        _ => return None,
    };
    Some(Kubectl { flags: link.kubectl_flags() }.on(verb, &object.reference(), more))
}

/// The server's own words, where the cluster and the write are named already.
pub fn objection(error: &Error) -> String {
    match error {
        Error::Status { message, .. } => redact::text(message.trim_end_matches('.')),
        other => other.to_string(),
    }
}
