//! Parquet's hybrid of run lengths and bit packing, which holds levels and dictionary indices.

use crate::{Declined, Result, ensure};

const GROUP: usize = 8;

pub struct Cursor<'a> {
    pub bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Cursor<'a> {
    pub fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.at..).unwrap_or_default()
    }

    pub fn take(&mut self, size: usize) -> Result<&'a [u8]> {
        let taken = self.rest().get(..size).ok_or(Declined)?;
        self.at += size;
        Ok(taken)
    }

    /// Bytes that follow their length.
    pub fn take_sized(&mut self) -> Result<&'a [u8]> {
        let size = self.integer(4)?;
        self.take(size)
    }

    /// A little-endian integer of up to four bytes.
    pub fn integer(&mut self, size: usize) -> Result<usize> {
        Ok(self.take(size)?.iter().rev().fold(0, |value, &byte| value << 8 | usize::from(byte)))
    }

    pub fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.take(1)?[0];
            value |= u64::from(byte & 127) << shift;
            if byte < 128 {
                return Ok(value);
            }
        }
        Err(Declined)
    }
}

pub trait Small: Copy {
    const BITS: usize;
    fn from_bits(bits: u64) -> Self;
}

impl Small for u8 {
    const BITS: usize = 8;
    fn from_bits(bits: u64) -> Self {
        bits as u8
    }
}

impl Small for u32 {
    const BITS: usize = 32;
    fn from_bits(bits: u64) -> Self {
        bits as u32
    }
}

/// Whether `bytes` start with one run of at least `count` repeats of `value`.
pub fn repeats(bytes: &[u8], value: u8, count: usize) -> bool {
    let mut cursor = Cursor { bytes, at: 0 };
    let is_long = cursor.varint().is_ok_and(|head| head & 1 == 0 && head >> 1 >= count as u64);
    is_long && cursor.rest().first() == Some(&value)
}

/// Fills `target` with values of `width` bits.
pub fn decode<T: Small>(bytes: &[u8], width: usize, mut target: &mut [T]) -> Result<()> {
    ensure(width <= T::BITS)?;
    if width == 0 {
        target.fill(T::from_bits(0));
        return Ok(());
    }
    let mut cursor = Cursor { bytes, at: 0 };
    while !target.is_empty() {
        let head = u32::try_from(cursor.varint()?).map_err(|_| Declined)? as usize;
        let (length, is_packed) = (head >> 1, head & 1 == 1);
        let count = target.len().min(if is_packed { length * GROUP } else { length });
        let run = target.split_off_mut(..count).ok_or(Declined)?;
        if is_packed {
            unpack(cursor.rest(), width, run)?;
            cursor.at += length * width;
        } else {
            let value = cursor.integer(width.div_ceil(8))? as u64;
            ensure(value >> width == 0)?;
            run.fill(T::from_bits(value));
        }
    }
    Ok(())
}

/// The last group may be cut short after its last value.
pub fn unpack<T: Small>(bytes: &[u8], width: usize, target: &mut [T]) -> Result<()> {
    ensure(target.len() * width <= 8 * bytes.len())?;
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width {
                $($width if $width <= T::BITS => unpack_groups::<T, $width>(bytes, target),)*
                _ => 0,
            }
        };
    }
    let done = by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20);
    for (i, value) in target.iter_mut().enumerate().skip(done) {
        let from = &bytes[i * width / 8..];
        let word = from.iter().take(5).rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        *value = T::from_bits(word >> (i * width % 8) & ((1 << width) - 1));
    }
    Ok(())
}

/// Unpacks whole groups as far as a word can be read past them, and says how many values that is.
fn unpack_groups<T: Small, const WIDTH: usize>(bytes: &[u8], target: &mut [T]) -> usize {
    let mut done = 0;
    for group in target.as_chunks_mut::<GROUP>().0 {
        let Some(from) = bytes[done / GROUP * WIDTH..].get(..WIDTH + 8) else { break };
        for (i, value) in group.iter_mut().enumerate() {
            let word = u64::from_le_bytes(*from[i * WIDTH / 8..].first_chunk().unwrap());
            *value = T::from_bits(word >> (i * WIDTH % 8) & ((1 << WIDTH) - 1));
        }
        done += GROUP;
    }
    done
}
