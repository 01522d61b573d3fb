//! The faults that a step can detect on the device, and their error messages.

use crate::gpu::shared_struct;
use crate::{Error, Fault, Result};

/// The step number of a fault that has not happened.
const NEVER: u32 = u32::MAX;

/// The error when Mesa's software driver has ended a loop early.
const CUT_SHORT: &str = "a particle has more neighbours than this software adapter can visit: it ends \
    loops after 65,535 iterations. Use a GPU, fewer particles or a smaller radius";

/// The error when the particles have collapsed into a cluster that is too dense to search.
const CROWDED: &str = "a particle has more neighbours than this adapter can visit without stalling. Weaken what \
    pulls them together, use a smaller radius, or on a GPU raise `grid.max_neighbours`";

shared_struct! {
    /// `Faults` in `wgsl/engine/integrate.wgsl`.
    pub(super) struct Faults {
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
    pub(super) fn check(self) -> Result<()> {
        let step = self.overflow_step.min(self.cut_short_step).min(self.crowded_step);
        let (fault, cause) = match step {
            NEVER => return Ok(()),
            _ if step == self.crowded_step => (Fault::Crowded, CROWDED.to_owned()),
            _ if step == self.cut_short_step => (Fault::Crowded, CUT_SHORT.to_owned()),
            _ => {
                let id = self.overflow_id;
                let advice = "Set `motion.max_speed`, or lower `motion.dt` or the forces. A rule of your own may have divided by zero";
                (Fault::NotFinite(id), format!("particle {id} is no longer finite. {advice}"))
            }
        };
        Err(Error::Step { step: step.into(), cause, fault })
    }
}
