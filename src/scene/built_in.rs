//! The scenes that are compiled in, from `scenes/`.

pub(super) struct BuiltIn {
    pub(super) group: &'static str,
    pub(super) name: &'static str,
    pub(super) text: &'static str,
    pub(super) thumbnail: &'static [u8],
}

macro_rules! scenes {
    ($($group:literal: $($name:literal),*;)*) => {
        &[$($(BuiltIn {
            group: $group,
            name: $name,
            text: include_str!(concat!("../../scenes/", $name, ".toml")),
            thumbnail: include_bytes!(concat!("../../scenes/thumbnails/", $name, ".png")),
        }),*),*]
    };
}

/// In the gallery's order.
pub(super) const SCENES: &[BuiltIn] = scenes![
    "Flocking":  "boids", "flocks", "murmuration", "school", "constellation", "vicsek", "circles";
    "Life": "life", "cells", "chains", "worms", "beetles", "reef", "atoms", "archipelago", "amoebae", "halos", "hunt",
        "molecules", "eels";
    "Learned": "word", "letter-blend", "titles", "written-vs-learned";
    "Emitters": "universe", "fountain", "fire", "snow", "explosion", "spray", "attract", "hatchery", "nebula";
];
