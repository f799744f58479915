//! One live line on stderr for each of several tasks. Off a terminal, each change is a new line.

use std::cell::RefCell;
use std::io::{self, Write};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use unstuck_core::text::one_line;

#[derive(Default)]
pub struct ProgressLines(MultiProgress);

pub struct ProgressLine {
    bar: ProgressBar,
    /// The last text, where there is no terminal to redraw on.
    printed: Option<RefCell<String>>,
}

impl ProgressLines {
    pub fn line(&self, label: &str) -> ProgressLine {
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3.dim} {prefix} {msg}")
            .unwrap_or(ProgressStyle::default_spinner());
        let bar = self.0.add(
            ProgressBar::new_spinner()
                .with_style(style.tick_chars("|/-\\ "))
                .with_prefix(one_line(label)),
        );
        if !self.0.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(125));
        }
        ProgressLine { bar, printed: self.0.is_hidden().then(RefCell::default) }
    }

    /// Leaves the lines as they stand. The echo of Ctrl-C moves the cursor, so erasing would miss.
    pub fn freeze(&self) {
        self.0.set_draw_target(ProgressDrawTarget::hidden());
    }
}

impl ProgressLine {
    pub fn show(&self, text: &str) {
        let text = one_line(text);
        match &self.printed {
            Some(last) if last.replace(text.clone()) != text => {
                // With stderr closed there is nobody left to tell.
                let _ = writeln!(io::stderr(), "{} {text}", self.bar.prefix());
            }
            Some(_) => {}
            None => self.bar.set_message(text),
        }
    }

    /// Stops the spinner and the clock.
    pub fn finish(&self, text: &str) {
        self.show(text);
        self.bar.finish();
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
