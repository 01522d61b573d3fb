//! Creates a run's initial particles: from the seed, from a file, or from the caller.

use std::path::Path;

use glam::Vec3;

use crate::engine::{Engine, Pool, Progress, Setup, State};
use crate::formats::state::{self, Expected};
use crate::io::{ANY_SIZE, Files};
use crate::particle::ParticleTable;
use crate::{Error, Gpu, Particle, Result};

/// Creates an engine with `particles`, or otherwise with the initial state that the setup names.
pub(super) fn engine(
    gpu: &Gpu,
    setup: Setup,
    particles: Option<&[Particle]>,
    files: &Files,
    warnings: &mut Vec<Error>,
) -> Result<Engine> {
    let count = setup.settings.particles.count.or(setup.rule.organism_size()).unwrap_or(0);
    let (place, slots) = match (particles, &setup.settings.particles.from) {
        (Some(particles), _) => ("particles".to_owned(), ParticleTable::new(&setup.layout, particles.to_vec())),
        (None, Some(path)) => {
            let particles = files.parse(path, ANY_SIZE, |path, bytes| read(path, bytes, &setup, warnings))?;
            (path.display().to_string(), particles)
        }
        (None, None) => return Engine::seeded(gpu, setup, count),
    };
    with_particles(gpu, setup, &place, slots, Progress::default())
}

/// Creates an engine at `progress`, with particles from a file or a caller. `place` names their source in errors.
pub(super) fn with_particles(
    gpu: &Gpu,
    setup: Setup,
    place: &str,
    mut slots: ParticleTable,
    progress: Progress,
) -> Result<Engine> {
    let next_id = check(&slots, &setup, false).map_err(|cause| Error::input(place, cause))?;
    let given = slots.particles().len();
    let progress = Progress { id_gap: next_id - given as u32, ..progress };
    if setup.layout.has_pool() {
        let pool_size = setup.settings.particles.count.filter(|_| setup.layout.has_lifetime());
        let count =
            pool_size.unwrap_or_else(|| setup.slots_for(setup.settings.particles.count_or_zero().max(given as u32)));
        if given > count as usize {
            let cause = format!("its {given} particles do not fit a pool of {count}; raise `particles.count`");
            return Err(Error::input(place, cause));
        }
        State::check_fits(gpu, &setup.layout, count.into())?;
        slots.pad(count as usize);
    }
    let engine = Engine::given(gpu, setup, &slots, progress, Pool { next_id, ..Pool::default() })?;
    engine.assign_goals()?;
    Ok(engine)
}

fn read(path: &Path, bytes: &[u8], setup: &Setup, warnings: &mut Vec<Error>) -> Result<ParticleTable> {
    let layout = &setup.layout;
    let particles = state::from_bytes(path, bytes, Expected { layout, species: setup.step_params.species })?;
    warnings.extend(state::column_warning(path, bytes, layout));
    let is_outside = |particle: &&Particle| {
        let position = Vec3::from(particle.position);
        position.clamp(Vec3::ZERO, setup.world.size) != position
    };
    let all = particles.particles();
    if setup.world.wraps() && 2 * all.iter().filter(is_outside).count() > all.len() {
        let cause = "most of its positions lie outside `world.size`, and are wrapped into it";
        warnings.push(Error::input(path.display(), cause));
    }
    Ok(particles)
}

/// Validates particles from a file or a caller, because the kernels do not. Returns the highest id plus one. A
/// snapshot may have empty slots, and attributes that are not finite.
pub(super) fn check(table: &ParticleTable, setup: &Setup, is_snapshot: bool) -> Result<u32, String> {
    let species = setup.step_params.species;
    let words = table.layout().words();
    table.try_for_each(|particle, attributes| {
        let id = particle.id;
        if particle.species >= species {
            return Err(format!("particle {id} has type {}, and the rule has {species} types", particle.species));
        }
        let attributes = attributes.iter().zip(&words).map(|(&stored, (_, scalar))| scalar.decode(stored) as f32);
        let is_finite = particle.is_alive() && particle.velocity.into_iter().chain(attributes).all(f32::is_finite);
        if is_finite || is_snapshot { Ok(()) } else { Err(format!("particle {id} is not finite")) }
    })?;
    let mut ids: Vec<_> =
        table.particles().iter().filter(|particle| particle.is_alive()).map(|particle| particle.id).collect();
    ids.sort_unstable();
    if let Some([id, _]) = ids.array_windows().find(|[a, b]| a == b) {
        return Err(format!("two particles have the id {id}"));
    }
    match ids.last() {
        Some(highest) => highest.checked_add(1).ok_or_else(|| format!("an id must be below {}", u32::MAX)),
        None => Ok(0),
    }
}
