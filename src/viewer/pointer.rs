//! The mouse over the picture: the camera, and the brush.

use egui::{PointerButton, Pos2, Rect, Response, Ui};
use glam::{Vec2, Vec3};

use super::Action;
use crate::engine::{Brush, Pointer, Stroke, World};
use crate::gpu::Recorder;
use crate::render::{Camera, Pose, ZOOM_RANGE};
use crate::scene::Change;
use crate::{Result, Simulation, Value};

/// The least and the greatest radius of the brush, in points.
pub(super) const RADII: [f32; 2] = [8.0, 300.0];
const DEGREES_PER_POINT: f32 = 0.3;
const ZOOM_PER_SCROLLED_POINT: f32 = 0.004;
/// The share of the top speed that the brush can add in a step.
const PULL: f32 = 0.3;
/// How many times a second the brush fills itself to the scene's mean density.
const FILLS_PER_SECOND: f64 = 4.0;

/// What the first button does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Tool {
    #[default]
    Attract,
    Repel,
    Add,
    Erase,
    /// Gives particles a type.
    Paint,
    /// Has the camera follow what is clicked.
    Follow,
    Move,
}

#[derive(Debug)]
pub(super) struct Mouse {
    pub(super) tool: Tool,
    /// In points.
    pub(super) radius: f32,
    /// What is held down now, and where.
    stroke: Option<(Tool, Brush)>,
    was_pulling: bool,
    /// The type to paint.
    pub(super) species: u32,
    /// Where the pointer is in the world, if it is over it, and what the engine was last told of it.
    hover: Option<Vec3>,
    hand: Pointer,
    /// Particles that the brush has earned and not yet added.
    owed: f64,
}

impl Default for Mouse {
    fn default() -> Self {
        Self {
            tool: Tool::default(),
            radius: 48.0,
            stroke: None,
            was_pulling: false,
            species: 0,
            hover: None,
            hand: Pointer::default(),
            owed: 0.0,
        }
    }
}

/// The parts of the stage that the scene's particles, and any beside them, are drawn in.
pub(super) fn panes(stage: Rect, simulation: &Simulation) -> Vec<Rect> {
    if simulation.engines().len() == 1 {
        vec![stage]
    } else {
        <[_; 2]>::from(stage.split_left_right_at_fraction(0.5)).into()
    }
}

/// The camera of the window's picture, measured in egui's points.
pub(super) fn camera(stage: Rect, simulation: &Simulation, pose: Pose) -> Camera {
    let size = stage.size();
    Camera::new(pose, &simulation.engine().setup().world, Vec2::new(size.x, size.y).max(Vec2::ONE))
}

impl Mouse {
    /// Reads the mouse over `stage`, and gives the move of the camera that it asks for.
    pub(super) fn read(&mut self, ui: &Ui, stage: &Response, simulation: &Simulation) -> Option<Action> {
        let (pose, world) = (simulation.look().pose, &simulation.engine().setup().world);
        // Fingers that rest a moment count as a long press, after which the stage is no longer held.
        let fingers = ui.input(|input| input.multi_touch()).filter(|fingers| stage.rect.contains(fingers.start_pos));
        let between_fingers = fingers.map(|fingers| fingers.center_pos);
        let cursor = between_fingers.or(stage.interact_pointer_pos()).or(stage.hover_pos());
        let panes = panes(stage.rect, simulation);
        let pane = panes.iter().rfind(|pane| cursor.is_some_and(|cursor| cursor.x >= pane.left())).unwrap_or(&panes[0]);
        let seen = camera(*pane, simulation, pose);
        let point = |position: Pos2| Vec2::new(position.x - pane.left(), position.y - pane.top());
        self.hover = cursor.map(|cursor| seen.unproject(point(cursor)));
        let (first_down, shift, scroll, pinch) = ui.input(|input| {
            (input.pointer.primary_down(), input.modifiers.shift, input.smooth_scroll_delta(), input.zoom_delta())
        });

        // A click can begin and end within one slow frame.
        let held = (stage.is_pointer_button_down_on() && first_down) || stage.clicked();
        self.stroke = stage
            .interact_pointer_pos()
            .filter(|_| held && self.tool != Tool::Move && fingers.is_none())
            .map(|position| {
                let centre = seen.unproject(point(position));
                let eye = seen.centre - seen.forward * seen.distance;
                let axis = if world.axes == 2 { Vec3::Z } else { (centre - eye).normalize_or(seen.forward) };
                let tool = match (self.tool, shift) {
                    (Tool::Attract, true) => Tool::Repel,
                    (Tool::Add, true) => Tool::Erase,
                    (tool, _) => tool,
                };
                (tool, Brush { centre, radius: self.radius / seen.scale, axis, strength: 0.0 })
            });

        if let Some((_, brush)) = self.stroke.filter(|&(tool, _)| tool == Tool::Follow && stage.clicked()) {
            return Some(Action::Follow(Some((brush.centre, brush.radius))));
        }
        let mut next = pose;
        let drags = fingers.is_some()
            || stage.dragged_by(PointerButton::Secondary)
            || (self.tool == Tool::Move && stage.dragged_by(PointerButton::Primary));
        let moved =
            Vec2::from(<[f32; 2]>::from(fingers.map_or(stage.drag_delta(), |fingers| fingers.translation_delta)));
        if drags && world.axes == 3 && !shift {
            next.yaw -= DEGREES_PER_POINT * moved.x;
            next.pitch = (pose.pitch + DEGREES_PER_POINT * moved.y).clamp(-90.0, 90.0);
        } else if drags || stage.dragged_by(PointerButton::Middle) {
            next.centre = seen.unproject(seen.size / 2.0 - moved);
        }
        if let Some(cursor) = between_fingers.or(stage.hover_pos()).map(point) {
            let factor = pinch * (ZOOM_PER_SCROLLED_POINT * (scroll.x + scroll.y)).exp();
            if shift {
                self.radius = (self.radius * factor).clamp(RADII[0], RADII[1]);
            } else if factor != 1.0 {
                // What is under the cursor stays under it.
                next.zoom = (pose.zoom * factor).clamp(ZOOM_RANGE[0] as f32, ZOOM_RANGE[1] as f32);
                next.centre += (seen.unproject(cursor) - seen.centre) * (1.0 - pose.zoom / next.zoom);
            }
        }
        (next != pose).then(|| Action::Set(move_to(next, world, simulation.look().tile)))
    }

    /// Records what the brush does in a frame of `seconds`, and says whether it added or erased.
    pub(super) fn apply(
        &mut self,
        recorder: &mut Recorder<'_>,
        simulation: &mut Simulation,
        seconds: f64,
    ) -> Result<bool> {
        let values = &simulation.settings().values;
        let strength = PULL * values.float("view.top_speed") / values.float("motion.dt");
        let pull = match self.stroke {
            Some((Tool::Attract, brush)) => Some(Brush { strength, ..brush }),
            Some((Tool::Repel, brush)) => Some(Brush { strength: -strength, ..brush }),
            _ => None,
        };
        if std::mem::replace(&mut self.was_pulling, pull.is_some()) || pull.is_some() {
            simulation.engines().iter().for_each(|engine| engine.pull(recorder, pull.unwrap_or_default()));
        }
        self.tell_followers(recorder, simulation, seconds);
        // Two flocks side by side must keep the same particles.
        if simulation.engines().len() > 1 {
            return Ok(false);
        }
        let engine = simulation.engine_mut();
        match self.stroke {
            Some((Tool::Erase, brush)) => engine.stroke(recorder, brush, Stroke::Erase)?,
            Some((Tool::Paint, brush)) => engine.stroke(recorder, brush, Stroke::Paint(self.species))?,
            Some((Tool::Add, brush)) => {
                let fill = f64::from(engine.even_count(brush.radius))
                    .clamp(5.0, f64::from(engine.state().count.max(1000)) / 20.0);
                self.owed += fill * FILLS_PER_SECOND * seconds.min(0.1);
                let count = self.owed.ceil();
                self.owed -= count;
                engine.add(recorder, brush, count as u32)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Tells the emitters and attractors that follow the pointer where it is.
    fn tell_followers(&mut self, recorder: &mut Recorder<'_>, simulation: &Simulation, seconds: f64) {
        let last = self.hand;
        self.hand = self.hover.map_or(Pointer::default(), |position| {
            // Events do not come in every frame, so the velocity is smoothed.
            let pace = (position - last.position) / seconds.max(1e-3) as f32;
            let velocity = if last.is_there == 1 { last.velocity.lerp(pace, 0.5) } else { Vec3::ZERO };
            Pointer { position, is_there: 1, velocity, is_pressed: self.stroke.is_some().into() }
        });
        if self.hand.is_there == 1 || last.is_there == 1 {
            simulation.engines().iter().for_each(|engine| engine.point(recorder, self.hand));
        }
    }
}

pub(super) fn move_to(mut pose: Pose, world: &World, tiled: bool) -> Vec<Change> {
    if tiled && world.axes == 2 && world.wraps() {
        pose.centre = pose.centre.rem_euclid(world.size.with_z(1.0));
    }
    let centre = pose.centre.to_array()[..world.axes].to_vec();
    let keys = [
        ("view.centre", Value::from(centre)),
        ("view.zoom", pose.zoom.into()),
        ("view.yaw", pose.yaw.into()),
        ("view.pitch", pose.pitch.into()),
    ];
    let used = if world.axes == 2 { 2 } else { 4 };
    keys.into_iter().take(used).map(|(key, value)| (key.to_owned(), value)).collect()
}
