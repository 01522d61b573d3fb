//! Chooses a picture size and a particle count from timings. It reads no clock and no device itself.

use crate::Result;
use crate::render::size_within;

/// The fraction of the frame's time that a picture with almost no particles may take.
const PICTURE_SHARE: f64 = 0.4;
/// A picture is never made smaller than this.
pub(super) const MIN_PIXELS: u64 = 800 * 450;

/// The target of a search. A tile is one copy of the small, settled scene.
#[derive(Clone, Copy, Debug)]
pub(super) struct Search {
    /// The time that a frame may take.
    pub(super) seconds: f64,
    pub(super) size: [u32; 2],
    pub(super) axes: u32,
    /// The number of particles in one tile.
    pub(super) smallest: u32,
    /// The number of particles in the whole scene.
    pub(super) wanted: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Choice {
    pub(super) count: u32,
    pub(super) size: [u32; 2],
    pub(super) max_pixels: u64,
}

impl Search {
    /// `time` gives the seconds of a frame of this many tiles along each axis, at this picture size.
    pub(super) async fn run(&self, mut time: impl AsyncFnMut(u32, [u32; 2]) -> Result<f64>) -> Result<Choice> {
        // On a high-resolution screen, a weak GPU can spend the whole frame on the pixels.
        let mut took = time(1, self.size).await?;
        let pixels = f64::from(self.size[0]) * f64::from(self.size[1]);
        let max_pixels = ((pixels * PICTURE_SHARE * self.seconds / took) as u64).max(MIN_PIXELS);
        let size = size_within(self.size, max_pixels);
        if size != self.size {
            took = time(1, size).await?;
        }
        let choice = |count: f64| Choice { count: count as u32, size, max_pixels };

        // Each trial has twice the tiles of the last on each axis, until one is too slow. No trial
        // then takes more than a few frames' time, however slow the adapter is.
        let wanted = f64::from(self.wanted);
        let max_tiles = (wanted / f64::from(self.smallest)).powf(f64::from(self.axes).recip()).ceil() as u32;
        let mut tiles = 1;
        while took <= self.seconds {
            let count = self.count_of(tiles);
            // A frame also has fixed costs, so its time grows no faster than its count. If scaling the time up
            // still fits, no more trials are needed.
            if tiles >= max_tiles || count * self.seconds / took >= wanted {
                return Ok(choice(wanted));
            }
            tiles = (2 * tiles).min(max_tiles);
            let next = time(tiles, size).await?;
            if next > self.seconds {
                // Interpolate linearly between the last trial that fitted and this one.
                let between = count + (self.count_of(tiles) - count) * (self.seconds - took) / (next - took);
                return Ok(choice(if between >= wanted { wanted } else { round_down(between) }));
            }
            took = next;
        }
        Ok(choice(self.smallest.into()))
    }

    fn count_of(&self, tiles: u32) -> f64 {
        f64::from(self.smallest) * f64::from(tiles).powi(self.axes as i32)
    }
}

/// Rounds down to two significant digits, because a timing is no more accurate than that.
pub(crate) fn round_down(count: f64) -> f64 {
    let unit = 10_f64.powi(count.max(10.0).log10() as i32 - 1);
    (count / unit).floor() * unit
}
