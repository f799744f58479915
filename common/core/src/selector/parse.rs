//! The text form of a selector, as `kubectl -l` takes it.

use std::str::FromStr;

use super::{Operator, Requirement, Selector};
use crate::Name;

#[derive(Debug, thiserror::Error, PartialEq)]
#[error("{0:?} is not a label requirement such as app=web, tier!=db, zone in (a,b) or !spot")]
pub struct InvalidSelector(String);

impl FromStr for Selector {
    type Err = InvalidSelector;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_set = false;
        let parts = text.split(|c| {
            in_set = (in_set || c == '(') && c != ')';
            c == ',' && !in_set
        });
        let parsed = parts.map(|part| {
            requirement(part.trim())
                .filter(Requirement::is_valid)
                .ok_or_else(|| InvalidSelector(part.trim().to_owned()))
        });
        parsed.collect::<Result<_, _>>().map(Self)
    }
}

fn requirement(text: &str) -> Option<Requirement> {
    if let Some(key) = text.strip_prefix('!') {
        let key = key.trim().into();
        return Some(Requirement { key, operator: Operator::DoesNotExist, values: vec![] });
    }
    let end = text.find(|c: char| c.is_whitespace() || "=!<>".contains(c)).unwrap_or(text.len());
    let key = text[..end].into();
    let rest = text[end..].trim_start();
    if rest.is_empty() {
        return Some(Requirement { key, operator: Operator::Exists, values: vec![] });
    }
    let (word, operator) = [
        ("==", Operator::In),
        ("=", Operator::In),
        ("!=", Operator::NotIn),
        (">", Operator::Gt),
        ("<", Operator::Lt),
        ("in", Operator::In),
        ("notin", Operator::NotIn),
    ]
    .into_iter()
    .find(|(word, _)| rest.starts_with(word))?;
    let operand = rest[word.len()..].trim();
    let values = if word.ends_with("in") {
        let set = operand.strip_prefix('(')?.strip_suffix(')')?;
        set.split(',').map(|value| Name::from(value.trim())).collect()
    } else {
        vec![operand.into()]
    };
    Some(Requirement { key, operator, values })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::selector::Labels;

    #[test]
    fn selects_as_kubectl_does() {
        let labels = Labels::from_iter([("app", "web"), ("example.com/gen", "10"), ("blank", "")]);
        for (text, expected) in [
            ("", true),
            ("app=web", true),
            ("app == web , !spot", true),
            ("app!=web", false),
            ("tier!=db", true),
            ("app in (db, web),example.com/gen", true),
            ("app notin(web)", false),
            ("tier notin (db)", true),
            ("example.com/gen>9", true),
            ("example.com/gen<9", false),
            ("app>1", false),
            ("blank=", true),
            ("absent=", false),
            ("blank in ()", true),
        ] {
            assert_eq!(text.parse::<Selector>().unwrap().matches(&labels), expected, "{text}");
        }
    }

    #[test]
    fn names_the_part_that_is_wrong() {
        for part in ["", "a b", "=x", "a=b=c", "a in b", "a in (b", "!a=b", "a>x", "A.b/c", "a=-"] {
            let error = format!("ok=1,{part}").parse::<Selector>().unwrap_err();
            assert_eq!(error, InvalidSelector(part.into()));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn whatever_parses_survives_printing(
            text in "(!?[abé]{1,2}( ?(=|!=|>|in|notin) ?\\(?[a1, ]{0,3}\\)?)?,?){1,3}"
        ) {
            if let Ok(parsed) = text.parse::<Selector>() {
                prop_assert_eq!(parsed.to_string().parse(), Ok(parsed));
            }
        }
    }
}
