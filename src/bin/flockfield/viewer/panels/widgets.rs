//! A widget for each kind of key.

use egui::{Align, Color32, ComboBox, DragValue, Id, Label, Layout, Sense, Slider, SliderClamping, TextEdit, Ui, vec2};

use crate::text;
use flockfield::keys::{KeyInfo, KeyKind, Value};
use flockfield::render::Palette;
use flockfield::settings::PaletteChoice;

const LABEL_WIDTH: f32 = 132.0;
const NUMBER_WIDTH: f32 = 72.0;

/// One scene key with its current value, ready to be shown as a control.
pub(super) struct Setting<'a> {
    pub(super) info: &'a KeyInfo,
    pub(super) value: Option<&'a Value>,
    /// The value when the scene was opened.
    pub(super) original: Option<&'a Value>,
    /// A slider's two ends. Values beyond them can be typed.
    pub(super) range: [f64; 2],
}

/// Returns a slider's range: the key's useful range times `scale`, adjusted to include the scene's original value.
pub(super) fn range(info: &KeyInfo, scale: f64, original: Option<&Value>) -> [f64; 2] {
    let (KeyKind::Number(limits) | KeyKind::Whole(limits) | KeyKind::Matrix(limits) | KeyKind::Point(limits)) =
        info.kind
    else {
        return [0.0, 1.0];
    };
    let [low, high] = info.slider_range.map_or(limits, |useful| useful.map(|end| end * scale));
    let ends = match original.and_then(Value::as_number).filter(|original| original.is_finite()) {
        Some(original) if original > high => [low * original / high, 3.0 * original],
        Some(original) if original < low && original > 0.0 => [original / 4.0, high * original / low],
        Some(original) if original < low => [3.0 * original, high],
        _ => [low, high],
    };
    ends.map(|end| end.clamp(limits[0], limits[1]))
}

/// Shows a key's name, with its help as a tooltip, and then `contents`. Returns the response of the name's label.
pub(super) fn row(ui: &mut Ui, info: &KeyInfo, contents: impl FnOnce(&mut Ui, Id)) -> egui::Response {
    let row = ui.horizontal(|ui| {
        let label = ui.allocate_ui_with_layout(vec2(LABEL_WIDTH, 20.0), Layout::left_to_right(Align::Center), |ui| {
            ui.set_min_width(LABEL_WIDTH);
            let label = Label::new(info.name().replace('_', " ")).truncate().show_tooltip_when_elided(false);
            ui.add(label.sense(Sense::CLICK))
        });
        contents(ui, label.inner.id);
        label.inner
    });
    row.inner.on_hover_ui(|ui| {
        ui.label(&*info.help);
        ui.weak(&*info.key);
    })
}

impl Setting<'_> {
    /// Shows the control, and returns the new value if the user changed it. A double click on the name restores the
    /// original value.
    pub(super) fn show(&self, ui: &mut Ui) -> Option<Value> {
        let blank = matches!(self.info.kind, KeyKind::Text | KeyKind::Path).then(|| "".into());
        let value = self.value.or(blank.as_ref())?;
        let mut changed = None;
        let label = row(ui, self.info, |ui, label| changed = self.editor(ui, label, value));
        let restored = self.original.filter(|_| label.double_clicked()).cloned();
        changed.or(restored).filter(|new| new != value)
    }

    /// Shows a text field. Free text takes effect as it is typed. A path, a font or a colour takes effect when the
    /// field loses the focus.
    fn text_editor(&self, ui: &mut Ui, label: Id, current: &str) -> Option<Value> {
        let id = Id::unique(("typed", &self.info.key));
        let is_single_line = self.info.kind != KeyKind::Text;
        let mut text = ui.data_mut(|data| data.remove_temp::<String>(id)).unwrap_or_else(|| current.to_owned());
        let field = if is_single_line {
            TextEdit::singleline(&mut text)
        } else {
            TextEdit::multiline(&mut text).desired_rows(1)
        };
        let field =
            ui.add(field.id(id).desired_width(f32::INFINITY)).labelled_by(label).on_hover_text(&*self.info.help);
        if field.has_focus() {
            ui.data_mut(|data| data.insert_temp(id, text.clone()));
        }
        let entered = if is_single_line { field.lost_focus() } else { field.changed() };
        let is_optional = self.info.kind == KeyKind::Font || self.original == Some(&"".into());
        (entered && (is_optional || !text.trim().is_empty())).then(|| text.as_str().into())
    }

    fn editor(&self, ui: &mut Ui, label: Id, value: &Value) -> Option<Value> {
        let help = &*self.info.help;
        match &self.info.kind {
            KeyKind::Number(_) | KeyKind::Whole(_) => {
                let mut number = value.as_number()?;
                let whole = matches!(self.info.kind, KeyKind::Whole(_));
                let [low, high] = self.range;
                ui.spacing_mut().interact_size.x = NUMBER_WIDTH;
                ui.spacing_mut().slider_width = ui.available_width() - NUMBER_WIDTH - 2.0 * ui.spacing().item_spacing.x;
                let slider = Slider::new(&mut number, low..=high)
                    .logarithmic(low > 0.0 && high / low >= 12.0 && high > 12.0 * f64::from(whole))
                    .clamping(SliderClamping::Never)
                    .update_while_editing(false)
                    .custom_formatter(
                        |number, _| if whole { text::grouped(number as u64) } else { four_digits(number) },
                    )
                    .custom_parser(|text| text.replace([if whole { ',' } else { ' ' }], "").trim().parse().ok());
                let moved = ui.add(slider).labelled_by(label).on_hover_text(help).changed();
                moved.then(|| if whole { number.round() } else { number }.into())
            }
            KeyKind::Point(limits) | KeyKind::Range(limits) => {
                let mut numbers = value.numbers();
                let is_range = matches!(self.info.kind, KeyKind::Range(_));
                if is_range {
                    numbers.resize(2, numbers[0]);
                }
                let largest = numbers.iter().fold(0_f64, |largest, number| largest.max(number.abs()));
                let speed = if largest > 0.0 { largest } else { 1.0 } / 200.0;
                let mut drag = |number: &mut f64| {
                    let drag =
                        DragValue::new(number).speed(speed).range(limits[0]..=limits[1]).update_while_editing(false);
                    ui.add(drag.custom_formatter(|number, _| four_digits(number)))
                        .labelled_by(label)
                        .on_hover_text(help)
                        .changed()
                };
                let mut changed = false;
                for number in &mut numbers {
                    changed |= drag(number);
                }
                if is_range {
                    numbers.sort_by(f64::total_cmp);
                }
                changed.then(|| numbers.into())
            }
            KeyKind::Choice(names) | KeyKind::Palette(names) => {
                let current = value.as_text().unwrap_or("custom");
                let mut chosen = None;
                let is_palette = matches!(self.info.kind, KeyKind::Palette(_));
                let list =
                    ComboBox::from_id_salt(&self.info.key).selected_text(current).width(100.0).show_ui(ui, |ui| {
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
                let checkbox = ui.add(egui::Checkbox::without_text(&mut flag)).labelled_by(label).on_hover_text(help);
                checkbox.changed().then(|| flag.into())
            }
            KeyKind::Colour => {
                let mut rgb = value.as_colour()?;
                let picked = ui.color_edit_button_srgb(&mut rgb).labelled_by(label).on_hover_text(help).changed();
                self.text_editor(ui, label, value.as_text()?).or(picked.then(|| Value::colour(rgb)))
            }
            KeyKind::Text | KeyKind::Path | KeyKind::Font => self.text_editor(ui, label, value.as_text()?),
            // Matrices and lists have an editor of their own.
            _ => None,
        }
    }
}

/// Formats a number with four significant digits.
pub(super) fn four_digits(number: f64) -> String {
    Value::Number(format!("{number:.3e}").parse().unwrap_or(number)).to_string()
}

pub(super) fn colour([red, green, blue]: [u8; 3]) -> Color32 {
    Color32::from_rgb(red, green, blue)
}

/// Draws a preview of a palette as a strip of colours.
fn swatch(ui: &mut Ui, palette: &Value) {
    let (area, _) = ui.allocate_exact_size(vec2(64.0, 12.0), Sense::hover());
    let Some(palette) = PaletteChoice::from_value(palette).map(|choice| Palette::new(&choice)) else { return };
    let mut mesh = egui::Mesh::default();
    for band in 0..16_u8 {
        let band_area =
            egui::Rect::from_min_size(area.min + vec2(4.0 * f32::from(band), 0.0), vec2(4.0, area.height()));
        mesh.add_colored_rect(band_area, colour(palette.ramp_colour(f32::from(band) / 15.0)));
    }
    ui.painter().add(mesh);
}
