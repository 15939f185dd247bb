//! Opens a page: decompresses it, and decodes its levels and dictionary indices.

use std::cell::RefCell;

use super::Layout;
use super::chunk::{Chunk, StoredPage};
use super::header::{Header, Kind, PLAIN, PLAIN_DICTIONARY, RLE, RLE_DICTIONARY};
use super::rle::{self, Cursor};
use super::sorted_longs;
use crate::buffer::Buffer;
use crate::{Declined, Result, ensure};

const UNCOMPRESSED: u32 = 0;
const SNAPPY: u32 = 1;
const ZSTD: u32 = 6;

/// An open page, and how far it has been read. Its memory serves for each page in turn.
#[derive(Default)]
pub struct Page {
    pub count: usize,
    /// The next entry.
    pub entry: usize,
    pub reps: Buffer,
    /// Empty if every entry is a value.
    pub defs: Buffer,
    pub uses_dictionary: bool,
    pub indices: Vec<u32>,
    /// Plain values, with a byte for each boolean.
    pub body: Buffer,
    /// Where the next value is, in `indices` or else in `body`.
    pub at: usize,
}

impl Page {
    pub fn open(&mut self, chunk: &mut Chunk, stored: &StoredPage, layout: &Layout) -> Result<()> {
        let Header { kind, count, encoding, .. } = stored.header;
        chunk.read(stored, &mut self.body)?;
        if layout.codec != UNCOMPRESSED && stored.header.is_compressed {
            self.body = decompress(&self.body, &stored.header, layout)?;
        }
        let mut cursor = Cursor { bytes: &self.body, at: 0 };
        let [reps, defs] = find_levels(&mut cursor, kind, [layout.max_rep, layout.max_def])?;
        self.reps.resize(0);
        self.defs.resize(0);
        let mut value_count = count;
        if kind != Kind::Dictionary && layout.max_rep > 0 {
            decode_levels(reps, layout.max_rep, self.reps.reset(count))?;
        }
        let is_optional = kind != Kind::Dictionary && layout.max_def > 0;
        if is_optional && !rle::repeats(defs, layout.max_def, count) {
            decode_levels(defs, layout.max_def, self.defs.reset(count))?;
            value_count = count_level(&self.defs, layout.max_def);
        }
        let is_indexed = encoding == PLAIN_DICTIONARY || encoding == RLE_DICTIONARY;
        self.uses_dictionary = is_indexed && kind != Kind::Dictionary;
        (self.count, self.entry, self.at) = (count, 0, 0);
        if self.uses_dictionary {
            self.indices.resize(value_count, 0);
            if value_count > 0 {
                let width = cursor.take(1)?[0];
                rle::decode(cursor.rest(), width.into(), &mut self.indices)?;
            }
        } else if layout.is_boolean {
            let mut flags = Buffer::default();
            match encoding {
                PLAIN => rle::unpack(cursor.rest(), 1, flags.reset(value_count))?,
                RLE => rle::decode(cursor.take_sized()?, 1, flags.reset(value_count))?,
                _ => return Err(Declined),
            }
            self.body = flags;
        } else {
            ensure(encoding == PLAIN || is_indexed)?;
            ensure(value_count * layout.width as usize <= cursor.rest().len())?;
            self.at = cursor.at;
        }
        Ok(())
    }
}

/// A V2 page's levels are not compressed, and stay before its values.
fn decompress(stored: &[u8], header: &Header, layout: &Layout) -> Result<Buffer> {
    thread_local!(static CONTEXT: RefCell<zstd_safe::DCtx<'static>> = Default::default());
    let level_size = if let Kind::V2([reps, defs]) = header.kind { reps + defs } else { 0 };
    let (levels, block) = stored.split_at_checked(level_size).ok_or(Declined)?;
    let mut body = Buffer::default();
    let (head, plain) = body.reset(header.size).split_at_mut_checked(level_size).ok_or(Declined)?;
    head.copy_from_slice(levels);
    let size = match layout.codec {
        _ if plain.is_empty() => Some(0),
        SNAPPY if layout.width == 8 && sorted_longs::decompress(block, plain).is_ok() => {
            return Ok(body);
        }
        SNAPPY => snap::raw::Decoder::new().decompress(block, plain).ok(),
        ZSTD => CONTEXT.with_borrow_mut(|context| context.decompress(plain, block).ok()),
        _ => None,
    };
    ensure(size == Some(plain.len()))?;
    Ok(body)
}

fn find_levels<'a>(cursor: &mut Cursor<'a>, kind: Kind, max: [u8; 2]) -> Result<[&'a [u8]; 2]> {
    let mut find = |i: usize| match kind {
        Kind::V2(sizes) => cursor.take(sizes[i]),
        Kind::V1(are_runs) if max[i] > 0 => ensure(are_runs[i]).and_then(|_| cursor.take_sized()),
        _ => Ok(&[][..]),
    };
    Ok([find(0)?, find(1)?])
}

fn decode_levels(runs: &[u8], max: u8, levels: &mut [u8]) -> Result<()> {
    rle::decode(runs, 8 - max.leading_zeros() as usize, levels)?;
    ensure(levels.iter().fold(0, |most, &level| level.max(most)) <= max)
}

pub fn count_level(levels: &[u8], level: u8) -> usize {
    // Sums that fit in a byte let the compiler take many levels at once.
    let in_block = |block: &[u8]| block.iter().map(|&each| u8::from(each == level)).sum::<u8>();
    levels.chunks(128).map(|block| usize::from(in_block(block))).sum()
}
