//! Values side by side, as a column holds them, and the loops that move them.

use super::Layout;
use crate::buffer::{Buffer, SLACK};
use crate::{Result, ensure};

const DECIMAL_WIDTH: usize = 16;
const FEW: usize = 256;
const BLOCK: usize = 512;

/// Runs a loop that is compiled for one width, or else a general one.
macro_rules! by_width {
    ($width:expr, $sized:ident $arguments:tt, $general:expr) => {
        match $width {
            1 => $sized::<1> $arguments,
            4 => $sized::<4> $arguments,
            8 => $sized::<8> $arguments,
            16 => $sized::<16> $arguments,
            _ => $general,
        }
    };
}

#[derive(Default)]
pub struct Values {
    /// The bytes of a value, or 0 if their lengths vary.
    pub width: usize,
    most_bytes: usize,
    pub bytes: Buffer,
    /// If lengths vary: 0, and then where each value ends, in four bytes.
    pub offsets: Buffer,
}

impl Values {
    /// Expects `count` values, which take `size` bytes if their lengths vary.
    pub fn new(layout: &Layout, [count, size]: [usize; 2], most_bytes: usize) -> Self {
        let width = layout.decimal.map_or(layout.width as usize, |_| DECIMAL_WIDTH);
        let room = |size: usize| Buffer::with_capacity(size.min(most_bytes));
        if width > 0 {
            return Self { width, most_bytes, bytes: room(count * width), ..Self::default() };
        }
        let mut offsets = room(4 * count + 4);
        offsets.extend(&[0; 4]);
        Self { width, most_bytes, bytes: room(size), offsets }
    }

    /// Adds `count` plain values that start at `at`, and says where they end.
    pub fn add_plain(
        &mut self,
        page: &Buffer,
        at: usize,
        count: usize,
        layout: &Layout,
    ) -> Result<usize> {
        let stored_width = layout.width as usize;
        let end = plain_end(page, at, count, stored_width)?;
        let start = self.bytes.len();
        if let Some(is_big_endian) = layout.decimal {
            extend(&page[at..end], stored_width, is_big_endian, self.grow(count * DECIMAL_WIDTH)?);
            return Ok(end);
        }
        if self.width > 0 {
            self.grow(end - at)?.copy_from_slice(&page[at..end]);
            return Ok(end);
        }
        self.grow(end - at - 4 * count)?;
        let (source, target) = (page.padded(), self.bytes.padded_mut());
        let (mut from, mut to) = (at, start);
        for offset in self.offsets.grow(4 * count).as_chunks_mut().0 {
            let size = word_at(source, from);
            copy_value(&source[from + 4..], &mut target[to..], size);
            from += 4 + size;
            to += size;
            *offset = (to as u32).to_le_bytes();
        }
        Ok(end)
    }

    pub fn add_looked_up(&mut self, dictionary: &Values, indices: &[u32]) -> Result<()> {
        let (width, entries) = (self.width, &dictionary.bytes);
        let size = entries.len().checked_div(width).unwrap_or(dictionary.offsets.len() / 4);
        let size = (size - usize::from(width == 0)) as u32;
        ensure(indices.iter().fold(true, |are_known, &index| are_known & (index < size)))?;
        if width == 0 {
            return self.look_up_varying(dictionary, indices);
        }
        let target = self.grow(indices.len() * width)?;
        by_width!(width, look_up(entries, indices, target), {
            for (value, &index) in target.chunks_exact_mut(width).zip(indices) {
                value.copy_from_slice(&entries[index as usize * width..][..width]);
            }
        });
        Ok(())
    }

    fn look_up_varying(&mut self, dictionary: &Values, indices: &[u32]) -> Result<()> {
        let starts = dictionary.offsets.as_chunks().0;
        let entry = |index: u32| {
            let [start, end] = starts[index as usize..][..2].try_into().unwrap();
            (u32::from_le_bytes(start), u32::from_le_bytes(end) - u32::from_le_bytes(start))
        };
        let entries = 0..starts.len() as u32 - 1;
        if entries.len() <= FEW && entries.clone().all(|index| entry(index).1 as usize <= SLACK) {
            let mut table = [([0; SLACK], 0); FEW];
            for (slot, (from, size)) in table.iter_mut().zip(entries.map(entry)) {
                *slot = (
                    *dictionary.bytes.padded()[from as usize..].first_chunk().unwrap(),
                    size as u8,
                );
            }
            return self.look_up_few(&table, indices);
        }
        // Sizes are added up a block at a time, so that the indices are still in the cache.
        for block in indices.chunks(2048) {
            let mut to = self.bytes.len();
            let ends = self.offsets.grow(4 * block.len()).as_chunks_mut().0;
            let mut end = to;
            for (offset, &index) in ends.iter_mut().zip(block) {
                end += entry(index).1 as usize;
                *offset = (end as u32).to_le_bytes();
            }
            self.grow(end - to)?;
            let (source, target) = (dictionary.bytes.padded(), self.bytes.padded_mut());
            for (from, size) in block.iter().map(|&index| entry(index)) {
                copy_value(&source[from as usize..], &mut target[to..], size as usize);
                to += size as usize;
            }
        }
        Ok(())
    }

    /// Codes and flags have few entries, and short ones. In a table of blocks, they take one pass.
    fn look_up_few(&mut self, table: &[([u8; SLACK], u8); FEW], indices: &[u32]) -> Result<()> {
        let mut gathered = [0; (BLOCK + 1) * SLACK];
        for block in indices.chunks(BLOCK) {
            let (start, mut to) = (self.bytes.len(), 0);
            let ends = self.offsets.grow(4 * block.len()).as_chunks_mut().0;
            for (offset, &index) in ends.iter_mut().zip(block) {
                let (bytes, size) = &table[index as usize % FEW];
                gathered[to % (BLOCK * SLACK)..][..SLACK].copy_from_slice(bytes);
                to += usize::from(*size);
                *offset = ((start + to) as u32).to_le_bytes();
            }
            self.grow(to)?.copy_from_slice(&gathered[..to]);
        }
        Ok(())
    }

    /// Moves `count` values up to the places whose level is `max`, and makes the others zero or empty.
    pub fn spread(&mut self, levels: &[u8], max: u8, mut count: usize) -> Result<()> {
        let (width, nulls) = (self.width, levels.len() - count);
        if width == 0 {
            self.offsets.grow(4 * nulls);
            let offsets = self.offsets.as_chunks_mut::<4>().0;
            for (place, &level) in levels.iter().enumerate().rev() {
                offsets[place + 1] = offsets[count];
                count -= usize::from(level == max);
            }
            return Ok(());
        }
        self.grow(nulls * width)?;
        let bytes = &mut *self.bytes;
        by_width!(width, spread(bytes, levels, max, count), {
            for (place, &level) in levels.iter().enumerate().rev() {
                if level == max {
                    count -= 1;
                    bytes.copy_within(count * width..(count + 1) * width, place * width);
                } else {
                    bytes[place * width..][..width].fill(0);
                }
            }
        });
        Ok(())
    }

    fn grow(&mut self, more: usize) -> Result<&mut [u8]> {
        ensure(self.bytes.len() + more <= self.most_bytes)?;
        Ok(self.bytes.grow(more))
    }
}

/// Where `count` plain values that start at `at` end. Each of varying length follows its length.
pub fn plain_end(page: &[u8], at: usize, count: usize, width: usize) -> Result<usize> {
    let mut end = at + count * width;
    for _ in 0..if width == 0 { count } else { 0 } {
        ensure(end + 4 <= page.len())?;
        end += 4 + word_at(page, end);
    }
    ensure(end <= page.len()).map(|_| end)
}

fn word_at(bytes: &[u8], at: usize) -> usize {
    u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap()) as usize
}

/// A block may run past a short value, and the next value then overwrites the excess.
#[inline(always)]
fn copy_value(source: &[u8], target: &mut [u8], size: usize) {
    if size <= SLACK {
        *target.first_chunk_mut::<SLACK>().unwrap() = *source.first_chunk().unwrap();
    } else {
        target[..size].copy_from_slice(&source[..size]);
    }
}

fn look_up<const WIDTH: usize>(entries: &[u8], indices: &[u32], target: &mut [u8]) {
    let entries = entries.as_chunks::<WIDTH>().0;
    for (value, &index) in target.as_chunks_mut().0.iter_mut().zip(indices) {
        *value = entries[index as usize];
    }
}

fn spread<const WIDTH: usize>(bytes: &mut [u8], levels: &[u8], max: u8, mut count: usize) {
    let values = bytes.as_chunks_mut::<WIDTH>().0;
    for (place, &level) in levels.iter().enumerate().rev() {
        count -= usize::from(level == max);
        values[place] = std::hint::select_unpredictable(level == max, values[count], [0; WIDTH]);
    }
}

/// Extends signed integers to 128 bits.
fn extend(source: &[u8], width: usize, is_big_endian: bool, target: &mut [u8]) {
    fn fill(target: &mut [u8], values: impl Iterator<Item = i128>) {
        target.as_chunks_mut().0.iter_mut().zip(values).for_each(|(to, n)| *to = n.to_le_bytes());
    }
    let big_endian = |bytes: &[u8]| {
        bytes[1..].iter().fold(i128::from(bytes[0] as i8), |n, &byte| n << 8 | i128::from(byte))
    };
    match width {
        _ if is_big_endian => fill(target, source.chunks_exact(width).map(big_endian)),
        4 => fill(target, source.as_chunks().0.iter().map(|&n| i32::from_le_bytes(n).into())),
        _ => fill(target, source.as_chunks().0.iter().map(|&n| i64::from_le_bytes(n).into())),
    }
}
