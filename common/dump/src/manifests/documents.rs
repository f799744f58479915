//! Splits the text of a manifest file into objects, by kubectl's rules.

use serde_json::Value;

use super::Manifest;
use crate::lines::{self, Line};
use crate::problem::{Position, Problem};
use crate::text::Text;
use crate::{DumpError, limits, yaml};

struct Document<'t> {
    /// From its first line that is neither blank nor a comment.
    text: &'t str,
    line: usize,
    json: Value,
}

/// The objects of a file, with the items of each list in place of the list.
pub fn parse(file: &str, text: &str) -> Result<Vec<Manifest>, DumpError> {
    let mut manifests = Vec::new();
    let to_error = |problem: Problem| match unseen_cause(text) {
        Some(cause) => DumpError::new(file, format!("{problem} ({cause})")),
        None => DumpError::new(file, problem),
    };
    for document in documents(text).map_err(to_error)? {
        let objects = objects(document).map_err(to_error)?;
        manifests.extend(objects.into_iter().map(|(position, json)| Manifest {
            file: file.into(),
            position,
            json,
        }));
    }
    Ok(manifests)
}

/// What may be wrong with a text that looks right in an editor.
fn unseen_cause(text: &str) -> Option<&'static str> {
    if text.contains('\u{a0}') {
        Some(lines::NO_BREAK_SPACES)
    } else if text.contains('\r') && !text.contains('\n') {
        Some("its lines end in CR alone, which kubectl does not split at")
    } else {
        None
    }
}

/// Text that starts with `{` is a stream of JSON values, unless only YAML can read it.
fn documents(text: &str) -> Result<Vec<Document<'_>>, Problem> {
    if text.contains('\0') {
        return Err(Problem::Text("it is not text; give JSON or YAML, unpacked".into()));
    }
    if !text.trim_start().starts_with('{') {
        return yaml_documents(text);
    }
    json_documents(text).or_else(|json_problem| {
        let is_json = lines::classify(text.as_bytes()) == Line::Json && !text.contains("\n---");
        yaml_documents(text).map_err(|problem| if is_json { json_problem } else { problem })
    })
}

fn json_documents(text: &str) -> Result<Vec<Document<'_>>, Problem> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter();
    let mut documents = Vec::new();
    let mut start = 0;
    let mut line = 1;
    while let Some(json) = stream.next() {
        let mut json = json.map_err(|error| Position::line(1).syntax_error(&error))?;
        make_integers(&mut json);
        let own = &text[start..stream.byte_offset()];
        documents.push(Document::new(own, line, json));
        line += own.matches('\n').count();
        start = stream.byte_offset();
    }
    Ok(documents)
}

/// kubectl sends `2.0` as `2`.
fn make_integers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_integers),
        Value::Object(fields) => fields.values_mut().for_each(make_integers),
        Value::Number(number) if number.is_f64() => {
            if let Some(integer) = number.as_f64().and_then(|it| it.to_string().parse::<i64>().ok())
            {
                *value = integer.into();
            }
        }
        _ => {}
    }
}

/// kubectl splits at each line that starts with `---`, and then parses the parts.
fn yaml_documents(text: &str) -> Result<Vec<Document<'_>>, Problem> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut first_line = 1;
    let mut end = 0;
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        if let Some(rest) = line.strip_prefix("---") {
            if !is_blank_or_comment(rest) {
                return Err(Position::line(number).error("only a comment may follow `---`"));
            }
            parts.push((&text[start..end], first_line));
            start = end + line.len();
            first_line = number + 1;
        }
        end += line.len();
    }
    parts.push((&text[start..], first_line));

    let mut allowance = limits::ALIAS_BYTES;
    let documents = parts.into_iter().map(|(part, line)| {
        let json = yaml::to_json(&mut Text::from_line(part.as_bytes(), line), &mut allowance)?;
        let json =
            serde_json::from_slice(&json).map_err(|error| Position::line(line).error(error))?;
        Ok(Document::new(part, line, json))
    });
    documents.collect()
}

fn is_blank_or_comment(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}

impl<'t> Document<'t> {
    fn new(mut text: &'t str, mut line: usize, json: Value) -> Self {
        while let Some((first, rest)) = text.split_once('\n')
            && is_blank_or_comment(first)
        {
            text = rest;
            line += 1;
        }
        Self { text, line, json }
    }
}

fn objects(Document { text, line, mut json }: Document) -> Result<Vec<(Position, Value)>, Problem> {
    let position = Position::line(line);
    match &json {
        Value::Null => return Ok(Vec::new()),
        Value::Array(_) => {
            return Err(position.error("kubectl takes no array; put the objects into a `List`"));
        }
        _ if json.get("kind").is_none() && json.get("apiVersion").is_none() => {
            let first = lines::quote(text.as_bytes());
            return Err(position.error(format!(
                "{first} starts a document with no `apiVersion` or `kind`, which kubectl refuses"
            )));
        }
        // It only holds the objects, each of which has its own version.
        _ if json["kind"] == "List" => {}
        _ => require_type(position, &json)?,
    }
    let kind = json["kind"].as_str().unwrap_or_default();
    if kind == "Kustomization" && json["metadata"]["name"].is_null() && json["spec"].is_null() {
        return Err(position.error("this is a kustomization file; give its folder with -k"));
    }
    let item_kind = kind.strip_suffix("List").unwrap_or(kind).to_owned();
    let items = match json.get_mut("items") {
        Some(Value::Array(items)) => std::mem::take(items),
        Some(Value::Null) => Vec::new(),
        _ if item_kind.is_empty() => return Err(position.error("the `List` has no `items`")),
        _ => return Ok(vec![(position, json)]),
    };
    let items = items.into_iter().enumerate().map(|(index, mut item)| {
        let position = Position { line, item: Some(index) };
        // The items of a typed list, such as a PodList, may leave out their type.
        if item.is_object() && item["kind"].is_null() && item["apiVersion"].is_null() {
            item["kind"] = item_kind.as_str().into();
            item["apiVersion"] = json["apiVersion"].clone();
        }
        require_type(position, &item)?;
        if item["items"].is_array() {
            return Err(position.error("kubectl takes no list within a list"));
        }
        Ok((position, item))
    });
    items.collect()
}

fn require_type(position: Position, object: &Value) -> Result<(), Problem> {
    let is_missing = |field: &&str| object[field].as_str().is_none_or(str::is_empty);
    match ["kind", "apiVersion"].into_iter().find(is_missing) {
        Some(field) => Err(position.error(format!("the object has no `{field}`"))),
        None => Ok(()),
    }
}
