//! Bytes in pooled memory.

use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use napi::Env;
use napi::bindgen_prelude::{ArrayBuffer, Uint8ArraySlice};

use crate::pool::{borrow, count_lent, give_back};

/// Loops copy short values in blocks, and so may run this far past a buffer's end.
pub const SLACK: usize = 32;
const PAGE: usize = 4096;

/// Like a `Vec<u8>`, but growing it leaves whatever the memory held before.
#[derive(Default)]
pub struct Buffer {
    memory: Vec<u8>,
    len: usize,
}

impl Buffer {
    pub fn with_capacity(size: usize) -> Self {
        let mut buffer = Self { memory: borrow(size + SLACK), len: 0 };
        buffer.resize(0);
        buffer
    }

    pub fn resize(&mut self, len: usize) {
        if len + SLACK > self.memory.capacity() {
            let mut larger = Self::with_capacity(len.max(self.len + self.len / 2));
            larger.extend(self);
            *self = larger;
        }
        if let Some(more @ 1..) = (len + SLACK).checked_sub(self.memory.len()) {
            populate(&mut self.memory.spare_capacity_mut()[..more]);
            self.memory.resize(len + SLACK, 0);
        }
        self.len = len;
    }

    /// The memory returns to the pool once V8 has collected the result.
    #[allow(unsafe_code)]
    pub fn into_array_buffer(mut self, env: &Env) -> napi::Result<ArrayBuffer<'_>> {
        // V8 counts only the length, so a buffer must not hold much more.
        if self.memory.capacity() > self.len + self.len / 2 + PAGE {
            let mut smaller = Self::with_capacity(self.len);
            smaller.extend(&self);
            self = smaller;
        }
        count_lent(self.len as isize);
        let finalize = |_, buffer: Self| count_lent(-(buffer.len as isize));
        // SAFETY: The finalizer owns the memory, which moving the buffer leaves where it is.
        unsafe { ArrayBuffer::from_external(env, self.as_mut_ptr(), self.len, self, finalize) }
    }

    /// Drops the contents, and gives `len` bytes to fill.
    pub fn reset(&mut self, len: usize) -> &mut [u8] {
        self.len = 0;
        self.grow(len)
    }

    /// Adds `more` bytes, and gives them to fill.
    pub fn grow(&mut self, more: usize) -> &mut [u8] {
        self.resize(self.len + more);
        &mut self.memory[self.len - more..self.len]
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        self.grow(bytes.len()).copy_from_slice(bytes);
    }

    /// The contents, and the slack after them.
    pub fn padded(&self) -> &[u8] {
        &self.memory
    }

    pub fn padded_mut(&mut self) -> &mut [u8] {
        &mut self.memory
    }
}

impl Deref for Buffer {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        &self.memory[..self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.memory[..self.len]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        give_back(std::mem::take(&mut self.memory));
    }
}

/// Copies `source` to `at` in JavaScript's memory.
#[allow(unsafe_code)]
pub fn copy_out(source: &[u8], target: &mut Uint8ArraySlice, at: usize) -> crate::Result<()> {
    crate::ensure(at + source.len() <= target.len())?;
    if !source.is_empty() {
        // SAFETY: No JavaScript runs during the call, and this is the only view that it holds.
        let bytes = unsafe { target.as_mut() };
        bytes[at..][..source.len()].copy_from_slice(source);
    }
    Ok(())
}

/// Asks for fresh pages all at once, which costs half of what a fault for each does.
#[allow(unsafe_code)]
fn populate(bytes: &mut [MaybeUninit<u8>]) {
    if bytes.len() >= 8 * PAGE {
        let start = bytes.as_ptr().align_offset(PAGE);
        let whole = &mut bytes[start..];
        // SAFETY: The range is mapped, and no contents change. If it fails, the faults come later.
        unsafe { libc::madvise(whole.as_mut_ptr().cast(), whole.len(), libc::MADV_POPULATE_WRITE) };
    }
}
