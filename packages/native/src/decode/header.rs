//! The header before each page, in Thrift's compact protocol.

use super::rle::Cursor;
use crate::{Declined, Result, ensure};

pub const PLAIN: usize = 0;
pub const PLAIN_DICTIONARY: usize = 2;
pub const RLE: usize = 3;
pub const RLE_DICTIONARY: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Dictionary,
    /// Says for the repetition and the definition levels whether they are runs.
    V1([bool; 2]),
    /// The sizes of the repetition and the definition levels, which are not compressed.
    V2([usize; 2]),
}

#[derive(Clone, Copy)]
pub struct Header {
    pub kind: Kind,
    pub header_size: usize,
    pub stored_size: usize,
    pub size: usize,
    /// 0 if the page has none.
    pub crc: u32,
    /// The entries in the page, nulls included.
    pub count: usize,
    pub encoding: usize,
    pub is_compressed: bool,
}

/// A struct's integers and booleans, by field id.
#[derive(Default, Clone, Copy)]
struct Fields([Option<i32>; 9]);

impl Fields {
    fn count(&self, id: usize) -> Result<usize> {
        self.0[id].and_then(|value| value.try_into().ok()).ok_or(Declined)
    }
}

/// Declines a header that is malformed or cut short.
pub fn parse(bytes: &[u8]) -> Result<Header> {
    let mut cursor = Cursor { bytes, at: 0 };
    let mut inner = [Fields::default(); 9];
    let outer = read_struct(&mut cursor, &mut inner, 0)?;
    let (own, kind, encoding) = match outer.count(1)? {
        0 => (inner[5], Kind::V1([4, 3].map(|id| inner[5].0[id] == Some(RLE as i32))), 2),
        2 => (inner[7], Kind::Dictionary, 2),
        3 => (inner[8], Kind::V2([inner[8].count(6)?, inner[8].count(5)?]), 4),
        _ => return Err(Declined),
    };
    Ok(Header {
        kind,
        header_size: cursor.at,
        stored_size: outer.count(3)?,
        size: outer.count(2)?,
        crc: outer.0[4].unwrap_or(0) as u32,
        count: own.count(1)?,
        encoding: own.count(encoding)?,
        is_compressed: !matches!(kind, Kind::V2(_)) || own.0[7] != Some(0),
    })
}

/// Puts the structs that it holds in `inner`. The deepest are a page's statistics.
fn read_struct(cursor: &mut Cursor, inner: &mut [Fields], depth: usize) -> Result<Fields> {
    ensure(depth <= 2)?;
    let mut fields = Fields::default();
    let mut id = 0;
    loop {
        let head = cursor.take(1)?[0];
        if head == 0 {
            return Ok(fields);
        }
        // No field of a header is so far from the last that it needs the long form of an id.
        ensure(head >> 4 != 0)?;
        id += (head >> 4) as usize;
        let value = match head & 15 {
            1 => Some(1),
            2 => Some(0),
            5 => Some(zigzag(cursor.varint()?)?),
            6 => cursor.varint().map(|_| None)?,
            8 => cursor.varint().and_then(|size| cursor.take(size as usize)).map(|_| None)?,
            12 => {
                let nested = read_struct(cursor, &mut [], depth + 1)?;
                inner.get_mut(id).into_iter().for_each(|slot| *slot = nested);
                None
            }
            _ => return Err(Declined),
        };
        fields.0.get_mut(id).into_iter().for_each(|slot| *slot = value);
    }
}

fn zigzag(value: u64) -> Result<i32> {
    let value = u32::try_from(value).map_err(|_| Declined)?;
    Ok((value >> 1) as i32 ^ -((value & 1) as i32))
}
