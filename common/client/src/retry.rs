//! When a failed read is worth repeating. kube's own policy can stall for minutes.

use std::time::Duration;

use crate::Error;

/// Repeats that the server asked for with `Retry-After`.
const MAX_WITH_RETRY_AFTER: u32 = 10;
/// Repeats after a lost connection, or an error that gives no time.
const MAX_WITHOUT_RETRY_AFTER: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// In seconds.
const LONGEST_BACKOFF: u64 = 30;

#[derive(Default)]
pub(crate) struct Retries {
    with_retry_after: u32,
    without_retry_after: u32,
}

impl Retries {
    /// How long to pause before the next try, or `None` to give up.
    pub(crate) fn after(&mut self, error: &Error) -> Option<Duration> {
        match error {
            Error::Status { code: 429 | 500..=599, retry_after: Some(pause), .. } => {
                self.with_retry_after += 1;
                (self.with_retry_after <= MAX_WITH_RETRY_AFTER).then_some(*pause)
            }
            Error::Status { code: 429 | 500 | 502..=504, .. }
            | Error::Unreachable { transient: true, .. } => {
                self.without_retry_after += 1;
                (self.without_retry_after <= MAX_WITHOUT_RETRY_AFTER)
                    .then(|| FIRST_PAUSE * 2_u32.pow(self.without_retry_after - 1))
            }
            _ => None,
        }
    }
}

/// The pauses between tries that go on without end: about 1 s, doubling to about 30 s.
#[derive(Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    pub fn next_pause(&mut self) -> Duration {
        let pause = Duration::from_secs((1 << self.failures.min(5)).min(LONGEST_BACKOFF));
        self.failures += 1;
        // Clients that failed together should not all return together.
        pause.mul_f64(1.0 + fastrand::f64() / 4.0)
    }

    pub(crate) fn failures(&self) -> u32 {
        self.failures
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pauses(code: u16, retry_after: Option<u64>) -> Vec<u128> {
        let (server, request, message) = Default::default();
        let error = Error::Status {
            server,
            request,
            code,
            message,
            status: None,
            is_stale: false,
            retry_after: retry_after.map(Duration::from_secs),
        };
        let mut retries = Retries::default();
        std::iter::from_fn(|| retries.after(&error)).map(|pause| pause.as_millis()).collect()
    }

    #[test]
    fn retries_are_bounded_and_only_for_passing_faults() {
        assert_eq!(pauses(429, Some(1)), [1000; 10]);
        assert_eq!(pauses(503, None), [200, 400, 800, 1600]);
        assert!(pauses(403, Some(1)).is_empty());
        assert!(pauses(410, None).is_empty());
    }

    #[test]
    fn a_backoff_doubles_up_to_its_limit() {
        let mut backoff = Backoff::default();
        for least in [1.0, 2.0, 4.0, 8.0, 16.0].into_iter().chain([30.0; 40]) {
            assert!((least..=least * 1.25).contains(&backoff.next_pause().as_secs_f64()));
        }
    }
}
