//! Walks the pages of one leaf, and cuts ranges of rows out of them.
//!
//! Outside lists, an entry is a row. Inside one, a row starts at each repetition level of 0 and may go
//! on into the next page, so it is whole only once the next row has started.

use std::ops::Range;

use super::Layout;
use super::chunk::{Chunk, Next};
use super::header::Kind;
use super::page::{Page, count_level};
use super::rows::{Rows, skip};
use super::values::Values;
use crate::{Result, ensure};

const MARGIN: f64 = 1.06;

pub struct Leaf {
    layout: Layout,
    chunk: Chunk,
    page: Page,
    dictionary: Option<Values>,
    /// How many rows have started.
    row: usize,
    /// The entries and the bytes that a row is expected to have, so that buffers seldom have to grow.
    per_row: [f64; 2],
    /// The rows of a call that ran out of bytes.
    unfinished: Option<Rows>,
}

impl Leaf {
    pub fn new(layout: Layout) -> Self {
        let (chunk, page) = (Chunk::new(layout.clone()), Page::default());
        let per_row = [layout.entry_count, layout.plain_size];
        let per_row = per_row.map(|total| total as f64 / f64::from(layout.row_count));
        Self { layout, chunk, page, dictionary: None, row: 0, per_row, unfinished: None }
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Result<()> {
        self.chunk.feed(bytes)
    }

    /// Gives `None` if it needs more bytes.
    pub fn decode(&mut self, range: Range<usize>, places: Option<&[u32]>) -> Result<Option<Rows>> {
        let rows = self.gather(range, places);
        self.chunk.pause();
        rows
    }

    fn gather(&mut self, range: Range<usize>, places: Option<&[u32]>) -> Result<Option<Rows>> {
        let Layout { row_count, entry_count, max_rep, .. } = self.layout;
        ensure(max_rep > 0 || entry_count == i64::from(row_count))?;
        let expect = |per_row: f64| (per_row * range.len() as f64).ceil() as usize;
        let mut rows = match self.unfinished.take() {
            Some(rows) => rows,
            None if self.advance(range.start, None)? => {
                Rows::new(&self.layout, self.per_row.map(expect))
            }
            None => return Ok(None),
        };
        if !self.advance(range.end, Some(&mut rows))? {
            self.unfinished = Some(rows);
            return Ok(None);
        }
        ensure(range.end < row_count as usize || self.page.entry == self.page.count)?;
        let margin = if max_rep > 0 { MARGIN } else { 1.0 };
        self.per_row = [rows.count as f64 * margin, rows.values.bytes.len() as f64 * MARGIN]
            .map(|total| total / range.len() as f64);
        rows.finish(&self.layout, places).map(Some)
    }

    /// Goes to the start of row `target`, adding what it passes to `rows`. False if bytes run out.
    fn advance(&mut self, target: usize, mut rows: Option<&mut Rows>) -> Result<bool> {
        ensure(self.row <= target)?;
        let is_flat = self.layout.max_rep == 0;
        loop {
            let end = self.pass_rows(target);
            match &mut rows {
                _ if end == self.page.entry => {}
                Some(rows) => {
                    rows.add(&mut self.page, end, self.dictionary.as_ref(), &self.layout)?
                }
                None => skip(&mut self.page, end, &self.layout)?,
            }
            let is_last = target == self.layout.row_count as usize;
            if end < self.page.count || (is_flat && self.row == target && !is_last) {
                return Ok(true);
            }
            let stored = match self.chunk.next()? {
                Next::Page(stored) => stored,
                Next::NeedsBytes => return Ok(false),
                Next::End => return ensure(is_last && self.row == target).map(|_| true),
            };
            let count = stored.header.count;
            if stored.header.kind == Kind::Dictionary {
                self.page.open(&mut self.chunk, &stored, &self.layout)?;
                self.keep_dictionary()?;
            } else if count == 0 || (is_flat && rows.is_none() && self.row + count <= target) {
                self.row += count;
            } else {
                self.page.open(&mut self.chunk, &stored, &self.layout)?;
                ensure(is_flat || self.row > 0 || self.page.reps[0] == 0)?;
            }
        }
    }

    fn keep_dictionary(&mut self) -> Result<()> {
        let page = &mut self.page;
        let size = page.body.len();
        // Decimals grow as they are extended.
        let most_bytes = size.max(4 * self.layout.most_bytes as usize);
        let mut values = Values::new(&self.layout, [page.count, size], most_bytes);
        values.add_plain(&page.body, page.at, page.count, &self.layout)?;
        page.entry = page.count;
        self.dictionary = Some(values);
        Ok(())
    }

    /// Counts the page's rows up to row `target`, and gives the entry at which that starts or the page ends.
    fn pass_rows(&mut self, target: usize) -> usize {
        let Page { count, entry, ref reps, .. } = self.page;
        if self.layout.max_rep == 0 || entry == count {
            let passed = (count - entry).min(target - self.row);
            self.row += passed;
            return entry + passed;
        }
        let mut end = entry;
        for step in [512, 1] {
            for block in reps[end..].chunks(step) {
                let starts = count_level(block, 0);
                if self.row + starts > target {
                    break;
                }
                self.row += starts;
                end += block.len();
            }
        }
        end
    }
}
