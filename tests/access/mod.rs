//! Credentials, routes to the server, and rights.
