//! A proxy that makes the API server misbehave.
