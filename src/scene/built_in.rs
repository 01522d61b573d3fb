//! The scenes that are compiled in, from `scenes/`.

use super::Scene;
use crate::io::IS_PLAYER;
use crate::{Error, Result, text};

struct BuiltIn {
    group: &'static str,
    name: &'static str,
    text: &'static str,
    thumbnail: &'static [u8],
}

macro_rules! scenes {
    ($($group:literal: $($name:literal),*;)*) => {
        &[$($(BuiltIn {
            group: $group,
            name: $name,
            text: include_str!(concat!("../../scenes/", $name, ".toml")),
            thumbnail: if IS_PLAYER { &[] } else { include_bytes!(concat!("../../scenes/thumbnails/", $name, ".png")) },
        }),*),*]
    };
}

/// In the gallery's order.
const SCENES: &[BuiltIn] = scenes![
    "Flocking":  "boids", "flocks", "murmuration", "starlings", "school", "constellation", "vicsek", "circles";
    "Life": "life", "cells", "chains", "worms", "beetles", "reef", "atoms", "archipelago", "amoebae", "halos", "hunt",
        "molecules", "eels";
    "Models": "dam", "tank", "wave", "lenia", "epidemic";
    "Learned": "word", "letter-blend", "titles", "written-vs-learned", "grow", "garden", "regrow";
    "Design": "logo", "detour", "photo";
    "Emitters": "universe", "fountain", "fire", "snow", "explosion", "spray", "attract", "hatchery", "nebula";
];

impl Scene {
    /// One of the scenes that are compiled in.
    pub fn built_in(name: &str) -> Result<Self> {
        match SCENES.iter().find(|scene| scene.name == name) {
            Some(scene) => Self::parse_as(scene.text, name),
            None => {
                let choices = text::choices(name, &Self::built_in_names().collect::<Vec<_>>());
                Err(Error::input(name, format!("no built-in scene has this name; {choices}")))
            }
        }
    }

    /// The names of the scenes that are compiled in.
    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        SCENES.iter().map(|scene| scene.name)
    }

    /// A small PNG of a built-in scene.
    pub fn thumbnail(name: &str) -> Option<&'static [u8]> {
        SCENES.iter().find(|scene| scene.name == name).map(|scene| scene.thumbnail)
    }

    /// The built-in scenes of each part of the gallery.
    pub fn gallery() -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
        SCENES
            .chunk_by(|a, b| a.group == b.group)
            .map(|group| (group[0].group, group.iter().map(|scene| scene.name).collect()))
    }
}
