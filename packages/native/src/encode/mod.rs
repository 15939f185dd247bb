//! The page encoder, as JavaScript sees it. `parquet/write/native-chunks.ts` drives it.
//!
//! It follows the rules of `parquet/write/chunk-writer.ts`, and so writes the same bytes.

mod chunk;
mod column;
mod dictionary;
mod rle;
mod shred;
mod statistics;
mod thrift;
mod values;

use std::panic::{AssertUnwindSafe, catch_unwind};

use napi::bindgen_prelude::{AsyncTask, Uint8ArraySlice};
use napi::{Env, Task};
use napi_derive::napi;

use crate::buffer::copy_out;
use crate::{Declined, Result, ensure};
use chunk::{Chunk, ChunkWriter};
use column::Column;

/// What a node of a field holds. For a leaf, that tells how its values are ordered.
#[napi(string_enum = "lowercase")]
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Struct,
    List,
    Boolean,
    Integer,
    Float,
    /// A decimal of more than 64 bits.
    Decimal,
    Fixed,
    Binary,
    String,
}

#[napi(object)]
pub struct Node {
    pub kind: Kind,
    pub nullable: bool,
    pub child_count: u32,
    /// The bytes of a stored value, or 0 if their lengths vary.
    pub width: u32,
    pub has_statistics: bool,
    /// The rows of all parts, and the bytes that their offsets cover.
    pub row_count: u32,
    pub byte_count: u32,
}

/// Encodes one field of a row group. Give it each node and then the node's parts, depth first.
#[napi]
#[derive(Default)]
pub struct FieldEncoder(Vec<Column>);

#[napi]
impl FieldEncoder {
    #[napi(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi]
    pub fn add_node(&mut self, node: Node) {
        self.0.push(Column::new(node));
    }

    /// Copies `length` rows. An array that the part does not have is empty.
    #[napi]
    pub fn add_part(
        &mut self,
        length: u32,
        valid: &[u8],
        offsets: &[u8],
        values: &[u8],
    ) -> napi::Result<()> {
        let column = self.0.last_mut().ok_or(Declined)?;
        Ok(guarded(|| column.append(length as usize, valid, offsets, values))?)
    }

    /// `page_rows` gives the number of rows in each page. It leaves the encoder empty.
    #[napi]
    pub fn encode(&mut self, page_rows: Vec<u32>, codec: u32) -> AsyncTask<Encode> {
        AsyncTask::new(Encode { columns: std::mem::take(&mut self.0), page_rows, codec })
    }

    #[napi]
    pub fn encode_sync(&mut self, page_rows: Vec<u32>, codec: u32) -> napi::Result<EncodedField> {
        Encode { columns: std::mem::take(&mut self.0), page_rows, codec }.compute()
    }
}

/// A panic would end the process, so it counts as declining.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(Declined))
}

fn encode_field(columns: &[Column], page_rows: &[u32], codec: u32) -> Result<Vec<Chunk>> {
    ensure(columns.iter().all(Column::is_whole))?;
    let row_count = columns[0].len;
    let leaves = columns.iter().filter(|column| column.node.child_count == 0);
    let mut writers: Vec<_> = leaves.map(|leaf| ChunkWriter::new(leaf, row_count)).collect();
    let mut start = 0;
    for &rows in page_rows {
        let rows = start..start + rows as usize;
        let mut next = writers.iter_mut();
        shred::shred(columns, rows.clone(), &mut |entries| next.next().unwrap().add_page(entries));
        start = rows.end;
    }
    ensure(start == row_count)?;
    writers.into_iter().map(|writer| writer.finish(codec)).collect()
}

pub struct Encode {
    columns: Vec<Column>,
    page_rows: Vec<u32>,
    codec: u32,
}

impl Task for Encode {
    type Output = EncodedField;
    type JsValue = EncodedField;

    fn compute(&mut self) -> napi::Result<Self::Output> {
        let columns = std::mem::take(&mut self.columns);
        Ok(EncodedField(guarded(|| encode_field(&columns, &self.page_rows, self.codec))?))
    }

    fn resolve(&mut self, _: Env, encoded: Self::Output) -> napi::Result<Self::JsValue> {
        Ok(encoded)
    }
}

#[napi(object)]
#[derive(Clone, Default)]
pub struct ChunkFacts {
    pub codec: u32,
    /// Those of the pages, in order of appearance.
    pub encodings: Vec<u32>,
    pub entry_count: i64,
    pub size: i64,
    pub uncompressed_size: i64,
    /// Where each data page starts.
    pub page_starts: Vec<i64>,
    pub null_count: i64,
    pub nan_count: i64,
    /// The sizes of the column index, the minimum and the maximum, or -1 for one that is absent.
    pub note_sizes: Vec<i32>,
}

/// A column chunk for each leaf.
#[napi]
pub struct EncodedField(Vec<Chunk>);

#[napi]
impl EncodedField {
    #[napi]
    pub fn facts(&self) -> Vec<ChunkFacts> {
        self.0.iter().map(|chunk| chunk.facts.clone()).collect()
    }

    /// Copies a chunk's pages, and what `note_sizes` lists. That frees the chunk's memory.
    #[napi]
    pub fn move_chunk(
        &mut self,
        leaf: u32,
        mut pages: Uint8ArraySlice,
        mut notes: Uint8ArraySlice,
    ) -> napi::Result<()> {
        let chunk = std::mem::take(self.0.get_mut(leaf as usize).ok_or(Declined)?);
        ensure(pages.len() as i64 == chunk.facts.size && notes.len() == chunk.notes.len())?;
        let mut at = 0;
        for part in chunk.parts() {
            copy_out(part, &mut pages, at)?;
            at += part.len();
        }
        Ok(copy_out(&chunk.notes, &mut notes, 0)?)
    }
}
