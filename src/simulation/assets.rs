//! What a scene's keys name and a run needs in hand: weights, a user's rule, a recording.

use std::path::Path;
use std::sync::Arc;

use crate::engine::Setup;
use crate::formats::snapshot::Tag;
use crate::formats::{tracks, weights};
use crate::gpu::Source;
use crate::nn::Interaction;
use crate::rule::field::{FieldPair, FieldRule};
use crate::rule::learned::Learned;
use crate::rule::replay::{Recording, Replay};
use crate::rule::{Rule, UserRule};
use crate::scene::Settings;
use crate::settings::SettingsError;
use crate::{Error, Result};

/// What the scene's own rule has loaded.
#[derive(Clone, Debug, Default)]
pub(crate) enum Loaded {
    #[default]
    Nothing,
    Fields(FieldPair),
    Learned(Arc<Interaction>),
    Wgsl(Source),
}

/// What runs beside it.
#[derive(Clone, Debug)]
pub(crate) enum Beside {
    Learned(Arc<Interaction>),
    Tracks(Arc<Recording>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Assets {
    pub(crate) own: Loaded,
    pub(crate) beside: Option<Beside>,
}

impl Loaded {
    /// The rule of `keys`, with this in it.
    pub(crate) fn rule(&self, keys: &Settings) -> Arc<dyn Rule> {
        match self {
            Self::Nothing => keys.rule.clone(),
            Self::Fields(pair) => FieldRule::of(pair.clone()),
            Self::Learned(rule) => Arc::new(Learned(Some(rule.clone()))),
            Self::Wgsl(source) => Arc::new(UserRule { source: Some(source.clone()) }),
        }
    }

    pub(super) fn chunks(&self) -> Vec<(Tag, Vec<u8>)> {
        match self {
            Self::Nothing => Vec::new(),
            Self::Fields(pair) => pair.fields().map(|field| (*b"WGHT", weights::field::to_bytes(field))).collect(),
            Self::Learned(rule) => vec![(*b"WGHT", weights::rule::to_bytes(rule))],
            Self::Wgsl(source) => vec![(*b"WGSL", source.text.as_bytes().to_vec())],
        }
    }
}

/// A user's WGSL, under the name that its errors go by.
pub(super) fn user_source(keys: &Settings, text: String) -> Source {
    let name = keys.values.get("rule.file").and_then(crate::Value::as_text).unwrap_or("rule.source");
    Source { name: name.to_owned().into(), text: text.into() }
}

impl Assets {
    pub(crate) fn field_pair(&self) -> Option<&FieldPair> {
        if let Loaded::Fields(pair) = &self.own { Some(pair) } else { None }
    }

    /// How many tracks are replayed beside the scene, if any are.
    pub(super) fn recorded_count(&self) -> Option<u32> {
        if let Some(Beside::Tracks(recording)) = &self.beside { Some(recording.particles as u32) } else { None }
    }

    /// The scene's own setup, and that of what runs beside it.
    pub(super) fn setups(&self, keys: &Settings) -> Result<(Setup, Option<Setup>), SettingsError> {
        let own = keys.setup_with(self.own.rule(keys))?;
        let mut keys = keys.clone();
        keys.values.0.remove("rule.radius");
        let beside = match &self.beside {
            None => return Ok((own, None)),
            Some(Beside::Learned(rule)) if rule.design.types != own.rule.species().unwrap_or(1) => {
                return Err(SettingsError::new(
                    "beside.kind",
                    format!("was learned with {} types, which the scene no longer has", rule.design.types),
                ));
            }
            Some(Beside::Learned(rule)) => keys.setup_with(Arc::new(Learned(Some(rule.clone()))))?,
            Some(Beside::Tracks(recording)) if recording.axes != keys.axes() => {
                return Err(SettingsError::new(
                    "beside.tracks",
                    format!("has {} axes, and the world has {}", recording.axes, keys.axes()),
                ));
            }
            Some(Beside::Tracks(recording)) => keys.setup_with(Arc::new(Replay(recording.clone())))?,
        };
        Ok((own, Some(beside)))
    }

    /// For a snapshot.
    pub(super) fn chunks(&self) -> Vec<(Tag, Vec<u8>)> {
        let beside = self.beside.iter().map(|beside| match beside {
            Beside::Learned(rule) => (*b"SIDE", weights::rule::to_bytes(rule)),
            Beside::Tracks(recording) => (*b"TRAK", tracks::to_bytes(recording)),
        });
        self.own.chunks().into_iter().chain(beside).collect()
    }

    pub(super) fn from_chunks(path: &Path, keys: &Settings, chunks: &[(Tag, Vec<u8>)]) -> Result<Self> {
        let unsuited = || Error::input(path.display(), "what this snapshot holds does not suit its rule");
        let chunks: Vec<_> = chunks.iter().map(|(tag, bytes)| (tag, &bytes[..])).collect();
        let (own, beside) = match (keys.values.text("beside.kind"), &chunks[..]) {
            ("nothing", own) => (own, None),
            ("learned", [own @ .., (b"SIDE", bytes)]) => {
                (own, Some(Beside::Learned(Arc::new(weights::rule::from_bytes(path, bytes)?))))
            }
            ("tracks", [own @ .., (b"TRAK", bytes)]) => {
                (own, Some(Beside::Tracks(Arc::new(tracks::from_bytes(path, bytes)?))))
            }
            _ => return Err(unsuited()),
        };
        let field = |bytes| weights::field::from_bytes(path, bytes).map(Arc::new);
        let own = match (keys.rule.name(), own) {
            (FieldRule::NAME, [(b"WGHT", first)]) => Loaded::Fields(FieldPair::new(field(first)?, None)),
            (FieldRule::NAME, [(b"WGHT", first), (b"WGHT", second)]) => {
                let (first, second) = (field(first)?, field(second)?);
                first
                    .mismatch(&second)
                    .map_or(Ok(Loaded::Fields(FieldPair::new(first, Some(second)))), |_| Err(unsuited()))?
            }
            (Learned::NAME, [(b"WGHT", bytes)]) => Loaded::Learned(Arc::new(weights::rule::from_bytes(path, bytes)?)),
            (UserRule::NAME, [(b"WGSL", bytes)]) => {
                Loaded::Wgsl(user_source(keys, String::from_utf8_lossy(bytes).into_owned()))
            }
            (name, []) if ![FieldRule::NAME, Learned::NAME, UserRule::NAME].contains(&name) => Loaded::Nothing,
            _ => return Err(unsuited()),
        };
        Ok(Self { own, beside })
    }
}
