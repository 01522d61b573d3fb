//! Turns a file's frame numbers or times into frames that count one by one.

/// A step between times may differ from a whole number of frames by this fraction of one, since files round them.
const TIME_TOLERANCE: f64 = 0.25;

/// The frames of a file.
pub(super) struct Frames {
    /// Each distinct frame number or time in order, with its frame in the recording.
    frames: Vec<(f64, u64)>,
    /// The usual difference between one of those and the next.
    pub(super) stride: f64,
    /// The number of differences that are not a whole number of strides.
    pub(super) irregular: usize,
}

impl Frames {
    pub(super) fn new(mut stamps: Vec<f64>, are_times: bool) -> Self {
        stamps.sort_unstable_by(f64::total_cmp);
        stamps.dedup();
        let differences: Vec<_> = stamps.array_windows().map(|[before, after]| after - before).collect();
        let tolerance = if are_times { TIME_TOLERANCE } else { 0.0 };
        let stride = usual_difference(differences.clone(), tolerance);

        let mut frames: Vec<_> = stamps.first().map(|&first| (first, 0_u64)).into_iter().collect();
        let mut irregular = 0;
        for (index, difference) in differences.iter().enumerate() {
            let strides = difference / stride;
            let is_regular = strides >= 0.5 && (strides - strides.round()).abs() <= tolerance;
            irregular += usize::from(!is_regular);
            // An empty frame goes between two that are not a whole number of strides apart, so that no velocity is
            // taken across them.
            let advance = if is_regular { strides.round() } else { strides.ceil().max(2.0) };
            frames.push((stamps[index + 1], frames[index].1.saturating_add(advance as u64)));
        }
        Self { frames, stride, irregular }
    }

    /// The frame of one of the numbers or times that these were made from.
    pub(super) fn of(&self, stamp: f64) -> u64 {
        self.frames[self.frames.partition_point(|&(earlier, _)| earlier < stamp)].1
    }

    /// The number of frames in the recording, including empty ones.
    pub(super) fn count(&self) -> u64 {
        self.frames.last().map_or(0, |&(_, last)| last.saturating_add(1))
    }

    /// The number of frames that the file has.
    pub(super) fn distinct(&self) -> usize {
        self.frames.len()
    }

    /// The file's first and last frame number or time.
    pub(super) fn range(&self) -> [f64; 2] {
        [self.frames.first(), self.frames.last()].map(|frame| frame.map_or(0.0, |&(stamp, _)| stamp))
    }
}

/// Dropped frames only make differences longer, and a stray frame makes few shorter. So the usual difference is the
/// lower quartile. Among rounded times, it is the mean of the differences near that.
fn usual_difference(mut differences: Vec<f64>, tolerance: f64) -> f64 {
    differences.sort_unstable_by(f64::total_cmp);
    let Some(&quartile) = differences.get(differences.len().saturating_sub(1) / 4) else { return 1.0 };
    differences.retain(|difference| (difference / quartile - 1.0).abs() <= 1.5 * tolerance);
    if differences.is_empty() { quartile } else { differences.iter().sum::<f64>() / differences.len() as f64 }
}
