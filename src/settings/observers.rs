//! The tables `[beside]` and `[analysis]`, which never change the scene's own particles.

use std::path::PathBuf;

use crate::keys::{ANY, NON_NEGATIVE, SettingsError, choice, choices, number, path, point, settings, text, whole};
use crate::nn::RuleNetwork;
use crate::rule::RuleSettings;

choices! {
    /// What runs beside the scene's own particles.
    pub enum BesideKind {
        /// The scene runs alone.
        Nothing = "nothing",
        /// The same initial state, under a learned rule.
        Learned = "learned",
        /// A recording.
        Tracks = "tracks",
    }
}

choices! {
    /// The form of a learned rule's network.
    pub enum LearnedForm {
        /// Rotating the inputs rotates the output.
        Equivariant = "equivariant",
        /// It has no such symmetry.
        Plain = "plain",
    }
}

settings! {
    /// A second set of particles, drawn side by side with the scene's own.
    pub struct Beside(keys) {
        /// What runs beside the scene: the same initial state under a learned rule, or a recording.
        /// Setting it again retrains the rule.
        pub kind: BesideKind = choice(BesideKind::Nothing),
        /// The learned rule's weights. Without a file, the rule is trained on the scene's own rule.
        pub weights: Option<PathBuf> = path(),
        /// The form of network to train. The plain form has a preferred direction, so its flock drifts.
        pub form: LearnedForm = choice(LearnedForm::Equivariant),
        /// The kind of network to train.
        pub network: RuleNetwork = choice(RuleNetwork::Auto),
        /// The recording. Each step shows one frame of it.
        pub tracks: Option<PathBuf> = path().unlisted(),
        /// Which columns of the recording to read, as in `id=cell,x=XM,y=YM`. By default they are found by name.
        pub columns: Option<String> = text().unlisted(),
        /// The number of frames at the start of the recording that are left out.
        pub skip: u32 = whole([0, 1_000_000_000]).or(0).unlisted(),
        /// The point of the recording that lies at the world's origin.
        pub origin: Option<[f64; 3]> = point(ANY).unlisted(),
    }
}

impl Beside {
    pub(super) fn check(&self, rule: &RuleSettings, has_emitters: bool) -> Result<(), SettingsError> {
        let cause = match self.kind {
            BesideKind::Nothing => return Ok(()),
            _ if has_emitters => "cannot be given with emitters",
            BesideKind::Tracks if self.tracks.is_none() => "is `tracks`, so `beside.tracks` must name a file",
            BesideKind::Learned if !rule.sees_neighbours() => "is `learned`, which needs a rule that sees neighbours",
            _ => return Ok(()),
        };
        Err(SettingsError::new("beside.kind", cause))
    }
}

settings! {
    /// How the statistics define links and clusters.
    pub struct Analysis(keys) {
        /// Particles nearer than this, in radii, are linked.
        pub link: f64 = number([0.001, 1.0]).or(0.3),
        /// The minimum number of linked particles in a cluster.
        pub cluster: u32 = whole([1, 1_000_000_000]).or(10).slider_range(2.0, 200.0),
        /// A link is stable if it would last for this many steps at the present velocities.
        pub horizon: f64 = number(NON_NEGATIVE).or(10.0).slider_range(0.0, 60.0),
    }
}
