//! Waiting on a condition, with a deadline.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// Long enough for a busy machine. Only a failing test ever reaches it.
pub(crate) const DEADLINE: Duration = Duration::from_secs(120);

/// Polls until `probe` yields a value. An error from `probe` ends the wait at once.
///
/// `description` completes the phrase "waiting for".
pub fn wait_for<T>(description: &str, probe: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    wait_within(DEADLINE, description, probe)
}

/// [`wait_for`] with a condition that yields nothing.
pub fn wait_until(description: &str, mut holds: impl FnMut() -> Result<bool>) -> Result<()> {
    wait_for(description, || Ok(holds()?.then_some(())))
}

/// [`wait_for`] with a deadline of the caller's choice.
pub fn wait_within<T>(
    deadline: Duration,
    description: &str,
    mut probe: impl FnMut() -> Result<Option<T>>,
) -> Result<T> {
    let start = Instant::now();
    let mut pause = Duration::from_millis(5);
    loop {
        if let Some(value) = probe().with_context(|| format!("while waiting for {description}"))? {
            return Ok(value);
        }
        ensure!(start.elapsed() < deadline, "gave up waiting for {description} after {deadline:?}");
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(100));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polls_until_there_is_a_value() {
        let mut answers = [None, None, Some(7)].into_iter();
        assert_eq!(wait_for("a number", || Ok(answers.next().flatten())).unwrap(), 7);
    }

    #[test]
    fn a_missed_deadline_says_what_was_awaited() {
        let error = wait_within(Duration::ZERO, "rain", || Ok(None::<()>)).unwrap_err();
        assert!(error.to_string().starts_with("gave up waiting for rain"), "{error}");
    }
}
