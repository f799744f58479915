//! A spinner on stderr for long reads. Off a terminal it draws nothing.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};
use itertools::Itertools;
use unstuck_core::progress::{Guard, Progress};
use unstuck_core::text::one_line;

/// A quick read shows nothing at all.
const DELAY: Duration = Duration::from_millis(400);
const FRAMES: [char; 4] = ['|', '/', '-', '\\'];

type Counts = BTreeMap<String, usize>;

#[derive(Clone)]
pub struct Spinner {
    bar: ProgressBar,
    counts: Arc<Mutex<Counts>>,
}

impl Spinner {
    pub fn on_stderr() -> Self {
        let progress = Self { bar: ProgressBar::hidden(), counts: Arc::default() };
        let counts = progress.counts.clone();
        let draw = move |state: &ProgressState, line: &mut dyn std::fmt::Write| {
            if state.elapsed() >= DELAY {
                let frame = FRAMES[state.elapsed().as_millis() as usize / 125 % FRAMES.len()];
                let counts = counts.lock().unwrap_or_else(PoisonError::into_inner);
                let read =
                    counts.iter().sorted_by_key(|(_, count)| std::cmp::Reverse(**count)).take(3);
                let read = read.map(|(what, count)| format!(" {count} {what}")).join(",");
                let _ = write!(line, "{frame} Reading{read}");
            }
        };
        if let Ok(style) = ProgressStyle::with_template("{read}") {
            progress.bar.set_style(style.with_key("read", draw));
        }
        progress
    }

    /// Spins until the guard is dropped.
    pub fn start(&self) -> Guard<'_> {
        self.counts.lock().unwrap_or_else(PoisonError::into_inner).clear();
        self.show();
        Guard(Box::new(|| self.hide()))
    }

    fn show(&self) {
        let target = ProgressDrawTarget::stderr();
        if !target.is_hidden() {
            self.bar.reset();
            self.bar.set_draw_target(target);
            self.bar.enable_steady_tick(Duration::from_millis(125));
        }
    }

    fn hide(&self) {
        self.bar.disable_steady_tick();
        self.bar.finish_and_clear();
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }
}

impl Progress for Spinner {
    fn pause(&self) -> Guard<'_> {
        let was_spinning = !self.bar.is_hidden();
        self.hide();
        Guard(Box::new(move || {
            if was_spinning {
                self.show();
            }
        }))
    }

    fn count(&self, what: &str, more: usize) {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        match counts.get_mut(what) {
            Some(count) => *count += more,
            None => drop(counts.insert(what.to_owned(), more)),
        }
    }

    fn note(&self, text: &str) {
        self.bar.suspend(|| drop(writeln!(io::stderr(), "{}", one_line(text))));
    }
}
