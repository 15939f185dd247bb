//! As much of Thrift's compact protocol as page headers and column indexes need.

pub const TRUE: u8 = 1;
pub const FALSE: u8 = 2;
pub const I32: u8 = 5;
pub const I64: u8 = 6;
pub const BINARY: u8 = 8;
const LIST: u8 = 9;
pub const STRUCT: u8 = 12;
pub const STOP: u8 = 0;
const LONG_LIST: usize = 15;

pub fn varint(mut value: u64, mut put: impl FnMut(u8)) {
    while value >= 128 {
        put(value as u8 | 128);
        value >>= 7;
    }
    put(value as u8);
}

#[derive(Default)]
pub struct Thrift(pub Vec<u8>);

impl Thrift {
    /// Starts a field whose id is `step` more than that of the one before.
    pub fn field(&mut self, kind: u8, step: u8) {
        self.0.push(step << 4 | kind);
    }

    /// Starts the next field, as a list.
    pub fn list(&mut self, kind: u8, len: usize) {
        self.field(LIST, 1);
        self.0.push((len.min(LONG_LIST) as u8) << 4 | kind);
        if len >= LONG_LIST {
            varint(len as u64, |byte| self.0.push(byte));
        }
    }

    /// Writes the next fields.
    pub fn integer_fields(&mut self, values: &[i32]) {
        for &value in values {
            self.field(I32, 1);
            self.integer(value.into());
        }
    }

    pub fn integer(&mut self, value: i64) {
        varint((value << 1 ^ value >> 63) as u64, |byte| self.0.push(byte));
    }

    pub fn binary(&mut self, bytes: &[u8]) {
        varint(bytes.len() as u64, |byte| self.0.push(byte));
        self.0.extend(bytes);
    }
}
