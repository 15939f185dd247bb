//! Parquet's hybrid of run lengths and bit packing, for values of at most 16 bits.

use super::thrift::varint;
use crate::buffer::Buffer;

const GROUP: usize = 8;
const SHORTEST_RUN: usize = 32;

pub fn bit_width(largest: usize) -> usize {
    (usize::BITS - largest.leading_zeros()) as usize
}

pub fn write_runs<T: Copy + Default + Eq + Into<u64>>(
    mut values: &[T],
    width: usize,
    page: &mut Buffer,
) {
    loop {
        let (mixed, rest) = values.split_at(next_run(values));
        pack(mixed, width, page);
        let Some(&first) = rest.first() else { return };
        let len = rest.iter().take_while(|&&value| value == first).count();
        write_repeat(first.into(), len, width, page);
        values = &rest[len..];
    }
}

/// Where the next long run starts, or else the end. Only whole groups can be packed before a run.
fn next_run<T: Copy + Eq>(values: &[T]) -> usize {
    let mut start = 0;
    while let Some(window) = values[start..].first_chunk::<SHORTEST_RUN>() {
        if window.iter().fold(true, |is_run, &value| is_run & (value == window[0])) {
            return start;
        }
        start += GROUP;
    }
    values.len()
}

pub fn write_repeat(value: u64, count: usize, width: usize, page: &mut Buffer) {
    varint(2 * count as u64, |byte| page.extend(&[byte]));
    page.extend(&value.to_le_bytes()[..width.div_ceil(8)]);
}

fn pack<T: Copy + Default + Into<u64>>(values: &[T], width: usize, page: &mut Buffer) {
    if values.is_empty() {
        return;
    }
    let count = values.len().div_ceil(GROUP);
    varint(2 * count as u64 + 1, |byte| page.extend(&[byte]));
    let mut at = page.len();
    page.grow(count * width);
    let target = page.padded_mut();
    let mut put = |group: &[T; GROUP]| {
        let half = |values: &[T]| values.iter().rfold(0, |bits, &v| bits << width | v.into());
        let bits = u128::from(half(&group[..4])) | u128::from(half(&group[4..])) << (4 * width);
        target[at..][..16].copy_from_slice(&bits.to_le_bytes());
        at += width;
    };
    let (groups, rest) = values.as_chunks();
    groups.iter().for_each(&mut put);
    if !rest.is_empty() {
        put(&std::array::from_fn(|i| rest.get(i).copied().unwrap_or_default()));
    }
}
