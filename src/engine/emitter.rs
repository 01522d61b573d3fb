//! Emitters, and the passes that give their particles the free slots of a fixed pool.
//!
//! The k-th birth of a step takes the k-th free slot, which a prefix sum finds. So births need no
//! readback, and are the same on every run.

use glam::{UVec2, Vec2, Vec3};

use super::State;
use crate::Result;
use crate::gpu::{Bindings, Dispatch, Gpu, shared_struct, wgsl};
use crate::settings::{KeyInfo, KeyKind, LARGE, MAX_SPECIES, Unit, Values};
use crate::sort::Scan;

pub(crate) const MAX_EMITTERS: usize = 16;
/// From one emitter in one step, by rate and by burst. Their sum over all emitters fits a `u32`.
const MAX_BIRTHS: f64 = 1e8;
const LANES: u32 = 256;
/// In the order of their numbers in `wgsl/engine/births.wgsl`.
const SHAPES: [&str; 4] = ["point", "line", "disc", "edges"];
const FOLLOWS: [&str; 3] = ["nothing", "pointer", "press"];

shared_struct! {
    /// `Emitter` in `wgsl/engine/births.wgsl`, which describes the fields.
    pub(crate) struct Emitter {
        position: Vec3,
        shape: u32,
        span: Vec3,
        radius: f32,
        direction: f32,
        spread: f32,
        speed: Vec2,
        size: Vec2,
        hue: Vec2,
        life: Vec2,
        species: Vec2,
        whole: u32,
        fraction: u32,
        burst: u32,
        start: u32,
        every: u32,
        follows: u32,
        inherit: f32,
        scatter: f32,
        hue_scatter: f32,
    }
}

shared_struct! {
    /// `Pool` in `wgsl/engine/births.wgsl`, which describes the fields.
    pub(crate) struct Pool {
        first_id: u32,
        next_id: u32,
        dropped: UVec2,
        alive: u32,
    }
}

impl Pool {
    /// The births that found no free slot.
    pub(crate) fn dropped(&self) -> u64 {
        u64::from(self.dropped.y) << 32 | u64::from(self.dropped.x)
    }
}

impl Emitter {
    /// The keys of each emitter that `given` names.
    pub(super) fn params(given: &Values) -> Vec<KeyInfo> {
        let (any, positive) = ([-LARGE, LARGE], [0.0, LARGE]);
        let whole = |key, most, help| KeyInfo::new(key, KeyKind::Whole([0.0, most]), help).or(0);
        let range = |key, default: [f64; 2], limits, help| KeyInfo::new(key, KeyKind::Range(limits), help).or(default);
        let many = |param| KeyInfo { unit: Unit::Births, ..param };
        let own = [
            KeyInfo::choice(
                "shape",
                &SHAPES,
                "Where particles are born. In 3D a disc is a ball, and the edges are faces.",
            ),
            KeyInfo::new("position", KeyKind::Point(any), "Its centre. By default, the world's.").extent(),
            KeyInfo::new(
                "span",
                KeyKind::Point(any),
                "From one end of a line to the other. By default, the world's width.",
            )
            .extent(),
            KeyInfo::number("radius", 0.0, positive, "A disc's radius, or how far from a line or an edge.")
                .extent()
                .useful(0.0, 0.25),
            many(KeyInfo::number("rate", 0.0, positive, "Births in a unit of time.").useful(0.0, 10_000.0)),
            many(whole("burst", MAX_BIRTHS, "Births all at once.").useful(0.0, 10_000.0)),
            whole("start", 4e9, "It begins once this many steps are done.").useful(0.0, 600.0),
            whole("every", 4e9, "The steps from burst to burst. At 0 there is only one.").useful(0.0, 300.0),
            KeyInfo::number("scatter", 0.0, positive, "How far each burst may lie from the position.")
                .extent()
                .useful(0.0, 0.5),
            KeyInfo::number("direction", 90.0, [-360.0, 360.0], "In degrees: 0 is right and 90 is up.")
                .useful(-180.0, 180.0),
            KeyInfo::number(
                "spread",
                180.0,
                [0.0, 180.0],
                "How far to each side of that. At 180, every way is as likely.",
            ),
            range("speed", [0.0, 0.5], positive, "The least and the greatest."),
            range("life", [1.0, 2.0], [1e-6, LARGE], "How long a particle lives."),
            range("size", [1.0, 1.0], [0.0, 100.0], "Scales it in pictures. It shrinks and fades as it ages."),
            range("hue", [0.0, 360.0], [-1.0, 720.0], "In degrees: 0 is red, 120 green and 240 blue. -1 is white."),
            KeyInfo::number("hue_scatter", 0.0, [0.0, 360.0], "Each burst's hues are turned by up to this."),
            range(
                "type",
                [0.0, 255.0],
                [0.0, (MAX_SPECIES - 1).into()],
                "The first and the last type, of those that the rule has.",
            ),
            KeyInfo::choice(
                "follow",
                &FOLLOWS,
                "Goes with the pointer, always or only while it is pressed. Without a pointer, it goes with the driver.",
            ),
            KeyInfo::number("inherit", 0.0, any, "The share of the pointer's velocity that a particle gets.")
                .useful(0.0, 1.0),
        ];
        given.numbered("emitter", MAX_EMITTERS, &own).collect()
    }

    /// From its own keys, under a rule with `species` types.
    pub(super) fn new(own: &Values, dt: f64, species: u32) -> Self {
        let choice =
            |key, names: &[&str]| names.iter().position(|&name| name == own.text(key)).unwrap_or_default() as u32;
        let each_step = (own.number("rate") * dt).min(MAX_BIRTHS);
        Self {
            position: own.point("position").unwrap_or_default(),
            shape: choice("shape", &SHAPES),
            span: own.point("span").unwrap_or_default(),
            radius: own.float("radius"),
            direction: own.float("direction").to_radians(),
            spread: own.float("spread").to_radians(),
            speed: own.range("speed"),
            size: own.range("size"),
            hue: own.range("hue"),
            life: own.range("life"),
            species: own.range("type").floor().min(Vec2::splat((species - 1) as f32)),
            whole: each_step as u32,
            fraction: (each_step.fract() * (1_u64 << 32) as f64).ceil() as u32,
            burst: own.number("burst") as u32,
            start: own.number("start") as u32,
            every: own.number("every") as u32,
            follows: choice("follow", &FOLLOWS),
            inherit: own.float("inherit"),
            scatter: own.float("scatter"),
            hue_scatter: own.float("hue_scatter"),
        }
    }
}

/// The last passes of a step that has emitters.
#[derive(Debug)]
pub(super) struct Births {
    count: Dispatch,
    scan: Scan,
    bear: Dispatch,
}

impl Births {
    pub(super) fn new(gpu: &Gpu, state: &State, shared: &Bindings<'_>) -> Result<Self> {
        let threads = state.count.max(1);
        let scan = Scan::new(gpu, threads.div_ceil(LANES))?;
        let bindings = [shared, &state.to_write(), &[("free", &scan.counts), ("free_before", &scan.starts)]].concat();
        let shader =
            super::writing_shader(state.layout).with(wgsl!("sort/lanes.wgsl")).with(wgsl!("engine/births.wgsl"));
        let count = gpu.dispatch(&shader, "free_count", &bindings, threads)?;
        Ok(Self { count, bear: gpu.dispatch(&shader, "particles_bear", &bindings, threads)?, scan })
    }

    pub(super) fn dispatches(&self) -> impl Iterator<Item = &Dispatch> {
        [&self.count].into_iter().chain(&self.scan.dispatches).chain([&self.bear])
    }
}
