//! Encodes one column chunk as V1 pages.

use std::cell::RefCell;
use std::ops::Range;

use super::column::Column;
use super::dictionary::Dictionary;
use super::rle::{bit_width, write_repeat, write_runs};
use super::shred::Entries;
use super::statistics::{Summary, column_index, outermost, summarize};
use super::thrift::{STOP, STRUCT, Thrift};
use super::values::{ByteArrays, Values};
use super::{ChunkFacts, Kind};
use crate::buffer::Buffer;
use crate::{Declined, Result};

const UNCOMPRESSED: u32 = 0;
const SNAPPY: u32 = 1;
const ZSTD: u32 = 6;
const ZSTD_LEVEL: i32 = 1;
const PLAIN: u32 = 0;
const RLE: i32 = 3;
const INDICES: u32 = 8;
const DATA_PAGE: i32 = 0;
const DICTIONARY_PAGE: i32 = 2;

const FEWEST_ROWS_FOR_DICTIONARY: usize = 512;
const SAMPLE_BYTES: usize = 16 << 10;

struct Page {
    kind: i32,
    encoding: u32,
    count: usize,
    /// Where it lies among the chunk's plain bytes.
    bytes: Range<usize>,
}

pub struct ChunkWriter<'a> {
    column: &'a Column,
    dictionary: Option<Dictionary>,
    pages: Vec<Page>,
    plain: Buffer,
    summaries: Vec<Summary>,
}

#[derive(Default)]
pub struct Chunk {
    pub facts: ChunkFacts,
    pub notes: Vec<u8>,
    /// Each page's header, and where its body lies.
    pages: Vec<(Vec<u8>, Range<usize>)>,
    bodies: Buffer,
}

impl Chunk {
    /// The headers and the bodies, in order.
    pub fn parts(&self) -> impl Iterator<Item = &[u8]> {
        self.pages.iter().flat_map(|(header, body)| [header, &self.bodies[body.clone()]])
    }
}

impl<'a> ChunkWriter<'a> {
    pub fn new(column: &'a Column, row_count: usize) -> Self {
        let may_repeat =
            row_count >= FEWEST_ROWS_FOR_DICTIONARY && column.node.kind != Kind::Boolean;
        let dictionary = may_repeat.then(|| Dictionary::new(row_count));
        // That is room for plain pages and a few levels. What smaller pages leave is never touched.
        let extra = if column.node.width == 0 { 5 } else { 1 };
        let plain = Buffer::with_capacity(column.values.len() + extra * column.len);
        Self { column, dictionary, pages: Vec::new(), plain, summaries: Vec::new() }
    }

    pub fn add_page(&mut self, entries: &Entries) {
        let mut values = Values::of(self.column, entries);
        let nulls = entries.count - values.len();
        let indices = self.dictionary.as_mut().and_then(|dictionary| dictionary.add(&values));
        if indices.is_none() {
            self.end_dictionary();
        }
        let start = self.plain.len();
        write_levels(entries.reps, entries.max_rep, entries.count, &mut self.plain);
        write_levels(entries.defs, entries.max_def, entries.count, &mut self.plain);
        let indexed = indices.as_ref().zip(self.dictionary.as_ref());
        if let Some((indices, dictionary)) = indexed {
            let width = bit_width(dictionary.len.max(2) - 1);
            self.plain.extend(&[width as u8]);
            write_runs(indices, width, &mut self.plain);
        } else {
            values.write_plain(&mut self.plain);
        }
        let encoding = if indexed.is_some() { INDICES } else { PLAIN };
        let bytes = start..self.plain.len();
        self.pages.push(Page { kind: DATA_PAGE, encoding, count: entries.count, bytes });
        if !self.column.node.has_statistics {
            return;
        }
        if let (Some((indices, dictionary)), Values::Bytes(ByteArrays { spans, .. })) =
            (indexed, &mut values)
        {
            *spans = dictionary.spans_used(indices);
        }
        self.summaries.push(summarize(&values, self.column.node.kind, nulls));
    }

    fn end_dictionary(&mut self) {
        let Some(dictionary) = self.dictionary.take().filter(|_| !self.pages.is_empty()) else {
            return;
        };
        let start = self.plain.len();
        self.plain.extend(&dictionary.plain);
        let bytes = start..self.plain.len();
        self.pages.insert(
            0,
            Page { kind: DICTIONARY_PAGE, encoding: PLAIN, count: dictionary.len, bytes },
        );
    }

    pub fn finish(mut self, wanted: u32) -> Result<Chunk> {
        self.end_dictionary();
        let codec =
            if wanted == SNAPPY && self.barely_compresses()? { UNCOMPRESSED } else { wanted };
        let mut chunk = Chunk::default();
        let Chunk { facts, pages, bodies, .. } = &mut chunk;
        facts.codec = codec;
        if codec == UNCOMPRESSED {
            *bodies = std::mem::take(&mut self.plain);
        } else {
            *bodies = Buffer::with_capacity(snap::raw::max_compress_len(self.plain.len()));
        }
        for page in &self.pages {
            let body = match codec {
                UNCOMPRESSED => page.bytes.clone(),
                _ => compress(codec, &self.plain[page.bytes.clone()], bodies)?,
            };
            let header = header_of(page, &bodies[body.clone()])?;
            if page.kind == DATA_PAGE {
                facts.page_starts.push(facts.size);
                facts.entry_count += page.count as i64;
            }
            if !facts.encodings.contains(&page.encoding) {
                facts.encodings.push(page.encoding);
            }
            facts.size += (header.len() + body.len()) as i64;
            facts.uncompressed_size += (header.len() + page.bytes.len()) as i64;
            pages.push((header, body));
        }
        self.add_statistics(&mut chunk);
        Ok(chunk)
    }

    fn add_statistics(&self, Chunk { facts, notes, .. }: &mut Chunk) {
        let (pages, kind) = (&self.summaries, self.column.node.kind);
        facts.null_count = pages.iter().map(|page| page.nulls as i64).sum();
        facts.nan_count = pages.iter().map(|page| page.nans as i64).sum();
        let index = if pages.len() > 1 { column_index(pages, kind) } else { None };
        for note in [index].into_iter().chain(outermost(pages, kind)) {
            facts.note_sizes.push(note.as_ref().map_or(-1, |note| note.len() as i32));
            notes.extend(note.unwrap_or_default());
        }
    }

    /// Tries Snappy on the start, the middle and the end. It must save an eighth of one of them.
    fn barely_compresses(&self) -> Result<bool> {
        if self.plain.len() < SAMPLE_BYTES {
            return Ok(false);
        }
        let mut compressed = Buffer::default();
        for share in [0.1, 0.5, 0.9] {
            let mut at = (self.plain.len() as f64 * share) as usize;
            let holds = |page: &&Page| {
                at.checked_sub(page.bytes.len()).inspect(|&rest| at = rest).is_none()
            };
            let bytes = &self.plain[self.pages.iter().find(holds).ok_or(Declined)?.bytes.clone()];
            let rest = &bytes[at.min(bytes.len().saturating_sub(SAMPLE_BYTES))..];
            let sample = &rest[..rest.len().min(SAMPLE_BYTES)];
            compressed.resize(0);
            if 8 * compress(SNAPPY, sample, &mut compressed)?.len() <= 7 * sample.len() {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Writes one kind of level after its size.
fn write_levels(levels: Option<&[u8]>, max: u8, count: usize, page: &mut Buffer) {
    if max == 0 {
        return;
    }
    let (start, width) = (page.len(), bit_width(max.into()));
    page.grow(4);
    match levels {
        Some(levels) => write_runs(levels, width, page),
        None => write_repeat(max.into(), count, width, page),
    }
    let size = (page.len() - start - 4) as u32;
    page[start..][..4].copy_from_slice(&size.to_le_bytes());
}

/// Appends to `target`, and tells where.
fn compress(codec: u32, plain: &[u8], target: &mut Buffer) -> Result<Range<usize>> {
    thread_local! {
        static SNAPPY_ENCODER: RefCell<snap::raw::Encoder> = RefCell::new(snap::raw::Encoder::new());
        static ZSTD_CONTEXT: RefCell<zstd_safe::CCtx<'static>> = Default::default();
    }
    let start = target.len();
    let size = match codec {
        SNAPPY => {
            let room = target.grow(snap::raw::max_compress_len(plain.len()));
            SNAPPY_ENCODER.with_borrow_mut(|encoder| encoder.compress(plain, room).ok())
        }
        ZSTD => {
            let room = target.grow(zstd_safe::compress_bound(plain.len()));
            ZSTD_CONTEXT.with_borrow_mut(|context| context.compress(room, plain, ZSTD_LEVEL).ok())
        }
        _ => None,
    };
    target.resize(start + size.ok_or(Declined)?);
    Ok(start..target.len())
}

fn header_of(page: &Page, body: &[u8]) -> Result<Vec<u8>> {
    let int = |size: usize| i32::try_from(size).map_err(|_| Declined);
    let mut header = Thrift::default();
    let crc = crc32fast::hash(body) as i32;
    header.integer_fields(&[page.kind, int(page.bytes.len())?, int(body.len())?, crc]);
    // After the checksum, which is field 4, comes field 5 or field 7.
    header.field(STRUCT, if page.kind == DATA_PAGE { 1 } else { 3 });
    header.integer_fields(&[int(page.count)?, page.encoding as i32]);
    if page.kind == DATA_PAGE {
        header.integer_fields(&[RLE, RLE]);
    }
    header.0.extend([STOP, STOP]);
    Ok(header.0)
}
