//! What a step can find wrong on the device.

use crate::gpu::shared_struct;
use crate::{Error, Result};

const NEVER: u32 = u32::MAX;

/// Why a result from Mesa's software driver is refused.
const CUT_SHORT: &str = "a particle has more neighbours than this software adapter can visit: it ends \
    loops after 65,535 iterations. Use a GPU, fewer particles or a smaller radius";

/// Why a collapsed state is refused.
const CROWDED: &str = "a particle has more neighbours than this adapter can visit without stalling. Weaken what \
    pulls them together, use a smaller radius, or on a GPU raise `grid.most_neighbours`";

shared_struct! {
    /// `Faults` in `wgsl/engine/integrate.wgsl`.
    pub(crate) struct Faults {
        overflow_step: u32,
        overflow_id: u32,
        cut_short_step: u32,
        crowded_step: u32,
    }
}

impl Faults {
    pub(super) const NONE: Self =
        Self { overflow_step: NEVER, overflow_id: NEVER, cut_short_step: NEVER, crowded_step: NEVER };

    /// The earliest fault, as an error.
    pub(crate) fn check(self) -> Result<()> {
        let step = self.overflow_step.min(self.cut_short_step).min(self.crowded_step);
        let cause = match step {
            NEVER => return Ok(()),
            _ if step == self.crowded_step => CROWDED.to_owned(),
            _ if step == self.cut_short_step => CUT_SHORT.to_owned(),
            _ => format!(
                "particle {} is no longer finite. Set `motion.max_speed`, or lower `motion.dt` or the forces",
                self.overflow_id
            ),
        };
        Err(Error::Step { step: step.into(), cause })
    }
}
