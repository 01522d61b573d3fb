//! The data that a scene refers to and that a run holds in memory: weights, a user's WGSL, recordings and pictures.

use std::path::Path;
use std::sync::Arc;

use super::Scenery;
use crate::engine::{Setup, World, rule_library};
use crate::formats::snapshot::Tag;
use crate::formats::{tracks, weights};
use crate::gpu::Source;
use crate::keys::SettingsError;
use crate::nn::{Organism, RuleModel};
use crate::rule::field::{FieldPair, FieldRule};
use crate::rule::grow::Grow;
use crate::rule::learned::Learned;
use crate::rule::replay::{Recording, Replay};
use crate::rule::user::{UserCode, UserRule, UserTable};
use crate::rule::{Rule, RuleSettings, UserSettings};
use crate::settings::{BesideKind, Settings};
use crate::{Error, Result, Scene};

/// The data that the scene's own rule has loaded.
#[derive(Clone, Debug, Default)]
pub(crate) enum Loaded {
    #[default]
    Nothing,
    Fields(FieldPair),
    Learned(Arc<RuleModel>),
    Organism(Arc<Organism>),
    Wgsl(UserCode),
}

/// The learned rule or the recording that runs beside the scene.
#[derive(Clone, Debug)]
pub(crate) enum Beside {
    Learned(Arc<RuleModel>),
    Tracks(Arc<Recording>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Assets {
    pub(crate) own: Loaded,
    pub(crate) beside: Option<Beside>,
    pub(crate) scenery: Scenery,
}

impl Loaded {
    /// Compiles a user's WGSL far enough to know what kind of rule it is.
    pub(super) fn wgsl(
        text: String,
        table: Option<UserTable>,
        rule: &UserSettings,
        settings: &Settings,
    ) -> Result<Self> {
        let name = rule.file.as_ref().map_or("rule.source".into(), |file| file.display().to_string());
        let source = Source { name: name.into(), text: text.into() };
        let library = |attributes| rule_library(&World::new(&settings.world), attributes);
        UserCode::inspect(source, table.map(Arc::new), rule, library).map(Self::Wgsl)
    }

    /// Builds the rule that `settings` name. `self` must have been loaded for the same kind of rule.
    pub(crate) fn rule(&self, settings: &Settings) -> Result<Arc<dyn Rule>, SettingsError> {
        let rule: Arc<dyn Rule> = match (&settings.rule, self) {
            (RuleSettings::Field(field), Self::Fields(pair)) => {
                Arc::new(FieldRule::new(field, pair.clone(), &settings.world.size))
            }
            (RuleSettings::Learned(learned), Self::Learned(network)) => {
                Arc::new(Learned::new(network.clone(), settings.world.axes())?.with_settings(learned))
            }
            (RuleSettings::Grow(grow), Self::Organism(organism)) => {
                Arc::new(Grow { settings: grow.clone(), organism: organism.clone() })
            }
            (RuleSettings::Wgsl(user), Self::Wgsl(code)) => {
                Arc::new(UserRule { settings: user.clone(), code: code.clone() })
            }
            (other, _) => other.to_rule().ok_or_else(|| SettingsError::new("rule.kind", "has not been loaded"))?,
        };
        settings.check_types(rule.species())?;
        Ok(rule)
    }

    /// The loaded data as chunks of a snapshot.
    pub(super) fn chunks(&self) -> Vec<(Tag, Vec<u8>)> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Fields(pair) => pair.fields().map(|field| (*b"WGHT", weights::field::to_bytes(field))).collect(),
            Self::Learned(rule) => vec![(*b"WGHT", weights::rule::to_bytes(rule))],
            Self::Organism(organism) => vec![(*b"WGHT", weights::grow::to_bytes(organism))],
            Self::Wgsl(code) => {
                let table = code.table.iter().map(|table| (*b"TABL", weights::table::to_bytes(table)));
                [(*b"WGSL", code.source.text.as_bytes().to_vec())].into_iter().chain(table).collect()
            }
        }
    }
}

impl Beside {
    /// The rule that runs beside a scene whose own setup is `primary`.
    fn rule(&self, primary: &Setup) -> Result<Arc<dyn Rule>, SettingsError> {
        let axes = primary.world.axes;
        match self {
            Self::Learned(network) if network.particle_types() != primary.rule.species().unwrap_or(1) => {
                let cause =
                    format!("was learned with {} types, which the scene no longer has", network.particle_types());
                Err(SettingsError::new("beside.kind", cause))
            }
            Self::Learned(network) => Ok(Arc::new(Learned::new(network.clone(), axes)?)),
            Self::Tracks(recording) if recording.axes != axes => {
                let cause = format!("has {} axes, and the world has {axes}", recording.axes);
                Err(SettingsError::new("beside.tracks", cause))
            }
            Self::Tracks(recording) => Ok(Arc::new(Replay {
                recording: recording.clone(),
                origin: primary.settings.beside.origin.unwrap_or_default().into(),
                species: primary.settings.rule.species(),
            })),
        }
    }
}

impl Assets {
    pub(crate) fn field_pair(&self) -> Option<&FieldPair> {
        if let Loaded::Fields(pair) = &self.own { Some(pair) } else { None }
    }

    /// How many tracks are replayed beside the scene, if any are.
    pub(super) fn replayed_count(&self) -> Option<u32> {
        if let Some(Beside::Tracks(recording)) = &self.beside { Some(recording.particles as u32) } else { None }
    }

    /// The scene's own setup, and that of what runs beside it.
    pub(crate) fn setups(&self, scene: &Scene) -> Result<(Setup, Option<Setup>)> {
        let rule = self.own.rule(scene.settings()).map_err(|error| scene.error(error))?;
        let primary = Setup::new(scene.shared_settings(), rule);
        let beside_rule = self.beside.as_ref().map(|beside| beside.rule(&primary)).transpose();
        let beside_rule = beside_rule.map_err(|error| scene.error(error))?;
        let Scenery { target, outlines } = &self.scenery;
        let with_scenery = |setup: Setup| setup.with_scenery(target.clone(), outlines.clone());
        // A recording goes where it went.
        let is_replay = self.replayed_count().is_some();
        let beside = beside_rule.map(|rule| primary.with_rule(rule));
        let beside = beside.map(|setup| if is_replay { setup } else { with_scenery(setup) });
        Ok((with_scenery(primary), beside))
    }

    /// All the assets as chunks of a snapshot.
    pub(super) fn chunks(&self) -> Vec<(Tag, Vec<u8>)> {
        let beside = self.beside.iter().map(|beside| match beside {
            Beside::Learned(rule) => (*b"SIDE", weights::rule::to_bytes(rule)),
            Beside::Tracks(recording) => (*b"TRAK", tracks::to_bytes(recording)),
        });
        self.scenery.chunks().into_iter().chain(self.own.chunks()).chain(beside).collect()
    }

    /// The inverse of [`chunks`](Self::chunks). `path` names the snapshot in errors.
    pub(super) fn from_chunks(path: &Path, settings: &Settings, mut chunks: &[(Tag, Vec<u8>)]) -> Result<Self> {
        let unsuited = || Error::input(path.display(), "what this snapshot holds does not suit its rule");
        let scenery = Scenery::from_chunks(path, settings, &mut chunks).ok_or_else(unsuited)?;
        let chunks: Vec<_> = chunks.iter().map(|(tag, bytes)| (tag, &bytes[..])).collect();
        let (own, beside) = match (settings.beside.kind, &chunks[..]) {
            (BesideKind::Nothing, own) => (own, None),
            (BesideKind::Learned, [own @ .., (b"SIDE", bytes)]) => {
                (own, Some(Beside::Learned(Arc::new(weights::rule::from_bytes(path, bytes)?))))
            }
            (BesideKind::Tracks, [own @ .., (b"TRAK", bytes)]) => {
                (own, Some(Beside::Tracks(Arc::new(tracks::from_array(path, bytes)?))))
            }
            _ => return Err(unsuited()),
        };
        let field = |bytes| weights::field::from_bytes(path, bytes).map(Arc::new);
        let own = match (&settings.rule, own) {
            (RuleSettings::Field(_), [(b"WGHT", first)]) => Loaded::Fields(FieldPair::new(field(first)?, None)),
            (RuleSettings::Field(_), [(b"WGHT", first), (b"WGHT", second)]) => {
                let first = field(first)?;
                let second = field(second)?;
                if first.blend_error(&second).is_some() {
                    return Err(unsuited());
                }
                Loaded::Fields(FieldPair::new(first, Some(second)))
            }
            (RuleSettings::Learned(_), [(b"WGHT", bytes)]) => {
                Loaded::Learned(Arc::new(weights::rule::from_bytes(path, bytes)?))
            }
            (RuleSettings::Grow(_), [(b"WGHT", bytes)]) => {
                Loaded::Organism(Arc::new(weights::grow::from_bytes(path, bytes)?))
            }
            (RuleSettings::Wgsl(rule), [(b"WGSL", bytes), table @ ..]) => {
                let table = match table {
                    [] => None,
                    [(b"TABL", bytes)] => Some(weights::table::from_tensors(path, bytes)?),
                    _ => return Err(unsuited()),
                };
                Loaded::wgsl(String::from_utf8_lossy(bytes).into_owned(), table, rule, settings)?
            }
            (rule, []) if rule.to_rule().is_some() => Loaded::Nothing,
            _ => return Err(unsuited()),
        };
        Ok(Self { own, beside, scenery })
    }
}
