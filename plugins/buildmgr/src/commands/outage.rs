//! Reads a member that may drop off the network for a while.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use unstuck_cli::source::{self, Source};
use unstuck_client::{Connection, Error};
use unstuck_core::duration;
use unstuck_core::snapshot::{Needs, Snapshot};

/// How long a member may stay away, or a step be unable to start, unless `--timeout` is given.
pub const PATIENCE: Duration = Duration::from_secs(600);
/// The first and the longest pause between tries.
const PAUSE: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(4));

pub struct Look {
    pub snapshot: Snapshot,
    /// How long the member was away.
    pub outage: Duration,
}

/// Tries for as long as `patience`, and calls `on_outage` after each failure that may pass.
pub async fn read(
    source: &Source,
    connection: &Connection,
    needs: impl Fn(&Snapshot) -> Result<(), Needs>,
    patience: Duration,
    on_outage: impl Fn(),
) -> Result<Look, String> {
    let start = Instant::now();
    let left = || patience.saturating_sub(start.elapsed());
    let mut pause = PAUSE.0;
    let mut why = None;
    while !left().is_zero() {
        match timeout(left(), source.fetch(connection, &needs)).await {
            Ok(Ok(snapshot)) => {
                // A short outage shows only as a slow answer.
                let was_away = why.is_some() || start.elapsed() > PAUSE.1;
                let outage = if was_away { start.elapsed() } else { Duration::ZERO };
                return Ok(Look { snapshot, outage });
            }
            Ok(Err(error)) if !may_pass(&error) => return Err(error.to_string()),
            Ok(Err(error)) => why = Some(error.to_string()),
            Err(_) => break,
        }
        on_outage();
        sleep(pause.min(left())).await;
        pause = (pause * 2).min(PAUSE.1);
    }
    let why = why.unwrap_or_else(|| format!("{} does not answer", connection.server()));
    Err(format!("{why}; waited {} for it to come back", duration::human(patience)))
}

fn may_pass(error: &source::Error) -> bool {
    match error {
        source::Error::Connection(Error::Status { code, .. }) => matches!(code, 408 | 429 | 500..),
        source::Error::Connection(error) => {
            matches!(
                error,
                Error::Unreachable { .. } | Error::Timeout { .. } | Error::Malformed { .. }
            )
        }
        error => matches!(error, source::Error::Timeout { .. }),
    }
}
