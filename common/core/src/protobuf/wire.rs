//! The wire format: a message is a run of numbered fields.

use crate::objects::DecodeError;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// The next piece of some input, of which more may be on its way.
pub enum WireError {
    /// The input ends first.
    Incomplete,
    Invalid(&'static str),
}

impl From<WireError> for DecodeError {
    fn from(error: WireError) -> Self {
        Self(match error {
            WireError::Incomplete => "a protobuf field runs past the end of its message".into(),
            WireError::Invalid(what) => format!("the protobuf has {what}"),
        })
    }
}

/// The fields of a message that have not been read yet.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    /// The next field and its number. After an error, the position is undefined.
    #[inline]
    pub fn next_field(&mut self) -> Result<Option<(u64, Value<'a>)>, WireError> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let tag = self.varint()?;
        let length = match tag & 7 {
            0 => return Ok(Some((tag >> 3, Value::Number(self.varint()?)))),
            1 => 8,
            2 => self.length()?,
            5 => 4,
            _ => return Err(WireError::Invalid("an unknown wire type")),
        };
        let (bytes, rest) = self.0.split_at_checked(length).ok_or(WireError::Incomplete)?;
        self.0 = rest;
        Ok(Some((tag >> 3, Value::Bytes(bytes))))
    }

    /// The first field of this number.
    pub fn find(mut self, wanted: u64) -> Result<Option<Value<'a>>, WireError> {
        while let Some((number, value)) = self.next_field()? {
            if number == wanted {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// The contents of a string or message field, which are empty if it is absent.
    pub fn bytes(self, number: u64) -> Result<&'a [u8], WireError> {
        self.find(number)?.map_or(Ok(&[]), Value::bytes)
    }

    pub fn text(self, number: u64) -> Result<&'a str, WireError> {
        Value::Bytes(self.bytes(number)?).text()
    }

    #[inline]
    pub fn length(&mut self) -> Result<usize, WireError> {
        self.varint()?.try_into().map_err(|_| WireError::Invalid("an impossible length"))
    }

    #[inline]
    pub fn varint(&mut self) -> Result<u64, WireError> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let (byte, rest) = self.0.split_first().ok_or(WireError::Incomplete)?;
            self.0 = rest;
            number |= u64::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return Ok(number);
            }
        }
        Err(WireError::Invalid("a number of more than 64 bits"))
    }
}

impl<'a> Value<'a> {
    #[inline]
    pub fn bytes(self) -> Result<&'a [u8], WireError> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::Number(_) => Err(WireError::Invalid("a number in place of a string or message")),
        }
    }

    #[inline]
    pub fn text(self) -> Result<&'a str, WireError> {
        str::from_utf8(self.bytes()?).map_err(|_| WireError::Invalid("a string that is not UTF-8"))
    }

    /// A negative number is sent as its two's complement.
    #[inline]
    pub fn integer(self) -> Result<i64, WireError> {
        match self {
            Self::Number(number) => Ok(number.cast_signed()),
            Self::Bytes(_) => Err(WireError::Invalid("a string or message in place of a number")),
        }
    }
}
