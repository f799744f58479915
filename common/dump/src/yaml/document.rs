//! Converts one document of a manifest file to JSON.

use granit_parser::Event;

use super::chars::InputState;
use super::events;
use super::values::{self, Events, Key, Values};
use crate::problem::Problem;
use crate::text::Text;

/// `text` is what stands between two `---` lines. An empty document gives `null`. `allowance` is
/// how many bytes aliases may still add.
pub(crate) fn to_json(text: &mut Text, allowance: &mut usize) -> Result<Vec<u8>, Problem> {
    let input = InputState::one_document();
    let line = text.line();
    let mut values = Values::new(events(text, &input), &input, line, *allowance);
    let mut json = Vec::new();
    loop {
        match values.next()? {
            Event::StreamEnd => break,
            Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
            _ if !json.is_empty() => {
                let problem = "kubectl would skip this document; put a `---` line before it";
                return Err(values.position().error(problem));
            }
            Event::MappingStart(..) => object(&mut values, &mut json)?,
            other => drop(values.value(other, 0, &mut json)?),
        }
    }
    *allowance = values.allowance;
    Ok(if json.is_empty() { b"null".to_vec() } else { json })
}

/// kubectl keeps the last of a repeated key. Where that key is `kind`, it drops a whole object.
fn object(values: &mut Values<impl Events>, json: &mut Vec<u8>) -> Result<(), Problem> {
    let mut has_kind = false;
    json.push(b'{');
    loop {
        let start = json.len();
        match values.key(json)? {
            None => break,
            Some(Key::Merge) => drop(values.merge(0, json)?),
            Some(Key::Plain) => {
                if json[start..] == *b"\"kind\"" && std::mem::replace(&mut has_kind, true) {
                    return Err(values.position().error(
                        "`kind` is repeated, so kubectl would apply only the last object; \
                         put a `---` line between the objects",
                    ));
                }
                json.push(b':');
                let event = values.next()?;
                values.value(event, 1, json)?;
                json.push(b',');
            }
        }
    }
    values::close(b'}', json);
    Ok(())
}
