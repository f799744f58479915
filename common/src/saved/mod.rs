//! The file of `--save`.
