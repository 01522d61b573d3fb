//! Mulberry32, the generator behind every opening. `wgsl/random.wgsl` is its twin.

const STRIDE: u32 = 0x6D2B_79F5;

/// A stream of draws from a seed.
#[derive(Clone, Debug)]
pub(crate) struct Mulberry32(u32);

impl Mulberry32 {
    pub(crate) fn new(seed: u32) -> Self {
        Self(seed)
    }

    /// The stream of `seed` after `draws` draws.
    pub(crate) fn after(seed: u32, draws: u32) -> Self {
        Self(seed.wrapping_add(draws.wrapping_mul(STRIDE)))
    }

    /// A stream of its own for each pair of numbers.
    pub(crate) fn stream(seed: u32, first: u32, second: u32) -> Self {
        Self(Self::after(Self::after(seed ^ 0x9E37_79B9, first).bits(), second).bits())
    }

    /// A draw in `[-1, 1)`.
    pub(crate) fn signed(&mut self) -> f32 {
        2.0 * self.unit() - 1.0
    }

    /// One of `count` indices.
    pub(crate) fn index(&mut self, count: usize) -> usize {
        ((u64::from(self.bits()) * count as u64) >> 32) as usize
    }

    /// A direction, uniform over the circle or the sphere.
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

    /// A draw in `[0, 1)`, which f32 holds exactly.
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
