//! A liquid, by weakly compressible smoothed particle hydrodynamics (Monaghan, 1994).

use glam::{DVec3, Vec3};

use super::{InitialState, Neighbour, Pass, ReferenceStep, Rule, RuleContext, radius_key};
use crate::gpu::{Gpu, Shader, wgsl};
use crate::grid::LENGTH_RANGE;
use crate::keys::{NON_NEGATIVE, NotAKey, SettingsError, number, settings};
use crate::particle::{Attribute, Particle};

/// Sound may cross this fraction of the radius in one step. Above that, the liquid may blow up.
const MAX_COURANT_NUMBER: f64 = 0.25;

settings! {
    /// A liquid, with Wendland's C2 kernel `w`, a linear pressure and Monaghan's artificial viscosity. With `c` the
    /// speed of sound, `d` the offset to a neighbour, `r` its length and `q = r / radius`:
    ///
    /// ```text
    /// density  = (1 + SUM w(q)) / rest
    /// pressure = c^2 * max(density - 1, 0) / density^2
    /// viscous  = viscosity * c * radius * max(dot(v_i - v_j, d), 0) / ((r^2 + radius^2 / 400) * (density_i + density_j))
    /// a        = -20 / (rest * radius^2) * SUM (pressure_i + pressure_j + viscous) * (1 - q)^3 * d
    /// ```
    pub struct Fluid(keys, scene: &RuleContext) {
        /// How far a particle sees.
        pub radius: f64 = radius_key(1.0 / 32.0),
        /// The distance between particles at rest, as a fraction of the radius.
        pub spacing_fraction: f64 = number([0.05, 1.0]).or(0.4).slider_range(0.25, 0.6),
        /// The stiffness of the liquid. At ten times the fastest flow, its density varies by about 1%.
        pub sound_speed: f64 = number(LENGTH_RANGE).or(0.375).slider_range(0.05, 2.0),
        /// How strongly particles that approach each other are slowed.
        pub viscosity: f64 = number(NON_NEGATIVE).or(0.1).slider_range(0.0, 1.0),
        /// The sum of the kernel over a lattice at rest. It follows from the spacing.
        pub rest: f64 = NotAKey(rest_density(spacing_fraction, scene.axes)),
    }
}

/// Wendland's C2 kernel, with a peak of 1.
fn kernel(q: f64) -> f64 {
    (1.0 - q).max(0.0).powi(4) * (1.0 + 4.0 * q)
}

fn rest_density(spacing: f64, axes: usize) -> f64 {
    let reach = spacing.recip() as i32;
    let along = |axis: usize| if axis < axes { -reach..=reach } else { 0..=0 };
    let points = along(0).flat_map(|x| along(1).flat_map(move |y| along(2).map(move |z| x * x + y * y + z * z)));
    points.map(|squared| kernel(spacing * f64::from(squared).sqrt())).sum()
}

impl Fluid {
    fn pressure(&self, density: f64) -> f64 {
        self.sound_speed.powi(2) * (density - 1.0).max(0.0) / density.powi(2)
    }
}

impl Rule for Fluid {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("rule/fluid.wgsl"))
    }

    fn radius(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn attributes(&self) -> Vec<Attribute> {
        vec![Attribute::new("density", 1), Attribute::new("pressure", 1)]
    }

    fn passes(&self) -> Vec<Pass> {
        vec![Pass { name: "density", fold: Some("f32"), is_flat: true, work: 1.0 }]
    }

    fn initial_state(&self) -> InitialState {
        InitialState::Nothing
    }

    fn rest_spacing(&self) -> Option<f64> {
        Some(self.spacing_fraction * self.radius)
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

    fn warning(&self, dt: f64) -> Option<SettingsError> {
        let longest = MAX_COURANT_NUMBER * self.radius / self.sound_speed;
        let cause =
            format!("is {dt:.3e}, and the fluid is only stable up to 0.25 * radius / sound_speed, or {longest:.3e}");
        (dt > longest * (1.0 + 1e-9)).then(|| SettingsError::new("motion.dt", cause))
    }

    fn reference_density(&self, neighbours: &[Neighbour]) -> Option<f64> {
        Some(
            (1.0 + neighbours.iter().map(|other| kernel(other.offset.length() / self.radius)).sum::<f64>()) / self.rest,
        )
    }

    fn reference(&self, step: &ReferenceStep, me: &Particle, neighbours: &[Neighbour]) -> Option<DVec3> {
        let Self { radius, sound_speed, viscosity, rest, .. } = *self;
        let density = self.reference_density(neighbours)?;
        let push = |other: &Neighbour| {
            let closing = (Vec3::from(me.velocity).as_dvec3() - other.velocity).dot(other.offset).max(0.0);
            let softened = other.offset.length_squared() + radius * radius / 400.0;
            let viscous = viscosity * sound_speed * radius * closing / (softened * (density + other.density));
            let strength = self.pressure(density) + self.pressure(other.density) + viscous;
            strength * (1.0 - other.offset.length() / radius).powi(3) * other.offset
        };
        let spacing = self.rest_spacing()?;
        let position = Vec3::from(me.position).as_dvec3();
        let overlap = |distance: DVec3| (spacing / 2.0 - distance).max(DVec3::ZERO);
        // In 2D the two walls along z are at the same place, and cancel.
        let walls = (sound_speed / spacing).powi(2) * (overlap(position) - overlap(step.world_size - position));
        let pushes: DVec3 = neighbours.iter().map(push).sum();
        Some(-20.0 / (rest * radius * radius) * pushes + if step.has_walls { walls } else { DVec3::ZERO })
    }
}
