//! Divides a drawing into regions that have no sharp edge inside them. A flat colour is a region, and so is a gradient.
//!
//! This is seeded region growing (Adams and Bischof, 1994). Each connected patch of smooth pixels is the core of a
//! region. The blended pixels along an edge then join the neighbouring core whose colour is nearest.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use glam::U8Vec4;

use super::bitmap::{Bitmap, Colour, contrast};
use super::sets::DisjointSets;

/// A pixel is smooth if the pixels on either side of it differ by no more than this.
const MAX_SMOOTH_CONTRAST: u8 = 12;
/// Colours that differ by less than this are one colour, with the noise of a JPEG.
pub(super) const MIN_EDGE_CONTRAST: u8 = 20;
/// A pixel that differs from its region by more than this is part of a line that is too thin to have a core.
const MIN_LINE_CONTRAST: u8 = 64;
/// A core or a line with fewer pixels is noise.
const MIN_PIXELS: usize = 6;
const UNLABELLED: usize = usize::MAX;

/// The regions of a bitmap, numbered from the smallest to the largest.
pub(super) struct Regions {
    /// Each pixel's region.
    pub(super) labels: Vec<usize>,
    /// For each pixel, its region's colour at that place, without the blending at an edge.
    pub(super) pure: Vec<Colour>,
    pub(super) count: usize,
}

/// The boundary between two regions.
#[derive(Default)]
pub(super) struct Boundary {
    /// In sides of a pixel.
    pub(super) length: usize,
    total_contrast: usize,
}

impl Regions {
    /// Returns `None` if no part of the bitmap is smooth.
    pub(super) fn find(bitmap: &Bitmap) -> Option<Self> {
        let pixels = &bitmap.pixels;
        let mut regions = Self { labels: vec![UNLABELLED; pixels.len()], pure: pixels.clone(), count: 0 };
        let is_smooth = |index: usize| {
            let [left, right, above, below] = bitmap.neighbours(index);
            let pairs = [[left, right], [above, below], [left, index], [above, index]];
            pairs.iter().all(|&[a, b]| contrast(pixels[a], pixels[b]) <= MAX_SMOOTH_CONTRAST)
        };
        for core in patches(bitmap, is_smooth) {
            regions.add(bitmap, &core);
        }
        if regions.count == 0 {
            return None;
        }
        regions.grow(bitmap);
        regions.add_thin_lines(bitmap);
        regions.merge_and_renumber(bitmap);
        Some(regions)
    }

    fn add(&mut self, bitmap: &Bitmap, patch: &[usize]) {
        for &index in patch {
            self.labels[index] = self.count;
            self.pure[index] = bitmap.pixels[index];
        }
        self.count += 1;
    }

    /// Gives every pixel a region. The best match anywhere is always made first.
    fn grow(&mut self, bitmap: &Bitmap) {
        let mut queue = BinaryHeap::new();
        let offer = |regions: &Self, queue: &mut BinaryHeap<_>, from: usize, steps: u32| {
            for to in bitmap.neighbours(from).into_iter().filter(|&to| regions.labels[to] == UNLABELLED) {
                queue.push(Reverse((contrast(bitmap.pixels[to], regions.pure[from]), steps + 1, to, from)));
            }
        };
        for index in (0..self.labels.len()).filter(|&index| self.labels[index] != UNLABELLED) {
            offer(self, &mut queue, index, 0);
        }
        while let Some(Reverse((_, steps, to, from))) = queue.pop() {
            if self.labels[to] == UNLABELLED {
                self.labels[to] = self.labels[from];
                self.pure[to] = self.pure[from];
                offer(self, &mut queue, to, steps);
            }
        }
    }

    /// Pixels that are unlike their region are either a thin line, or the blend along an edge. A blend's colours lie
    /// between those of the regions that it touches.
    fn add_thin_lines(&mut self, bitmap: &Bitmap) {
        let is_unlike = |index: usize| contrast(bitmap.pixels[index], self.pure[index]) > MIN_LINE_CONTRAST;
        let mut is_line = vec![false; self.labels.len()];
        for patch in patches(bitmap, is_unlike) {
            let touched = patch.iter().flat_map(|&index| bitmap.neighbours(index));
            let touched = touched.map(|index| U8Vec4::from(self.pure[index]));
            let low = touched.clone().fold(U8Vec4::MAX, U8Vec4::min);
            let high = touched.fold(U8Vec4::MIN, U8Vec4::max);
            for index in patch {
                let nearest_blend = U8Vec4::from(bitmap.pixels[index]).clamp(low, high);
                is_line[index] = contrast(bitmap.pixels[index], nearest_blend.into()) > MIN_LINE_CONTRAST;
            }
        }
        for line in patches(bitmap, |index| is_line[index]) {
            self.add(bitmap, &line);
        }
    }

    /// Noise can cut one colour into several cores, which are joined again here.
    fn merge_and_renumber(&mut self, bitmap: &Bitmap) {
        let mut sets = DisjointSets::new(self.count);
        for ([a, b], boundary) in self.boundaries(bitmap) {
            if boundary.total_contrast < boundary.length * usize::from(MIN_EDGE_CONTRAST) {
                sets.join(a, b);
            }
        }
        let mut areas = vec![0_usize; self.count];
        self.labels.iter().for_each(|&label| areas[label] += 1);
        let mut groups = sets.group((0..self.count).map(|label| (label, label)));
        groups.sort_by_cached_key(|group| group.iter().map(|&label| areas[label]).sum::<usize>());
        let mut new_labels = vec![0; self.count];
        for (new_label, group) in groups.iter().enumerate() {
            group.iter().for_each(|&label| new_labels[label] = new_label);
        }
        self.labels.iter_mut().for_each(|label| *label = new_labels[*label]);
        self.count = groups.len();
    }

    /// The boundary of each pair of regions that touch, with the lower label first.
    pub(super) fn boundaries(&self, bitmap: &Bitmap) -> BTreeMap<[usize; 2], Boundary> {
        let mut boundaries = BTreeMap::<_, Boundary>::new();
        for (index, &label) in self.labels.iter().enumerate() {
            for other in bitmap.neighbours(index).into_iter().filter(|&other| self.labels[other] > label) {
                let boundary = boundaries.entry([label, self.labels[other]]).or_default();
                boundary.length += 1;
                boundary.total_contrast += usize::from(contrast(self.pure[index], self.pure[other]));
            }
        }
        boundaries
    }
}

/// The connected patches of the pixels that pass a test, without the very small ones.
fn patches(bitmap: &Bitmap, test: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
    let mut is_left: Vec<_> = (0..bitmap.pixels.len()).map(test).collect();
    let mut patches = Vec::new();
    for start in 0..is_left.len() {
        if !std::mem::take(&mut is_left[start]) {
            continue;
        }
        let mut patch = vec![start];
        let mut visited = 0;
        while let Some(&index) = patch.get(visited) {
            patch.extend(bitmap.neighbours(index).into_iter().filter(|&other| std::mem::take(&mut is_left[other])));
            visited += 1;
        }
        if patch.len() >= MIN_PIXELS {
            patches.push(patch);
        }
    }
    patches
}
