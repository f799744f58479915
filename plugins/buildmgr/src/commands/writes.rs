//! What buildmgr adds to the executor: undo commands, and a report without repeats.

use itertools::Itertools;
use unstuck_cli::executor::{Executor, WriteError, WriteResult};
use unstuck_client::{Connection, Error};
use unstuck_core::kubectl::Kubectl;
use unstuck_core::mutation::Mutation;
use unstuck_core::objects::Object;
use unstuck_core::redact;
use unstuck_core::report::{Verb, Write};

use crate::kinds::Job;
use crate::report::{Code, Problems};

pub async fn apply(
    executor: &Executor<'_>,
    connection: &Connection,
    write: &Mutation,
) -> WriteResult {
    // Deleting a Job does not undo what it ran, and the old value of a patch may hold credentials.
    let kubectl = Kubectl { flags: connection.kubectl_flags() };
    let object = write.object.reference();
    let undo = match (write.verb(), write.object.kind == Job::KIND) {
        (Verb::Create, false) => Some(kubectl.on("delete", &object, &[])),
        (Verb::Patch, true) => {
            Some(kubectl.on("patch", &object, &["-p", r#"{"spec":{"suspend":false}}"#]))
        }
        _ => None,
    };
    executor.apply_on(connection, &write.clone().with_undo(undo)).await
}

/// What was written. Of the patches to one object, only the first is listed.
pub fn applied(executor: &Executor) -> Vec<Write> {
    let mut patched = std::collections::HashSet::new();
    let mut writes = executor.writes();
    writes.retain(|it| {
        it.verb != Verb::Patch || patched.insert((it.context.clone(), it.object.clone()))
    });
    writes
}

pub fn report_unconfirmed(executor: &Executor, problems: &mut Problems) {
    for (context, write) in executor.unconfirmed().iter().dedup() {
        let message = format!(
            "{context} gave no reply to a request to {write}, which may have been carried out."
        );
        problems.warn(Code::WriteUnconfirmed, &write.object.reference(), message);
    }
}

/// The server's own words, where the cluster and the write are named already.
pub fn server_message(error: &WriteError) -> String {
    match error.cause() {
        Some(Error::Status { message, .. }) => redact::text(message.trim_end_matches('.')),
        _ => error.to_string(),
    }
}
