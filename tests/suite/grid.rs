//! Runs the grid with a caller's own records and shader, and compares it with a search of all pairs.

use flockfield::{Domain, Grid, Points, wgpu};
use proptest::prelude::*;

use crate::common::{Random, download, gpu, seeded_config, upload};

/// A record has two words of the caller's, three of position, and two that the shader fills in: the number
/// of neighbours and a checksum of their indices.
const WORDS: usize = 7;
const SHADER: &str = "
    @group(0) @binding(0) var<storage, read_write> records: array<u32>;
    // The grid's WGSL must leave these names free for the caller.
    const AXES = 0;
    fn narrow() {}

    @compute @workgroup_size(64)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        let at = id.x * 7u;
        if at + 7u > arrayLength(&records) { return; }
        let centre = bitcast<vec3f>(vec3(records[at + 2u], records[at + 3u], records[at + 4u]));
        var found = vec2(0u);
        var walk = grid_walk(centre.SWIZZLE);
        while grid_next(&walk) {
            found += vec2(1u, (walk.index + 1u) * (walk.index + 7u));
        }
        records[at + 5u] = found.x;
        records[at + 6u] = found.y;
    }";

#[derive(Clone, Copy, Debug)]
struct TestBox {
    axes: usize,
    origin: [f32; 3],
    size: [f32; 3],
    wraps: bool,
}

impl TestBox {
    fn domain(self) -> Domain {
        let Self { origin, size, .. } = self;
        let domain = if self.axes == 2 {
            Domain::plane([origin[0], origin[1]], [size[0], size[1]])
        } else {
            Domain::space(origin, size)
        };
        if self.wraps { domain.wrapped() } else { domain }
    }

    fn distance(self, a: [f32; 3], b: [f32; 3]) -> f64 {
        let along = |axis: usize| {
            let d = f64::from(b[axis]) - f64::from(a[axis]);
            let size = f64::from(self.size[axis]);
            if self.wraps { d - size * (d / size).round() } else { d }
        };
        (0..self.axes).map(|axis| along(axis).powi(2)).sum::<f64>().sqrt()
    }

    /// Makes `count` points. `fraction` returns each coordinate as a fraction of the size of the box.
    fn points(self, count: usize, seed: u32, fraction: impl Fn(&mut Random, usize) -> f32) -> Vec<[f32; 3]> {
        let mut random = Random(seed);
        (0..count)
            .map(|index| std::array::from_fn(|axis| self.origin[axis] + self.size[axis] * fraction(&mut random, index)))
            .collect()
    }
}

/// Boxes of this size in 2D and 3D, open and wrapped, at two origins.
fn boxes(size: [f32; 3]) -> impl Iterator<Item = TestBox> {
    let kinds = [(2, false), (2, true), (3, false), (3, true)].into_iter();
    kinds.flat_map(move |(axes, wraps)| {
        [[0.0; 3], [-3.5, 0.25, 7.0]].map(|origin| TestBox { axes, origin, size, wraps })
    })
}

/// Checks the neighbours of every point, and returns the number of pairs.
#[track_caller]
fn assert_finds_all_pairs(world: TestBox, points: &[[f32; 3]], radius: f32, query: f32) -> u32 {
    assert_finds_pairs_among_first(points.len(), world, points, radius, query)
}

/// Puts only the first `count` points in the grid, and checks a query from every point.
///
/// A pair whose distance is within rounding error of the radius may be found or missed.
#[track_caller]
fn assert_finds_pairs_among_first(count: usize, world: TestBox, points: &[[f32; 3]], radius: f32, query: f32) -> u32 {
    let record = |(index, point): (usize, &[f32; 3])| {
        [[index as u32, 99].as_slice(), &point.map(f32::to_bits), &[0, 0]].concat()
    };
    let records: Vec<_> = points.iter().enumerate().flat_map(record).collect();
    let buffer = upload(&records);
    let device = gpu().device();
    let mut grid =
        Grid::new(gpu(), Points::new(&buffer, points.len() as u32, 4 * WORDS as u32, 8), world.domain(), radius)
            .unwrap();

    let source = grid.wgsl(1) + &SHADER.replace("SWIZZLE", &"xyz"[..world.axes]);
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(source.into()),
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    });
    let entries = [wgpu::BindGroupEntry { binding: 0, resource: buffer.as_entire_binding() }];
    let record_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &entries,
    });
    // The bind group is made first, because it must stay valid when the count changes.
    let grid_group = grid.bind_group(&pipeline.get_bind_group_layout(1), query).unwrap();
    if count < points.len() {
        grid.set_count(count as u32).unwrap();
    }
    let search = |recorder: &mut flockfield::Recorder<'_>| {
        grid.record(recorder);
        let mut pass = recorder.encoder().begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &record_group, &[]);
        pass.set_bind_group(1, &grid_group, &[]);
        pass.dispatch_workgroups(points.len().div_ceil(64) as u32, 1, 1);
        Ok(())
    };
    gpu().submit(search).unwrap();

    // Wrapping adds rounding error if a point is outside the domain, or if the origin is not zero.
    let is_outside = |point: &[f32; 3]| (0..world.axes).any(|axis| !(0.0..world.size[axis]).contains(&point[axis]));
    let is_rounded = world.wraps && (world.origin != [0.0; 3] || points.iter().any(is_outside));
    let tolerance = f64::from(query) * 1e-6 + if is_rounded { 1e-6 * f64::from(7.0 + world.size[0]) } else { 0.0 };
    let mut pairs = 0;
    for ((found, before), &me) in download(&buffer).chunks(WORDS).zip(records.chunks(WORDS)).zip(points) {
        assert_eq!(found[..5], before[..5], "the caller's records were changed");
        let distances: Vec<_> = points[..count].iter().map(|&other| world.distance(me, other)).collect();
        let within = |reach: f64| {
            let near = (0_u32..).zip(&distances).filter(|&(_, &distance)| distance < reach);
            near.fold([0_u32; 2], |[count, sum], (index, _)| [count + 1, sum.wrapping_add((index + 1) * (index + 7))])
        };
        let certain = within(f64::from(query) - tolerance);
        let possible = within(f64::from(query) + tolerance);
        let agrees =
            if certain == possible { found[5..] == certain } else { (certain[0]..=possible[0]).contains(&found[5]) };
        assert!(agrees, "{world:?}, radius {radius}: {me:?} found {:?}, not {certain:?}", &found[5..]);
        pairs += found[5].saturating_sub(1);
    }
    pairs
}

#[test]
fn finds_all_pairs_when_the_radius_does_not_divide_the_world() {
    for world in boxes([10.5, 6.3, 4.1]) {
        assert!(assert_finds_all_pairs(world, &world.points(1500, 1, |random, _| random.unit()), 1.0, 1.0) > 5000);
    }
}

#[test]
fn the_count_can_be_less_than_the_capacity() {
    for world in boxes([10.5, 6.3, 4.1]).step_by(3) {
        let points = world.points(1500, 1, |random, _| random.unit());
        assert!(assert_finds_pairs_among_first(600, world, &points, 1.0, 1.0) > 1000);
        assert_eq!(assert_finds_pairs_among_first(0, world, &points, 1.0, 1.0), 0);
    }
}

#[test]
fn finds_all_pairs_of_clustered_points() {
    for world in boxes([40.0; 3]) {
        let points = world.points(1200, 2, |random, index| (index % 3) as f32 / 3.0 + 0.03 * random.unit().powi(3));
        assert!(assert_finds_all_pairs(world, &points, 0.7, 0.7) > 100_000);
    }
}

#[test]
fn finds_all_pairs_of_points_outside_the_world() {
    for world in boxes([2.0, 3.0, 2.5]) {
        assert!(
            assert_finds_all_pairs(world, &world.points(1500, 3, |random, _| 7.0 * random.unit() - 3.0), 0.6, 0.6)
                > 100
        );
    }
}

#[test]
fn finds_all_pairs_across_the_edges_of_the_world() {
    let fractions = [0.0, 1e-9, 0.01, 0.5, 0.99, 1.0_f32.next_down()];
    for world in boxes([7.3, 5.0, 6.1]) {
        let points = world.points(600, 4, |random, _| fractions[random.bits() as usize % fractions.len()]);
        assert!(assert_finds_all_pairs(world, &points, 0.3, 0.3) > 1000);
    }
}

#[test]
fn finds_all_pairs_in_worlds_of_very_few_cells() {
    for side in [0.4, 1.0, 1.5, 2.0, 2.5, 3.0, 3.6, 5.0] {
        for world in boxes([side; 3]).filter(|world| world.origin == [0.0; 3]) {
            assert!(assert_finds_all_pairs(world, &world.points(200, 5, |random, _| random.unit()), 1.0, 1.0) > 300);
        }
    }
}

#[test]
fn finds_all_pairs_in_a_huge_sparse_world() {
    for size in [3e3, 1e6] {
        for world in boxes([size; 3]).filter(|world| world.origin == [0.0; 3]) {
            let far = if world.wraps { 0.25 } else { -40.0 };
            let fraction = |random: &mut Random, _| match random.bits() % 4 {
                0 => random.unit() * 3.0 / size,
                1 => (1.0 - random.unit() * 3.0 / size).min(0.999_999_9),
                2 => far + random.unit() * 3.0 / size,
                _ => random.unit(),
            };
            assert!(assert_finds_all_pairs(world, &world.points(1200, 6, fraction), 1.01, 1.01) > 500);
        }
    }
}

#[test]
fn handles_no_points_one_point_and_points_that_are_not_finite() {
    for world in boxes([4.0; 3]).filter(|world| world.origin == [0.0; 3]) {
        assert_eq!(assert_finds_all_pairs(world, &[], 1.0, 1.0), 0);
        assert_eq!(assert_finds_all_pairs(world, &[[1.0; 3]], 1.0, 1.0), 0);
        let points = [[1.0; 3], [f32::NAN; 3], [1.0, f32::INFINITY, 1.0], [1.5, 1.0, 1.0]];
        assert_eq!(assert_finds_all_pairs(world, &points, 1.0, 1.0), 2);
    }
}

#[test]
fn a_larger_query_radius_and_bad_placements_are_refused() {
    let buffer = upload(&[0; 8]);
    let domain = Domain::plane([0.0; 2], [1.0; 2]);
    let grid = Grid::new(gpu(), Points::new(&buffer, 4, 8, 0), domain, 0.25).unwrap();
    let layout = grid.bind_group_layout(wgpu::ShaderStages::COMPUTE);
    assert!(grid.bind_group(&layout, 0.25).is_ok());
    let error = grid.bind_group(&layout, 0.26).unwrap_err().to_string();
    assert_eq!(error, "query radius: 0.26 is not from 0 to 0.25, the radius that this grid was sized for");
    for (count, stride, offset, place) in
        [(4, 4, 0, "stride"), (2, 10, 0, "stride"), (2, 8, 2, "offset"), (5, 8, 0, "points")]
    {
        let error = Grid::new(gpu(), Points::new(&buffer, count, stride, offset), domain, 0.25).unwrap_err();
        assert!(error.to_string().starts_with(place), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded_config(64))]

    #[test]
    fn finds_all_pairs_of_random_points_in_random_boxes(
        kind in 0..8_usize,
        size in prop::array::uniform3(0.2..12.0_f32),
        radius in 0.1..2.5_f32,
        query in prop_oneof![Just(1.0_f32), 0.1..1.0_f32],
        clumping in 1..6,
        count in 0..900_usize,
        seed: u32,
    ) {
        let world = boxes(size).nth(kind).unwrap();
        assert_finds_all_pairs(world, &world.points(count, seed, |random, _| random.unit().powi(clumping)), radius, radius * query);
    }
}
