//! How why-pending reads a large cluster.
