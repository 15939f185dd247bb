//! Takes a page's rows apart into the entries of each leaf. `parquet/write/shred.ts` explains how.

use std::ops::Range;

use super::Kind;
use super::column::Column;

#[derive(Clone)]
pub struct Entries<'a> {
    pub count: usize,
    pub max_def: u8,
    pub max_rep: u8,
    /// None if every entry is at `max_def`.
    pub defs: Option<&'a [u8]>,
    pub reps: Option<&'a [u8]>,
    /// The page's rows in the current column.
    pub range: Range<usize>,
    /// Which of those each entry at `max_def` is. None if it is the entry's number.
    rows: Option<&'a [u32]>,
}

impl Entries<'_> {
    /// The rows of `range` that have an entry at `max_def`, or None if all do.
    pub fn present(&self) -> Option<Vec<u32>> {
        let defs = self.defs?;
        let count: u32 = defs.iter().map(|&level| u32::from(level == self.max_def)).sum();
        if count as usize == self.range.len() {
            return None;
        }
        let mut present = vec![0; count as usize + 1];
        let mut found = 0;
        for (entry, &level) in defs.iter().enumerate() {
            present[found] = self.row(entry);
            found += usize::from(level == self.max_def);
        }
        present.pop();
        Some(present)
    }

    fn row(&self, entry: usize) -> u32 {
        self.rows.map_or(entry as u32, |rows| rows[entry])
    }
}

/// `columns` are the nodes of one field, depth first.
pub fn shred(columns: &[Column], range: Range<usize>, on_leaf: &mut dyn FnMut(&Entries)) {
    let count = range.len();
    let top = Entries { count, max_def: 0, max_rep: 0, defs: None, reps: None, range, rows: None };
    descend(&mut columns.iter(), top, on_leaf);
}

fn descend(
    columns: &mut std::slice::Iter<Column>,
    above: Entries,
    on_leaf: &mut dyn FnMut(&Entries),
) {
    let column = columns.next().unwrap();
    let mut entries = above.clone();
    let defs;
    if column.node.nullable {
        defs = deepen(&above, column.validity(above.range.clone()));
        entries.defs = defs.as_deref();
        entries.max_def += 1;
    }
    let items;
    if column.node.kind == Kind::List {
        items = list_items(&entries, column);
        entries = Entries {
            count: items.defs.len(),
            max_def: entries.max_def + 1,
            max_rep: entries.max_rep + 1,
            defs: Some(&items.defs),
            reps: Some(&items.reps),
            range: column.offset(entries.range.start)..column.offset(entries.range.end),
            rows: Some(&items.rows),
        };
    }
    if column.node.child_count == 0 {
        on_leaf(&entries);
    }
    for _ in 0..column.node.child_count {
        descend(columns, entries.clone(), on_leaf);
    }
}

/// The definition levels below a node that may be null.
fn deepen(entries: &Entries, valid: Option<&[u8]>) -> Option<Vec<u8>> {
    let max = entries.max_def;
    let deeper = |level: u8, valid: u8| level + u8::from((level == max) & (valid != 0));
    Some(match (entries.defs, valid, entries.rows) {
        (None, None, _) => return None,
        (None, Some(valid), _) => valid.iter().map(|&valid| deeper(max, valid)).collect(),
        (Some(defs), None, _) => defs.iter().map(|&level| deeper(level, 1)).collect(),
        (Some(defs), Some(valid), None) => {
            defs.iter().zip(valid).map(|(&level, &valid)| deeper(level, valid)).collect()
        }
        // An entry without a row has the row 0, which exists because some row is null.
        (Some(defs), Some(valid), Some(rows)) => {
            defs.iter().zip(rows).map(|(&level, &row)| deeper(level, valid[row as usize])).collect()
        }
    })
}

struct Items {
    defs: Vec<u8>,
    reps: Vec<u8>,
    rows: Vec<u32>,
}

fn list_items(lists: &Entries, column: &Column) -> Items {
    /// Rows are numbered this many at a time, so that no branch depends on a short list's length.
    const BLOCK: usize = 8;
    let offsets = column.offsets(lists.range.clone());
    let offset = |row: usize| u32::from_le_bytes(offsets[row]) - u32::from_le_bytes(offsets[0]);
    let room = lists.count + offset(lists.range.len()) as usize + BLOCK;
    let mut defs = vec![lists.max_def + 1; room];
    let mut reps = vec![lists.max_rep + 1; room];
    let mut rows = vec![0; room];
    let mut at = 0;
    for entry in 0..lists.count {
        let level = lists.defs.map_or(lists.max_def, |defs| defs[entry]);
        let row = lists.row(entry) as usize;
        let (first, len) = match level == lists.max_def {
            true => (offset(row), (offset(row + 1) - offset(row)) as usize),
            false => (0, 0),
        };
        reps[at] = lists.reps.map_or(0, |reps| reps[entry]);
        defs[at] = level + u8::from(len > 0);
        let mut done = 0;
        loop {
            let block: [u32; BLOCK] = std::array::from_fn(|i| first + (done + i) as u32);
            rows[at + done..][..BLOCK].copy_from_slice(&block);
            done += BLOCK;
            if done >= len {
                break;
            }
        }
        rows[at] *= u32::from(len > 0);
        at += len.max(1);
    }
    defs.truncate(at);
    reps.truncate(at);
    rows.truncate(at);
    Items { defs, reps, rows }
}
