//! Composes the shaders of a step from the engine's WGSL and the rule's.

use super::sorting::Sorting;
use super::{Setup, World, writing_shader};
use crate::Result;
use crate::gpu::{Gpu, Shader, Source, wgsl};
use crate::grid::{self, CountingOrder, Lattice};
use crate::particle::{Attribute, Layout};
use crate::rule::{InitialState, MAX_BATCH, NeighbourAttributes, Pass, RuleOutput};
use crate::settings::SortMethod;

/// The storage buffers that a force pass may need if it also counts the particles. WebGPU only promises eight.
const BUFFERS_TO_COUNT_AHEAD: u32 = 10;

/// The shaders and choices that a [`Step`](super::Step) is built from. If a new setup has an equal plan, the step
/// can be kept.
#[derive(Debug, PartialEq)]
pub(super) struct Plan {
    /// The layout of the grid cells, or `None` if the rule has no neighbours.
    pub(super) lattice: Option<Lattice>,
    /// The sort to use. It is never `Auto`.
    pub(super) sort: SortMethod,
    /// Whether `grid.sort` is `auto`, so that the engine must measure the crowding.
    pub(super) watches_crowding: bool,
    /// Whether the force pass counts the particles in each cell for the next step's counting sort.
    pub(super) counts_ahead: bool,
    /// Whether the step ends with a pass for obstacles.
    pub(super) has_obstacles: bool,
    /// Advances the step's state, and copies the particles into cell order.
    pub(super) begin: Shader,
    /// The rule's passes before the force pass.
    pub(super) passes: Vec<(Pass, Shader)>,
    pub(super) force: Shader,
    /// Carries out the births and the removals that the rule asks for, if it can ask.
    pub(super) fates: Option<Shader>,
}

impl Plan {
    /// `is_crowded` decides the sort if the scene leaves that to the engine.
    pub(super) fn new(gpu: &Gpu, setup: &Setup, count: u32, is_crowded: bool) -> Result<Self> {
        let rule = &setup.rule;
        let domain = setup.world.domain();
        let lattice = setup.radius().map(|radius| setup.lattice(gpu, radius, count)).transpose()?;
        let watches_crowding = lattice.is_some() && setup.settings.grid.sort == SortMethod::Auto;
        let sort = match setup.settings.grid.sort {
            SortMethod::Auto if is_crowded => SortMethod::Radix,
            SortMethod::Auto => SortMethod::Counting,
            chosen => chosen,
        };
        // Births, a target and obstacles change the particles after the force pass, and a probe's force pass does not
        // write the next state.
        let counts_ahead = sort == SortMethod::Counting
            && !setup.layout.has_pool()
            && !rule.acts_alone()
            && setup.target.is_none()
            && setup.obstacles.is_none()
            && setup.step_params.probing == 0
            && gpu.limits().max_storage_buffers_per_shader_stage >= BUFFERS_TO_COUNT_AHEAD;

        let is_swapped = rule.neighbour_attributes() == NeighbourAttributes::Species;
        let common = writing_shader(&setup.layout).constant("SWAPPED", is_swapped);
        let mut begin = common.clone().with(wgsl!("engine/begin.wgsl"));
        let mut library = with_integration(common, rule.output(), setup.rebirth.is_some());
        let fates = setup.layout.has_fates().then(|| {
            let birth = if rule.shapes_children() { "child = birth(child);" } else { "" };
            rule.add_with_interface(
                library
                    .clone()
                    .with(wgsl!("engine/pool.wgsl"))
                    .with(wgsl!("engine/fates.wgsl").filled("call the rule", birth)),
                gpu,
            )
        });
        // The 3D loop does more work for each batch, so it gains from a larger one.
        let batch = rule.batch(gpu).min(if domain.axes == 3 && !gpu.wants_small_kernels() { MAX_BATCH } else { 4 });
        if let Some(lattice) = lattice {
            begin = Sorting::with_gather(begin, sort, domain);
            library = grid::with_spans(library, domain)
                .constant("VISITS_ITSELF", rule.visits_itself())
                .constant("SMALL_KERNEL", gpu.wants_small_kernels())
                .constant("BATCH", format!("{batch}u"));
            if domain.axes == 3 {
                library = library.constant("ROW_REACH", format!("{}i", lattice.row_reach()));
            }
        }
        let neighbour_loop = |is_flat| neighbour_loop(is_flat, setup.world.axes, batch);
        let mut passes = Vec::new();
        for (pass, number) in rule.passes().into_iter().zip(1..) {
            let pieces = match pass.fold {
                Some(_) => [&neighbour_loop(pass.is_flat)[..], &[wgsl!("engine/attribute_pass.wgsl")]].concat(),
                None => vec![wgsl!("engine/attribute_pass_alone.wgsl")],
            };
            let shader = library.clone().constant("PASS_NUMBER", format!("{number}u"));
            let shader = pieces.iter().fold(shader, |shader, piece| shader.with(for_pass(piece, pass)));
            passes.push((pass, rule.add_with_interface(shader, gpu)));
        }
        let force = if !rule.acts_alone() {
            let staging = if rule.stages_tables() { "stage_tables(thread.lane);" } else { "" };
            let shader =
                neighbour_loop(rule.is_flat()).into_iter().fold(with_counting(library, counts_ahead), Shader::with);
            shader.with(wgsl!("engine/with_neighbours.wgsl").filled("stage tables", staging))
        } else if rule.initial_state() == InitialState::Own {
            library
        } else {
            let load =
                if lattice.is_some() { "unpack_particle(packed_at(slot), SWAPPED)" } else { "stored_particle(slot)" };
            library.with(wgsl!("engine/without_neighbours.wgsl").filled("load the particle", load))
        };
        let force = rule.add_with_interface(force, gpu);
        let has_obstacles = setup.obstacles.is_some();
        Ok(Self { lattice, sort, watches_crowding, counts_ahead, has_obstacles, begin, passes, force, fates })
    }
}

/// The WGSL that defines `visit_neighbours`.
fn neighbour_loop(is_flat: bool, axes: usize, batch: u32) -> [Source; 3] {
    let call = match is_flat {
        true => "visit(fold, me, other, is_neighbour);",
        false => "if is_neighbour { visit(fold, me, other); }",
    };
    let spans = wgsl!("engine/neighbour_loop.wgsl").filled("call the rule", call);
    let walk = if axes == 2 { wgsl!("engine/walk_rows.wgsl") } else { wgsl!("engine/walk_queued.wgsl") };
    [spans, wgsl!("engine/edges.wgsl"), walk].map(|source| source.unrolled(&[("BATCH", batch as usize)]))
}

/// Renames the fold in `source` to that of one pass, such as `DensityFold` and `density_start`. This takes the
/// place of generics, which WGSL does not have.
fn for_pass(source: &Source, pass: Pass) -> Source {
    source.with_names(|name| match name {
        "Fold" => pass.fold.map(str::to_owned),
        "start" | "visit" | "finish" | "act" => Some(format!("{}_{name}", pass.name)),
        _ => None,
    })
}

/// Adds the function `count_for_next_step`.
fn with_counting(shader: Shader, counts_ahead: bool) -> Shader {
    if counts_ahead {
        CountingOrder::with_count(shader).with(wgsl!("engine/count_ahead.wgsl"))
    } else {
        shader.with(wgsl!("engine/no_count_ahead.wgsl"))
    }
}

/// Adds the forces outside the rule, and the update of velocity and position.
fn with_integration(shader: Shader, output: RuleOutput, has_rebirth: bool) -> Shader {
    let rebirth = if has_rebirth { wgsl!("engine/rebirth.wgsl") } else { wgsl!("engine/no_rebirth.wgsl") };
    shader
        .constant("SETS_VELOCITY", output == RuleOutput::Velocity)
        .with(wgsl!("engine/forces.wgsl"))
        .with(wgsl!("engine/boundary.wgsl"))
        .with(wgsl!("engine/integrate.wgsl"))
        .with(rebirth)
}

/// The engine's WGSL that a rule may use. It leaves out the kernel that calls the rule, so it compiles with either
/// kind of rule.
pub(crate) fn rule_library(world: &World, attributes: Vec<Attribute>) -> Shader {
    let layout = Layout::plain(world.axes).with(attributes);
    let common = writing_shader(&layout).constant("SWAPPED", false);
    grid::with_spans(with_integration(common, RuleOutput::Acceleration, false), world.domain())
}
