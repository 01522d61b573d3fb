//! Changes a running simulation's keys, for a caller or for a cue.

use glam::Vec3;

use super::{Assets, Beside, Simulation};
use crate::engine::{Engine, Prepared, PreparedFork, Setup};
use crate::gpu::Recorder;
use crate::keys::SettingsError;
use crate::rule::{FieldSettings, RuleSettings};
use crate::scene::{Change, loads_picture, may_load, may_load_rule, owned_changes};
use crate::settings::Emitter;
use crate::{Error, Result, Scene, Value};

/// How a change affects the engine that runs beside the scene.
enum BesideChange {
    Remove,
    Continue(Box<Prepared>),
    Start(Box<PreparedFork>),
}

impl Simulation {
    /// Changes keys from the next step on, without a restart. After an error, nothing has changed.
    ///
    /// A larger `particles.count` adds the particles that the initial state would have had, and a smaller
    /// one removes the highest ids. A new `world.size` wraps every particle into the world, unless
    /// the boundary is `open`. A new number of types assigns the types as in an initial state.
    ///
    /// Setting `rule.weights` or `rule.file` reads the file, even if the path is the same. Weights of the same
    /// shape only need a buffer write. Setting `rule.text` trains a network first, which blocks.
    pub fn record_changes<'a>(
        &mut self,
        recorder: &mut Recorder<'_>,
        changes: impl IntoIterator<Item = (&'a str, Value)>,
    ) -> Result<()> {
        let changes = owned_changes(changes);
        self.apply(recorder, &changes)?;
        self.is_pristine &= changes.is_empty();
        // If a cue has switched the rule, a key may be invalid for the scene's initial rule. The change then
        // applies to this run only, and not to a restart.
        if let Ok(scene) = self.scene.changed(&changes) {
            self.scene = scene;
        }
        Ok(())
    }

    /// Changes one key, as [`record_changes`](Self::record_changes) does, and submits the change.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        self.gpu().clone().submit(|recorder| self.record_changes(recorder, [(key, value.into())]))
    }

    /// Adds a cue to the [`scene`](Self::scene), which makes these changes once the next step is done. Unlike other
    /// changes, they then happen again at the same step when that scene is run, and give the same bits.
    pub fn add_cue<'a>(&mut self, changes: impl IntoIterator<Item = (&'a str, Value)>) -> Result<()> {
        let mut changes = owned_changes(changes);
        let scene = self.scene.with_cue(self.steps() + 1, changes.clone(), &self.now)?;
        // A cue that fails stops the run, so find out now whether the device can follow it.
        if !changes.iter().any(|(key, _)| may_load(key)) {
            let next = self.now.with_live(&changes)?;
            drop(self.engine.prepare(self.assets.setups(&next)?.0, self.count_after(&changes, &next))?);
        }
        self.scene = scene;
        // The view does not affect the particles, so it can change now. A paused run then shows it too.
        changes.retain(|(key, _)| key.starts_with("view."));
        self.now = self.now.with_live(&changes)?;
        Ok(())
    }

    /// Records the changes that are due after the steps so far.
    pub(super) fn record_cues(&mut self, recorder: &mut Recorder<'_>) -> Result<()> {
        let mut changes = self.scene.changes_at(self.steps());
        let switches_rule = changes.iter().any(|(key, _)| key == "rule.kind");
        // With `rule.sweep`, the blend of two fields swings from the first to the second and back, like a cue that repeats.
        if let Some(field) = field_of(&self.now).filter(|field| field.sweep > 0 && !switches_rule) {
            let angle = std::f64::consts::TAU * self.steps() as f64 / f64::from(field.sweep);
            changes.push(("rule.blend".to_owned(), (0.5 - 0.5 * angle.cos()).into()));
        }
        match self.apply(recorder, &changes) {
            // A cue's file may be missing or half written. The run then continues with the assets that it has.
            Err(error) if !switches_rule && changes.iter().any(|(key, _)| may_load(key)) => {
                changes.retain(|(key, _)| !may_load(key));
                self.apply(recorder, &changes)?;
                let cue = format!("the cue at step {}", self.steps());
                self.warnings.push(Error::input(cue, format!("{error}; what was loaded before it runs on")));
                Ok(())
            }
            outcome => outcome,
        }
    }

    /// How far the cues move and turn each emitter during the next step. A cue that is not eased jumps between steps.
    pub(super) fn emitter_motions(&self) -> Vec<(Vec3, f32)> {
        let motion = |(emitter, number): (&Emitter, usize)| {
            let next = |name: &str| self.scene.eased_next(&format!("emitter.{number}.{name}"), self.steps());
            let mut travel = Vec3::ZERO;
            for (axis, goal) in next("position").map(|goal| goal.numbers()).unwrap_or_default().into_iter().enumerate()
            {
                travel[axis] = (goal - emitter.position[axis]) as f32;
            }
            let turn = next("direction").and_then(|goal| goal.as_number()).map_or(0.0, |goal| goal - emitter.direction);
            (travel, turn.to_radians() as f32)
        };
        self.now.settings().emitters.iter().zip(1..).map(motion).collect()
    }

    /// Makes all of the changes, or after an error none of them.
    fn apply(&mut self, recorder: &mut Recorder<'_>, changes: &[Change]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let next = self.now.changed_live(changes).map_err(|error| self.scene.error(error))?;
        if changes.iter().all(|(key, _)| key.starts_with("view.")) {
            self.now = next;
            return Ok(());
        }
        let mut assets = self.assets.clone();
        // A user's WGSL is checked against the attributes, and only has passes if there are some.
        if changes.iter().any(|(key, _)| may_load_rule(key) || key.starts_with("attributes.")) {
            assets = Assets { scenery: assets.scenery, ..self.cache.rule_assets(self.gpu(), &next)? };
        }
        if changes.iter().any(|(key, _)| loads_picture(key)) {
            assets.scenery = assets.scenery.reloaded(&next)?;
        }
        let next = self.with_flights_restarted(next, &assets)?;
        let count = self.count_after(changes, &next);

        let (primary_setup, beside_setup) = assets.setups(&next)?;
        self.check_keeps_pool(&primary_setup, count)?;
        let warning = primary_setup.warning().filter(|_| self.engine.setup().warning().is_none());
        let primary = self.engine.prepare(primary_setup, count)?;
        let beside = match (&self.beside, beside_setup) {
            (_, None) => BesideChange::Remove,
            (Some(engine), Some(setup)) if assets.replayed_count() == self.assets.replayed_count() => {
                check_recording_fits(engine, &assets)?;
                let beside_count = assets.replayed_count().unwrap_or(count);
                BesideChange::Continue(Box::new(engine.prepare(setup, beside_count)?))
            }
            (_, Some(setup)) => {
                BesideChange::Start(Box::new(prepare_beside(&self.engine, Some(&primary), setup, &assets)?))
            }
        };

        // Nothing can fail from here on.
        self.engine.commit(recorder, primary);
        match (beside, &mut self.beside) {
            (BesideChange::Continue(change), Some(engine)) => engine.commit(recorder, *change),
            (BesideChange::Start(fork), beside) => *beside = Some(fork.commit(recorder)),
            (_, beside) => *beside = None,
        }
        self.warnings.extend(warning.map(|warning| next.error(warning)));
        self.assets = assets;
        self.now = next;
        Ok(())
    }

    /// Under a rule that spawns or removes particles, the count only decides the initial state.
    fn check_keeps_pool(&self, setup: &Setup, count: u32) -> Result<()> {
        let (key, cause) = match (self.engine.state().layout.has_fates(), setup.layout.has_fates()) {
            (true, false) | (false, true) => ("rule.kind", "only gains or loses `spawn` and `remove` at a restart"),
            (true, true) if count != self.slot_count() && !setup.layout.has_lifetime() => {
                ("particles.count", "decides the initial state of a rule with births, so it cannot change during a run")
            }
            _ => return Ok(()),
        };
        Err(self.scene.error(SettingsError::new(key, cause)))
    }

    /// Adding or erasing particles by hand changes the count but not the key. So the key only counts if it is among
    /// the changes.
    fn count_after(&self, changes: &[Change], next: &Scene) -> u32 {
        let recounts = changes.iter().any(|(key, _)| key.starts_with("particles.count"));
        next.settings().particles.count.filter(|_| recounts).unwrap_or(self.slot_count())
    }

    /// Under a field, particles fly from source ellipses to a target. If new weights have other ellipses, or `rule.show`
    /// lays them out differently, a particle in flight would miss. So this schedules a new start for all of them.
    fn with_flights_restarted(&self, next: Scene, assets: &Assets) -> Result<Scene> {
        let layout =
            |scene: &Scene, assets: &Assets| Some((assets.field_pair()?.first.source.clone(), field_of(scene)?.show));
        let Some(field) = field_of(&next).filter(|_| layout(&next, assets) != layout(&self.now, &self.assets)) else {
            return Ok(next);
        };
        let start = self.steps().wrapping_add(field.return_steps.into()) as u32;
        next.changed_live(&[("rule.start_step".to_owned(), start.into())]).map_err(|error| self.scene.error(error))
    }
}

fn field_of(scene: &Scene) -> Option<&FieldSettings> {
    if let RuleSettings::Field(field) = &scene.settings().rule { Some(field) } else { None }
}

/// Prepares what runs beside `engine` after `change`: a copy of its particles, or a recording at the same step.
pub(super) fn prepare_beside(
    engine: &Engine,
    change: Option<&Prepared>,
    setup: Setup,
    assets: &Assets,
) -> Result<PreparedFork> {
    check_recording_fits(engine, assets)?;
    engine.prepare_fork(change, setup, assets.replayed_count())
}

fn check_recording_fits(engine: &Engine, assets: &Assets) -> Result<()> {
    let Some(Beside::Tracks(recording)) = &assets.beside else { return Ok(()) };
    engine.gpu().check_fits(recording.positions.len() as u64, size_of::<[f32; 4]>() as _, "recorded positions")
}
