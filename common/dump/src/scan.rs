//! Finds where a JSON value ends, several times faster than parsing it.
//!
//! Nothing is validated here: whoever decodes the value does that.

use wide::u8x16;

use crate::limits;

const BLOCK: usize = 64;

#[derive(Debug, PartialEq)]
pub(super) enum End {
    At(usize),
    /// The value goes on past these bytes.
    Later,
    TooDeep,
}

/// The end of the value with which `json` starts.
pub(super) fn value(json: &[u8]) -> End {
    let end = match json.first() {
        Some(b'{' | b'[') => return container(json),
        Some(b'"') => string(json),
        _ => json.iter().position(|byte| b",]}".contains(byte) || byte.is_ascii_whitespace()),
    };
    end.map_or(End::Later, End::At)
}

fn string(json: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', json.get(at..)?)?;
        if json[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

fn container(json: &[u8]) -> End {
    let (blocks, tail) = json.as_chunks::<BLOCK>();
    let mut nesting = Nesting::default();
    for (index, block) in blocks.iter().enumerate() {
        if let Some(end) = nesting.pass(block, index * BLOCK) {
            return end;
        }
    }
    let mut padded = [b' '; BLOCK];
    padded[..tail.len()].copy_from_slice(tail);
    nesting.pass(&padded, blocks.len() * BLOCK).unwrap_or(End::Later)
}

/// What carries over from one block to the next.
#[derive(Default)]
struct Nesting {
    depth: usize,
    /// All ones within a string.
    in_string: u64,
    /// One if the last block ended in a backslash that escapes.
    escapes: u64,
}

impl Nesting {
    /// Each mask has a bit for each byte of the block.
    #[inline(always)]
    fn pass(&mut self, block: &[u8; BLOCK], offset: usize) -> Option<End> {
        let [mut quotes, mut backslashes, mut opens, mut closes] = [0; 4];
        for (index, bytes) in block.as_chunks::<16>().0.iter().enumerate() {
            let bytes = u8x16::from_array(*bytes);
            // One bit is all that tells a square bracket from a curly one.
            let folded = bytes | u8x16::splat(0x20);
            let mask = |bytes: u8x16, byte| {
                u64::from(bytes.simd_eq(u8x16::splat(byte)).to_bitmask()) << (16 * index)
            };
            quotes |= mask(bytes, b'"');
            backslashes |= mask(bytes, b'\\');
            opens |= mask(folded, b'{');
            closes |= mask(folded, b'}');
        }

        let mut escaped = std::mem::take(&mut self.escapes);
        backslashes &= !escaped;
        while backslashes != 0 {
            let first = backslashes & backslashes.wrapping_neg();
            escaped = escaped | (first << 1);
            self.escapes = first >> 63;
            backslashes &= !(first | (first << 1));
        }

        // A byte is within a string if an odd number of quotes come before it.
        let mut strings = quotes & !escaped;
        for shift in [1, 2, 4, 8, 16, 32] {
            strings ^= strings << shift;
        }
        strings ^= self.in_string;
        self.in_string = (strings >> 63).wrapping_neg();

        let opens = opens & !strings;
        let closes = closes & !strings;
        let deeper = opens.count_ones() as usize;
        let shallower = closes.count_ones() as usize;
        if shallower < self.depth && self.depth + deeper <= limits::DEPTH {
            self.depth = self.depth + deeper - shallower;
            return None;
        }
        let mut brackets = opens | closes;
        while brackets != 0 {
            let at = brackets.trailing_zeros() as usize;
            self.depth = if (opens >> at) & 1 == 1 { self.depth + 1 } else { self.depth - 1 };
            match self.depth {
                0 => return Some(End::At(offset + at + 1)),
                depth if depth > limits::DEPTH => return Some(End::TooDeep),
                _ => brackets &= brackets - 1,
            }
        }
        None
    }
}

/// Steps through the fields of a JSON object, and stops at anything that is amiss.
pub(super) struct Fields<'j>(&'j [u8]);

impl<'j> Fields<'j> {
    pub(super) fn new(object: &'j [u8]) -> Self {
        Self(object.strip_prefix(b"{").unwrap_or_default())
    }

    fn take(&mut self, before: &[u8]) -> Option<&'j [u8]> {
        let rest = self.0.trim_ascii_start();
        let rest = rest.strip_prefix(before).unwrap_or(rest).trim_ascii_start();
        let End::At(end @ 1..) = value(rest) else { return None };
        self.0 = &rest[end..];
        Some(&rest[..end])
    }
}

impl<'j> Iterator for Fields<'j> {
    /// The key with its quotes, and the value.
    type Item = (&'j [u8], &'j [u8]);

    fn next(&mut self) -> Option<Self::Item> {
        Some((self.take(b",")?, self.take(b":")?))
    }
}
