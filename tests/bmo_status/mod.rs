//! `kubectl bmo-status`.
