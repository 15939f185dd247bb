//! The entries of some rows of one leaf, gathered from its pages.

use super::Layout;
use super::page::{Page, count_level};
use super::values::{Values, plain_end};
use crate::buffer::Buffer;
use crate::{Declined, Result, ensure};

#[derive(Default)]
pub struct Rows {
    pub count: usize,
    pub value_count: usize,
    reps: Buffer,
    /// Empty if every entry is a value.
    defs: Buffer,
    pub values: Values,
    /// Four bytes for each row that a sieve has left. Empty if it has left all or none.
    sieved: Buffer,
}

impl Rows {
    /// `expected` is the likely number of places for values, and their size.
    pub fn new(layout: &Layout, expected: [usize; 2]) -> Self {
        let values = Values::new(layout, expected, layout.most_bytes as usize);
        let levels = |max| match max {
            0 => Buffer::default(),
            _ => Buffer::with_capacity(expected[0].min(layout.most_bytes as usize)),
        };
        Self {
            values,
            reps: levels(layout.max_rep),
            defs: levels(layout.max_def),
            ..Self::default()
        }
    }

    pub fn parts(&mut self) -> [&mut Buffer; 5] {
        [
            &mut self.reps,
            &mut self.defs,
            &mut self.values.offsets,
            &mut self.values.bytes,
            &mut self.sieved,
        ]
    }

    /// Takes the page's entries up to `end`.
    pub fn add(
        &mut self,
        page: &mut Page,
        end: usize,
        dictionary: Option<&Values>,
        layout: &Layout,
    ) -> Result<()> {
        let (count, values) = (end - page.entry, values_until(page, end, layout));
        ensure(self.count + count <= layout.most_bytes as usize)?;
        if layout.max_rep > 0 {
            self.reps.extend(&page.reps[page.entry..end]);
        }
        if values < count {
            self.fill_defs(self.count, layout);
            self.defs.extend(&page.defs[page.entry..end]);
        }
        if page.uses_dictionary {
            let indices = &page.indices[page.at..][..values];
            self.values.add_looked_up(dictionary.ok_or(Declined)?, indices)?;
            page.at += values;
        } else {
            page.at = self.values.add_plain(&page.body, page.at, values, layout)?;
        }
        page.entry = end;
        self.count += count;
        self.value_count += values;
        Ok(())
    }

    pub fn finish(mut self, layout: &Layout, places: Option<&[u32]>) -> Result<Self> {
        if self.value_count < self.count {
            self.make_gaps(layout)?;
        }
        if let Some(places) = places {
            self.keep_only(places, layout)?;
        } else if let Some(sieve) = layout.sieve {
            let places = sieve.places(&self.values.bytes, self.values.width);
            if places.len() < self.count / 2 {
                self.keep_only(&places, layout)?;
                places.iter().for_each(|place| self.sieved.extend(&place.to_le_bytes()));
            }
        }
        Ok(self)
    }

    fn keep_only(&mut self, places: &[u32], layout: &Layout) -> Result<()> {
        ensure(layout.max_rep == 0 && places.iter().all(|&place| (place as usize) < self.count))?;
        let expected = [places.len(), self.values.bytes.len() * places.len() / self.count];
        let mut kept = Self::new(layout, expected);
        kept.values.add_looked_up(&self.values, places)?;
        (kept.count, kept.value_count) = (places.len(), places.len());
        if !self.defs.is_empty() {
            let levels = kept.defs.grow(places.len());
            levels.iter_mut().zip(places).for_each(|(to, &place)| *to = self.defs[place as usize]);
            kept.value_count = count_level(&kept.defs, layout.max_def);
        }
        *self = kept;
        Ok(())
    }

    /// Leaves a gap for each null. An empty or null list above the leaf has an entry, but no gap.
    fn make_gaps(&mut self, layout: &Layout) -> Result<()> {
        self.fill_defs(self.count, layout);
        let mut items = Buffer::default();
        let levels = if layout.item_def == 0 {
            &self.defs
        } else {
            keep_from(&self.defs, layout.item_def, &mut items);
            &items
        };
        if levels.len() > self.value_count {
            self.values.spread(levels, layout.max_def, self.value_count)?;
        }
        Ok(())
    }

    fn fill_defs(&mut self, count: usize, layout: &Layout) {
        let missing = count - self.defs.len();
        self.defs.grow(missing).fill(layout.max_def);
    }
}

/// Passes over the page's entries up to `end`.
pub fn skip(page: &mut Page, end: usize, layout: &Layout) -> Result<()> {
    let values = values_until(page, end, layout);
    page.at = match page.uses_dictionary {
        true => page.at + values,
        false => plain_end(&page.body, page.at, values, layout.width as usize)?,
    };
    page.entry = end;
    Ok(())
}

fn values_until(page: &Page, end: usize, layout: &Layout) -> usize {
    match page.defs.is_empty() {
        true => end - page.entry,
        false => count_level(&page.defs[page.entry..end], layout.max_def),
    }
}

fn keep_from(levels: &[u8], least: u8, kept: &mut Buffer) {
    let target = kept.reset(levels.len());
    let mut count = 0;
    for &level in levels {
        target[count] = level;
        count += usize::from(level >= least);
    }
    kept.resize(count);
}
