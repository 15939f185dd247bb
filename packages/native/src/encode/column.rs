//! One node of a field, copied out of JavaScript's memory. A leaf gets its physical type on the way.

use std::ops::Range;

use super::{Kind, Node};
use crate::buffer::Buffer;
use crate::{Result, ensure};

pub struct Column {
    pub node: Node,
    pub len: usize,
    /// Empty until a part has nulls.
    valid: Buffer,
    /// Of a list, and of a leaf whose values are not numbers.
    offsets: Buffer,
    pub values: Buffer,
}

impl Column {
    pub fn new(node: Node) -> Self {
        let rows = node.row_count as usize;
        let mut offsets = Buffer::default();
        if !matches!(node.kind, Kind::Struct | Kind::Boolean | Kind::Integer | Kind::Float) {
            offsets = Buffer::with_capacity(4 * (rows + 1));
            offsets.extend(&[0; 4]);
        }
        // A null of a fixed type need not hold any bytes, however wide the type is.
        let size = match node.kind {
            Kind::Fixed | Kind::Binary | Kind::String => node.byte_count as usize,
            _ => rows * node.width as usize,
        };
        Self {
            node,
            len: 0,
            valid: Buffer::default(),
            offsets,
            values: Buffer::with_capacity(size),
        }
    }

    pub fn is_whole(&self) -> bool {
        self.len == self.node.row_count as usize
    }

    /// `values` must be those of exactly `len` rows, unless there are `offsets`.
    pub fn append(
        &mut self,
        len: usize,
        valid: &[u8],
        offsets: &[u8],
        values: &[u8],
    ) -> Result<()> {
        if len == 0 {
            return Ok(());
        }
        self.append_validity(len, valid);
        let width = self.node.width as usize;
        match self.node.kind {
            Kind::Struct => {}
            Kind::List => self.append_offsets(&offsets[..4 * (len + 1)]),
            Kind::Fixed | Kind::Binary | Kind::String => {
                self.append_offsets(&offsets[..4 * (len + 1)]);
                self.values.extend(&values[..self.offset(self.len + len) - self.values.len()]);
            }
            Kind::Decimal => {
                ensure(values.len() == 16 * len)?;
                for value in values.as_chunks::<16>().0 {
                    self.values.extend(&i128::from_le_bytes(*value).to_be_bytes()[16 - width..]);
                    self.offsets.extend(&(self.values.len() as u32).to_le_bytes());
                }
            }
            _ => {
                ensure(values.len().is_multiple_of(len))?;
                let target = self.values.grow(len * width);
                match (values.len() / len, width) {
                    (from, to) if from == to => target.copy_from_slice(values),
                    (1, 4) => {
                        convert(values, target, |v| (i8::from_le_bytes(v) as i32).to_le_bytes())
                    }
                    (2, 4) => {
                        convert(values, target, |v| (i16::from_le_bytes(v) as i32).to_le_bytes())
                    }
                    (16, 4) => {
                        convert(values, target, |v| (i128::from_le_bytes(v) as i32).to_le_bytes())
                    }
                    (16, 8) => {
                        convert(values, target, |v| (i128::from_le_bytes(v) as i64).to_le_bytes())
                    }
                    _ => ensure(false)?,
                }
            }
        }
        self.len += len;
        Ok(())
    }

    fn append_validity(&mut self, len: usize, valid: &[u8]) {
        if self.node.nullable && !valid.is_empty() {
            if self.valid.is_empty() {
                self.valid = Buffer::with_capacity(self.node.row_count as usize);
                self.valid.grow(self.len).fill(1);
            }
            self.valid.extend(&valid[..len]);
        } else if !self.valid.is_empty() {
            self.valid.grow(len).fill(1);
        }
    }

    fn append_offsets(&mut self, offsets: &[u8]) {
        let base = self.offset(self.len) as u32;
        let target = self.offsets.grow(offsets.len() - 4);
        convert(&offsets[4..], target, |offset| (base + u32::from_le_bytes(offset)).to_le_bytes());
    }

    /// None if no row of these is null.
    pub fn validity(&self, rows: Range<usize>) -> Option<&[u8]> {
        (!self.valid.is_empty()).then(|| &self.valid[rows]).filter(|valid| valid.contains(&0))
    }

    /// One more than there are rows.
    pub fn offsets(&self, rows: Range<usize>) -> &[[u8; 4]] {
        &self.offsets.as_chunks().0[rows.start..=rows.end]
    }

    pub fn offset(&self, row: usize) -> usize {
        u32::from_le_bytes(self.offsets.as_chunks().0[row]) as usize
    }
}

fn convert<const FROM: usize, const TO: usize>(
    source: &[u8],
    target: &mut [u8],
    change: impl Fn([u8; FROM]) -> [u8; TO],
) {
    for (from, to) in source.as_chunks().0.iter().zip(target.as_chunks_mut().0) {
        *to = change(*from);
    }
}
