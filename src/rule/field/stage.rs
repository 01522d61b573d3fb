//! Lays fields out in the world, and packs them for `wgsl/rule/field`.

use std::borrow::Cow;

use std::sync::Arc;

use glam::Vec2;

use crate::gpu::{Gpu, shared_struct};
use crate::nn::{Field, Layout, code_of};
use crate::rule::Table;
use crate::settings::Values;

/// The share of its panel that a frame fills.
const FILL: f32 = 0.82;

/// What a panel shows. The numbers are those of `wgsl/rule/field/source.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Shows {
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

/// A scene's field, and perhaps a second of the same shape to blend toward.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FieldPair {
    pub(crate) first: Arc<Field>,
    pub(crate) second: Option<Arc<Field>>,
    /// For each of the first one's pairs, where the second sends that start.
    crossfade: Arc<[Vec2]>,
}

/// Where the panels are in the world.
#[derive(Debug)]
pub(crate) struct Placement {
    /// The world's units to one of the frame's.
    pub(crate) scale: f32,
    /// Each panel's origin, what it shows, and its blend.
    panels: Vec<(Vec2, Shows, f32)>,
}

impl Placement {
    pub(crate) fn new(pair: &FieldPair, values: &Values) -> Self {
        let blend = values.float("rule.blend");
        let panels = match values.text("rule.show") {
            "pairing" => vec![(Shows::Pairing, blend)],
            "crossfade" => vec![(Shows::Flow, blend), (Shows::Crossfade, blend)],
            "three" => [0.25, 0.5, 0.75].map(|blend| (Shows::Flow, blend)).to_vec(),
            _ => vec![(Shows::Flow, blend)],
        };
        let [low, high] = pair.frame();
        let room = values.point("world.size").unwrap_or_default().truncate() / Vec2::new(panels.len() as f32, 1.0);
        let scale = FILL * (room / (high - low)).min_element();
        let origin = |index: usize| room * Vec2::new(index as f32 + 0.5, 0.5) - scale * low.midpoint(high);
        Self {
            scale,
            panels: panels
                .into_iter()
                .enumerate()
                .map(|(index, (shows, blend))| (origin(index), shows, blend))
                .collect(),
        }
    }

    /// A position in a panel, in the network's own coordinates.
    pub(crate) fn to_frame(&self, panel: usize, [x, y, _]: [f32; 3]) -> Vec2 {
        (Vec2::new(x, y) - self.panels[panel].0) / self.scale
    }
}

impl FieldPair {
    /// The second must have the first one's shape.
    pub(crate) fn new(first: Arc<Field>, second: Option<Arc<Field>>) -> Self {
        let goal = |&[start, own]: &[Vec2; 2]| {
            let theirs = second.iter().flat_map(|second| &second.pairs);
            theirs
                .min_by(|a, b| a[0].distance_squared(start).total_cmp(&b[0].distance_squared(start)))
                .map_or(own, |pair| pair[1])
        };
        Self { crossfade: first.pairs.iter().map(goal).collect(), first, second }
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = &Arc<Field>> {
        std::iter::once(&self.first).chain(&self.second)
    }

    /// Each panel has a network of its own.
    pub(super) fn layout(&self, values: &Values, gpu: &Gpu) -> Layout {
        let networks: Vec<_> = self.fields().map(|field| &field.network).collect();
        Layout::fastest(gpu, &networks, Placement::new(self, values).panels.len())
    }

    pub(super) fn blend(&self, share: f32) -> Cow<'_, Field> {
        self.second.as_ref().map_or(Cow::Borrowed(&*self.first), |second| Cow::Owned(self.first.blended(second, share)))
    }

    /// The box around the targets and the source.
    fn frame(&self) -> [Vec2; 2] {
        let reach = |axes: glam::Mat2| Vec2::new(axes.row(0).length(), axes.row(1).length());
        let sources =
            self.first.source.iter().map(|part| [part.centre - reach(part.axes), part.centre + reach(part.axes)]);
        let boxes = self.fields().map(|field| field.frame).chain(sources);
        boxes.fold(self.first.frame, |[low, high], [other_low, other_high]| [low.min(other_low), high.max(other_high)])
    }

    pub(super) fn tables(&self, values: &Values, layout: Layout) -> Vec<Table> {
        let (field, placement) = (&*self.first, Placement::new(self, values));
        let [low, high] = self.frame();
        let mut stage = Stage {
            panel_count: placement.panels.len() as u32,
            scale: placement.scale,
            across: Vec2::new(low.x, (high.x - low.x).recip()),
            parts: field.source.len() as u32,
            pairs: field.pairs.len().max(1) as u32,
            is_map: (field.form == crate::nn::Form::Map).into(),
            cycle: (values.number("rule.steps_per_cycle") * (1.0 + values.number("rule.dwell_cycles"))).round() as u32,
            repeats: values.flag("rule.repeat").into(),
            ..Stage::default()
        };
        let (mut weights, mut tiles, mut waves) = (Vec::new(), Vec::new(), Vec::new());
        for (index, &(origin, shows, share)) in placement.panels.iter().enumerate() {
            stage.panels[index] = Panel { origin, shows: shows as u32, network: index as u32 };
            let blend = self.blend(share);
            weights.extend(layout.pack(&blend.network));
            tiles.extend(if layout.cooperative { layout.pack_tiles(&blend.network) } else { Vec::new() });
            waves.extend(blend.turns());
        }

        let ends = field.ends();
        let part = |(index, part): (usize, &crate::shape::Ellipse)| Part {
            centre: part.centre,
            range: Vec2::new(index.checked_sub(1).map_or(0.0, |before| ends[before]), ends[index]),
            axes: part.axes,
            code: code_of(index as u32),
            filled: part.filled.into(),
        };
        let parts: Vec<_> = field.source.iter().enumerate().map(part).collect();
        let faded =
            |(&[start, own], &theirs): (&[Vec2; 2], &Vec2)| [start, own.lerp(theirs, values.float("rule.blend"))];
        let pairs: Vec<_> = field.pairs.iter().zip(&*self.crossfade).map(faded).collect();
        vec![
            Table::shared("stage", stage),
            Table::new("parts", &parts),
            Table::new("pairs", &pairs),
            Table::new("waves", &waves),
            Table::new("weights", &weights),
            Table::new("tiles", &tiles),
        ]
    }
}
