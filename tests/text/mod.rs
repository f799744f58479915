//! Text from a cluster stays text.
