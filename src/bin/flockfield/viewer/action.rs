//! The actions that the user can request, and their keyboard shortcuts.

use std::path::PathBuf;

use egui::{Key, KeyboardShortcut, Modifiers};

use super::capture::RecordingOptions;
use super::fitting::Fitted;
use super::panels::{Dialog, Tab};
use super::pointer::Tool;
use flockfield::scene::{Change, Scene};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Action {
    /// Changes scene keys. Changing a key that determines the initial state restarts the run.
    Set(Vec<Change>),
    /// Like `Set`, but it never joins the change before it in the undo history.
    Edit(Vec<Change>),
    /// Starts to listen for OSC, or stops.
    ToggleController,
    Undo,
    Redo,
    /// Presses the scene's button with this index.
    PressButton(usize),
    /// Opens a link, or sets a matrix, from the clipboard's text.
    Paste(String),
    Share,
    /// Makes the camera follow the particles within a radius of a point. `None` stops following.
    Follow(Option<(glam::Vec3, f32)>),
    /// Starts a search with this many candidates. `None` stops the search.
    Discover(Option<usize>),
    ToggleLinks,
    RotateHue,
    ToggleTab(Tab),
    TogglePause,
    #[cfg(target_family = "wasm")]
    SetPaused(bool),
    Step,
    Reset,
    NewSeed,
    ScaleSpeed(f64),
    /// Moves this many places along the gallery.
    NextScene(isize),
    OpenBuiltIn(&'static str),
    Open(PathBuf),
    /// Starts a scene. The flag is `true` for a different scene, and `false` for a restart of the current one.
    Begin(Box<Scene>, bool),
    /// Times a built-in scene, and then opens it with as many particles as this adapter can show.
    Fit(Box<Scene>),
    /// Starts a scene whose timing has finished.
    BeginFitted(Box<Fitted>),
    /// Opens the full-size version of a built-in scene that was scaled down.
    UseFullScene,
    /// Continues with this many particles, because frames are slow.
    Reduce(u32),
    CloseBanner,
    Save(PathBuf),
    SelectTool(Tool),
    /// Toggles a boolean scene key.
    ToggleKey(&'static str),
    ToggleDriver,
    ResetCamera,
    Screenshot,
    /// Stops the recording if there is one, and otherwise opens the Record dialog.
    ToggleRecording,
    Record(RecordingOptions),
    ExportTrace,
    ToggleDialog(Dialog),
    TogglePanels,
    ToggleFullScreen,
    /// Handles Escape: closes a dialog, dismisses a persistent error, stops following, or leaves full screen.
    Back,
    Quit,
}

impl Action {
    pub(super) fn set(key: &str, value: impl Into<flockfield::Value>) -> Self {
        Self::Set(vec![(key.to_owned(), value.into())])
    }
}

/// Lists each shortcut with its action and its help text.
///
/// Shortcuts with Ctrl come first, because egui also matches a plain key while modifiers are held.
pub(super) fn shortcuts() -> Vec<(KeyboardShortcut, Action, &'static str)> {
    let plain = |key| KeyboardShortcut::new(Modifiers::NONE, key);
    let command = |key| KeyboardShortcut::new(Modifiers::COMMAND, key);
    let four_digits =
        [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6, Key::Num7, Key::Num8, Key::Num9];
    let buttons = four_digits
        .into_iter()
        .zip(0..)
        .map(|(key, index)| (plain(key), Action::PressButton(index), "The scene's buttons, 1 to 9"));
    let fixed = vec![
        (KeyboardShortcut::new(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z), Action::Redo, "Redo"),
        (command(Key::Z), Action::Undo, "Undo"),
        (command(Key::O), Action::ToggleDialog(Dialog::Open), "Open a scene"),
        (command(Key::S), Action::ToggleDialog(Dialog::Save), "Save"),
        (command(Key::Q), Action::Quit, "Quit"),
        (plain(Key::Space), Action::TogglePause, "Pause or play"),
        (plain(Key::Period), Action::Step, "One step"),
        (plain(Key::Backspace), Action::Reset, "Restart from the initial state"),
        (plain(Key::N), Action::NewSeed, "Restart from a new seed"),
        (plain(Key::OpenBracket), Action::ScaleSpeed(0.5), "Half the speed"),
        (plain(Key::CloseBracket), Action::ScaleSpeed(2.0), "Twice the speed"),
        (plain(Key::PageUp), Action::NextScene(-1), "Previous scene"),
        (plain(Key::PageDown), Action::NextScene(1), "Next scene"),
        (plain(Key::A), Action::SelectTool(Tool::Attract), "The mouse attracts"),
        (plain(Key::X), Action::SelectTool(Tool::Repel), "The mouse repels"),
        (plain(Key::B), Action::SelectTool(Tool::Add), "The mouse adds particles"),
        (plain(Key::E), Action::SelectTool(Tool::Erase), "The mouse erases"),
        (plain(Key::T), Action::SelectTool(Tool::Paint), "The mouse paints a type"),
        (plain(Key::W), Action::SelectTool(Tool::Follow), "A click picks what to follow"),
        (plain(Key::M), Action::SelectTool(Tool::Move), "The mouse moves the camera"),
        (plain(Key::Z), Action::ResetCamera, "Put the camera back"),
        (plain(Key::D), Action::ToggleDriver, "Wandering driver"),
        (plain(Key::G), Action::ToggleKey("view.cells"), "Grid overlay"),
        (plain(Key::C), Action::ToggleLinks, "Connections"),
        (plain(Key::R), Action::RotateHue, "New colours"),
        (plain(Key::L), Action::Share, "Copy a link to this scene"),
        (plain(Key::O), Action::ToggleDialog(Dialog::Discover), "Discover"),
        (plain(Key::S), Action::Screenshot, "Screenshot"),
        (plain(Key::V), Action::ToggleRecording, "Record a video, or stop"),
        (plain(Key::P), Action::ToggleTab(Tab::Profiler), "Profiler"),
        (plain(Key::I), Action::ToggleTab(Tab::Analysis), "Analysis"),
        (plain(Key::H), Action::TogglePanels, "Hide or show the panels"),
        (plain(Key::F), Action::ToggleFullScreen, "Full screen"),
        (plain(Key::K), Action::ToggleDialog(Dialog::Shortcuts), "This list"),
        (plain(Key::Escape), Action::Back, "Close a dialog or an error, or leave full screen"),
    ];
    fixed.into_iter().chain(buttons).collect()
}
