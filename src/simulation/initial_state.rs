//! The particles that a run begins with: the seed's, a file's or a caller's.

use std::borrow::Cow;
use std::path::Path;

use glam::Vec3;

use crate::engine::{Engine, Pool, Progress, Setup, State};
use crate::formats::state::{self, Expected};
use crate::{Error, Gpu, Particle, Result, Value, io};

/// An engine with `particles`, or else with the opening that the setup names.
pub(super) fn engine(
    gpu: &Gpu,
    setup: Setup,
    particles: Option<&[Particle]>,
    warnings: &mut Vec<Error>,
) -> Result<Engine> {
    let count = setup.rule.values.number("particles.count") as u32;
    let path = setup.rule.values.get("particles.from").and_then(Value::as_text);
    let (place, mut slots) = match (particles, path) {
        (Some(particles), _) => ("particles", Cow::Borrowed(particles)),
        (None, Some(path)) => (path, Cow::Owned(read(path.as_ref(), &setup, warnings)?)),
        (None, None) => return Engine::seeded(gpu, setup, count),
    };
    let next_id = check(&slots, &setup, false).map_err(|cause| Error::input(place, cause))?;
    let progress = Progress { id_gap: next_id - slots.len() as u32, ..Progress::default() };
    if setup.layout().has_lifetime {
        if slots.len() > count as usize {
            let cause = format!("its {} particles do not fit a pool of {count}; raise `particles.count`", slots.len());
            return Err(Error::input(place, cause));
        }
        State::check_fits(gpu, setup.layout(), count.into())?;
        slots.to_mut().resize(count as usize, Particle::EMPTY);
    }
    Engine::given(gpu, setup, &slots, progress, Pool { next_id, ..Pool::default() })
}

fn read(path: &Path, setup: &Setup, warnings: &mut Vec<Error>) -> Result<Vec<Particle>> {
    let (bytes, layout) = (io::read(path)?, setup.layout());
    let particles = state::from_bytes(path, &bytes, Expected { layout, species: setup.step_params.species })?;
    warnings.extend(state::doubt(path, &bytes, layout));
    let is_outside =
        |own: &&Particle| Vec3::from(own.position).clamp(Vec3::ZERO, setup.world.size) != own.position.into();
    if setup.world.wraps() && 2 * particles.iter().filter(is_outside).count() > particles.len() {
        let cause = "most of its positions lie outside `world.size`, and are wrapped into it";
        warnings.push(Error::input(path.display(), cause));
    }
    Ok(particles)
}

/// Checks particles from outside, since the kernels trust them. Gives the id after the highest.
pub(super) fn check(particles: &[Particle], setup: &Setup, may_be_empty: bool) -> Result<u32, String> {
    let species = setup.step_params.species;
    for particle in particles {
        let id = particle.id;
        if particle.species >= species {
            return Err(format!("particle {id} has type {}, and the rule has {species} types", particle.species));
        }
        let finite = particle.is_alive()
            && particle
                .velocity
                .into_iter()
                .chain(particle.extras(setup.layout()))
                .all(|number| number.is_finite() || may_be_empty);
        if !finite && (particle.is_alive() || !may_be_empty) {
            return Err(format!("particle {id} is not finite"));
        }
    }
    let mut ids: Vec<_> = particles.iter().filter(|particle| particle.is_alive()).map(|particle| particle.id).collect();
    ids.sort_unstable();
    if let Some([id, _]) = ids.array_windows().find(|[a, b]| a == b) {
        return Err(format!("two particles have the id {id}"));
    }
    ids.last().map_or(Some(0), |last| last.checked_add(1)).ok_or_else(|| format!("an id must be below {}", u32::MAX))
}
