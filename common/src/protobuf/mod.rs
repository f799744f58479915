//! Pods and nodes in the API server's binary encoding.
