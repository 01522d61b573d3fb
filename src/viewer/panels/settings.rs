//! The panel of a scene's keys. It is made from their descriptions, so a new rule needs no code here.

use egui::{CollapsingHeader, Color32, RichText, ScrollArea, Ui};

use super::widgets::{self, Setting};
use crate::engine::State;
use crate::render;
use crate::settings::{KeyInfo, KeyKind, Unit};
use crate::viewer::{Action, Viewer};

/// Each section's title, the table of its keys, and whether it starts open.
const SECTIONS: [(&str, &str, bool); 11] = [
    ("Rule", "rule.", true),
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
        let params = self.simulation.settings().params();
        // Below the keys, so that they stay where they are while it comes and goes.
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
            if let Some(about) = self.simulation.get("about").and_then(|about| about.as_text()) {
                ui.label(about);
            }

            self.count_and_seed(ui, &params);
            let buttons = self.simulation.scene().buttons().to_vec();
            ui.horizontal_wrapped(|ui| {
                for (index, button) in buttons.iter().enumerate() {
                    let is_on = button.set.iter().all(|(key, value)| self.simulation.get(key) == Some(value));
                    self.button(ui, &format!("{}  {}", index + 1, button.name), is_on, Action::Press(index));
                }
                if self.simulation.student().is_some() && self.panels.tab != Some(super::Tab::Analysis) {
                    self.student_buttons(ui);
                }
            });
            let mut sections: Vec<_> =
                SECTIONS.iter().map(|&(title, table, open)| (title.to_owned(), table.to_owned(), open)).collect();
            for name in ["Attractor", "Emitter"] {
                let count = self.simulation.settings().values.tables(&name.to_lowercase()).len();
                sections.splice(
                    1..1,
                    (1..=count).map(|number| {
                        (
                            format!("{name} {number}"),
                            format!("{}.{number}.", name.to_lowercase()),
                            name == "Emitter" && count == 1,
                        )
                    }),
                );
            }
            for (title, table, open) in sections {
                ui.separator();
                section(ui, &title, open, |ui| {
                    self.section_head(ui, &table);
                    let own = params.iter().filter(|param| param.key.starts_with(&table) && self.applies(param));
                    for param in own.cloned().collect::<Vec<_>>() {
                        self.setting(ui, &param);
                    }
                    if table == "rule." && self.simulation.get("rule.matrix").is_some() {
                        self.life_editor(ui);
                    }
                });
            }
        });
    }

    fn count_and_seed(&mut self, ui: &mut Ui, params: &[KeyInfo]) {
        let count = self.simulation.engine().state().count;
        let plenty = if self.gpu.is_software() { 1e5 } else { 1e7 };
        let most = self
            .home
            .number("particles.count")
            .max(plenty)
            .min(State::most(self.gpu.limits(), self.simulation.engine().state().layout) as f64);
        let help = "Adds and removes particles without a restart.";
        let param = KeyInfo::new("particles", KeyKind::Whole([0.0, most]), help);
        let setting = Setting {
            param: &param,
            value: Some(&count.into()),
            home: self.home.get("particles.count"),
            range: [100.0, most],
        };
        self.actions.extend(
            setting
                .show(ui)
                .and_then(|count| count.as_number())
                .map(|count| Action::Set(self.simulation.settings().recounted(count))),
        );
        params
            .iter()
            .filter(|param| param.key == "particles.pattern" && self.simulation.engine().setup().emitters.is_empty())
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|param| self.setting(ui, param));

        let Some(param) = params.iter().find(|param| param.key == "seed") else { return };
        widgets::row(ui, param, |ui, label| {
            let mut seed = self.simulation.settings().values.number("seed") as u32;
            if ui
                .add(egui::DragValue::new(&mut seed).speed(0.1).update_while_editing(false))
                .labelled_by(label)
                .changed()
            {
                self.actions.push(Action::set("seed", seed));
            }
            self.button(ui, "New seed", false, Action::NewSeed);
        });
    }

    /// What a section has besides its keys.
    fn section_head(&mut self, ui: &mut Ui, table: &str) {
        let values = &self.simulation.settings().values;
        match table {
            "driver." => {
                self.button(ui, "Wandering driver", values.number("driver.strength") != 0.0, Action::ToggleDriver)
            }
            "view." => self.button(ui, "Put the camera back", false, Action::HomeCamera),
            "grid." => match self.simulation.engine().lattice() {
                None => drop(ui.label("This rule sees no neighbours, so it has no grid.")),
                Some(lattice) => {
                    let axes = self.simulation.settings().axes();
                    let cells: Vec<_> = lattice.cells.to_array()[..axes].iter().map(u32::to_string).collect();
                    let mean = f64::from(lattice.count) / f64::from(lattice.total);
                    ui.label(format!("{} cells, with {mean:.2} particles each", cells.join(" × ")));
                    if axes == 2 {
                        self.button(ui, "Show the cells", values.flag("view.cells"), Action::Flip("view.cells"));
                    }
                }
            },
            _ => {}
        }
    }

    /// Whether a key means anything to this scene as it stands.
    fn applies(&self, param: &KeyInfo) -> bool {
        let setup = self.simulation.engine().setup();
        match &*param.key {
            "view.yaw" | "view.pitch" => setup.world.axes == 3,
            "view.tile" => setup.world.axes == 2 && setup.world.wraps(),
            "view.top_speed" => self.simulation.look().colour_by == render::ColourBy::Speed,
            "view.fade_in" => setup.rebirth.is_some(),
            "grid.cell" | "rebirth.neighbours" => setup.rule.radius().is_some(),
            "beside.weights" | "beside.form" => self.simulation.student().is_some(),
            _ => param.listed && !matches!(param.kind, KeyKind::Matrix(_) | KeyKind::Numbers(_) | KeyKind::Wholes(_)),
        }
    }

    fn setting(&mut self, ui: &mut Ui, param: &KeyInfo) {
        let engine = self.simulation.engine();
        let scale = match param.unit {
            Unit::Extent => self.home.numbers("world.size")[0],
            Unit::Gap => engine.spacing().into(),
            Unit::Plain | Unit::Count | Unit::Births => 1.0,
        };
        let chosen_cell =
            engine.lattice().filter(|_| param.key == "grid.cell").map(|_| f64::from(engine.cell()).into());
        let waiting = self.waiting_changes().iter().rfind(|(key, _)| *key == param.key).map(|(_, value)| value);
        let (value, home) = (
            waiting
                .or(self.simulation.get(&param.key))
                .or(engine.setup().rule.values.get(&param.key))
                .or(chosen_cell.as_ref()),
            self.home.get(&param.key),
        );
        let setting = Setting { param, value, home, range: widgets::range(param, scale, home) };
        let changed = setting.show(ui);
        self.actions.extend(changed.map(|value| Action::set(&param.key, value)));
    }
}

fn section(ui: &mut Ui, title: &str, open: bool, contents: impl FnOnce(&mut Ui)) {
    let header = CollapsingHeader::new(RichText::new(title).color(Color32::WHITE)).default_open(open);
    header.show_unindented(ui, contents);
}
