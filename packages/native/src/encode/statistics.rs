//! The bounds and counts of each page, and from those the column index and the chunk's bounds.

use std::cmp::Ordering;

use super::Kind;
use super::thrift::{BINARY, FALSE, I64, STOP, TRUE, Thrift};
use super::values::{ByteArrays, Values};

/// The longest bound, in characters for a string and in bytes for binary.
const BOUND_LENGTH: usize = 64;
const UNORDERED: i32 = 0;

/// Bounds are in the plain encoding, and leave out NaN.
#[derive(Default)]
pub struct Summary {
    min: Option<Vec<u8>>,
    /// A page with a minimum lacks it only if the value cannot be shortened.
    max: Option<Vec<u8>>,
    pub nulls: usize,
    pub nans: usize,
}

pub fn summarize(values: &Values, kind: Kind, nulls: usize) -> Summary {
    let summary = match (values, kind) {
        (Values::Booleans(all), _) => of_integers(all, |[value]| [u8::from(value != 0)], |v| v),
        (Values::Narrow(all), Kind::Float) => of_floats(all, |v| f32::from_le_bytes(v).into()),
        (Values::Wide(all), Kind::Float) => of_floats(all, f64::from_le_bytes),
        (Values::Narrow(all), _) => of_integers(all, i32::from_le_bytes, i32::to_le_bytes),
        (Values::Wide(all), _) => of_integers(all, i64::from_le_bytes, i64::to_le_bytes),
        (Values::Bytes(all), _) => of_byte_arrays(all, kind).unwrap_or_default(),
    };
    Summary { nulls, ..summary }
}

fn of_integers<T: Copy + Ord, const N: usize>(
    values: &[[u8; N]],
    read: impl Fn([u8; N]) -> T,
    write: impl Fn(T) -> [u8; N],
) -> Summary {
    let Some(first) = values.first().map(|&value| read(value)) else { return Summary::default() };
    let (min, max) = values
        .iter()
        .fold((first, first), |(min, max), &value| (min.min(read(value)), max.max(read(value))));
    Summary { min: Some(write(min).into()), max: Some(write(max).into()), ..Summary::default() }
}

fn of_floats<const N: usize>(values: &[[u8; N]], read: impl Fn([u8; N]) -> f64) -> Summary {
    let nans = values.iter().filter(|&&value| read(value).is_nan()).count();
    let Some(mut min) = values.iter().find(|&&value| !read(value).is_nan()) else {
        return Summary { nans, ..Summary::default() };
    };
    let (mut max, mut least, mut most) = (min, read(*min), read(*min));
    for value in values {
        let number = read(*value);
        if number < least {
            std::hint::cold_path();
            (min, least) = (value, number);
        } else if number > most {
            std::hint::cold_path();
            (max, most) = (value, number);
        }
    }
    Summary { min: Some(min.into()), max: Some(max.into()), nans, nulls: 0 }
}

/// The first eight bytes show that most values lie between the extremes.
fn of_byte_arrays(values: &ByteArrays, kind: Kind) -> Option<Summary> {
    let sign = if kind == Kind::Decimal { 1 << 63 } else { 0 };
    let prefix_of = |span: [u32; 2]| {
        let excess = u64::MAX.checked_shr(8 * span[1].min(8)).unwrap_or(0);
        (u64::from_be_bytes(*values.head(span)) & !excess) ^ sign
    };
    let first = *values.spans.first()?;
    let [mut min, mut max] = [(prefix_of(first), values.get(first)); 2];
    for &span in &values.spans {
        let prefix = prefix_of(span);
        if prefix <= min.0 || prefix >= max.0 {
            let value = (prefix, values.get(span));
            if value > max {
                max = value;
            } else if value < min {
                min = value;
            }
        }
    }
    let (min, max) = match kind {
        Kind::String => (text_below(min.1), text_above(max.1)),
        Kind::Binary => (min.1[..min.1.len().min(BOUND_LENGTH)].into(), bytes_above(max.1)),
        _ => (min.1.into(), Some(max.1.into())),
    };
    Some(Summary { min: Some(min), max, ..Summary::default() })
}

/// One more than a bound holds, if there are that many.
fn leading_characters(text: &[u8]) -> Vec<char> {
    let start = &text[..text.len().min(4 * (BOUND_LENGTH + 1))];
    String::from_utf8_lossy(start).chars().take(BOUND_LENGTH + 1).collect()
}

fn text_below(text: &[u8]) -> Vec<u8> {
    leading_characters(text).iter().take(BOUND_LENGTH).collect::<String>().into()
}

fn text_above(text: &[u8]) -> Option<Vec<u8>> {
    let raised = shorten(leading_characters(text), |last| (last..=char::MAX).nth(1))?;
    Some(raised.iter().collect::<String>().into())
}

fn bytes_above(bytes: &[u8]) -> Option<Vec<u8>> {
    shorten(bytes[..bytes.len().min(BOUND_LENGTH + 1)].into(), |last| last.checked_add(1))
}

/// Cuts a long maximum, and raises its last unit that can be, so that it stays an upper bound.
fn shorten<T>(mut units: Vec<T>, next: impl Fn(T) -> Option<T>) -> Option<Vec<T>> {
    if units.len() <= BOUND_LENGTH {
        return Some(units);
    }
    units.truncate(BOUND_LENGTH);
    loop {
        if let Some(raised) = next(units.pop()?) {
            units.push(raised);
            return Some(units);
        }
    }
}

fn compare(kind: Kind, a: &[u8], b: &[u8]) -> Ordering {
    let sign = |bytes: &[u8], at: usize| bytes[at] as i8;
    let last = a.len().wrapping_sub(1);
    match kind {
        Kind::Float => float(a).partial_cmp(&float(b)).unwrap(),
        Kind::Integer => sign(a, last).cmp(&sign(b, last)).then(a.iter().rev().cmp(b.iter().rev())),
        Kind::Decimal => sign(a, 0).cmp(&sign(b, 0)).then(a.cmp(b)),
        _ => a.cmp(b),
    }
}

fn float(bytes: &[u8]) -> f64 {
    match bytes.try_into() {
        Ok(narrow) => f32::from_le_bytes(narrow).into(),
        Err(_) => f64::from_le_bytes(bytes.try_into().unwrap()),
    }
}

/// The least and the greatest bound of all pages.
pub fn outermost(pages: &[Summary], kind: Kind) -> [Option<Vec<u8>>; 2] {
    let bounded = || pages.iter().filter(|page| page.min.is_some());
    let min = bounded().flat_map(|page| page.min.as_ref()).min_by(|a, b| compare(kind, a, b));
    let maxima: Option<Vec<_>> = bounded().map(|page| page.max.as_ref()).collect();
    let max = maxima.into_iter().flatten().max_by(|a, b| compare(kind, a, b));
    [min.cloned(), max.cloned()]
}

/// The format has no way to say that one page's bounds are unknown, so then there is no index.
pub fn column_index(pages: &[Summary], kind: Kind) -> Option<Vec<u8>> {
    if pages.iter().any(|page| page.nans > 0 || page.min.is_some() != page.max.is_some()) {
        return None;
    }
    let mut index = Thrift::default();
    index.list(FALSE, pages.len());
    index.0.extend(pages.iter().map(|page| if page.min.is_none() { TRUE } else { FALSE }));
    for is_min in [true, false] {
        index.list(BINARY, pages.len());
        for page in pages {
            let mut bound = if is_min { &page.min } else { &page.max }.clone().unwrap_or_default();
            // A zero stands for both of them, so the minimum is -0 and the maximum +0.
            if kind == Kind::Float && !bound.is_empty() && float(&bound) == 0.0 {
                *bound.last_mut()? = if is_min { 0x80 } else { 0 };
            }
            index.binary(&bound);
        }
    }
    index.integer_fields(&[UNORDERED]);
    index.list(I64, pages.len());
    pages.iter().for_each(|page| index.integer(page.nulls as i64));
    index.0.push(STOP);
    Some(index.0)
}
