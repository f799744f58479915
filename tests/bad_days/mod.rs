//! Every plugin behind a connection that fails.
