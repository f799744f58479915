//! `--capacity`, and what the metrics API adds to other answers.

mod headroom;
mod metrics;
mod report;
