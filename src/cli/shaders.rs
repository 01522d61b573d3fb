//! `flockfield info --shaders`: writes out every shader that the engine can compose.
//!
//! No kernel is listed here. Each rule of the registry is run in each kind of world, on devices that
//! run nothing, through every operation, and the devices say what they were asked to compile.
//! `scripts/check-ports` fails if a file under `wgsl/` is in none of the results.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use glam::Vec3;

use crate::analysis::{Comparer, LocalMean, Summariser};
use crate::engine::{Brush, Engine, Setup, Stroke};
use crate::gpu::{AdapterKind, Shader, Source};
use crate::io::Output;
use crate::nn::interaction::{Design, Interaction};
use crate::nn::{Activation, Field, Form, MAX_HIDDEN_LAYERS, Network, WIDEST};
use crate::render::{ColourBy, Look};
use crate::rule::field::{FieldPair, FieldRule};
use crate::rule::learned::Learned;
use crate::rule::life::Life;
use crate::rule::replay::{Recording, Replay};
use crate::rule::{self, Rule, UserRule};
use crate::scene::Settings;
use crate::shape::Shape;
use crate::train::{self, field};
use crate::{Domain, Error, Gpu, Grid, NeuralField, Points, Renderer, Result, Scene};

/// One rule of a user's for each shape that they can have: a fold, a fold with a memory, and no fold.
const USER_RULES: [(&str, &str); 3] = [
    (
        include_str!("../../examples/rules/starter.wgsl"),
        "sliders = { follow = [0, 1], spread = [0, 1], jitter = [0, 1] }",
    ),
    (
        include_str!("../../examples/rules/predator.wgsl"),
        "sliders = { rumour = [0, 1], flee = [0, 1], chase = [0, 1] }",
    ),
    ("fn act(me: Particle) -> Vector { return random_heading(); }", "rule.output = 'velocity'"),
];

/// The scene keys that change a step's kernels under any rule. Every combination is composed.
const SWITCHES: [&str; 3] = ["world.boundary = 'bounce'", "emitter = [{ rate = 1 }]", "rebirth.chance = 0.001"];

/// A rule with whatever it loads, and the keys that it needs.
struct Variant {
    rule: Arc<dyn Rule>,
    keys: String,
}

/// The text of each shader, by the name of its file.
type Catalogue = BTreeMap<String, String>;

/// Writes the shaders into `folder`, and says how many there are.
pub(super) fn write_all(folder: &Path) -> Result<usize> {
    std::fs::create_dir_all(folder)
        .map_err(|error| Error::input(folder.display(), format!("this folder cannot be made: {error}")))?;
    let catalogue = compose_all()?;
    for (name, text) in &catalogue {
        Output::create(&folder.join(name))?.finish_with(text.as_bytes())?;
    }
    Ok(catalogue.len())
}

fn compose_all() -> Result<Catalogue> {
    let mut adapters: HashMap<Shader, BTreeSet<&str>> = HashMap::new();
    let (shape, request) = (Shape::text("I", None)?, field::Request::default());
    let dataset = field::dataset(&shape, &shape.pair(&request.sampling)?, &request, Form::Field, false);
    for kind in AdapterKind::ALL {
        let gpu = Gpu::dry(kind)?;
        let mut renderer = Renderer::new(&gpu, [256, 256])?;
        field::Trainer::new(&gpu, &dataset)?;
        for axes in [2, 3] {
            for design in designs(axes) {
                train::rule::compile(&gpu, &untrained(design))?;
            }
            for variant in variants(axes, &dataset.field) {
                for (setup, look) in setups(&variant, axes) {
                    exercise(&gpu, setup, &look, &mut renderer)?;
                    // Now, because a device lets go of a user's rule when the next one comes.
                    for shader in gpu.shaders() {
                        adapters.entry(shader).or_default().insert(kind.name());
                    }
                }
            }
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

/// The checksum tells apart the shaders of one subject.
fn add(catalogue: &mut Catalogue, subject: &str, text: String) {
    catalogue.insert(format!("{subject}-{:08x}.wgsl", crc32fast::hash(text.as_bytes())), text);
}

/// Every shape of learned rule. The plain form always has a gate.
fn designs(axes: usize) -> Vec<Design> {
    let forms = [(false, false), (false, true), (true, true)];
    [1, 3].into_iter().flat_map(|types| forms.map(|(plain, gated)| Design { axes, types, plain, gated })).collect()
}

fn untrained(design: Design) -> Interaction {
    Interaction { design, radius: 0.03, speed: 1.0, strength: 1.0, sets_velocity: false, weights: design.seeded(1) }
}

/// The network that training makes, with each activation, and the smallest and the largest that a file may hold.
fn fields(trained: &Field) -> Vec<Field> {
    let inputs = trained.network.sizes[0];
    let with_network = |network| Field { network, ..trained.clone() };
    let activations = [Activation::Relu, Activation::LeakyRelu, Activation::Tanh]
        .map(|activation| Network { activation, ..trained.network.clone() });
    let extremes =
        [&[4][..], &[WIDEST; MAX_HIDDEN_LAYERS]].map(|hidden| Network::seeded(&[&[inputs], hidden, &[2]].concat(), 1));
    activations.into_iter().chain(extremes).map(with_network).collect()
}

/// Each rule of the registry as it is, or, if it loads something, in each form that this can take.
fn variants(axes: usize, field: &Field) -> Vec<Variant> {
    let mut variants = Vec::new();
    for rule in rule::built_in() {
        let kind = format!("rule.kind = '{}'", rule.name());
        let mut add =
            |rule: Arc<dyn Rule>, keys: &str| variants.push(Variant { rule, keys: format!("{kind}\n{keys}") });
        match rule.name() {
            Learned::NAME => {
                for design in designs(axes) {
                    add(Arc::new(Learned(Some(Arc::new(untrained(design))))), "");
                }
            }
            FieldRule::NAME => {
                for field in fields(field) {
                    add(FieldRule::of(FieldPair::new(Arc::new(field), None)), "");
                }
            }
            UserRule::NAME => {
                for (text, keys) in USER_RULES {
                    let source = Some(Source::new("a user's rule", text));
                    add(Arc::new(UserRule { source }), &format!("rule.source = ''\n{keys}"));
                }
            }
            Life::NAME => {
                add(rule.clone(), "");
                add(rule, "rule.radii = [[0.03]]");
            }
            _ => add(rule, ""),
        }
    }
    let recording = Recording { axes, particles: 64, positions: vec![Vec3::ZERO; 3 * 64] };
    variants.push(Variant { rule: Arc::new(Replay(Arc::new(recording))), keys: "rule.kind = 'none'".to_owned() });
    variants
}

/// The variant under each combination of the [`SWITCHES`] that makes a valid scene. A field is
/// flat, for example, so it has none in 3D.
fn setups(variant: &Variant, axes: usize) -> Vec<(Setup, Look)> {
    let world = format!("world.size = {:?}\nparticles.count = 64", vec![1; axes]);
    let combination = |bits: usize| {
        let switches = SWITCHES.iter().enumerate().filter(|(index, _)| bits >> index & 1 == 1);
        let switches: String = switches.map(|(_, keys)| format!("\n{keys}")).collect();
        let keys: Settings = Scene::parse(&format!("{world}\n{}{switches}", variant.keys)).ok()?.settings().clone();
        Some((keys.setup_with(variant.rule.clone()).ok()?, Look::new(&keys.values)))
    };
    (0..1 << SWITCHES.len()).filter_map(combination).collect()
}

/// Does everything to an engine that the viewer, the command line and the library can.
fn exercise(gpu: &Gpu, setup: Setup, look: &Look, renderer: &mut Renderer) -> Result<()> {
    let mut engine = Engine::seeded(gpu, setup.clone(), 64)?;
    let slots = gpu.buffer("slots", 64 * 32);
    gpu.submit(|recorder| {
        engine.record_step(recorder);
        engine.stroke(recorder, Brush::default(), Stroke::Erase)?;
        engine.fork(recorder, setup.clone(), 32)?;
        engine.state().export(gpu, recorder, slots.raw())?;
        Summariser::default().record(recorder, &engine)?;
        LocalMean::record(recorder, &engine, Vec3::ZERO, 1.0)?;
        if setup.rule.radius().is_some() {
            Comparer::default().errors(recorder, &engine, &setup)?;
        }
        for colour_by in [ColourBy::Type, ColourBy::Density] {
            let mut look = look.clone();
            (look.colour_by, look.cells) = (colour_by, true);
            renderer.record(recorder, &[&engine], &look)?;
        }
        Ok(())
    })
}

/// The WGSL that the library gives to callers, each piece with a kernel that uses it.
fn add_exported(catalogue: &mut Catalogue, field: Field) -> Result<()> {
    let caller = |body: &str| {
        format!(
            "@group(0) @binding(0) var<storage, read_write> answer: vec2f;\n\
             @compute @workgroup_size(1) fn caller() {{ {body} }}\n\
             // Adapters: fxc plain software\n"
        )
    };
    let gpu = Gpu::dry(AdapterKind::Plain)?;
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
