//! The page decoder, as JavaScript sees it. `parquet/read/native-leaf.ts` drives it.

mod chunk;
mod header;
mod leaf;
mod page;
mod rle;
mod rows;
mod sieve;
mod sorted_longs;
mod values;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use napi::bindgen_prelude::{ArrayBuffer, AsyncTask, Uint8ArraySlice, Uint32Array};
use napi::{Env, Task};
use napi_derive::napi;

use crate::buffer::{Buffer, copy_out};
use crate::{Declined, Result, ensure};
use leaf::Leaf;
use rows::Rows;
use sieve::Sieve;

#[napi(object)]
#[derive(Clone)]
pub struct Layout {
    /// A local file. Without it, the chunk's bytes are fed in order.
    pub path: Option<String>,
    pub start: i64,
    pub size: i64,
    /// The chunk's size before compression.
    pub plain_size: i64,
    pub codec: u32,
    pub row_count: u32,
    /// The entries in the chunk, nulls included.
    pub entry_count: i64,
    /// The bytes of a value, or 0 if their lengths vary.
    pub width: u32,
    pub is_boolean: bool,
    /// For integers that are to be extended to 128 bits, whether they are big-endian.
    pub decimal: Option<bool>,
    pub max_def: u8,
    pub max_rep: u8,
    /// An entry from this definition level up has a place in the leaf's column, even if it is null.
    pub item_def: u8,
    /// The most bytes that one call may decode.
    pub most_bytes: u32,
    /// Outside lists, it may leave out the rows that this drops.
    pub sieve: Option<Sieve>,
}

type SharedLeaf = Arc<Mutex<Option<Leaf>>>;

/// Decodes one column chunk from its start to its end. Calls must not overlap.
#[napi]
pub struct LeafDecoder(SharedLeaf);

#[napi]
impl LeafDecoder {
    #[napi(constructor)]
    pub fn new(layout: Layout) -> Self {
        Self(Arc::new(Mutex::new(Some(Leaf::new(layout)))))
    }

    #[napi]
    pub fn feed(&self, bytes: &[u8]) -> napi::Result<()> {
        Ok(with_leaf(&self.0, |leaf| leaf.feed(bytes))?)
    }

    /// Gives null if it needs more bytes. Then feed it, and ask for the same rows again.
    /// Outside lists, it can give `only` some rows, which are counted from the start of the chunk.
    #[napi]
    pub fn decode(&self, start: u32, end: u32, only: Option<Uint32Array>) -> AsyncTask<Decode> {
        AsyncTask::new(self.job(start, end, only))
    }

    #[napi]
    pub fn decode_sync(
        &self,
        start: u32,
        end: u32,
        only: Option<Uint32Array>,
    ) -> napi::Result<Option<DecodedLeaf>> {
        self.job(start, end, only).compute()
    }

    fn job(&self, start: u32, end: u32, only: Option<Uint32Array>) -> Decode {
        let places = only.map(|rows| rows.iter().map(|row| row.wrapping_sub(start)).collect());
        Decode { leaf: self.0.clone(), start, end, places }
    }

    /// Frees its memory now, which the collector would do late, as it cannot see how much there is.
    #[napi]
    pub fn close(&mut self) {
        self.0 = SharedLeaf::default();
    }
}

/// A panic would end the process, so it counts as declining.
fn with_leaf<T>(leaf: &SharedLeaf, work: impl FnOnce(&mut Leaf) -> Result<T>) -> Result<T> {
    let locked = || work(leaf.lock().map_err(|_| Declined)?.as_mut().ok_or(Declined)?);
    catch_unwind(AssertUnwindSafe(locked)).unwrap_or(Err(Declined))
}

pub struct Decode {
    leaf: SharedLeaf,
    start: u32,
    end: u32,
    places: Option<Vec<u32>>,
}

impl Task for Decode {
    type Output = Option<DecodedLeaf>;
    type JsValue = Option<DecodedLeaf>;

    fn compute(&mut self) -> napi::Result<Self::Output> {
        let range = self.start as usize..self.end as usize;
        Ok(with_leaf(&self.leaf, |leaf| leaf.decode(range, self.places.as_deref()))?
            .map(DecodedLeaf))
    }

    fn resolve(&mut self, _: Env, decoded: Self::Output) -> napi::Result<Self::JsValue> {
        Ok(decoded)
    }
}

#[napi]
pub struct DecodedLeaf(Rows);

#[napi]
impl DecodedLeaf {
    /// The numbers of entries and of values, and then the sizes of the parts, which are the
    /// repetition levels, the definition levels, the offsets, the values, and the places of the rows
    /// that a sieve has left.
    #[napi]
    pub fn counts(&mut self) -> Vec<u32> {
        let sizes = self.0.parts().map(|part| part.len());
        [self.0.count, self.0.value_count].iter().chain(&sizes).map(|&n| n as u32).collect()
    }

    #[napi]
    pub fn take_part<'a>(&mut self, env: &'a Env, part: u32) -> napi::Result<ArrayBuffer<'a>> {
        std::mem::take(self.part(part)?).into_array_buffer(env)
    }

    #[napi]
    pub fn copy_part(&mut self, part: u32, mut target: Uint8ArraySlice) -> napi::Result<()> {
        let source = self.part(part)?;
        ensure(source.len() == target.len())?;
        Ok(copy_out(source, &mut target, 0)?)
    }

    #[napi]
    pub fn close(&mut self) {
        self.0 = Rows::default();
    }

    fn part(&mut self, part: u32) -> Result<&mut Buffer> {
        self.0.parts().into_iter().nth(part as usize).ok_or(Declined)
    }
}
