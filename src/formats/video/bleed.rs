//! Spreads the colours of a transparent frame into the clear pixels around them.
//!
//! A codec shares colour between neighbouring pixels and ignores their alpha. Clear pixels are black, so without this
//! every particle would get a dark edge.

/// How many pixels the colours spread.
const REACH: usize = 6;

/// Returns the pixels with the same alpha. Only the colours of fully clear pixels change.
pub(super) fn bleed(pixels: &[[u8; 4]], width: usize) -> Vec<[u8; 4]> {
    let mut pixels = pixels.to_vec();
    let height = pixels.len() / width;
    let around = |index: usize| {
        let columns = (index % width).saturating_sub(1)..(index % width + 2).min(width);
        let rows = (index / width).saturating_sub(1)..(index / width + 2).min(height);
        rows.flat_map(move |row| columns.clone().map(move |column| row * width + column))
    };
    // A pixel's weight is its alpha, or 1 once it has been given a colour.
    let mut weights: Vec<_> = pixels.iter().map(|pixel| pixel[3]).collect();
    let mut is_reached: Vec<_> = weights.iter().map(|&weight| weight > 0).collect();
    let mut ring: Vec<_> = (0..pixels.len()).filter(|&index| is_reached[index]).collect();
    for _ in 0..REACH {
        let next_to_ring = ring.iter().flat_map(|&index| around(index));
        ring = next_to_ring.filter(|&index| !std::mem::replace(&mut is_reached[index], true)).collect();
        for &index in &ring {
            let total: u32 = around(index).map(|other| u32::from(weights[other])).sum();
            let mean = |channel: usize| {
                let sum: u32 =
                    around(index).map(|other| u32::from(weights[other]) * u32::from(pixels[other][channel])).sum();
                (sum / total) as u8
            };
            pixels[index] = [mean(0), mean(1), mean(2), 0];
        }
        ring.iter().for_each(|&index| weights[index] = 1);
    }
    pixels
}
