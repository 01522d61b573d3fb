//! Composes the shaders of a step from the engine's WGSL and the rule's.

use super::sorting::Sorting;
use super::{Setup, World, writing_shader};
use crate::Result;
use crate::gpu::{Gpu, Shader, Source, wgsl};
use crate::grid::{self, Lattice};
use crate::particle::{Attribute, Layout};
use crate::rule::{InitialState, NeighbourAttributes, Pass, RuleOutput};
use crate::settings::SortMethod;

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
    /// Advances the step's state, and copies the particles into cell order.
    pub(super) begin: Shader,
    /// The rule's passes before the force pass.
    pub(super) passes: Vec<(Pass, Shader)>,
    pub(super) force: Shader,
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

        let is_swapped = rule.neighbour_attributes() == NeighbourAttributes::Species;
        let common = writing_shader(&setup.layout).constant("SWAPPED", is_swapped);
        let mut begin = common.clone().with(wgsl!("engine/begin.wgsl"));
        let mut force = with_integration(common, rule.output(), setup.rebirth.is_some());
        let mut passes = Vec::new();
        if lattice.is_some() {
            begin = Sorting::with_gather(begin, sort, domain);
            let batch = rule.batch(setup.world.axes);
            let library = grid::with_spans(force, domain)
                .constant("MAY_VISIT_ITSELF", rule.ignores_coincident())
                .constant("BATCH", format!("{batch}u"));
            let neighbour_loop = wgsl!("engine/neighbour_loop.wgsl").unrolled(&[("BATCH", batch as usize)]);
            for (pass, number) in rule.passes().into_iter().zip(1..) {
                let shader = library
                    .clone()
                    .constant("PASS_NUMBER", format!("{number}u"))
                    .with(for_pass(&neighbour_loop, pass))
                    .with(for_pass(&wgsl!("engine/attribute_pass.wgsl"), pass));
                passes.push((pass, rule.add_with_interface(shader, gpu)));
            }
            force = library.with(neighbour_loop).with(wgsl!("engine/with_neighbours.wgsl"));
        } else if rule.initial_state() != InitialState::Own {
            force = force.with(wgsl!("engine/without_neighbours.wgsl"));
        }
        Ok(Self { lattice, sort, watches_crowding, begin, passes, force: rule.add_with_interface(force, gpu) })
    }
}

/// Renames the fold in `source` to that of one pass, such as `DensityFold` and `density_start`. This takes the
/// place of generics, which WGSL does not have.
fn for_pass(source: &Source, pass: Pass) -> Source {
    let (initial, rest) = pass.name.split_at(1);
    source.with_names(|name| match name {
        "Fold" => Some(format!("{}{rest}Fold", initial.to_uppercase())),
        "start" | "visit" | "finish" => Some(format!("{}_{name}", pass.name)),
        _ => None,
    })
}

/// Adds the forces outside the rule, and the update of velocity and position.
fn with_integration(shader: Shader, output: RuleOutput, has_rebirth: bool) -> Shader {
    let rebirth = if has_rebirth { wgsl!("engine/rebirth.wgsl") } else { wgsl!("engine/no_rebirth.wgsl") };
    shader
        .constant("SETS_VELOCITY", output == RuleOutput::Velocity)
        .with(wgsl!("engine/forces.wgsl"))
        .with(wgsl!("engine/integrate.wgsl"))
        .with(rebirth)
}

/// The engine's WGSL that a rule may use. It leaves out the kernel that calls the rule, so it compiles with either
/// kind of rule.
pub(crate) fn rule_library(world: &World) -> Shader {
    let layout = Layout::plain(world.axes).with([Attribute::MEMORY]);
    let common = writing_shader(&layout).constant("SWAPPED", false);
    grid::with_spans(with_integration(common, RuleOutput::Acceleration, false), world.domain())
}
