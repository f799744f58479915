//! Assertions on one report, in both its forms.

use serde_json::Value;

use crate::run::{Ran, column, each};

pub struct Answer {
    pub report: Value,
    exit: Option<i32>,
    /// On one line, and without the scene's namespace before names.
    text: String,
}

impl Answer {
    pub fn new(text: Ran, report: Value, namespace: &str) -> Self {
        println!("{}{}", text.stdout, text.stderr);
        let flowed = text.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        Self { report, exit: text.code, text: flowed.replace(&format!("{namespace}/"), "") }
    }

    /// The codes of all findings, in order.
    #[track_caller]
    pub fn finds(&self, codes: &[&str]) -> &Self {
        assert_eq!(column(&self.report["findings"], "code"), codes);
        self
    }

    /// One finding, an error, about the object of this name.
    #[track_caller]
    pub fn blames(&self, name: &str, code: &str) -> &Self {
        self.finds(&[code]).exits(3);
        assert_eq!(self.report["findings"][0]["object"]["name"], name);
        self
    }

    /// What the first finding holds up, as `Kind/name`.
    #[track_caller]
    pub fn affects(&self, objects: &[&str]) -> &Self {
        let affected = &self.report["findings"][0]["affects"];
        let named = column(affected, "kind").into_iter().zip(column(affected, "name"));
        assert_eq!(named.map(|(kind, name)| format!("{kind}/{name}")).collect::<Vec<_>>(), objects);
        self
    }

    #[track_caller]
    pub fn verdict(&self, verdict: &str) -> &Self {
        let pods = &self.report["pods"];
        assert!(
            each(pods).count() > 0 && each(pods).all(|pod| pod["verdict"] == verdict),
            "{pods}"
        );
        self
    }

    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.exit, Some(code));
        self
    }

    #[track_caller]
    pub fn says(&self, phrase: &str) -> &Self {
        assert!(self.text.contains(phrase), "the report lacks {phrase:?}");
        self
    }

    #[track_caller]
    pub fn omits(&self, phrase: &str) -> &Self {
        assert!(!self.text.contains(phrase), "the report holds {phrase:?}");
        self
    }
}
