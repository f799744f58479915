//! Seeded randomness: SplitMix64 over an FNV-1a hash of the seed.
//!
//! It is spelled out here so that no dependency's update can change what a seed generates.

use std::cell::Cell;

/// Methods take `&self` so that one draw can be an argument of another.
pub(super) struct Rng(Cell<u64>);

impl Rng {
    pub(super) fn new(seed: &str) -> Self {
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        Self(Cell::new(seed.bytes().fold(0xcbf2_9ce4_8422_2325, step)))
    }

    fn next(&self) -> u64 {
        self.0.set(self.0.get().wrapping_add(0x9e37_79b9_7f4a_7c15));
        let mut bits = self.0.get();
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    }

    /// A number from `low` to `high`, both included.
    pub(super) fn between(&self, low: usize, high: usize) -> usize {
        low + (self.next() % (high - low + 1) as u64) as usize
    }

    /// True this many times in a hundred.
    pub(super) fn chance(&self, percent: usize) -> bool {
        self.between(1, 100) <= percent
    }

    /// One of the options. Repeat an option to give it more weight.
    pub(super) fn pick<T: Clone>(&self, options: &[T]) -> T {
        options[self.between(0, options.len() - 1)].clone()
    }

    /// Up to `count` of the options, drawn without replacement.
    pub(super) fn sample<T: Clone>(&self, options: &[T], count: usize) -> Vec<T> {
        let mut left = options.to_vec();
        (0..count.min(options.len()))
            .map(|_| left.remove(self.between(0, left.len() - 1)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_algorithms_match_their_published_vectors() {
        assert_eq!(Rng::new("a").0.get(), 0xaf63_dc4c_8601_ec8c);
        assert_eq!(Rng(Cell::new(0)).next(), 0xe220_a839_7b1d_cdaf);
    }

    #[test]
    fn a_sample_repeats_nothing() {
        let mut sample = Rng::new("seed").sample(&[1, 2, 3, 4], 9);
        sample.sort_unstable();
        assert_eq!(sample, [1, 2, 3, 4]);
    }
}
