//! Expands Snappy blocks of 64-bit integers that lie close together, such as ids and times.
//!
//! Each value there is a few new bytes, and then a copy of the rest from the value before. A general
//! decoder must read one tag to find the next, and so waits twice for each value. This one expects
//! the same pair of tags again, which makes it several times faster.

use super::rle::Cursor;
use crate::{Declined, Result, ensure};

/// How many bytes may come from other elements, besides a quarter of all.
const PATIENCE: usize = 256;

/// Declines a block that is damaged, and soon gives up on one of another kind.
pub fn decompress(block: &[u8], target: &mut [u8]) -> Result<()> {
    let mut cursor = Cursor { bytes: block, at: 0 };
    ensure(cursor.varint()? == target.len() as u64)?;
    let (mut done, mut others) = (0, 0);
    while cursor.at < block.len() {
        let (before, rest) = target.split_at_mut(done);
        let values = before.last_chunk().map_or(0, |&last| expand_pairs(&mut cursor, last, rest));
        if values > 0 {
            done += 8 * values;
            continue;
        }
        ensure(others <= PATIENCE + done / 4)?;
        let length = expand_element(&mut cursor, target, done)?;
        done += length;
        others += length;
    }
    ensure(done == target.len())
}

/// Expands a run of like pairs, and says how many there were.
fn expand_pairs(cursor: &mut Cursor, last: [u8; 8], target: &mut [u8]) -> usize {
    let source = cursor.rest();
    let new = match source.first() {
        Some(tag @ (0 | 4 | 8 | 12)) => usize::from(tag / 4) + 1,
        _ => return 0,
    };
    // A literal's tag, its bytes, and a copy of the other bytes from eight back.
    let tags = u64::from(source[0]) | (0x0801 | (4 - new as u64) << 2) << (8 + 8 * new);
    let (tag_mask, new_mask) = (0xff | 0xffff << (8 + 8 * new), (1 << (8 * new)) - 1);
    let kept = u64::from_le_bytes(last) & !new_mask;
    let mut count = 0;
    for value in target.as_chunks_mut().0 {
        let Some(&pair) = source[count * (new + 3)..].first_chunk() else { break };
        let pair = u64::from_le_bytes(pair);
        if pair & tag_mask != tags {
            break;
        }
        *value = (kept | pair >> 8 & new_mask).to_le_bytes();
        count += 1;
    }
    cursor.at += count * (new + 3);
    count
}

/// Expands any one literal or copy at `done`, and gives its length.
fn expand_element(cursor: &mut Cursor, target: &mut [u8], done: usize) -> Result<usize> {
    let tag = usize::from(cursor.take(1)?[0]);
    let (length, offset) = match (tag & 3, tag >> 2) {
        (0, short) => {
            let length = 1 + if short < 60 { short } else { cursor.integer(short - 59)? };
            let place = target[done..].get_mut(..length).ok_or(Declined)?;
            place.copy_from_slice(cursor.take(length)?);
            return Ok(length);
        }
        (1, bits) => (4 + (bits & 7), (bits >> 3) << 8 | cursor.integer(1)?),
        (kind, short) => (1 + short, cursor.integer(2 * kind - 2)?),
    };
    ensure((1..=done).contains(&offset) && done + length <= target.len())?;
    for at in done..done + length {
        target[at] = target[at - offset];
    }
    Ok(length)
}
