//! Particle Life, in which a matrix says how each type of particle is drawn to each other type.

mod matrix;
mod profile;

use glam::DVec3;
pub use matrix::{Generator, Matrix};
pub use profile::ForceProfile;
use profile::Pair;

use super::{InitialState, Neighbour, NeighbourAttributes, ReferenceStep, Rule, RuleContext, Table, radius_key};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::grid::LENGTH_RANGE;
use crate::keys::{ANY, KeyKind, MAX_SPECIES, NotAKey, Reader, SettingsError, choice, key, number, settings, whole};
use crate::random::Mulberry32;

const DEFAULT_SPECIES: usize = 6;
/// The repulsion of the linear profile in a scene with no `rule.repulsions`.
const DEFAULT_REPULSION: f64 = 4.0;
pub(crate) const CORE_RANGE: [f64; 2] = [0.001, 0.999];

/// A matrix of up to this many types is copied to workgroup memory.
const MAX_STAGED_TYPES: u32 = 16;

settings! {
    /// Particle Life. With `q = r / radius` and `m = matrix[type_i][type_j]`:
    ///
    /// ```text
    /// f = q / core - 1                              for q < core
    /// f = m * (1 - |1 + core - 2q| / (1 - core))    for core <= q < 1
    /// a = strength * SUM radius * f * d / r
    /// ```
    ///
    /// Each pair of types may have its own radius and its own core. [`ForceProfile`] has other formulas for `radius * f`.
    pub struct Life(keys, scene: &RuleContext) {
        /// How far a particle sees.
        pub radius: f64 = radius_key(1.0 / 32.0).forced_to(largest_pair_radius(keys)).excludes("radii"),
        /// Within this fraction of the radius, all particles repel each other.
        pub core: f64 = number(CORE_RANGE).or(0.3).excludes("cores"),
        /// Scales every force.
        pub strength: f64 = number(ANY).or(10.0).slider_range(0.0, 40.0),
        /// How many types there are. By default it is the number of rows in the matrix, or 6 if there is none.
        pub types: u32 = whole([1, MAX_SPECIES]).or(implied_types(keys, scene)).slider_range(1.0, 12.0).excludes("matrix"),
        /// How strongly the row's type is attracted to the column's type. By default, the generator makes it from the seed.
        pub matrix: Matrix = key(KeyKind::Matrix(ANY)).or(default_matrix(keys, scene, types)).slider_range(-1.0, 1.0),
        /// The kind of matrix to make if the scene gives none.
        pub generator: Generator = choice(Generator::Random).unlisted().excludes("matrix"),
        /// How far the row's type sees the column's type, in place of one radius for all.
        pub radii: Option<Matrix> = key(KeyKind::Matrix(LENGTH_RANGE)).unlisted(),
        /// A core for each pair of types, in place of one for all.
        pub cores: Option<Matrix> = key(KeyKind::Matrix(CORE_RANGE)).unlisted(),
        /// How the force depends on the distance. Only Mohr's is multiplied by the radius, so with the others the same
        /// strength is much stronger in a small world.
        pub profile: ForceProfile = choice(ForceProfile::Mohr),
        /// With the linear profile, how strongly the row's type is repelled within the core. By default, 4.
        pub repulsions: Option<Matrix> = key(KeyKind::Matrix(ANY)).unlisted(),
        /// If several worlds run at once, each world's matrix. They replace `matrix`.
        pub(crate) worlds: Vec<Matrix> = NotAKey(Vec::new()),
    }
}

/// The grid must find every pair that interacts, so with a radius for each pair it uses the largest.
fn largest_pair_radius(keys: &mut Reader<'_>) -> Option<f64> {
    keys.look_ahead::<Matrix>("radii")?.entries.into_iter().reduce(f64::max)
}

/// The number of types that the scene's matrices or lists have.
fn implied_types(keys: &mut Reader<'_>, scene: &RuleContext) -> u32 {
    let matrix =
        ["matrix", "radii", "cores", "repulsions"].into_iter().find_map(|name| keys.look_ahead::<Matrix>(name));
    let types = matrix.map(|matrix| matrix.types).or(scene.listed_types).unwrap_or(DEFAULT_SPECIES);
    types.clamp(1, MAX_SPECIES as usize) as u32
}

fn default_matrix(keys: &mut Reader<'_>, scene: &RuleContext, types: u32) -> Matrix {
    keys.look_ahead("matrix").unwrap_or_else(|| {
        // Use the next seed, so that the matrix is not correlated with the first particles' positions.
        let mut random = Mulberry32::new(scene.seed.wrapping_add(1));
        let generator = keys.look_ahead("generator").unwrap_or(Generator::Random);
        Matrix::generated(generator, types as usize, &mut random)
    })
}

impl Life {
    /// The force of a particle of the second type on one of the first, at this distance, before `strength` scales it.
    /// A positive force attracts.
    pub fn force(&self, types: [usize; 2], distance: f64) -> f64 {
        self.profile.force(self.pair(types), distance)
    }

    /// How strongly the first type is repelled within the core of the second, under the linear profile.
    pub fn repulsion(&self, types: [usize; 2]) -> f64 {
        self.pair(types).repulsion
    }

    fn pair(&self, types: [usize; 2]) -> Pair {
        let entry = |matrix: &Option<Matrix>| matrix.as_ref().and_then(|matrix| matrix.get(types));
        Pair {
            attraction: self.matrix.get(types).unwrap_or_default(),
            radius: entry(&self.radii).unwrap_or(self.radius),
            core: entry(&self.cores).unwrap_or(self.core),
            repulsion: entry(&self.repulsions).unwrap_or(DEFAULT_REPULSION),
        }
    }

    /// Whether it needs the slower kernel, which reads four numbers for each pair of types.
    pub(crate) fn varies_by_pair(&self) -> bool {
        self.radii.is_some() || self.cores.is_some() || self.profile != ForceProfile::Mohr
    }
}

impl Rule for Life {
    fn add_to(&self, shader: Shader, gpu: &Gpu) -> Shader {
        if !self.varies_by_pair() {
            let is_staged = self.types <= MAX_STAGED_TYPES && self.worlds.is_empty() && !gpu.is_software();
            let entries = if is_staged { MAX_STAGED_TYPES.pow(2) } else { 0 };
            return shader.constant("STAGED_ENTRIES", format!("{entries}u")).with(wgsl!("rule/life.wgsl"));
        }
        shader.constant("PROFILE", self.profile as u32).with(wgsl!("rule/life_paired.wgsl"))
    }

    fn radius(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn species(&self) -> Option<u32> {
        Some(self.types)
    }

    fn neighbour_attributes(&self) -> NeighbourAttributes {
        NeighbourAttributes::Species
    }

    fn visits_itself(&self) -> bool {
        true
    }

    fn initial_state(&self) -> InitialState {
        InitialState::Species
    }

    fn check(&self, _scene: &RuleContext) -> Result<(), SettingsError> {
        let matrices = [
            ("rule.matrix", Some(&self.matrix)),
            ("rule.radii", self.radii.as_ref()),
            ("rule.cores", self.cores.as_ref()),
            ("rule.repulsions", self.repulsions.as_ref()),
        ];
        for (key, matrix) in matrices {
            if let Some(rows) = matrix.map(Matrix::types).filter(|&rows| rows != self.types as usize) {
                let cause = format!("is {}, but `{key}` has {rows} rows", self.types);
                return Err(SettingsError::new("rule.types", cause));
            }
        }
        Ok(())
    }

    fn tables(&self, _gpu: &Gpu) -> Vec<Table> {
        let matrices = if self.worlds.is_empty() { std::slice::from_ref(&self.matrix) } else { &self.worlds };
        let attractions = matrices.iter().flat_map(|matrix| &matrix.entries);
        if !self.varies_by_pair() {
            let matrix: Vec<_> = attractions.map(|&attraction| attraction as f32).collect();
            return vec![Table::new("matrix", &matrix)];
        }
        let types = self.types as usize;
        let profile = |(index, &attraction): (usize, &f64)| {
            self.profile.coefficients(Pair { attraction, ..self.pair([index / types % types, index % types]) })
        };
        let profiles: Vec<_> = attractions.enumerate().map(profile).collect();
        vec![Table::new("profiles", &profiles)]
    }

    fn stages_tables(&self) -> bool {
        !self.varies_by_pair()
    }

    fn is_flat(&self) -> bool {
        true
    }

    fn reference(&self, _step: &ReferenceStep, me: &Particle, neighbours: &[Neighbour]) -> Option<DVec3> {
        let pull = |other: &Neighbour| {
            let pair = [me.species as usize, other.species as usize];
            self.force(pair, other.offset.length()) * other.offset.normalize_or_zero()
        };
        Some(self.strength * neighbours.iter().map(pull).sum::<DVec3>())
    }
}
