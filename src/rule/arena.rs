//! The wall that a learned rule sees. This is the CPU reference for `wgsl/rule/arena.wgsl`.

use glam::DVec3;

use super::Neighbour;
use crate::keys::choices;

/// A particle sees the wall within this fraction of the world's shortest side. If it saw it from everywhere, a network
/// could learn where the recorded group happened to be.
const REACH: f64 = 0.125;
/// A particle that is nearer to the wall than this, in units of that reach, or outside it, sees it at this distance.
const MIN_DISTANCE: f64 = 0.001;

choices! {
    /// Where the wall is.
    pub enum Arena {
        /// There is no wall.
        None = "none",
        /// The wall is the world's edge.
        Box = "box",
        /// The wall is the largest circle, sphere or ellipse inside the world.
        Round = "round",
    }
}

impl Arena {
    /// The nearest point of the wall, as a neighbour at rest of the type `species`, if it is within reach. Animals see
    /// a wall from further than they see each other, so its offset is scaled: the reach counts as one radius.
    /// `size` is the world's, with a zero for z in 2D.
    pub(crate) fn wall(self, size: DVec3, position: DVec3, radius: f64, species: u32) -> Option<Neighbour> {
        let is_flat = size.z == 0.0;
        let from_centre = Some(position - size / 2.0).filter(|&offset| offset != DVec3::ZERO).unwrap_or(5e-7 * size);
        let half = if is_flat { size.with_z(f64::INFINITY) } else { size } / 2.0;
        let (outward, distance) = match self {
            Self::None => return None,
            Self::Box => {
                let gaps = half - from_centre.abs();
                let axis = gaps.min_position();
                (DVec3::AXES[axis] * from_centre[axis].signum(), gaps[axis])
            }
            // This is exact for a circle, and close to the wall of an ellipse.
            Self::Round => {
                let scaled = (from_centre / half).length();
                let outward = from_centre / half / half;
                (outward.normalize(), (1.0 - scaled) * scaled / outward.length())
            }
        };
        let in_radii = distance / (2.0 * REACH * half.min_element());
        let offset = outward * radius * in_radii.max(MIN_DISTANCE);
        (in_radii < 1.0).then_some(Neighbour { offset, species, ..Neighbour::default() })
    }
}
