//! Splitting a cloud where it has clear gaps, because a flow cannot tear one source in two.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use glam::Vec2;

use super::sets::Sets;

const MAX_CLUSTERS: usize = 16;

/// Every point, in one of a few groups. `size` is that of the cloud's bounding box.
pub(super) fn clusters(cloud: &[Vec2], size: Vec2) -> Vec<Vec<Vec2>> {
    // A cell would hold about four points of an even cloud, be that a patch or a line, so chance leaves no gaps.
    let count = cloud.len() as f32;
    let side = (4.0 * size.element_product() / count).sqrt().max(4.0 * size.max_element() / count).max(0.02);
    let cell_of = |point: Vec2| (point / side).floor().as_ivec2().to_array();
    let mut cells = BTreeMap::new();
    let mut homes = Vec::with_capacity(cloud.len());
    for &point in cloud {
        let next = cells.len();
        homes.push((*cells.entry(cell_of(point)).or_insert(next), point));
    }
    let mut touching = Sets::new(cells.len());
    for (&[x, y], &cell) in &cells {
        for other in [[x + 1, y - 1], [x + 1, y], [x + 1, y + 1], [x, y + 1]].iter().filter_map(|at| cells.get(at)) {
            touching.join(cell, *other);
        }
    }

    let mut groups = touching.group(homes);
    groups.sort_by_key(|group| Reverse(group.len()));
    let large = groups.iter().take_while(|group| group.len() >= (cloud.len() / 100).max(3)).count();
    let strays = groups.split_off(large.clamp(1, MAX_CLUSTERS));
    let centre = |group: &[Vec2]| group.iter().sum::<Vec2>() / group.len() as f32;
    let centres: Vec<_> = groups.iter().map(|group| centre(group)).collect();
    for stray in strays {
        let from = centre(&stray);
        let distance = |index: &usize| centres[*index].distance(from);
        let nearest = (0..centres.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
        groups[nearest.unwrap_or(0)].extend(stray);
    }
    groups
}
