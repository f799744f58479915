//! Every plugin behind a proxy that throttles, fails, stalls and loses replies.

pub mod kubeconfig;
mod reads;
pub mod shop;
mod watches;
mod writes;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, PoisonError};
use std::thread;

use anyhow::{Result, ensure};

/// Checks the cases `width` at a time, and fails with the titles of all that failed.
pub fn each_of<T: Send>(
    width: usize,
    cases: impl IntoIterator<Item = (String, T)>,
    check: impl Fn(T) -> Result<()> + Sync,
) -> Result<()> {
    let cases = Vec::from_iter(cases);
    ensure!(!cases.is_empty(), "there is no case to check");
    let (queue, failed) = (Mutex::new(cases.into_iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || {
        while let Some((title, case)) = next() {
            let why = match catch_unwind(AssertUnwindSafe(|| check(case))) {
                Ok(Ok(())) => continue,
                Ok(Err(error)) => format!("{title}: {error:#}"),
                Err(_) => format!("{title}: see its panic"),
            };
            failed.lock().unwrap_or_else(PoisonError::into_inner).push(why);
        }
    };
    thread::scope(|scope| (0..width).for_each(|_| drop(scope.spawn(work))));
    let failed = failed.into_inner().unwrap_or_else(PoisonError::into_inner);
    ensure!(failed.is_empty(), "{} cases failed:\n{}", failed.len(), failed.join("\n"));
    Ok(())
}
