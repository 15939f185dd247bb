//! Finds the numbers that a filter might accept, so that JavaScript has to test only those.

use napi_derive::napi;

/// Inclusive bounds. Rounding a long to a double keeps its order, so it lets no match slip.
#[napi(object)]
#[derive(Clone, Copy)]
pub struct Sieve {
    pub is_float: bool,
    pub min: f64,
    pub max: f64,
}

impl Sieve {
    /// The places of the values that are within the bounds, or NaN.
    pub fn places(&self, values: &[u8], width: usize) -> Vec<u32> {
        match (width, self.is_float) {
            (4, true) => self.find(values, |bytes| f32::from_le_bytes(bytes).into()),
            (4, false) => self.find(values, |bytes| i32::from_le_bytes(bytes).into()),
            // These decimals were stored in at most 64 bits.
            (16, _) => self.find(values, |bytes| i128::from_le_bytes(bytes) as i64 as f64),
            (_, true) => self.find(values, f64::from_le_bytes),
            (_, false) => self.find(values, |bytes| i64::from_le_bytes(bytes) as f64),
        }
    }

    fn find<const WIDTH: usize>(
        &self,
        values: &[u8],
        read: impl Fn([u8; WIDTH]) -> f64,
    ) -> Vec<u32> {
        const BLOCK: usize = 256;
        let (mut places, mut found) = (Vec::new(), [0; BLOCK]);
        for (block, first) in values.as_chunks().0.chunks(BLOCK).zip((0..).step_by(BLOCK)) {
            let mut count = 0;
            for (&bytes, place) in block.iter().zip(first..) {
                let value = read(bytes);
                found[count % BLOCK] = place;
                count += usize::from(!((value < self.min) | (value > self.max)));
            }
            places.extend(&found[..count]);
        }
        places
    }
}
