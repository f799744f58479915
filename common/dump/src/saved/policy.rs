//! What a plugin's report needs beyond the fields that its types decode.

use serde_json::Value;
use unstuck_core::objects::Kind;

use super::Masks;

/// Whatever it lists, a Secret's values and the credentials in URLs go.
#[derive(Clone, Copy)]
pub struct Policy {
    /// The fields that are read from raw JSON, as [`fields::copy`](unstuck_core::objects::fields::copy)
    /// takes them.
    pub fields: fn(Kind) -> &'static str,
    /// The annotations that are read from raw JSON or from a map.
    pub annotations: fn(key: &str) -> bool,
    /// The env variables that keep their values.
    pub env: fn(name: &str) -> bool,
    /// The arguments, such as `--namespace`, that stay with their values, and the programs that stay.
    pub arguments: fn(word: &str) -> bool,
    /// Whether env values and arguments that go leave the Services that they name.
    pub hosts: bool,
    /// The entries of ConfigMaps that stay.
    pub config: fn(key: &str, value: &str) -> bool,
    /// Whether an analysis reads the message of this condition or status even if it quotes none.
    pub messages: fn(Kind, holder: &Value) -> bool,
    /// Edits what is kept so far, before env values and arguments are taken out.
    pub adjust: fn(Kind, original: &Value, kept: &mut Value, &mut Masks),
}

impl Policy {
    /// Needs none of it.
    pub const STRICT: Self = Self {
        fields: |_| "",
        annotations: |_| false,
        env: |_| false,
        arguments: |_| false,
        hosts: false,
        config: |_, _| false,
        messages: |_, _| false,
        adjust: |_, _, _, _| {},
    };
}
