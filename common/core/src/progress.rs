//! How a long read reports its progress, without knowing about the terminal.

pub trait Progress {
    /// Adds `more` to the number of `what` that has been read.
    fn count(&self, what: &str, more: usize);

    /// Prints a line on stderr.
    fn note(&self, text: &str);

    /// Leaves the terminal to another program until the guard is dropped.
    fn pause(&self) -> Guard<'_> {
        Guard(Box::new(|| {}))
    }
}

/// Reports nothing.
pub struct NoProgress;

impl Progress for NoProgress {
    fn count(&self, _: &str, _: usize) {}

    fn note(&self, _: &str) {}
}

/// Runs a closure when dropped.
pub struct Guard<'a>(pub Box<dyn Fn() + 'a>);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        (self.0)();
    }
}
