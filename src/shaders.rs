//! Lists every shader that the engine can compose, so that other compilers can check them.
//!
//! There is no written list of kernels. Instead, every rule is put through every operation in every kind of world,
//! on dry-run devices. These run nothing, and only record the shaders that they are asked to compile.
//! `scripts/check-ports` fails if a file under `wgsl/` appears in none of the results.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use glam::DVec3;

use crate::analysis::{Comparer, LocalMean, Summariser};
use crate::engine::{Brush, Engine, Setup, Stroke};
use crate::gpu::{AdapterKind, Shader};
use crate::nn::interaction::{Architecture, Interaction};
use crate::nn::{
    Activation, DeepSets, Field, Form, MAX_HIDDEN_LAYERS, MAX_LAYER_WIDTH, Network, RuleModel, RuleScales, SetsDesign,
};
use crate::render::Look;
use crate::rule::field::FieldPair;
use crate::rule::replay::Recording;
use crate::rule::three_passes::ThreePasses;
use crate::rule::{NeighbourAttributes, RuleKind};
use crate::settings::ColourBy;
use crate::shape::Shape;
use crate::simulation::{AssetCache, Assets, Beside, Loaded};
use crate::stack::with_large_stack;
use crate::train::{self, field};
use crate::{Domain, Gpu, Grid, NeuralField, Points, Renderer, Result, Scene, Value};

/// The source and the keys of one user rule of each kind: a flat fold over neighbours, an ordinary one, one with
/// per-particle memory, a rule that has no fold, and one with passes, a table and births.
const USER_RULES: [(&str, &str); 5] = [
    (
        include_str!("../examples/rules/boids.wgsl"),
        "sliders = { separation = [0, 1], alignment = [0, 1], cohesion = [0, 1] }",
    ),
    (include_str!("../examples/rules/starter.wgsl"), "sliders = { follow = [0, 1], spread = [0, 1], jitter = [0, 1] }"),
    (include_str!("../examples/rules/predator.wgsl"), "sliders = { rumour = [0, 1], flee = [0, 1], chase = [0, 1] }"),
    ("fn act(me: Particle) -> Vector { return random_heading(); }", "rule.output = 'velocity'"),
    (
        "fn crowd_start(me: Particle) -> u32 { return 0u; }
         fn crowd_visit(sum: ptr<function, u32>, me: Particle, other: Neighbour) { *sum += 1u; }
         fn crowd_finish(sum: u32, me: Particle) { set_crowd(sum); }
         fn life_act(me: Particle) { if random() < table(me.crowd) { spawn(); } else { remove(); } }
         fn birth(child: Particle) -> Particle { return child; }
         fn act(me: Particle) -> Vector { return Vector(); }",
        "attributes.crowd = 'u32'\nrule.table = 'table.csv'\nview.colour = 'crowd'",
    ),
];

/// The scene keys that change a step's kernels under any rule. Every combination is composed.
const SWITCHES: [&str; 4] =
    ["grid.sort = 'radix'", "world.boundary = 'bounce'", "emitter = [{ rate = 1 }]", "rebirth.chance = 0.001"];

/// A rule's loaded assets, and the scene keys that it needs.
struct Variant {
    assets: Assets,
    keys: String,
}

/// Maps a file name to the text of a shader.
type Catalogue = BTreeMap<String, String>;

/// Returns the WGSL of every shader, keyed by a file name. It needs no GPU.
pub fn all() -> Result<BTreeMap<String, String>> {
    let shape = Shape::text("I", None)?;
    let request = field::Request::default();
    let dataset = field::dataset(&shape, &shape.pair(&request.sampling)?, &request, Form::Field, false);
    let of_each_kind = std::thread::scope(|scope| {
        let dataset = &dataset;
        let threads = AdapterKind::ALL.map(|kind| scope.spawn(move || with_large_stack(|| shaders_of(kind, dataset))));
        threads.map(|thread| thread.join().expect("composing shaders does not panic"))
    });
    let mut adapters: HashMap<Shader, BTreeSet<&str>> = HashMap::new();
    for (kind, shaders) in AdapterKind::ALL.into_iter().zip(of_each_kind) {
        for shader in shaders? {
            adapters.entry(shader).or_default().insert(kind.name());
        }
    }
    let mut catalogue = Catalogue::new();
    for (shader, kinds) in adapters {
        let text = format!("{}// Adapters: {}\n", shader.listing(), Vec::from_iter(kinds).join(" "));
        add(&mut catalogue, &shader.subject(), text);
    }
    add_exported(&mut catalogue, dataset.field)?;
    Ok(catalogue)
}

/// Every shader that one kind of adapter gets.
fn shaders_of(kind: AdapterKind, dataset: &field::Dataset) -> Result<HashSet<Shader>> {
    let mut shaders = HashSet::new();
    let gpu = Gpu::noop(kind)?;
    let mut renderer = Renderer::new(&gpu, [256, 256])?;
    field::Trainer::new(&gpu, dataset)?;
    let one_step = train::GrowOptions { max_steps: 1, ..train::GrowOptions::small() };
    train::GrowTrainer::on(&gpu, &train::GrowTarget::text("I", None)?, &one_step, true)?;
    for axes in [2, 3] {
        for period in [None, Some(&[1.0; 3][..axes])] {
            pollster::block_on(crate::NeighbourList::find(&gpu, &[0.0; 6], axes, 0.1, period, u64::MAX))?;
        }
        for design in designs(axes) {
            train::rule::compile(&gpu, &untrained(design))?;
        }
        for rule in perceptrons(axes) {
            train::rule::sets::compile(&gpu, &rule)?;
        }
        let variants = variants(axes, &dataset.field)?;
        let of_scenes = variants.iter().flat_map(|variant| setups(variant, axes));
        for (setup, look) in of_scenes.chain([setup_with_passes(axes)?]).chain(setups_with_scenery(&gpu, axes)?) {
            exercise(&gpu, setup, &look, &mut renderer)?;
            // Collect the shaders now, because a device drops a user rule's shaders when it compiles the next user rule.
            shaders.extend(gpu.shaders());
        }
    }
    Ok(shaders)
}

/// Adds a shader. The checksum in the file name distinguishes shaders that have the same subject.
fn add(catalogue: &mut Catalogue, subject: &str, text: String) {
    catalogue.insert(format!("{subject}-{:08x}.wgsl", crc32fast::hash(text.as_bytes())), text);
}

/// Returns every design of learned rule. The plain form always has a gate.
fn designs(axes: usize) -> Vec<Architecture> {
    let forms = [(false, false), (false, true), (true, true)];
    [1, 3]
        .into_iter()
        .flat_map(|types| forms.map(|(plain, gated)| Architecture { axes, types, plain, gated }))
        .collect()
}

fn untrained(design: Architecture) -> Interaction {
    let scales = RuleScales { has_wall: design.types > 1 && design.gated, ..RuleScales::new(0.03, 1.0, 1.0) };
    Interaction { design, scales, weights: design.seeded(1) }
}

/// Returns a rule with perceptrons of the default shape, and a plain one whose psi is too large for workgroup memory.
fn perceptrons(axes: usize) -> [DeepSets; 2] {
    let scales = RuleScales::new(0.03, 1.0, 1.0);
    let with_wall = RuleScales { has_wall: true, ..scales };
    [
        DeepSets::seeded(SetsDesign { axes, types: 1, plain: false }, scales, (&[32, 32], 16, &[64, 64]), 1),
        DeepSets::seeded(SetsDesign { axes, types: 3, plain: true }, with_wall, (&[MAX_LAYER_WIDTH], 5, &[]), 1),
    ]
}

/// Returns the default network with each activation, and the smallest and largest networks that a weight file may
/// hold.
fn fields(trained: &Field) -> Vec<Field> {
    let inputs = trained.network.sizes[0];
    let with_network = |network| Field { network, ..trained.clone() };
    let activations = [Activation::Relu, Activation::LeakyRelu, Activation::Tanh]
        .map(|activation| Network { activation, ..trained.network.clone() });
    let extremes = [&[4][..], &[MAX_LAYER_WIDTH; MAX_HIDDEN_LAYERS]]
        .map(|hidden| Network::seeded(&[&[inputs], hidden, &[2]].concat(), 1));
    activations.into_iter().chain(extremes).map(with_network).collect()
}

/// Returns one variant of each rule, or several if the rule's kernel depends on what it loads.
fn variants(axes: usize, field: &Field) -> Result<Vec<Variant>> {
    let mut variants = Vec::new();
    for &kind in RuleKind::ALL {
        let with_kind = |keys: &str| format!("rule.kind = '{}'\n{keys}", kind.name());
        let mut add = |own, keys: &str| {
            variants.push(Variant { assets: Assets { own, ..Assets::default() }, keys: with_kind(keys) })
        };
        match kind {
            RuleKind::Learned => {
                for design in designs(axes) {
                    add(Loaded::Learned(Arc::new(RuleModel::Spline(untrained(design)))), "");
                }
                for rule in perceptrons(axes) {
                    add(Loaded::Learned(Arc::new(RuleModel::Perceptrons(rule))), "");
                }
            }
            RuleKind::Field => {
                for field in fields(field) {
                    add(Loaded::Fields(FieldPair::new(Arc::new(field), None)), "");
                }
            }
            RuleKind::Wgsl => {
                for (text, keys) in USER_RULES {
                    let keys = format!("rule.source = {}\n{keys}", Value::from(text));
                    let mut scene = Scene::parse(&format!("{}\n{}", world_keys(axes), with_kind(&keys)))?;
                    scene.add_file("table.csv", &b"1,2"[..]);
                    add(AssetCache::default().assets(&Gpu::noop(AdapterKind::Plain)?, &scene)?.own, &keys);
                }
            }
            RuleKind::Grow => add(Loaded::Organism(Arc::new(crate::nn::Organism::seeded(64, 8, 1))), ""),
            RuleKind::Boids => {
                add(Loaded::Nothing, "");
                add(Loaded::Nothing, "rule.nearest = 32");
            }
            RuleKind::Life => {
                add(Loaded::Nothing, "");
                // The tent profile has the same kernel as Mohr's with a radius for each pair.
                for profile in ["tent", "constant", "linear"] {
                    add(Loaded::Nothing, &format!("rule.profile = '{profile}'"));
                }
            }
            _ => add(Loaded::Nothing, ""),
        }
    }
    let recording = Recording { axes, particles: 64, positions: vec![DVec3::ZERO; 3 * 64] };
    let assets = Assets { beside: Some(Beside::Tracks(Arc::new(recording))), ..Assets::default() };
    variants.push(Variant { assets, keys: "rule.kind = 'none'".to_owned() });
    Ok(variants)
}

fn world_keys(axes: usize) -> String {
    format!("world.size = {:?}\nparticles.count = 64", vec![1; axes])
}

/// Returns the variant's setup under each combination of [`SWITCHES`] that makes a valid scene. For example, a
/// field only works in 2D, so it has no setups in 3D.
fn setups(variant: &Variant, axes: usize) -> Vec<(Setup, Look)> {
    let world = world_keys(axes);
    let combination = |bits: usize| {
        let switches = SWITCHES.iter().enumerate().filter(|(index, _)| bits >> index & 1 == 1);
        let switches: String = switches.map(|(_, keys)| format!("\n{keys}")).collect();
        let scene = Scene::parse(&format!("{world}\n{}{switches}", variant.keys)).ok()?;
        let (own, beside) = variant.assets.setups(&scene).ok()?;
        Some((beside.unwrap_or(own), Look::new(&scene.settings().view)))
    };
    (0..1 << SWITCHES.len()).filter_map(combination).collect()
}

fn setup_with_passes(axes: usize) -> Result<(Setup, Look)> {
    let scene = Scene::parse(&world_keys(axes))?;
    let rule = Arc::new(ThreePasses(NeighbourAttributes::Velocities));
    Ok((Setup::new(scene.shared_settings(), rule), Look::new(&scene.settings().view)))
}

/// A target and obstacles have passes of their own, which only depend on the particles' attributes.
fn setups_with_scenery(gpu: &Gpu, axes: usize) -> Result<Vec<(Setup, Look)>> {
    let setup = |keys: &str| {
        let scenery = "target.text = 'I'\nobstacle = [{ opacity = 1 }]";
        let scene = Scene::parse(&format!("{}\n{scenery}\n{keys}", world_keys(axes)))?;
        Ok((AssetCache::default().assets(gpu, &scene)?.setups(&scene)?.0, Look::new(&scene.settings().view)))
    };
    ["rule.kind = 'boids'", "rule.kind = 'none'\nemitter = [{ rate = 1 }]"].into_iter().map(setup).collect()
}

/// Runs every engine operation that the viewer, the command line or the library can ask for.
fn exercise(gpu: &Gpu, setup: Setup, look: &Look, renderer: &mut Renderer) -> Result<()> {
    let mut engine = Engine::seeded(gpu, setup.clone(), 64)?;
    let slots = gpu.buffer("slots", 32 * u64::from(engine.state().count));
    gpu.submit(|recorder| {
        engine.record_step(recorder);
        engine.stroke(recorder, Brush::default(), Stroke::Erase)?;
        engine.prepare_fork(None, setup.clone(), Some(32))?.commit(recorder);
        engine.state().export(gpu, recorder, slots.raw())?;
        drop(Summariser::default().record(recorder, &engine)?);
        drop(LocalMean::request(recorder, &engine, [0.0; 3], 1.0)?);
        if setup.radius().is_some() {
            Comparer::default().errors(recorder, &engine, &setup)?;
        }
        for colour_by in [ColourBy::Type, ColourBy::Density] {
            let mut look = look.clone();
            look.colour_by = colour_by;
            look.cells = true;
            renderer.record(recorder, &[&engine], &look)?;
        }
        Ok(())
    })
}

/// Adds the WGSL that the library exports to callers. Each piece gets a small kernel that calls it.
fn add_exported(catalogue: &mut Catalogue, field: Field) -> Result<()> {
    let caller = |body: &str| {
        format!(
            "@group(0) @binding(0) var<storage, read_write> answer: vec2f;\n\
             @compute @workgroup_size(1) fn caller() {{ {body} }}\n\
             // Adapters: fxc plain software\n"
        )
    };
    let gpu = Gpu::noop(AdapterKind::Plain)?;
    let points = gpu.buffer("points", 16);
    for open in [Domain::plane([0.0; 2], [1.0; 2]), Domain::space([0.0; 3], [1.0; 3])] {
        for domain in [open, open.wrapped()] {
            let grid = Grid::new(&gpu, Points::new(points.raw(), 1, 16, 0), domain, 0.1)?;
            let centre = format!("vec{}(answer.x)", domain.axes);
            let walk =
                format!("var walk = grid_walk({centre}); while grid_next(&walk) {{ answer += walk.offset.xy; }}");
            add(catalogue, "exported-grid", grid.wgsl(1) + &caller(&walk));
        }
    }
    let forward = NeuralField::of(field).wgsl(1) + &caller("answer = field_velocity(answer, 0.5);");
    add(catalogue, "exported-field", forward);
    Ok(())
}
