//! The Mulberry32 random number generator, which every initial state is drawn from. `wgsl/random.wgsl` has the same
//! generator for the GPU.

const STRIDE: u32 = 0x6D2B_79F5;

/// A seeded generator of random numbers.
#[derive(Clone, Debug)]
pub(crate) struct Mulberry32(u32);

impl Mulberry32 {
    pub(crate) fn new(seed: u32) -> Self {
        Self(seed)
    }

    /// The generator for `seed`, advanced by `draws` draws.
    pub(crate) fn after(seed: u32, draws: u32) -> Self {
        Self(seed.wrapping_add(draws.wrapping_mul(STRIDE)))
    }

    /// An independent generator for a pair of numbers, such as an id and a step.
    pub(crate) fn stream(seed: u32, first: u32, second: u32) -> Self {
        let first_hash = Self::after(seed ^ 0x9E37_79B9, first).bits();
        let second_hash = Self::after(first_hash, second).bits();
        Self(second_hash)
    }

    /// A uniform random number in `[-1, 1)`.
    pub(crate) fn signed(&mut self) -> f32 {
        2.0 * self.unit() - 1.0
    }

    /// A random index below `count`.
    pub(crate) fn index(&mut self, count: usize) -> usize {
        ((u64::from(self.bits()) * count as u64) >> 32) as usize
    }

    /// A uniform random unit vector in 2D or 3D.
    pub(crate) fn direction(&mut self, axes: usize) -> glam::Vec3 {
        let flat = glam::Vec2::from_angle(std::f32::consts::TAU * self.unit());
        let height = if axes == 3 { self.signed() } else { 0.0 };
        (flat * (1.0 - height * height).sqrt()).extend(height)
    }

    pub(crate) fn bits(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(STRIDE);
        let mut t = (self.0 ^ (self.0 >> 15)).wrapping_mul(self.0 | 1);
        t ^= t.wrapping_add((t ^ (t >> 7)).wrapping_mul(t | 61));
        t ^ (t >> 14)
    }

    /// A uniform random number in `[0, 1)`. It has 24 bits, so an `f32` holds it exactly.
    pub(crate) fn unit(&mut self) -> f32 {
        (self.bits() >> 8) as f32 / (1 << 24) as f32
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn seed_42_gives_the_known_outputs() {
        let mut random = super::Mulberry32::new(42);
        assert_eq!([(); 4].map(|()| random.bits()), [2581720956, 1925393290, 3661312704, 2876485805]);
    }
}
