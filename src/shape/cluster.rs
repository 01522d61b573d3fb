//! Splits a point cloud at its gaps. Each cluster needs its own source, because a continuous flow cannot tear one
//! source in two.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use glam::Vec2;

use super::sets::DisjointSets;

const MAX_CLUSTERS: usize = 16;

/// Divides the points into clusters, which are the connected groups of occupied grid cells. `size` is the size of
/// the cloud's bounding box.
pub(super) fn clusters(cloud: &[Vec2], size: Vec2) -> Vec<Vec<Vec2>> {
    // A cell holds about four points of a uniform cloud, whether that covers an area or a line. With smaller cells,
    // gaps would appear by chance.
    let count = cloud.len() as f32;
    let side = (4.0 * size.element_product() / count).sqrt().max(4.0 * size.max_element() / count).max(0.02);
    let cell_of = |point: Vec2| (point / side).floor().as_ivec2().to_array();
    let mut cells = BTreeMap::new();
    let mut points_by_cell = Vec::with_capacity(cloud.len());
    for &point in cloud {
        let next = cells.len();
        points_by_cell.push((*cells.entry(cell_of(point)).or_insert(next), point));
    }
    let mut touching = DisjointSets::new(cells.len());
    for (&[x, y], &cell) in &cells {
        for other in [[x + 1, y - 1], [x + 1, y], [x + 1, y + 1], [x, y + 1]].iter().filter_map(|at| cells.get(at)) {
            touching.join(cell, *other);
        }
    }

    let mut groups = touching.group(points_by_cell);
    // Keep the largest groups, and merge each of the others into the kept group with the nearest centre.
    groups.sort_by_key(|group| Reverse(group.len()));
    let large = groups.iter().take_while(|group| group.len() >= (cloud.len() / 100).max(3)).count();
    let small_groups = groups.split_off(large.clamp(1, MAX_CLUSTERS));
    let centre = |group: &[Vec2]| group.iter().sum::<Vec2>() / group.len() as f32;
    let centres: Vec<_> = groups.iter().map(|group| centre(group)).collect();
    for small_group in small_groups {
        let from = centre(&small_group);
        let distance = |index: &usize| centres[*index].distance(from);
        let nearest = (0..centres.len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
        groups[nearest.unwrap_or(0)].extend(small_group);
    }
    groups
}
