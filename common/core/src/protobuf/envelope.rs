//! A whole response: four magic bytes, the type of its contents, and those as one long field.

use super::wire::{Fields, WireError};
use crate::objects::{DecodeError, Kind, Table};

const MAGIC: &[u8] = b"k8s\0";
/// The tag of the contents: field 2, with a length.
const CONTENTS: u64 = 2 << 3 | 2;

pub fn is_protobuf(body: &[u8]) -> bool {
    body.starts_with(MAGIC)
}

/// What a refusal says.
pub fn status_message(body: &[u8]) -> Option<&str> {
    let (kind, length, rest) = open(body).ok()?;
    if kind == "Status" { Fields(rest.get(..length)?).text(3).ok() } else { None }
}

/// The kind and length of the contents, and as much of them as has come.
fn open(body: &[u8]) -> Result<(&str, usize, &[u8]), WireError> {
    let Some(rest) = body.strip_prefix(MAGIC) else {
        let is_start = MAGIC.starts_with(body);
        return Err(if is_start {
            WireError::Incomplete
        } else {
            WireError::Invalid("no k8s prefix")
        });
    };
    let mut fields = Fields(rest);
    let (number, type_meta) = fields.next_field()?.ok_or(WireError::Incomplete)?;
    if number != 1 || fields.varint()? != CONTENTS {
        return Err(WireError::Invalid("an unknown envelope"));
    }
    let kind = Fields(type_meta.bytes()?).text(2).map_err(|_| WireError::Invalid("no kind"))?;
    Ok((kind, fields.length()?, fields.0))
}

/// Cuts a list into batches of whole items while it comes in.
pub struct ListReader {
    kind: Kind,
    buffer: Vec<u8>,
    /// How much of the list is in no batch yet, once the envelope has told.
    left: Option<usize>,
    /// The list's `resourceVersion` and `continue`.
    metadata: Option<(String, String)>,
}

pub struct Batch {
    fields: Vec<u8>,
    pub items: usize,
}

impl ListReader {
    pub fn new(kind: Kind) -> Self {
        Self { kind, buffer: Vec::new(), left: None, metadata: None }
    }

    /// Takes more of the response, and says how much awaits [`Self::batch`].
    pub fn push(&mut self, bytes: &[u8]) -> usize {
        self.buffer.extend_from_slice(bytes);
        self.buffer.len()
    }

    /// The items that have come whole since the last batch.
    pub fn batch(&mut self) -> Result<Batch, DecodeError> {
        let Some(left) = self.left()? else {
            return Ok(Batch { fields: Vec::new(), items: 0 });
        };
        let present = &self.buffer[..left.min(self.buffer.len())];
        let mut fields = Fields(present);
        let mut whole = 0;
        let mut items = 0;
        loop {
            match fields.next_field() {
                Ok(Some((1, metadata))) => {
                    let metadata = Fields(metadata.bytes()?);
                    self.metadata = Some((metadata.text(2)?.into(), metadata.text(3)?.into()));
                }
                Ok(Some((number, _))) => items += usize::from(number == 2),
                Ok(None) | Err(WireError::Incomplete) => break,
                Err(invalid) => return Err(invalid.into()),
            }
            whole = present.len() - fields.0.len();
        }
        self.left = Some(left - whole);
        let mut rest = Vec::with_capacity(self.buffer.capacity());
        rest.extend_from_slice(&self.buffer[whole..]);
        self.buffer.truncate(whole);
        Ok(Batch { fields: std::mem::replace(&mut self.buffer, rest), items })
    }

    /// The list's `resourceVersion` and `continue`, if the batches hold all that it announced.
    pub fn finish(self) -> Result<(String, String), DecodeError> {
        let whole = if self.left == Some(0) { self.metadata } else { None };
        whole.ok_or_else(|| DecodeError("the list was cut short".into()))
    }

    fn left(&mut self) -> Result<Option<usize>, DecodeError> {
        if self.left.is_none() {
            let (kind, length, rest) = match open(&self.buffer) {
                Err(WireError::Incomplete) => return Ok(None),
                opened => opened?,
            };
            if kind.strip_suffix("List") != Some(self.kind.name) {
                return Err(DecodeError(format!("it is not a {}List", self.kind.name)));
            }
            self.buffer.drain(..self.buffer.len() - rest.len());
            self.left = Some(length);
        }
        Ok(self.left)
    }
}

impl Batch {
    pub fn decode(&self, table: &mut Table) -> Result<(), DecodeError> {
        let mut fields = Fields(&self.fields);
        while let Some((number, item)) = fields.next_field()? {
            if number == 2 {
                table.insert_protobuf(item.bytes()?)?;
            }
        }
        Ok(())
    }
}
