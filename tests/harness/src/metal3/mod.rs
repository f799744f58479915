//! A real Ironic, and stand-ins for what surrounds it.
