//! The values of a page, without its nulls, and their plain encoding.

use std::borrow::Cow;

use super::Kind;
use super::column::Column;
use super::shred::Entries;
use crate::buffer::{Buffer, SLACK};

pub enum Values<'a> {
    Booleans(Cow<'a, [[u8; 1]]>),
    Narrow(Cow<'a, [[u8; 4]]>),
    Wide(Cow<'a, [[u8; 8]]>),
    Bytes(ByteArrays<'a>),
}

pub struct ByteArrays<'a> {
    /// It goes on for `SLACK` bytes after the last value.
    pub padded: &'a [u8],
    /// The start and the length of each value.
    pub spans: Vec<[u32; 2]>,
    /// Whether each value is stored after its length.
    pub is_sized: bool,
}

impl<'a> ByteArrays<'a> {
    pub fn get(&self, [start, len]: [u32; 2]) -> &'a [u8] {
        &self.padded[start as usize..][..len as usize]
    }

    /// A value's first bytes, and whatever follows a short one.
    pub fn head<const N: usize>(&self, [start, _]: [u32; 2]) -> &'a [u8; N] {
        self.padded[start as usize..].first_chunk().unwrap()
    }
}

impl<'a> Values<'a> {
    pub fn of(column: &'a Column, entries: &Entries) -> Self {
        let present = entries.present();
        let present = present.as_deref();
        match (column.node.kind, column.node.width) {
            (Kind::Boolean, _) => Self::Booleans(numbers(column, entries, present)),
            (Kind::Integer | Kind::Float, 4) => Self::Narrow(numbers(column, entries, present)),
            (Kind::Integer | Kind::Float, _) => Self::Wide(numbers(column, entries, present)),
            (_, width) => {
                let offsets = column.offsets(entries.range.clone());
                let span = |ends: &[[u8; 4]]| {
                    let start = u32::from_le_bytes(ends[0]);
                    [start, u32::from_le_bytes(ends[1]).wrapping_sub(start)]
                };
                let spans = match present {
                    Some(rows) => rows.iter().map(|&row| span(&offsets[row as usize..])).collect(),
                    None => offsets.windows(2).map(span).collect(),
                };
                Self::Bytes(ByteArrays {
                    padded: column.values.padded(),
                    spans,
                    is_sized: width == 0,
                })
            }
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Booleans(values) => values.len(),
            Self::Narrow(values) => values.len(),
            Self::Wide(values) => values.len(),
            Self::Bytes(values) => values.spans.len(),
        }
    }

    pub fn write_plain(&self, page: &mut Buffer) {
        match self {
            Self::Booleans(values) => {
                let target = page.grow(values.len().div_ceil(8));
                for (byte, group) in target.iter_mut().zip(values.as_flattened().chunks(8)) {
                    *byte = group.iter().rfold(0, |bits, &value| bits << 1 | u8::from(value != 0));
                }
            }
            Self::Narrow(values) => page.extend(values.as_flattened()),
            Self::Wide(values) => page.extend(values.as_flattened()),
            Self::Bytes(values) => write_byte_arrays(values, page),
        }
    }
}

fn numbers<'a, const N: usize>(
    column: &'a Column,
    entries: &Entries,
    present: Option<&[u32]>,
) -> Cow<'a, [[u8; N]]> {
    let all = &column.values.as_chunks().0[entries.range.clone()];
    present.map_or(Cow::Borrowed(all), |rows| rows.iter().map(|&row| all[row as usize]).collect())
}

/// Short values are copied in whole blocks, whose excess the next value overwrites.
fn write_byte_arrays(values: &ByteArrays, page: &mut Buffer) {
    let prefix = if values.is_sized { 4 } else { 0 };
    let mut at = page.len();
    page.grow(values.spans.iter().map(|&[_, len]| prefix + len as usize).sum());
    let target = page.padded_mut();
    for &span @ [start, len] in &values.spans {
        target[at..][..4].copy_from_slice(&len.to_le_bytes());
        let (to, len) = (&mut target[at + prefix..], len as usize);
        if len <= 2 * SLACK {
            // The second block ends with the value, or repeats the first.
            let rest = len.saturating_sub(SLACK);
            to[..SLACK].copy_from_slice(values.head::<SLACK>(span));
            to[rest..][..SLACK].copy_from_slice(values.head::<SLACK>([start + rest as u32, 0]));
        } else {
            to[..len].copy_from_slice(values.get(span));
        }
        at += prefix + len;
    }
}
