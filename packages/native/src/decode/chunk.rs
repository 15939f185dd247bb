//! Finds the pages of a column chunk, in a local file or in bytes that are fed in order.
//!
//! No checksum covers a header, and a damaged count would shift every later row. So all the headers
//! within reach are read, and their counts checked, before any of their pages is given out.

use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::fs::FileExt;

use super::Layout;
use super::header::{self, Header, Kind};
use crate::buffer::Buffer;
use crate::{Declined, Result, ensure};

/// A header can hold the page's bounds, which some writers do not shorten.
const HEADER_SIZES: [usize; 2] = [256, 64 << 10];
/// The entries of a larger page would take too much memory at once.
const MOST_ENTRIES: usize = 4 << 20;
const LARGEST_PAGE: usize = 32 << 20;
const MOST_PAGES: usize = 1 << 16;

#[derive(Clone, Copy)]
pub struct StoredPage {
    pub header: Header,
    /// Where the body starts in the chunk.
    start: usize,
}

pub enum Next {
    Page(StoredPage),
    NeedsBytes,
    End,
}

pub struct Chunk {
    layout: Layout,
    /// Open only during a call, so that a reader that is abandoned holds no descriptor.
    file: Option<File>,
    /// The bytes that were fed, from `fed_start` on.
    fed: Buffer,
    fed_start: usize,
    found: VecDeque<StoredPage>,
    /// Where the next header starts.
    walked: usize,
    entries: usize,
}

impl Chunk {
    pub fn new(layout: Layout) -> Self {
        let (fed, found) = Default::default();
        Self { layout, file: None, fed, fed_start: 0, found, walked: 0, entries: 0 }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        ensure(self.found.is_empty())?;
        let spent = self.walked - self.fed_start;
        self.fed.copy_within(spent.., 0);
        self.fed.resize(self.fed.len() - spent);
        self.fed.extend(bytes);
        self.fed_start = self.walked;
        Ok(())
    }

    pub fn next(&mut self) -> Result<Next> {
        if self.found.is_empty() {
            self.walk()?;
        }
        Ok(match self.found.pop_front() {
            Some(page) => Next::Page(page),
            None if self.walked < self.layout.size as usize => Next::NeedsBytes,
            None => Next::End,
        })
    }

    /// Puts the page's body in `target`, and checks it.
    pub fn read(&mut self, page: &StoredPage, target: &mut Buffer) -> Result<()> {
        let Header { stored_size, crc, .. } = page.header;
        self.read_at(page.start, target.reset(stored_size))?;
        ensure(crc == 0 || crc == crc32fast::hash(target))
    }

    pub fn pause(&mut self) {
        self.file = None;
    }

    fn walk(&mut self) -> Result<()> {
        let size = self.layout.size as usize;
        let reach = if self.layout.path.is_some() { size } else { self.fed_start + self.fed.len() };
        while self.walked < reach {
            let Some(header) = self.read_header(reach)? else { break };
            let start = self.walked + header.header_size;
            ensure(start + header.stored_size <= size && self.found.len() < MOST_PAGES)?;
            ensure(header.count <= MOST_ENTRIES)?;
            ensure(header.size.max(header.stored_size) <= LARGEST_PAGE)?;
            if start + header.stored_size > reach {
                break;
            }
            self.walked = start + header.stored_size;
            self.entries += if header.kind == Kind::Dictionary { 0 } else { header.count };
            self.found.push_back(StoredPage { header, start });
        }
        let expected = self.layout.entry_count as usize;
        ensure(if self.walked < size { self.entries <= expected } else { self.entries == expected })
    }

    /// Gives `None` if the header may go on past `reach`.
    fn read_header(&mut self, reach: usize) -> Result<Option<Header>> {
        for size in HEADER_SIZES {
            let mut bytes = vec![0; size.min(reach - self.walked)];
            self.read_at(self.walked, &mut bytes)?;
            if let Ok(header) = header::parse(&bytes) {
                return Ok(Some(header));
            }
            if bytes.len() < size && reach < self.layout.size as usize {
                return Ok(None);
            }
        }
        Err(Declined)
    }

    fn read_at(&mut self, start: usize, target: &mut [u8]) -> Result<()> {
        let Some(path) = &self.layout.path else {
            target.copy_from_slice(&self.fed[start - self.fed_start..][..target.len()]);
            return Ok(());
        };
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(File::open(path).map_err(|_| Declined)?),
        };
        file.read_exact_at(target, self.layout.start as u64 + start as u64).map_err(|_| Declined)
    }
}
