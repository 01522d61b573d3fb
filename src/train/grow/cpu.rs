//! Trains an organism on the CPU. It is the reference for `wgsl/train/grow.wgsl` and `wgsl/train/splat.wgsl`. It also
//! replaces those kernels on a software adapter, where it is much faster.

use glam::{Vec2, Vec3, Vec4};

use super::body::{Body, State};
use super::target::Canvas;
use super::{GrowOptions, MAX_UNROLLED, POOL_BATCHES};
use crate::nn::Organism;
use crate::random::Mulberry32;
use crate::train::adam::Adam;

/// These are as in the WGSL.
const SEED_RADIUS: f32 = 0.2;
const WOUND_RADIUS: f32 = 0.25;
const HEALING_WOUND_RADIUS: f32 = 0.2;
const MOVE_COST: f32 = 0.01;
const DENSITY_COST: f32 = 2.0;
const COLOUR_COST: f32 = 10.0;
const OVERFLOW_COST: f32 = 100.0;

#[derive(Debug)]
pub(super) struct Cpu {
    pub(super) organism: Organism,
    options: GrowOptions,
    canvas: Canvas,
    picture: Vec<Vec4>,
    pool: Vec<Body>,
    adam: Adam,
}

/// Runs `work` for each organism of a batch, on a thread of its own where there are threads.
fn for_each_organism<T: Send>(batch: u32, work: impl Fn(u32) -> T + Sync) -> Vec<T> {
    if cfg!(target_family = "wasm") {
        return (0..batch).map(work).collect();
    }
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..batch).map(|index| scope.spawn(move || work(index))).collect();
        threads.into_iter().map(|thread| thread.join().expect("training does not panic")).collect()
    })
}

fn seed(options: &GrowOptions, organism: u32, generation: u32) -> Body {
    let position = |index| {
        let mut random = Mulberry32::stream(options.seed, organism * options.particles + index, generation);
        SEED_RADIUS * random.unit().sqrt() * random.direction(2).truncate()
    };
    Body {
        positions: (0..options.particles).map(position).collect(),
        states: vec![State::ZERO; options.particles as usize],
    }
}

fn wound(body: &mut Body, particle: u32, radius: f32) {
    let centre = body.positions[particle as usize];
    let hit = body.states.iter_mut().zip(&body.positions).filter(|(_, position)| position.distance(centre) < radius);
    hit.for_each(|(state, _)| *state = State::ZERO);
}

fn paint_of(state: &State) -> Vec4 {
    (state.x_axis + 0.5).with_w(1.0)
}

impl Cpu {
    pub(super) fn new(organism: Organism, options: &GrowOptions, canvas: Canvas, picture: Vec<Vec4>) -> Self {
        let pool = (0..POOL_BATCHES * options.batch).map(|index| seed(options, index, !0)).collect();
        let adam = Adam::new(options.rate(), organism.network.parameters.len());
        Self { organism, options: options.clone(), canvas, picture, pool, adam }
    }

    /// Runs one iteration, and returns its loss and its normalised gradient.
    pub(super) fn iterate(&mut self, iteration: u32) -> (f32, Vec<f32>) {
        let GrowOptions { batch, .. } = self.options;
        let first = (iteration % POOL_BATCHES * batch) as usize;
        let results =
            for_each_organism(batch, |index| self.run(self.pool[first + index as usize].clone(), index, iteration));
        let mut total = 0.0;
        let mut gradient = vec![0.0; self.organism.network.parameters.len()];
        for (kept, (body, loss, own_gradient)) in self.pool[first..].iter_mut().zip(results) {
            *kept = body;
            total += loss / batch as f32;
            gradient.iter_mut().zip(own_gradient).for_each(|(sum, share)| *sum += share);
        }
        for tensor in self.organism.network.layers().iter().flat_map(|layer| [layer.weights(), layer.biases()]) {
            let length = gradient[tensor.clone()].iter().map(|x| x * x).sum::<f32>().sqrt();
            gradient[tensor].iter_mut().for_each(|x| *x = if length.is_finite() { *x / (length + 1e-20) } else { 0.0 });
        }
        self.adam.apply(&mut self.organism.network.parameters, gradient.clone(), iteration);
        (total, gradient)
    }

    /// Runs one organism of a batch forward and back. Returns it with its loss and its gradient.
    fn run(&self, mut body: Body, index: u32, iteration: u32) -> (Body, f32, Vec<f32>) {
        let options = &self.options;
        let mut random = Mulberry32::stream(!options.seed, iteration, index);
        let wounded = random.bits() % options.particles;
        if Mulberry32::stream(!options.seed, iteration, !0).bits() % (2 * options.batch) == index {
            body = seed(options, index, iteration);
        } else if random.unit() < 0.25 {
            wound(&mut body, wounded, WOUND_RADIUS);
        }
        let steps = options.skipped_steps(iteration)..options.max_steps;
        let tapes: Vec<_> =
            steps.map(|step| body.step(&self.organism, self.updates(index, iteration * MAX_UNROLLED + step))).collect();
        body.centre();
        let (mut loss, mut deltas) = self.loss(&body);
        deltas.centre();
        let move_cost = MOVE_COST / options.particles as f32;
        let mut gradient = vec![0.0; self.organism.network.parameters.len()];
        for tape in tapes.into_iter().rev() {
            loss += move_cost * tape.moved;
            deltas.positions.iter_mut().for_each(|delta| *delta *= options.move_memory);
            let share = tape.backward(&self.organism, &mut deltas, move_cost);
            gradient.iter_mut().zip(share).for_each(|(sum, share)| *sum += share);
        }
        (body, loss, gradient)
    }

    /// Chooses the particles of an organism that update in a step.
    fn updates(&self, organism: u32, step: u32) -> impl Fn(usize) -> bool {
        let GrowOptions { seed, particles, update_chance, .. } = self.options;
        move |index| Mulberry32::stream(seed, step, organism * particles + index as u32).unit() < update_chance
    }

    fn splat(&self, body: &Body) -> Vec<Vec4> {
        self.canvas.splat(body.positions.iter().copied().zip(body.states.iter().map(paint_of)))
    }

    /// The loss of the picture and of the states' overflow, and its gradient.
    fn loss(&self, body: &Body) -> (f32, Body) {
        let mut loss = 0.0;
        let of_pixel = |(drawn, wanted): (Vec4, &Vec4)| {
            let error = drawn - *wanted;
            let gate = (-error.w.abs() - error.w * error.w).exp();
            let costs = Vec3::splat(COLOUR_COST / 3.0 * gate).extend(DENSITY_COST) / self.picture.len() as f32;
            loss += costs.dot(error.abs() + error * error);
            costs * (error.signum() + 2.0 * error)
        };
        let of_pixels: Vec<_> = self.splat(body).into_iter().zip(&self.picture).map(of_pixel).collect();

        let mut deltas = body.clone();
        let overflow_cost = OVERFLOW_COST / (16 * body.states.len()) as f32;
        for (position, state) in deltas.positions.iter_mut().zip(&mut deltas.states) {
            let (mut of_position, mut of_colour) = (Vec2::ZERO, Vec4::ZERO);
            self.canvas.for_each_pixel(*position, |pixel, offset, density| {
                of_colour += density * of_pixels[pixel];
                of_position -= density * of_pixels[pixel].dot(paint_of(state)) * offset;
            });
            *position = of_position / self.canvas.variance();
            let channels = state.to_cols_array();
            loss += overflow_cost * channels.iter().map(|x| (x.abs() - 1.0).max(0.0)).sum::<f32>();
            *state =
                State::from_cols_array(&channels.map(|x| if x.abs() > 1.0 { overflow_cost.copysign(x) } else { 0.0 }));
            state.x_axis += of_colour.with_w(0.0);
        }
        (loss, deltas)
    }

    /// Grows a batch of new organisms, and draws them after each of these numbers of steps. They are wounded before the last.
    pub(super) fn splats(&self, stages: [u32; 3]) -> [Vec<Vec4>; 3] {
        let each = for_each_organism(self.options.batch, |index| {
            let mut body = seed(&self.options, index, !1);
            let mut step = self.options.iterations * MAX_UNROLLED;
            [0, 1, 2].map(|stage| {
                if stage == 2 {
                    wound(&mut body, 0, HEALING_WOUND_RADIUS);
                }
                for _ in 0..stages[stage] {
                    body.step(&self.organism, self.updates(index, step));
                    step += 1;
                }
                body.centre();
                self.splat(&body)
            })
        });
        [0, 1, 2].map(|stage| each.iter().flat_map(|splats| &splats[stage]).copied().collect())
    }
}
