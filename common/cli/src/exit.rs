//! How a run ends. clap itself exits 2 for wrong usage.

use std::error::Error;
use std::io;
use std::process::ExitCode;

use unstuck_core::text::one_line;

/// The result of a command or of one of its steps. [`conclude`] prints the error.
pub type Fallible<T> = Result<T, Box<dyn Error>>;

/// Wrong usage that only shows once the command is running. It exits 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

/// What a command that ran to its end has to say about it.
#[derive(Default)]
pub struct Outcome {
    /// The parts of the job that could not be done. Any of them wins over `stuck`.
    pub failures: Vec<String>,
    pub stuck: bool,
    /// Only for a plan that was asked to say so by its exit code.
    pub has_changes: bool,
}

/// Prints each failure as one line on stderr, and gives the exit code of the contract.
pub fn conclude(result: Fallible<Outcome>) -> ExitCode {
    let misused = result.as_ref().is_err_and(|error| error.is::<UsageError>());
    let outcome = result.unwrap_or_else(|error| Outcome {
        failures: vec![error.to_string()],
        ..Outcome::default()
    });
    for failure in &outcome.failures {
        // With stderr closed there is nobody left to tell.
        let _ = io::Write::write_all(
            &mut io::stderr(),
            format!("error: {}\n", one_line(failure)).as_bytes(),
        );
    }
    ExitCode::from(match outcome {
        _ if misused => 2,
        _ if !outcome.failures.is_empty() => 1,
        Outcome { stuck: true, .. } => 3,
        Outcome { has_changes: true, .. } => 4,
        _ => 0,
    })
}
