//! Handles the mouse and touch over the picture, which move the camera and apply the brush.

use egui::{PointerButton, Pos2, Rect, Response, Ui};
use glam::Vec3;

use super::Action;
use flockfield::gpu::Recorder;
use flockfield::render::{Camera, Pose};
use flockfield::scene::Change;
use flockfield::settings::{Settings, World, ZOOM_RANGE};
use flockfield::{Brush, Pointer, Result, Simulation, Value};

/// The minimum and maximum radius of the brush, in egui points.
pub(super) const BRUSH_RADIUS_RANGE: [f32; 2] = [8.0, 300.0];
const DEGREES_PER_POINT: f32 = 0.3;
const ZOOM_PER_SCROLLED_POINT: f32 = 0.004;
/// The fraction of the top speed that the brush can add in one step.
const PULL_FRACTION: f32 = 0.3;
/// How many times per second the Add tool fills the brush's area to the scene's mean density.
const FILLS_PER_SECOND: f64 = 4.0;

/// What the primary mouse button does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Tool {
    #[default]
    Attract,
    Repel,
    /// Adds particles.
    Add,
    Erase,
    /// Gives particles a type.
    Paint,
    /// Makes the camera follow the particles that are clicked.
    Follow,
    /// Moves the camera.
    Move,
}

#[derive(Debug)]
pub(super) struct Mouse {
    pub(super) tool: Tool,
    /// The radius of the brush, in egui points.
    pub(super) radius: f32,
    /// The tool that is being applied, and where, while the button is held.
    stroke: Option<(Tool, Brush)>,
    was_pulling: bool,
    /// The type to paint.
    pub(super) species: u32,
    /// The pointer's position in the world, if it is over the picture.
    hover: Option<Vec3>,
    /// The pointer state that was last sent to the engine.
    last_sent: Option<Pointer>,
    /// The fractional number of particles that the Add tool carries over to the next frame.
    add_remainder: f64,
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
            last_sent: None,
            add_remainder: 0.0,
        }
    }
}

/// Splits the canvas into panes: one for the scene, and a second if another simulation runs beside it.
pub(super) fn panes(canvas: Rect, simulation: &Simulation) -> Vec<Rect> {
    if super::pane_count(simulation) == 1 {
        vec![canvas]
    } else {
        <[_; 2]>::from(canvas.split_left_right_at_fraction(0.5)).into()
    }
}

/// Returns the picture's camera, with screen coordinates in egui points.
pub(super) fn camera(canvas: Rect, simulation: &Simulation) -> Camera {
    Camera::new(
        Pose::new(&simulation.settings().view),
        &simulation.settings().world,
        canvas.size().max(egui::Vec2::splat(1.0)).into(),
    )
}

impl Mouse {
    /// Reads the pointer input over `canvas`, and returns an action if the camera should move or follow something.
    pub(super) fn read(&mut self, ui: &Ui, canvas: &Response, simulation: &Simulation) -> Option<Action> {
        let settings = simulation.settings();
        let pose = Pose::new(&settings.view);
        // Egui treats fingers that rest for a moment as a long press, and releases the canvas. So read touches
        // directly.
        let fingers = ui.input(|input| input.multi_touch()).filter(|fingers| canvas.rect.contains(fingers.start_pos));
        let between_fingers = fingers.map(|fingers| fingers.center_pos);
        let cursor = between_fingers.or(canvas.interact_pointer_pos()).or(canvas.hover_pos());
        let panes = panes(canvas.rect, simulation);
        let pane = panes.iter().rfind(|pane| cursor.is_some_and(|cursor| cursor.x >= pane.left())).unwrap_or(&panes[0]);
        let camera = camera(*pane, simulation);
        let point = |position: Pos2| <[f32; 2]>::from(position - pane.min);
        self.hover = cursor.map(|cursor| camera.unproject(point(cursor)).into());
        let primary_down = ui.input(|input| input.pointer.primary_down());
        let shift = ui.input(|input| input.modifiers.shift);
        let scroll = ui.input(|input| input.smooth_scroll_delta());
        let pinch = ui.input(|input| input.zoom_delta());

        // A click can begin and end within one slow frame.
        let held = (canvas.is_pointer_button_down_on() && primary_down) || canvas.clicked();
        let is_brushing = held && self.tool != Tool::Move && fingers.is_none();
        let tool = match (self.tool, shift) {
            (Tool::Attract, true) => Tool::Repel,
            (Tool::Add, true) => Tool::Erase,
            (tool, _) => tool,
        };
        let brush_position = canvas.interact_pointer_pos().filter(|_| is_brushing);
        self.stroke = brush_position.map(|position| (tool, camera.brush(point(position), self.radius)));

        if let Some((_, brush)) = self.stroke.filter(|&(tool, _)| tool == Tool::Follow && canvas.clicked()) {
            return Some(Action::Follow(Some((brush.centre.into(), brush.radius))));
        }
        let mut next = pose;
        let is_dragging = fingers.is_some()
            || canvas.dragged_by(PointerButton::Secondary)
            || (self.tool == Tool::Move && canvas.dragged_by(PointerButton::Primary));
        let moved = fingers.map_or(canvas.drag_delta(), |fingers| fingers.translation_delta);
        if is_dragging && settings.world.axes() == 3 && !shift {
            next.yaw -= DEGREES_PER_POINT * moved.x;
            next.pitch = (pose.pitch + DEGREES_PER_POINT * moved.y).clamp(-90.0, 90.0);
        } else if is_dragging || canvas.dragged_by(PointerButton::Middle) {
            next.centre = camera.unproject(point(pane.center() - moved));
        }
        if let Some(cursor) = between_fingers.or(canvas.hover_pos()).map(point) {
            let factor = pinch * (ZOOM_PER_SCROLLED_POINT * (scroll.x + scroll.y)).exp();
            if shift {
                self.radius = (self.radius * factor).clamp(BRUSH_RADIUS_RANGE[0], BRUSH_RADIUS_RANGE[1]);
            } else if factor != 1.0 {
                // Move the centre so that the point under the cursor stays there.
                next.zoom = (pose.zoom * factor).clamp(ZOOM_RANGE[0] as f32, ZOOM_RANGE[1] as f32);
                let from_centre = Vec3::from(camera.unproject(cursor)) - Vec3::from(pose.centre);
                next.centre = (Vec3::from(next.centre) + from_centre * (1.0 - pose.zoom / next.zoom)).into();
            }
        }
        (next != pose).then(|| Action::Set(move_to(next, settings)))
    }

    /// Records the brush's effect for a frame of `seconds`. Returns whether it added, erased or painted particles.
    pub(super) fn apply(
        &mut self,
        recorder: &mut Recorder<'_>,
        simulation: &mut Simulation,
        seconds: f64,
    ) -> Result<bool> {
        let settings = simulation.settings();
        let strength = PULL_FRACTION * settings.view.top_speed as f32 / settings.motion.dt as f32;
        let pull = match self.stroke {
            Some((Tool::Attract, brush)) => Some((brush, strength)),
            Some((Tool::Repel, brush)) => Some((brush, -strength)),
            _ => None,
        };
        // After a release, set the pull once more, with zero strength, to turn it off.
        let was_pulling = std::mem::replace(&mut self.was_pulling, pull.is_some());
        if was_pulling || pull.is_some() {
            let (brush, strength) = pull.unwrap_or_default();
            simulation.pull(recorder, brush, strength);
        }
        self.send_pointer(recorder, simulation, seconds);
        // Two flocks side by side must keep the same particles.
        if super::pane_count(simulation) > 1 {
            return Ok(false);
        }
        match self.stroke {
            Some((Tool::Erase, brush)) => simulation.erase(recorder, brush)?,
            Some((Tool::Paint, brush)) => simulation.paint(recorder, brush, self.species)?,
            Some((Tool::Add, brush)) => {
                self.add_remainder += fill_count(simulation, brush) * FILLS_PER_SECOND * seconds.min(0.1);
                let count = self.add_remainder.ceil();
                self.add_remainder -= count;
                simulation.add_particles(recorder, brush, count as u32)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Sends the pointer's state to the engine, for the emitters and attractors that follow it.
    fn send_pointer(&mut self, recorder: &mut Recorder<'_>, simulation: &mut Simulation, seconds: f64) {
        let last = self.last_sent;
        self.last_sent = self.hover.map(|position| {
            let mut pointer = Pointer::at(position.into());
            pointer.is_pressed = self.stroke.is_some();
            if let Some(last) = last {
                // Events do not come in every frame, so the velocity is smoothed.
                let velocity = (position - Vec3::from(last.position)) / seconds.max(1e-3) as f32;
                pointer.velocity = Vec3::from(last.velocity).lerp(velocity, 0.5).into();
            }
            pointer
        });
        if self.last_sent.is_some() || last.is_some() {
            simulation.set_pointer(recorder, self.last_sent);
        }
    }
}

/// The number of particles that would fill the brush to the scene's mean density, clamped to a usable range.
fn fill_count(simulation: &Simulation, brush: Brush) -> f64 {
    // The brush's radius, in units of the mean distance between particles.
    let radius = f64::from(brush.radius / simulation.spacing());
    let volume = if simulation.settings().world.axes() == 2 { radius.powi(2) } else { 4.0 / 3.0 * radius.powi(3) };
    (std::f64::consts::PI * volume).clamp(5.0, f64::from(simulation.slot_count().max(1000)) / 20.0)
}

/// Wraps a point into the world's bounds. It is unchanged if the world does not wrap.
pub(super) fn wrapped(mut point: Vec3, world: &World) -> Vec3 {
    for (axis, &side) in world.size.iter().enumerate().filter(|_| world.wraps()) {
        point[axis] = point[axis].rem_euclid(side as f32);
    }
    point
}

/// The changes that give the camera this pose.
pub(super) fn move_to(mut pose: Pose, settings: &Settings) -> Vec<Change> {
    let axes = settings.world.axes();
    if settings.view.tile && axes == 2 {
        pose.centre = wrapped(pose.centre.into(), &settings.world).into();
    }
    let centre = pose.centre[..axes].to_vec();
    let keys = [
        ("view.centre", Value::from(centre)),
        ("view.zoom", pose.zoom.into()),
        ("view.yaw", pose.yaw.into()),
        ("view.pitch", pose.pitch.into()),
    ];
    // Yaw and pitch only apply in 3D.
    let key_count = if axes == 2 { 2 } else { 4 };
    keys.into_iter().take(key_count).map(|(key, value)| (key.to_owned(), value)).collect()
}
