//! Large clusters for benchmarks.
