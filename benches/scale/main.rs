//! why-pending on large clusters.

fn main() {}
