//! Separates the subject of a photograph from its background, with one threshold.

use super::bitmap::{Bitmap, Colour};

/// A level for each pixel, which is positive in the subject.
pub(super) fn levels(bitmap: &Bitmap, has_clear_ground: bool) -> Vec<f32> {
    if has_clear_ground {
        let half = bitmap.half_opacity();
        return bitmap.pixels.iter().map(|pixel| f32::from(pixel[3]) - half).collect();
    }
    let shades: Vec<_> = bitmap.pixels.iter().map(|&pixel| shade(pixel)).collect();
    let threshold = Split::of(shades.iter().copied()).threshold();
    // Most of the border is taken to be background.
    let lightness: i64 = bitmap.border().map(|index| if f32::from(shades[index]) > threshold { 1 } else { -1 }).sum();
    let sign = if lightness >= 0 { -1.0 } else { 1.0 };
    shades.into_iter().map(|shade| sign * (f32::from(shade) - threshold)).collect()
}

/// The grey level, with the weights of Rec. 709.
pub(super) fn shade([red, green, blue, _]: Colour) -> u8 {
    (0.2126 * f32::from(red) + 0.7152 * f32::from(green) + 0.0722 * f32::from(blue)).round() as u8
}

/// Grey levels, split into a dark class and a light class by Otsu's method.
pub(super) struct Split {
    /// The mean of each class.
    pub(super) means: [f64; 2],
    /// The fraction of the variance that the split explains. It is 1 for two flat greys, and 0.75 for an even ramp.
    pub(super) separation: f64,
}

impl Split {
    pub(super) fn of(shades: impl Iterator<Item = u8>) -> Self {
        let mut counts = [0.0; 256];
        shades.for_each(|shade| counts[usize::from(shade)] += 1.0);
        let count_and_mean = |shades: std::ops::Range<usize>| {
            let count: f64 = counts[shades.clone()].iter().sum();
            (count, shades.map(|shade| shade as f64 * counts[shade]).sum::<f64>() / count.max(1.0))
        };
        let (count, mean) = count_and_mean(0..256);
        let scatter: f64 = (0..256).map(|shade| counts[shade] * (shade as f64 - mean).powi(2)).sum();
        let split_at = |cut: usize| {
            let (dark_count, dark_mean) = count_and_mean(0..cut);
            let (light_count, light_mean) = count_and_mean(cut..256);
            let explained = dark_count * light_count / count.max(1.0) * (light_mean - dark_mean).powi(2);
            Self { means: [dark_mean, light_mean], separation: explained / scatter.max(f64::MIN_POSITIVE) }
        };
        // In a flat image every split is as bad as any other, and the threshold is then its one grey level.
        let flat = Self { means: [mean; 2], separation: 0.0 };
        (1..256).map(split_at).fold(flat, |best, split| if split.separation > best.separation { split } else { best })
    }

    /// Halfway between the means, which is the level of a pixel that the subject's edge cuts in half.
    fn threshold(&self) -> f32 {
        self.means[0].midpoint(self.means[1]) as f32
    }
}
