//! Builds a column chunk's dictionary, a page at a time. Values are compared by their bits.
//!
//! It gives up when its first values hardly repeat, or when it is full.

use std::ops::Range;

use super::values::{ByteArrays, Values};
use crate::buffer::{Buffer, SLACK};

const TRIAL_VALUES: usize = 4096;
const MOST_ENTRIES: usize = 1 << 15;
const MOST_KEY_BYTES: usize = 1 << 19;
const SLOTS: usize = 1 << 16;
/// Only values that were chosen to collide need this many probes.
const MOST_PROBES: usize = 512;
const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;

/// The first bytes of a value, padded with zeros.
type Head = [u64; SLACK / 8];

pub struct Dictionary {
    /// A hash table with linear probing. It holds one more than an entry's number, or 0.
    slots: Box<[u16; SLOTS]>,
    /// Integers that lie close together need no hashing, which would only make some collide.
    is_dense: bool,
    numbers: Vec<u64>,
    byte_arrays: Vec<(Head, [u32; 2])>,
    key_bytes: usize,
    trial: usize,
    seen: usize,
    /// The entries that the accepted pages use.
    pub len: usize,
    /// Those entries in the plain encoding.
    pub plain: Buffer,
}

impl Dictionary {
    pub fn new(row_count: usize) -> Self {
        Self {
            slots: vec![0; SLOTS].try_into().unwrap(),
            is_dense: true,
            numbers: Vec::new(),
            byte_arrays: Vec::new(),
            key_bytes: 0,
            trial: TRIAL_VALUES.min(row_count / 2),
            seen: 0,
            len: 0,
            plain: Buffer::default(),
        }
    }

    /// Gives each value's entry. After None, only `len` and `plain` are still of use.
    pub fn add(&mut self, values: &Values) -> Option<Vec<u16>> {
        let mut indices = vec![0; values.len()];
        let tried = indices.len().min(self.trial - self.seen);
        self.seen += tried;
        let len = self.index(values, 0..tried, &mut indices)?;
        if tried > 0 && self.seen == self.trial && 10 * len > 9 * self.trial {
            return None;
        }
        let len = self.index(values, tried..values.len(), &mut indices)?;
        match values {
            Values::Bytes(values) => {
                let spans = self.byte_arrays[self.len..].iter().map(|entry| entry.1).collect();
                Values::Bytes(ByteArrays { spans, ..*values }).write_plain(&mut self.plain);
            }
            _ => {
                let width = if matches!(values, Values::Narrow(_)) { 4 } else { 8 };
                for number in &self.numbers[self.len..] {
                    self.plain.extend(&number.to_le_bytes()[..width]);
                }
            }
        }
        self.len = len;
        Some(indices)
    }

    /// Each of the byte arrays that `indices` use, once.
    pub fn spans_used(&self, indices: &[u16]) -> Vec<[u32; 2]> {
        let mut is_used = vec![false; self.len];
        indices.iter().for_each(|&index| is_used[usize::from(index)] = true);
        self.byte_arrays.iter().zip(is_used).filter(|each| each.1).map(|each| each.0.1).collect()
    }

    /// Gives the new number of entries.
    fn index(
        &mut self,
        values: &Values,
        range: Range<usize>,
        indices: &mut [u16],
    ) -> Option<usize> {
        let indices = &mut indices[range.clone()];
        match values {
            Values::Narrow(values) => {
                self.index_numbers(&values[range], indices, |v| u32::from_le_bytes(v).into())
            }
            Values::Wide(values) => self.index_numbers(&values[range], indices, u64::from_le_bytes),
            Values::Bytes(values) => self.index_bytes(values, &values.spans[range], indices),
            Values::Booleans(_) => None,
        }
    }

    fn index_numbers<const N: usize>(
        &mut self,
        values: &[[u8; N]],
        indices: &mut [u16],
        read: impl Fn([u8; N]) -> u64,
    ) -> Option<usize> {
        let mut done = 0;
        if self.is_dense {
            for (index, &value) in indices.iter_mut().zip(values) {
                let value = read(value);
                let slot = &mut self.slots[value as usize % SLOTS];
                match self.numbers.get(usize::from(*slot).wrapping_sub(1)) {
                    Some(&entry) if entry == value => {}
                    Some(_) => break,
                    None => *slot = push(&mut self.numbers, value)?,
                }
                *index = *slot - 1;
                done += 1;
            }
            if done < values.len() {
                self.start_hashing()?;
            }
        }
        for (index, &value) in indices.iter_mut().zip(values).skip(done) {
            let value = read(value);
            let slot = probe(&mut self.slots, value, |entry| self.numbers[entry] == value)?;
            if *slot == 0 {
                *slot = push(&mut self.numbers, value)?;
            }
            *index = *slot - 1;
        }
        Some(self.numbers.len())
    }

    #[cold]
    fn start_hashing(&mut self) -> Option<()> {
        self.is_dense = false;
        self.slots.fill(0);
        for (entry, &value) in self.numbers.iter().enumerate() {
            *probe(&mut self.slots, value, |_| false)? = entry as u16 + 1;
        }
        Some(())
    }

    fn index_bytes(
        &mut self,
        values: &ByteArrays,
        spans: &[[u32; 2]],
        indices: &mut [u16],
    ) -> Option<usize> {
        for (index, &span) in indices.iter_mut().zip(spans) {
            let len = span[1] as usize;
            let head = head_of(values.head(span), len);
            let mut hash = head
                .iter()
                .fold(len as u64, |hash, &word| hash.rotate_left(17) ^ word.wrapping_mul(GOLDEN));
            if len > SLACK {
                let bytes = values.get(span);
                let words = bytes[SLACK..].as_chunks().0.iter().chain(bytes.last_chunk());
                for &word in words {
                    hash = (hash ^ u64::from_le_bytes(word)).wrapping_mul(GOLDEN).rotate_left(29);
                }
            }
            let slot = probe(&mut self.slots, hash, |entry| {
                let (other_head, other) = &self.byte_arrays[entry];
                let differs = head.iter().zip(other_head).fold(0, |bits, (a, b)| bits | (a ^ b));
                differs == 0
                    && other[1] == span[1]
                    && (len <= SLACK || values.get(*other) == values.get(span))
            })?;
            if *slot == 0 {
                self.key_bytes += len;
                if self.key_bytes > MOST_KEY_BYTES {
                    return None;
                }
                *slot = push(&mut self.byte_arrays, (head, span))?;
            }
            *index = *slot - 1;
        }
        Some(self.byte_arrays.len())
    }
}

/// Gives the slot's value for the new entry.
fn push<T>(entries: &mut Vec<T>, entry: T) -> Option<u16> {
    entries.push(entry);
    (entries.len() <= MOST_ENTRIES).then_some(entries.len() as u16)
}

/// The slot of the entry that `matches`, or else a free one.
#[inline(always)]
fn probe(slots: &mut [u16; SLOTS], hash: u64, matches: impl Fn(usize) -> bool) -> Option<&mut u16> {
    let mixed = hash.wrapping_mul(GOLDEN);
    let first = ((mixed ^ mixed >> 32).wrapping_mul(GOLDEN) >> 48) as usize;
    let slot = (first..first + MOST_PROBES)
        .map(|slot| slot % SLOTS)
        .find(|&slot| slots[slot] == 0 || matches(usize::from(slots[slot]) - 1))?;
    Some(&mut slots[slot])
}

fn head_of(block: &[u8; SLACK], len: usize) -> Head {
    const MASKS: [[u8; SLACK]; 2] = [[255; SLACK], [0; SLACK]];
    let mask = MASKS.as_flattened()[SLACK - len.min(SLACK)..][..SLACK].as_chunks().0;
    let words = block.as_chunks().0;
    std::array::from_fn(|i| u64::from_le_bytes(words[i]) & u64::from_le_bytes(mask[i]))
}
