//! Particle Lenia (Mordvintsev, Niklasson and Randazzo, 2022).

use glam::DVec3;

use super::{InitialState, Neighbour, ReferenceStep, Rule, RuleContext, RuleOutput, radius_key};
use crate::gpu::{Gpu, Shader, wgsl};
use crate::grid::LENGTH_RANGE;
use crate::keys::{ANY, number, settings};
use crate::particle::{Attribute, Particle};

settings! {
    /// Particle Lenia. Each particle moves toward where the field `U` of the others is `mu_g`. With `d` the offset to
    /// a neighbour and `r` its length:
    ///
    /// ```text
    /// K(r) = w_k * exp(-((r - mu_k) / sigma_k)^2)
    /// G(u) = exp(-((u - mu_g) / sigma_g)^2)
    /// U    = K(0) + SUM K(r)
    /// v    = -SUM (G'(U) * K'(r) + c_rep * max(1 - r, 0)) * d / r
    /// ```
    pub struct Lenia(keys, scene: &RuleContext) {
        /// How far a particle sees. It should be at least mu_k + 4 * sigma_k.
        pub radius: f64 = radius_key(8.0),
        /// The distance at which a neighbour adds most to the field.
        pub mu_k: f64 = number(ANY).or(4.0).slider_range(1.0, 6.0),
        /// The width of that ring.
        pub sigma_k: f64 = number(LENGTH_RANGE).or(1.0).slider_range(0.3, 2.0),
        /// The most that one neighbour adds to the field.
        pub w_k: f64 = number(ANY).or(if scene.axes == 2 { 0.022 } else { 0.0027 }).slider_range(0.001, 0.06),
        /// The field that particles seek.
        pub mu_g: f64 = number(ANY).or(0.6).slider_range(0.0, 1.5),
        /// How far from that the field still draws them.
        pub sigma_g: f64 = number(LENGTH_RANGE).or(0.15).slider_range(0.03, 0.5),
        /// The push between particles that are nearer than 1.
        pub c_rep: f64 = number(ANY).or(1.0).slider_range(0.0, 3.0),
    }
}

/// A bell curve with a peak of 1, and its slope.
fn bell(x: f64, middle: f64, width: f64) -> (f64, f64) {
    let distance = (x - middle) / width;
    let height = (-distance * distance).exp();
    (height, -2.0 * distance / width * height)
}

impl Rule for Lenia {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("rule/lenia.wgsl"))
    }

    fn radius(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn attributes(&self) -> Vec<Attribute> {
        vec![Attribute::new("field", 1)]
    }

    fn output(&self) -> RuleOutput {
        RuleOutput::Velocity
    }

    fn initial_state(&self) -> InitialState {
        InitialState::Nothing
    }

    fn visits_itself(&self) -> bool {
        true
    }

    fn is_flat(&self) -> bool {
        true
    }

    fn work(&self) -> f64 {
        2.0
    }

    fn reference(&self, _step: &ReferenceStep, _me: &Particle, neighbours: &[Neighbour]) -> Option<DVec3> {
        let ring = |distance| bell(distance, self.mu_k, self.sigma_k);
        let field =
            self.w_k * (ring(0.0).0 + neighbours.iter().map(|other| ring(other.offset.length()).0).sum::<f64>());
        let (_, growth_slope) = bell(field, self.mu_g, self.sigma_g);
        let push = |other: &Neighbour| {
            let distance = other.offset.length();
            let strength = growth_slope * self.w_k * ring(distance).1 + self.c_rep * (1.0 - distance).max(0.0);
            -strength * other.offset.normalize_or_zero()
        };
        Some(neighbours.iter().map(push).sum())
    }
}
