//! The fields that bmo-status adds to a remedy, and the write behind one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unstuck_core::mutation::Mutation;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RemedyDetail {
    pub applied_by: AppliedBy,
    /// For a remedy that has to be named: the command that applies it, with its checks.
    pub fix_command: Option<String>,
    #[serde(skip)]
    pub action: Option<Action>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AppliedBy {
    ByHand,
    /// `--fix` applies it unasked.
    Fix,
    /// `--fix` applies it if `--remedy` and the host are given.
    Named,
}

/// One write that `--fix` can make.
#[derive(Clone, Debug)]
pub struct Action {
    pub kind: ActionKind,
    /// A JSON patch, which begins with a test of the `resourceVersion` that was analysed.
    pub mutation: Mutation,
    pub command: String,
}

/// The first part of a remedy's id.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ActionKind {
    Retry,
    Pause,
    Unpause,
    PowerOn,
    SetOnline,
    SkipCleaning,
    DeleteDetached,
    RemoveFinalizer,
}
