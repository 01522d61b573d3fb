//! A widget for each kind of key.

use egui::{Align, Color32, ComboBox, DragValue, Id, Label, Layout, Sense, Slider, SliderClamping, TextEdit, Ui, vec2};

use crate::render::{Palette, Reading};
use crate::settings::{self, KeyInfo, KeyKind, Value};
use crate::text;

const LABEL_WIDTH: f32 = 132.0;
const NUMBER_WIDTH: f32 = 72.0;

/// One key, as it stands.
pub(super) struct Setting<'a> {
    pub(super) param: &'a KeyInfo,
    pub(super) value: Option<&'a Value>,
    /// What it was when the scene was opened.
    pub(super) home: Option<&'a Value>,
    /// A slider's two ends. Values beyond them can be typed.
    pub(super) range: [f64; 2],
}

/// The useful part of a key's range, grown if the scene is on another scale.
pub(super) fn range(param: &KeyInfo, scale: f64, home: Option<&Value>) -> [f64; 2] {
    let (KeyKind::Number(limits) | KeyKind::Whole(limits) | KeyKind::Matrix(limits) | KeyKind::Point(limits)) =
        param.kind
    else {
        return [0.0, 1.0];
    };
    let [low, high] = param.useful.map_or(limits, |useful| useful.map(|end| end * scale));
    let ends = match home.and_then(Value::as_number).filter(|home| home.is_finite()) {
        Some(home) if home > high => [low * home / high, 3.0 * home],
        Some(home) if home < low && home > 0.0 => [home / 4.0, high * home / low],
        Some(home) if home < low => [3.0 * home, high],
        _ => [low, high],
    };
    ends.map(|end| end.clamp(limits[0], limits[1]))
}

/// A key's name with its help as a tooltip, then `contents`. Gives the name's response.
pub(super) fn row(ui: &mut Ui, param: &KeyInfo, contents: impl FnOnce(&mut Ui, Id)) -> egui::Response {
    let row = ui.horizontal(|ui| {
        let label = ui.allocate_ui_with_layout(vec2(LABEL_WIDTH, 20.0), Layout::left_to_right(Align::Center), |ui| {
            ui.set_min_width(LABEL_WIDTH);
            ui.add(
                Label::new(param.name().replace('_', " "))
                    .truncate()
                    .show_tooltip_when_elided(false)
                    .sense(Sense::CLICK),
            )
        });
        contents(ui, label.inner.id);
        label.inner
    });
    row.inner.on_hover_ui(|ui| {
        ui.label(&*param.help);
        ui.weak(&*param.key);
    })
}

impl Setting<'_> {
    /// Gives the new value, if the user changed it. A double click on the name restores the scene's.
    pub(super) fn show(&self, ui: &mut Ui) -> Option<Value> {
        let blank = matches!(self.param.kind, KeyKind::Text | KeyKind::Path).then(|| "".into());
        let (value, mut changed) = (self.value.or(blank.as_ref())?, None);
        let label = row(ui, self.param, |ui, label| changed = self.editor(ui, label, value));

        changed.or(self.home.filter(|_| label.double_clicked()).cloned()).filter(|new| new != value)
    }

    /// Text takes effect as it is typed, and a name when it is left.
    fn text_editor(&self, ui: &mut Ui, label: Id, current: &str) -> Option<Value> {
        let (id, is_name) = (Id::unique(("typed", &self.param.key)), self.param.kind != KeyKind::Text);
        let mut text = ui.data_mut(|data| data.remove_temp::<String>(id)).unwrap_or_else(|| current.to_owned());
        let field =
            if is_name { TextEdit::singleline(&mut text) } else { TextEdit::multiline(&mut text).desired_rows(1) };
        let field =
            ui.add(field.id(id).desired_width(f32::INFINITY)).labelled_by(label).on_hover_text(&*self.param.help);
        if field.has_focus() {
            ui.data_mut(|data| data.insert_temp(id, text.clone()));
        }
        let entered = if is_name { field.lost_focus() } else { field.changed() };
        let is_optional = self.param.default.is_some() || self.home == Some(&"".into());
        (entered && (is_optional || !text.trim().is_empty())).then(|| text.as_str().into())
    }

    fn editor(&self, ui: &mut Ui, label: Id, value: &Value) -> Option<Value> {
        let help = &*self.param.help;
        match &self.param.kind {
            KeyKind::Number(_) | KeyKind::Whole(_) => {
                let (mut number, whole) = (value.as_number()?, matches!(self.param.kind, KeyKind::Whole(_)));
                let [low, high] = self.range;
                ui.spacing_mut().interact_size.x = NUMBER_WIDTH;
                ui.spacing_mut().slider_width = ui.available_width() - NUMBER_WIDTH - 2.0 * ui.spacing().item_spacing.x;
                let slider = Slider::new(&mut number, low..=high)
                    .logarithmic(low > 0.0 && high / low >= 12.0 && high > 12.0 * f64::from(whole))
                    .clamping(SliderClamping::Never)
                    .update_while_editing(false)
                    .custom_formatter(|number, _| if whole { text::grouped(number as u64) } else { digits(number) })
                    .custom_parser(|text| text.replace([if whole { ',' } else { ' ' }], "").trim().parse().ok());
                let moved = ui.add(slider).labelled_by(label).on_hover_text(help).changed();
                moved.then(|| if whole { number.round() } else { number }.into())
            }
            KeyKind::Point(limits) | KeyKind::Range(limits) => {
                let (mut numbers, is_range) = (value.numbers(), matches!(self.param.kind, KeyKind::Range(_)));
                if is_range {
                    numbers.resize(2, numbers[0]);
                }
                let speed = Some(numbers.iter().fold(0_f64, |most, number| most.max(number.abs())))
                    .filter(|&most| most > 0.0)
                    .unwrap_or(1.0)
                    / 200.0;
                let mut drag = |number: &mut f64| {
                    let drag =
                        DragValue::new(number).speed(speed).range(limits[0]..=limits[1]).update_while_editing(false);
                    ui.add(drag.custom_formatter(|number, _| digits(number)))
                        .labelled_by(label)
                        .on_hover_text(help)
                        .changed()
                };
                let changed = numbers.iter_mut().map(&mut drag).filter(|&changed| changed).count() > 0;
                if is_range {
                    numbers.sort_by(f64::total_cmp);
                }
                changed.then(|| numbers.into())
            }
            KeyKind::Choice(names) | KeyKind::Palette(names) => {
                let (current, mut chosen) = (value.as_text().unwrap_or("custom"), None);
                let is_palette = matches!(self.param.kind, KeyKind::Palette(_));
                let list =
                    ComboBox::from_id_salt(&self.param.key).selected_text(current).width(100.0).show_ui(ui, |ui| {
                        for &name in names {
                            ui.horizontal(|ui| {
                                if is_palette {
                                    swatch(ui, &name.into());
                                }
                                if ui.selectable_label(name == current, name).clicked() {
                                    chosen = Some(name.into());
                                }
                            });
                        }
                    });
                list.response.labelled_by(label).on_hover_text(help);
                if is_palette {
                    swatch(ui, value);
                }
                chosen
            }
            KeyKind::Flag => {
                let mut flag = *value == Value::Flag(true);
                ui.add(egui::Checkbox::without_text(&mut flag))
                    .labelled_by(label)
                    .on_hover_text(help)
                    .changed()
                    .then(|| flag.into())
            }
            KeyKind::Colour => {
                let mut rgb = settings::colour(value)?;
                let picked = ui.color_edit_button_srgb(&mut rgb).labelled_by(label).on_hover_text(help).changed();
                self.text_editor(ui, label, value.as_text()?).or(picked.then(|| Value::colour(rgb)))
            }
            // These have an editor of their own.
            KeyKind::Matrix(_) | KeyKind::Numbers(_) | KeyKind::Wholes(_) => None,
            KeyKind::Text | KeyKind::Path | KeyKind::Font => self.text_editor(ui, label, value.as_text()?),
        }
    }
}

/// Four significant digits.
pub(super) fn digits(number: f64) -> String {
    Value::Number(format!("{number:.3e}").parse().unwrap_or(number)).to_string()
}

pub(super) fn colour(palette: &Palette, reading: Reading, index: usize) -> Color32 {
    let [red, green, blue] = palette.entry(reading, index).to_array().map(|share| (255.0 * share).round() as u8);
    Color32::from_rgb(red, green, blue)
}

fn swatch(ui: &mut Ui, palette: &Value) {
    let (area, _) = ui.allocate_exact_size(vec2(64.0, 12.0), Sense::hover());
    let (palette, mut mesh) = (Palette::new(Some(palette)), egui::Mesh::default());
    for band in 0..16_u8 {
        let band_area =
            egui::Rect::from_min_size(area.min + vec2(4.0 * f32::from(band), 0.0), vec2(4.0, area.height()));
        mesh.add_colored_rect(band_area, colour(&palette, Reading::Ramp, 17 * usize::from(band)));
    }
    ui.painter().add(mesh);
}
