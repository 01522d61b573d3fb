//! Lays fields out in the world, and packs them into buffers for `wgsl/rule/field`.
//!
//! A panel is one copy of the shape, and up to three stand side by side. A frame is the bounding box of a shape, in
//! the network's own coordinates.

use std::borrow::Cow;
use std::sync::Arc;

use glam::Vec2;

use super::{FieldSettings, FieldShow};
use crate::gpu::{Gpu, shared_struct};
use crate::nn::{Field, Layout, part_code};
use crate::rule::Table;

/// The fraction of its panel that a frame fills.
const FILL: f32 = 0.82;

/// What a panel shows. The numbers match the constants in `wgsl/rule/field/source.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum PanelContent {
    Flow = 0,
    Crossfade = 1,
    Pairing = 2,
}

shared_struct! {
    struct Panel {
        origin: Vec2,
        shows: u32,
        network: u32,
    }
}

shared_struct! {
    struct Stage {
        panels: [Panel; 3],
        panel_count: u32,
        scale: f32,
        across: Vec2,
        parts: u32,
        pairs: u32,
        is_map: u32,
        cycle: u32,
        repeats: u32,
    }
}

shared_struct! {
    struct Part {
        centre: Vec2,
        range: Vec2,
        axes: glam::Mat2,
        code: f32,
        filled: u32,
    }
}

/// A scene's field, and optionally a second field of the same shape to blend toward.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FieldPair {
    pub(crate) first: Arc<Field>,
    pub(crate) second: Option<Arc<Field>>,
    /// For each of the first field's pairs, the target of the second field's pair with the nearest start.
    crossfade: Arc<[Vec2]>,
}

/// Where the panels are in the world.
#[derive(Debug)]
pub(crate) struct Placement {
    /// World units per unit of the network's coordinates.
    pub(crate) scale: f32,
    /// Each panel's origin, what it shows, and its blend.
    panels: Vec<(Vec2, PanelContent, f32)>,
}

impl Placement {
    pub(crate) fn new(pair: &FieldPair, settings: &FieldSettings, world_size: Vec2) -> Self {
        let blend = settings.blend as f32;
        let panels = match settings.show {
            FieldShow::Pairing => vec![(PanelContent::Pairing, blend)],
            FieldShow::Crossfade => vec![(PanelContent::Flow, blend), (PanelContent::Crossfade, blend)],
            FieldShow::Three => [0.25, 0.5, 0.75].map(|blend| (PanelContent::Flow, blend)).to_vec(),
            FieldShow::Flow => vec![(PanelContent::Flow, blend)],
        };
        let [low, high] = pair.frame();
        let room = world_size / Vec2::new(panels.len() as f32, 1.0);
        let scale = FILL * (room / (high - low)).min_element();
        let origin = |index: usize| room * Vec2::new(index as f32 + 0.5, 0.5) - scale * low.midpoint(high);
        let panels = panels.into_iter().enumerate().map(|(index, (shows, blend))| (origin(index), shows, blend));
        Self { scale, panels: panels.collect() }
    }

    /// Converts a world position in a panel to the network's own coordinates.
    pub(crate) fn to_frame(&self, panel: usize, [x, y, _]: [f32; 3]) -> Vec2 {
        (Vec2::new(x, y) - self.panels[panel].0) / self.scale
    }
}

impl FieldPair {
    /// The second field must have the same shape as the first.
    pub(crate) fn new(first: Arc<Field>, second: Option<Arc<Field>>) -> Self {
        let second_target = |&[start, first_target]: &[Vec2; 2]| {
            let candidates = second.iter().flat_map(|second| &second.pairs);
            let nearest =
                candidates.min_by(|a, b| a[0].distance_squared(start).total_cmp(&b[0].distance_squared(start)));
            nearest.map_or(first_target, |pair| pair[1])
        };
        Self { crossfade: first.pairs.iter().map(second_target).collect(), first, second }
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = &Arc<Field>> {
        std::iter::once(&self.first).chain(&self.second)
    }

    /// The layout of the weights on the GPU. Each panel has its own network.
    pub(super) fn layout(&self, placement: &Placement, gpu: &Gpu) -> Layout {
        let networks: Vec<_> = self.fields().map(|field| &field.network).collect();
        Layout::fastest(gpu, &networks, placement.panels.len())
    }

    /// The field whose weights are this `fraction` of the way from the first field's to the second's.
    pub(super) fn blend(&self, fraction: f32) -> Cow<'_, Field> {
        match &self.second {
            Some(second) => Cow::Owned(self.first.blended(second, fraction)),
            None => Cow::Borrowed(&*self.first),
        }
    }

    /// The bounding box of the targets and the source.
    fn frame(&self) -> [Vec2; 2] {
        let reach = |axes: glam::Mat2| Vec2::new(axes.row(0).length(), axes.row(1).length());
        let sources =
            self.first.source.iter().map(|part| [part.centre - reach(part.axes), part.centre + reach(part.axes)]);
        let boxes = self.fields().map(|field| field.frame).chain(sources);
        boxes.fold(self.first.frame, |[low, high], [other_low, other_high]| [low.min(other_low), high.max(other_high)])
    }

    pub(super) fn tables(&self, settings: &FieldSettings, placement: &Placement, layout: Layout) -> Vec<Table> {
        let field = &*self.first;
        let [low, high] = self.frame();
        let mut stage = Stage {
            panel_count: placement.panels.len() as u32,
            scale: placement.scale,
            across: Vec2::new(low.x, (high.x - low.x).recip()),
            parts: field.source.len() as u32,
            pairs: field.pairs.len().max(1) as u32,
            is_map: (field.form == crate::nn::Form::Map).into(),
            cycle: (f64::from(settings.steps_per_cycle) * (1.0 + settings.dwell_cycles)).round() as u32,
            repeats: settings.repeat.into(),
            ..Stage::default()
        };
        let mut networks = Vec::new();
        let mut waves = Vec::new();
        for (index, &(origin, shows, fraction)) in placement.panels.iter().enumerate() {
            stage.panels[index] = Panel { origin, shows: shows as u32, network: index as u32 };
            let blend = self.blend(fraction);
            networks.push(blend.network.clone());
            waves.extend(blend.turns());
        }

        let ends = field.ends();
        let part = |(index, part): (usize, &crate::shape::Ellipse)| Part {
            centre: part.centre,
            range: Vec2::new(index.checked_sub(1).map_or(0.0, |before| ends[before]), ends[index]),
            axes: part.axes,
            code: part_code(index as u32),
            filled: part.filled.into(),
        };
        let parts: Vec<_> = field.source.iter().enumerate().map(part).collect();
        let faded = |(&[start, first_target], &second_target): (&[Vec2; 2], &Vec2)| {
            [start, first_target.lerp(second_target, settings.blend as f32)]
        };
        let pairs: Vec<_> = field.pairs.iter().zip(&*self.crossfade).map(faded).collect();
        let mut tables = vec![
            Table::shared("stage", stage),
            Table::new("parts", &parts),
            Table::new("pairs", &pairs),
            Table::new("waves", &waves),
        ];
        tables.extend(layout.buffers(&networks).into_iter().map(|(name, words)| Table::new(name, &words)));
        tables
    }
}
