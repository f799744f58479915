//! Finding codes. Each plugin lists its own once, with [`codes!`](crate::codes).

/// One row of the table of codes in a plugin's manual.
pub struct CodeDoc {
    pub section: &'static str,
    pub code: &'static str,
    pub meaning: &'static str,
}

/// Defines a plugin's `Code` enum, and `CODES`, from which its manual's table is generated. The
/// JSON Schema lists the same codes.
///
/// ```
/// unstuck_core::codes! {
///     "Nodes" {
///         NoNodes = "no-nodes": "The cluster has no nodes",
///     }
/// }
/// assert_eq!(Code::NoNodes.to_string(), CODES[0].code);
/// ```
#[macro_export]
macro_rules! codes {
    ($($section:literal { $($variant:ident = $code:literal: $meaning:literal,)+ })+) => {
        /// Stays the same between releases. The plugin's manual page explains each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
        pub enum Code {
            $($(#[doc = $meaning] #[serde(rename = $code)] $variant,)+)+
        }

        pub const CODES: &[$crate::report::CodeDoc] = &[
            $($($crate::report::CodeDoc { section: $section, code: $code, meaning: $meaning },)+)+
        ];

        impl Code {
            pub fn as_str(self) -> &'static str {
                CODES[self as usize].code
            }
        }

        impl std::fmt::Display for Code {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }

        impl schemars::JsonSchema for Code {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                "Code".into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let codes: Vec<&str> = CODES.iter().map(|row| row.code).collect();
                schemars::json_schema!({"type": "string", "enum": codes})
            }
        }
    };
}
