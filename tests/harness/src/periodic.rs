//! The loop of a stand-in controller.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::Result;

const PERIOD: Duration = Duration::from_millis(60);

/// Repeats a round until it is dropped. A round that fails is left to the next, as in a controller.
pub(crate) struct Periodic(Option<(Sender<()>, JoinHandle<()>)>);

impl Periodic {
    pub(crate) fn start(mut round: impl FnMut() -> Result<()> + Send + 'static) -> Self {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::spawn(move || {
            while stopped.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                if let Err(error) = round() {
                    eprintln!("a stand-in will try again: {error:#}");
                }
            }
        });
        Self(Some((stop, thread)))
    }
}

impl Drop for Periodic {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
