//! The scenes that are compiled in, from `scenes/`.

pub(super) struct BuiltIn {
    pub(super) name: &'static str,
    pub(super) text: &'static str,
    pub(super) thumbnail: &'static [u8],
}

macro_rules! scenes {
    ($($name:literal),* $(,)?) => {
        &[$(BuiltIn {
            name: $name,
            text: include_str!(concat!("../../scenes/", $name, ".toml")),
            thumbnail: include_bytes!(concat!("../../scenes/thumbnails/", $name, ".png")),
        }),*]
    };
}

/// In the gallery's order.
pub(super) const SCENES: &[BuiltIn] = scenes![
    "boids",
    "life",
    "word",
    "flocks",
    "murmuration",
    "cells",
    "nebula",
    "school",
    "constellation",
    "letter-blend",
    "titles",
    "circles"
];
