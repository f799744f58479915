//! What makes why-pending fast must not change its answers. The speed itself is in benches/scale.

mod edits;
mod encodings;
mod lists;
