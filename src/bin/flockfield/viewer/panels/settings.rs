//! The settings panel. It is generated from the descriptions of the scene's keys, so a new rule needs no code here.

use egui::{CollapsingHeader, Color32, RichText, ScrollArea, Ui};
use flockfield::settings::BesideKind;

use super::widgets::{self, Setting};
use crate::viewer::{Action, Viewer};
use flockfield::keys::{KeyInfo, KeyKind, Unit};
use flockfield::rule::RuleKind;
use flockfield::settings::{ColourBy, MAX_OBSTACLES, ObstacleShape};

/// Each section's title, the prefix of its keys, and whether it starts open.
const SECTIONS: [(&str, &str, bool); 13] = [
    ("Rule", "rule.", true),
    ("Target", "target.", false),
    ("Obstacles", "obstacles", false),
    ("Motion", "motion.", false),
    ("Rebirth", "rebirth.", false),
    ("Forces", "forces.", false),
    ("Look", "view.", false),
    ("Driver", "driver.", false),
    ("Containment", "containment.", false),
    ("World", "world.", false),
    ("Beside", "beside.", false),
    ("Analysis settings", "analysis.", false),
    ("Grid", "grid.", false),
];

impl Viewer {
    pub(super) fn settings(&mut self, ui: &mut Ui) {
        let infos = self.simulation.current().keys().to_vec();
        // The training panel is at the bottom, so that the settings do not move when it appears or disappears.
        if self.shows_training() {
            egui::Panel::bottom("training")
                .frame(egui::Frame::NONE.inner_margin(egui::Margin::symmetric(0, 6)))
                .show(ui, |ui| self.training_panel(ui));
        }
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            section(ui, "Gallery", true, |ui| {
                self.actions.extend(self.panels.gallery.show(ui, self.simulation.scene().origin()))
            });
            ui.separator();
            ui.label(RichText::new(self.name()).size(16.0).color(Color32::WHITE));
            if let Some(about) = &self.simulation.settings().about {
                ui.label(about);
            }

            self.count_and_seed(ui, &infos);
            let buttons = self.simulation.scene().buttons().to_vec();
            ui.horizontal_wrapped(|ui| {
                for (index, button) in buttons.iter().enumerate() {
                    let is_on = button.set.iter().all(|(key, value)| self.simulation.get(key) == Some(value));
                    self.button(ui, &format!("{}  {}", index + 1, button.name), is_on, Action::PressButton(index));
                }
                if self.simulation.settings().beside.kind == BesideKind::Learned
                    && self.panels.tab != Some(super::Tab::Analysis)
                {
                    self.learned_rule_buttons(ui);
                }
            });
            let mut sections: Vec<_> =
                SECTIONS.iter().map(|&(title, table, open)| (title.to_owned(), table.to_owned(), open)).collect();
            let settings = self.simulation.settings();
            for (name, count) in [("Attractor", settings.attractors.len()), ("Emitter", settings.emitters.len())] {
                let open = name == "Emitter" && count == 1;
                let numbered =
                    |number| (format!("{name} {number}"), format!("{}.{number}.", name.to_lowercase()), open);
                // Insert them directly after the Rule section.
                sections.splice(1..1, (1..=count).map(numbered));
            }
            let obstacles = (1..=settings.obstacles.len())
                .map(|number| (format!("Obstacle {number}"), format!("obstacle.{number}."), number == 1));
            let place = sections.iter().position(|(_, table, _)| table == "obstacles").unwrap_or_default();
            sections.splice(place + 1..place + 1, obstacles);
            let has_target = settings.target.is_present();
            for (title, table, open) in sections {
                let open = open || (table == "target." && has_target);
                ui.separator();
                section(ui, &title, open, |ui| {
                    self.section_head(ui, &table);
                    let section_keys = infos.iter().filter(|info| info.key.starts_with(&table) && self.applies(info));
                    for info in section_keys.cloned().collect::<Vec<_>>() {
                        self.setting(ui, &info);
                    }
                    if table == "rule." && self.simulation.settings().rule.kind() == RuleKind::Life {
                        self.life_editor(ui);
                    }
                });
            }
            if cfg!(not(target_family = "wasm")) {
                ui.separator();
                section(ui, "Controller", false, |ui| self.controller(ui));
            }
        });
    }

    fn controller(&mut self, ui: &mut Ui) {
        ui.label("OSC messages such as /rule/cohesion set numeric keys. While it listens, every change becomes a cue, and a saved scene plays them again.");
        ui.horizontal(|ui| {
            let address = self.performance.controller.as_ref().map(|controller| controller.address());
            if let Some(address) = address {
                ui.label(address.to_string());
            } else {
                let label = ui.label("Port");
                let port =
                    egui::TextEdit::singleline(&mut self.performance.port).hint_text("9000").desired_width(120.0);
                ui.add(port).labelled_by(label.id);
            }
            self.button(ui, "Listen", address.is_some(), Action::ToggleController);
        });
    }

    fn obstacle_buttons(&mut self, ui: &mut Ui) {
        let count = self.simulation.settings().obstacles.len();
        let key = |name: &str| format!("obstacle.{}.{name}", count + 1);
        let kinds = [("Add a circle", "shape", "circle"), ("Add a box", "shape", "box"), ("Add text", "text", "Hello")];
        ui.horizontal_wrapped(|ui| {
            for (label, name, value) in kinds.into_iter().filter(|_| count < MAX_OBSTACLES) {
                let mut changes = vec![(key(name), value.into()), (key("opacity"), 1.0.into())];
                if value == "box" {
                    let world = &self.simulation.settings().world;
                    changes.push((key("size"), world.size.iter().map(|side| side / 5.0).collect::<Vec<_>>().into()));
                }
                self.button(ui, label, false, Action::Edit(changes));
            }
            if count > 0 {
                let table = format!("obstacle.{count}.");
                let keys = self.simulation.current().keys().iter().filter(|info| info.key.starts_with(&table));
                let changes = keys.map(|info| (info.key.clone(), flockfield::Value::Unset)).collect();
                self.button(ui, "Remove the last", false, Action::Edit(changes));
            }
        });
    }

    fn count_and_seed(&mut self, ui: &mut Ui, infos: &[KeyInfo]) {
        // Under a rule with births, the count is that of the initial state, so a new one restarts the scene.
        let settings = self.simulation.settings();
        let restarts = self.simulation.has_pool() && settings.emitters.is_empty();
        let count = settings.particles.count.filter(|_| restarts).unwrap_or(self.simulation.slot_count());
        let usual_max = if self.gpu.is_software() { 1e5 } else { 1e7 };
        let max_count = f64::from(self.original.settings().particles.count_or_zero())
            .max(usual_max)
            .min(self.simulation.max_particles() as f64);
        let Some(mut info) = infos.iter().find(|info| info.key == "particles.count").cloned() else { return };
        info.key = "particles".to_owned();
        info.help = "Adds and removes particles without a restart.".into();
        let setting = Setting {
            info: &info,
            value: Some(&count.into()),
            original: self.original.get("particles.count"),
            range: [100.0, max_count],
        };
        if let Some(count) = setting.show(ui).and_then(|count| count.as_number()) {
            let changes = self.simulation.current().changes_for_count(count as u32);
            let restarted = self.simulation.scene().with(&changes).ok().filter(|_| restarts);
            self.actions.push(restarted.map_or(Action::Set(changes), |scene| Action::Begin(Box::new(scene), false)));
        }
        if self.simulation.settings().emitters.is_empty()
            && let Some(pattern) = infos.iter().find(|info| info.key == "particles.pattern")
        {
            self.setting(ui, pattern);
        }

        let Some(info) = infos.iter().find(|info| info.key == "seed") else { return };
        widgets::row(ui, info, |ui, label| {
            let mut seed = self.simulation.settings().seed;
            let field = egui::DragValue::new(&mut seed).speed(0.1).update_while_editing(false);
            if ui.add(field).labelled_by(label).changed() {
                self.actions.push(Action::set("seed", seed));
            }
            self.button(ui, "New seed", false, Action::NewSeed);
        });
    }

    /// Shows the buttons and text that come before a section's keys.
    fn section_head(&mut self, ui: &mut Ui, table: &str) {
        let settings = self.simulation.settings();
        match table {
            "driver." => self.button(ui, "Wandering driver", settings.driver.strength != 0.0, Action::ToggleDriver),
            "obstacles" => self.obstacle_buttons(ui),
            "target." if !settings.target.is_present() => {
                drop(ui.label("Type a text, or drop a picture on the window."))
            }
            "view." => self.button(ui, "Put the camera back", false, Action::ResetCamera),
            "grid." => match self.simulation.grid_shape() {
                None => drop(ui.label("This rule sees no neighbours, so it has no grid.")),
                Some(grid) => {
                    let axes = self.simulation.settings().world.axes();
                    let cells: Vec<_> = grid.cells[..axes].iter().map(u32::to_string).collect();
                    let mean =
                        f64::from(self.simulation.slot_count()) / grid.cells.map(f64::from).iter().product::<f64>();
                    ui.label(format!("{} cells, with {mean:.2} particles each", cells.join(" × ")));
                    ui.label(format!("Sorted by the {} sort", grid.sort.name()));
                    if axes == 2 {
                        self.button(
                            ui,
                            "Show the cells",
                            self.simulation.settings().view.cells,
                            Action::ToggleKey("view.cells"),
                        );
                    }
                }
            },
            _ => {}
        }
    }

    /// Whether a key is relevant to the scene in its current state, and so gets a control.
    fn applies(&self, info: &KeyInfo) -> bool {
        let settings = self.simulation.settings();
        let of_obstacle = info.key.strip_prefix("obstacle.").and_then(|rest| rest.split_once('.'));
        if let Some((obstacle, name)) = of_obstacle
            .and_then(|(number, name)| Some((settings.obstacles.get(number.parse::<usize>().ok()? - 1)?, name)))
        {
            return match name {
                "radius" => obstacle.shape == ObstacleShape::Circle,
                "size" => obstacle.shape != ObstacleShape::Circle,
                "shape" => !obstacle.is_outline(),
                "font" => obstacle.text.is_some(),
                "text" | "svg" | "image" => obstacle.is_outline(),
                "opacity" | "colour" => settings.world.axes() == 2,
                _ => true,
            };
        }
        match &*info.key {
            "target.image" | "target.text" => true,
            "target.font" => settings.target.text.is_some(),
            key if key.starts_with("target.") => info.listed && settings.target.is_present(),
            "view.yaw" | "view.pitch" => settings.world.axes() == 3,
            "view.tile" => settings.world.axes() == 2 && settings.world.wraps(),
            "view.top_speed" => self.simulation.settings().view.colour == ColourBy::Speed,
            "view.range" => settings.view.colour == ColourBy::Attribute,
            "view.fade_in" => settings.rebirth.chance > 0.0,
            "grid.cell" | "grid.sort" | "rebirth.neighbours" => self.simulation.radius().is_some(),
            "beside.weights" | "beside.form" | "beside.network" => settings.beside.kind == BesideKind::Learned,
            _ => info.listed && !matches!(info.kind, KeyKind::Matrix(_) | KeyKind::Numbers(_) | KeyKind::Wholes(_)),
        }
    }

    fn setting(&mut self, ui: &mut Ui, info: &KeyInfo) {
        let scale = match info.unit {
            Unit::Extent => self.original.settings().world.size[0],
            Unit::Gap => self.simulation.spacing().into(),
            _ => 1.0,
        };
        // These two keys have no value until they are set, but the engine has chosen one.
        let chosen = match &*info.key {
            "grid.cell" => self.simulation.grid_shape().map(|grid| f64::from(grid.row_height).into()),
            "rule.radius" => self.simulation.radius().map(Into::into),
            _ => None,
        };
        let waiting = self.waiting_changes().iter().rfind(|(key, _)| *key == info.key).map(|(_, value)| value);
        let value = waiting.or(self.simulation.get(&info.key)).or(chosen.as_ref());
        let original = self.original.get(&info.key);
        let setting = Setting { info, value, original, range: widgets::range(info, scale, original) };
        let changed = setting.show(ui);
        self.actions.extend(changed.map(|value| Action::set(&info.key, value)));
    }
}

pub(super) fn section(ui: &mut Ui, title: &str, open: bool, contents: impl FnOnce(&mut Ui)) {
    let header = CollapsingHeader::new(RichText::new(title).color(Color32::WHITE)).default_open(open);
    header.show_unindented(ui, contents);
}
