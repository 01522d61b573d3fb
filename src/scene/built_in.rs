//! The scenes that are compiled in, from `scenes/`.

macro_rules! scenes {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../scenes/", $name, ".toml")))),*]
    };
}

/// Each name with its text, in the gallery's order.
pub(super) const SCENES: &[(&str, &str)] = scenes!["boids", "life"];
