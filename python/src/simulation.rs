//! A running scene.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use flockfield::formats::{Video, VideoOptions};
use flockfield::io::{Guard, Output};
use flockfield::simulation::AssetCache;
use flockfield::{AttributeValues, Particle, Profiler, Renderer, Result, block_on};
use pyo3::prelude::*;
use serde_json::{Value as Json, json};

use crate::bridge::{Job, Pixels, floats, is_forked, pixels};
use crate::cli::run::SOFTWARE_PARTICLES;
use crate::cli::statistics;
use crate::scene::{Scene, changes};

/// The words of one particle, as `_simulation.py` lays them out.
const PARTICLE_WORDS: usize = 16;
/// An attribute's name, its numbers for each particle, whether they are integers, and a float64 array of them all.
type Attribute = (String, usize, bool, Vec<u8>);

struct Running {
    simulation: flockfield::Simulation,
    /// It is kept from one picture to the next, for the trails.
    renderer: Option<Renderer>,
    video: Option<Video>,
    profiler: Option<Profiler>,
}

impl Running {
    fn picture(&mut self, size: [u32; 2]) -> Result<flockfield::Picture> {
        let kept = self.renderer.take().filter(|renderer| renderer.size() == size);
        let renderer = kept.map_or_else(|| Renderer::new(self.simulation.gpu(), size), Ok)?;
        self.simulation.picture(self.renderer.insert(renderer))
    }
}

/// The value is only `None` while it is being dropped.
#[pyclass(frozen, module = "flockfield._core")]
pub(crate) struct Simulation(Option<Mutex<Running>>);

impl Drop for Simulation {
    fn drop(&mut self) {
        // A forked process would wait for the driver for ever.
        if is_forked() {
            std::mem::forget(self.0.take());
        }
    }
}

impl Simulation {
    fn of(simulation: flockfield::Simulation) -> Self {
        Self(Some(Mutex::new(Running { simulation, renderer: None, video: None, profiler: None })))
    }

    fn with<T: Send>(&self, python: Python<'_>, work: impl FnOnce(&mut Running) -> Result<T> + Send) -> PyResult<T> {
        let running = self.0.as_ref().expect("it has not been dropped");
        Job::plain(python, |_| work(&mut running.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

#[pymethods]
impl Simulation {
    #[new]
    fn new(scene: &Scene, report: &Bound<'_, PyAny>) -> PyResult<Self> {
        let cache = AssetCache::default();
        let scene = Job::plain(report.py(), |gpu| scene.0.for_adapter(gpu, SOFTWARE_PARTICLES))?;
        let mut untrained = Job::plain(report.py(), |_| {
            Ok(Vec::from_iter(scene.stages().into_iter().filter(|stage| cache.needs_training(stage))))
        })?;
        Job::with_progress(report, |gpu, on_progress| {
            untrained.drain(..).try_for_each(|stage| block_on(cache.train(gpu, &stage, on_progress)))
        })?;
        Job::plain(report.py(), |gpu| flockfield::Simulation::with_cache(gpu, &scene, &cache)).map(Self::of)
    }

    #[staticmethod]
    fn resume(python: Python<'_>, path: PathBuf) -> PyResult<Self> {
        Job::plain(python, |gpu| flockfield::Simulation::resume(gpu, path)).map(Self::of)
    }

    /// The scene that a restart would run, or else the keys as they are now.
    fn scene(&self, python: Python<'_>, is_current: bool) -> PyResult<Scene> {
        self.with(python, |Running { simulation, .. }| {
            Ok(Scene::exact(if is_current { simulation.current() } else { simulation.scene() }.clone()))
        })
    }

    /// The steps so far, their simulated time, and the number of axes.
    fn status(&self, python: Python<'_>) -> PyResult<(u64, f64, usize)> {
        self.with(python, |Running { simulation, .. }| {
            Ok((simulation.steps(), simulation.elapsed(), simulation.settings().world.axes()))
        })
    }

    fn take_warnings(&self, python: Python<'_>) -> PyResult<Vec<String>> {
        self.with(python, |running| Ok(running.simulation.take_warnings().iter().map(ToString::to_string).collect()))
    }

    fn run(&self, python: Python<'_>, steps: u64) -> PyResult<()> {
        self.with(python, |running| running.simulation.run(steps))
    }

    /// Runs steps, and returns the name and the GPU milliseconds of each pass of each.
    fn time(&self, python: Python<'_>, steps: u32) -> PyResult<Vec<(&'static str, f64)>> {
        self.with(python, |Running { simulation, profiler, .. }| {
            let gpu = simulation.gpu().clone();
            if profiler.is_none() {
                *profiler = Profiler::new(&gpu);
            }
            let mut spans = Vec::new();
            // On Metal, timestamps are only read in a later submission.
            for count in (0..steps).map(|_| 1).chain([0, 0]) {
                gpu.submit_timed(profiler.as_mut(), |recorder| simulation.record_unchecked(recorder, count))?;
                gpu.wait()?;
                let recordings = profiler.as_mut().map(Profiler::collect).transpose()?.unwrap_or_default();
                spans.extend(recordings.into_iter().flatten().map(|span| (span.name, span.duration_ms)));
            }
            gpu.submit(|recorder| Ok(simulation.request_check(recorder)))?.wait().map(|()| spans)
        })
    }

    fn change(&self, python: Python<'_>, json: &str, files: Vec<(String, Vec<u8>)>) -> PyResult<()> {
        self.with(python, |Running { simulation, .. }| {
            let changes = changes(json)?;
            files.into_iter().for_each(|(name, contents)| simulation.add_file(name, contents));
            let changes = changes.iter().map(|(key, value)| (key.as_str(), value.clone()));
            simulation.gpu().clone().submit(|recorder| simulation.record_changes(recorder, changes))
        })
    }

    fn state(&self, python: Python<'_>) -> PyResult<(Vec<u8>, Vec<Attribute>)> {
        self.with(python, |running| {
            let (particles, attributes) = running.simulation.state()?;
            let words: Vec<_> = particles.iter().map(to_words).collect();
            let convert = |AttributeValues { name, components, is_integer, values, .. }| {
                (name, components, is_integer, bytemuck::cast_slice(&values).to_vec())
            };
            Ok((bytemuck::cast_slice(&words).to_vec(), attributes.into_iter().map(convert).collect()))
        })
    }

    fn set_state(
        &self,
        python: Python<'_>,
        particles: &[u8],
        attributes: Vec<(String, usize, Vec<u8>)>,
    ) -> PyResult<()> {
        self.with(python, |running| {
            let words: Vec<u32> = bytemuck::pod_collect_to_vec(particles);
            let particles: Vec<_> = words.as_chunks().0.iter().map(from_words).collect();
            let convert = |(name, components, bytes): &(String, usize, Vec<u8>)| {
                AttributeValues::new(name, *components, floats(bytes))
            };
            running.renderer = None;
            running.simulation.set_state(&particles, &Vec::from_iter(attributes.iter().map(convert)))
        })
    }

    fn summary(&self, python: Python<'_>) -> PyResult<String> {
        self.with(python, |Running { simulation, .. }| {
            let mut summary = statistics(&simulation.summary()?);
            summary["steps"] = simulation.steps().into();
            summary["elapsed"] = simulation.elapsed().into();
            summary["adapter"] = simulation.gpu().name().into();
            summary["dropped_births"] = simulation.dropped_births()?.into();
            summary["attributes"] = Json::from_iter(simulation.attribute_means()?);
            summary["memory_bytes"] = json!(simulation.gpu().memory());
            Ok(summary.to_string())
        })
    }

    fn render(&self, python: Python<'_>, size: [u32; 2]) -> PyResult<Pixels> {
        self.with(python, |running| Ok(pixels(&running.picture(size)?)))
    }

    fn png(&self, python: Python<'_>, size: [u32; 2]) -> PyResult<Vec<u8>> {
        self.with(python, |running| Ok(running.picture(size)?.to_png()))
    }

    fn begin_video(&self, python: Python<'_>, path: PathBuf, size: [u32; 2], fps: Option<f64>) -> PyResult<()> {
        self.with(python, |running| {
            Video::guard(&path, &mut Guard::new(running.simulation.scene().inputs()))?;
            let mut options = VideoOptions::new(size);
            options.fps = fps;
            options.transparent = running.simulation.settings().view.transparent;
            running.video = Some(Video::create(&path, &options)?);
            Ok(())
        })
    }

    fn add_frame(&self, python: Python<'_>, size: [u32; 2]) -> PyResult<()> {
        self.with(python, |running| {
            let picture = running.picture(size)?;
            running.video.as_mut().map_or(Ok(()), |video| video.add(picture))
        })
    }

    fn end_video(&self, python: Python<'_>) -> PyResult<()> {
        self.with(python, |running| running.video.take().map_or(Ok(()), Video::finish))
    }

    fn weights(&self, python: Python<'_>) -> PyResult<Option<Vec<u8>>> {
        self.with(python, |running| Ok(running.simulation.weights()))
    }

    /// Writes what the name's ending stands for: a snapshot, the particles or the scene.
    fn save(&self, python: Python<'_>, path: PathBuf) -> PyResult<()> {
        self.with(python, |Running { simulation, .. }| {
            let scene = simulation.scene();
            let ending = crate::file_names::extension(&path);
            // As in the viewer, a file may only replace the input that it continues.
            let is_state = ["csv", "npy", "zip"].contains(&&*ending);
            let continued =
                if is_state { scene.settings().particles.from.as_deref() } else { Some(scene.origin().as_ref()) };
            let continued = continued.filter(|input| crate::file_names::extension(input) == ending);
            Guard::new(scene.inputs()).add_continuing(&path, continued.as_slice())?;
            match &*ending {
                "toml" if scene.files().all(|file| file.exists()) => scene.save(&path),
                "toml" => Err(flockfield::Error::input(
                    path.display(),
                    "a scene file cannot hold arrays from Python; save them as files first, or save a .flock snapshot",
                )),
                "flock" => simulation.save(&path),
                _ if is_state => simulation.snapshot()?.write_particles(Output::create(&path)?),
                _ => Err(flockfield::Error::input(
                    path.display(),
                    "the name must end in .flock, .csv, .npy, .zip or .toml",
                )),
            }
        })
    }
}

fn to_words(particle: &Particle) -> [u32; PARTICLE_WORDS] {
    let Particle { id, species, position, velocity, life, decay, size, hue, memory, .. } = *particle;
    let mut floats = position.into_iter().chain(velocity).chain([life, decay, size, hue]).chain(memory);
    std::array::from_fn(|index| {
        [id, species].get(index).copied().unwrap_or_else(|| floats.next().unwrap_or_default().to_bits())
    })
}

fn from_words(words: &[u32; PARTICLE_WORDS]) -> Particle {
    let [_, _, x, y, z, vx, vy, vz, life, decay, size, hue, memory @ ..] = words.map(f32::from_bits);
    let mut particle = Particle::new(words[0], [x, y, z]);
    (particle.species, particle.velocity, particle.memory) = (words[1], [vx, vy, vz], memory);
    (particle.life, particle.decay, particle.size, particle.hue) = (life, decay, size, hue);
    particle
}
