//! What the user can ask for, and the keys that ask for it.

use std::path::PathBuf;

use egui::{Key, KeyboardShortcut, Modifiers};

use super::capture::Take;
use super::fitting::Fitted;
use super::panels::{Dialog, Tab};
use super::pointer::Tool;
use crate::scene::{Change, Scene};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Action {
    /// Changes keys; one that decides the opening restarts the run.
    Set(Vec<Change>),
    /// The same, but it can be undone.
    Edit(Vec<Change>),
    /// Keeps a key's value as it is, for undoing a drag that is about to change it.
    Remember(String),
    Undo,
    Redo,
    /// Presses the scene's button of this index.
    Press(usize),
    /// A link or a matrix from the clipboard.
    Paste(String),
    Share,
    /// Has the camera follow what is within a radius of a point, or nothing.
    Follow(Option<(glam::Vec3, f32)>),
    /// Searches this many candidates, or with none, stops.
    Discover(Option<usize>),
    ToggleLinks,
    TurnPalette,
    Show(Tab),
    TogglePause,
    Step,
    Reset,
    NewSeed,
    ScaleSpeed(f64),
    /// Moves this many places along the gallery.
    NextScene(isize),
    OpenBuiltIn(&'static str),
    Open(PathBuf),
    /// Goes over to a scene. With `true` it is another one, and with `false` this one from its opening.
    Begin(Box<Scene>, bool),
    /// Times a built-in scene, and then opens as much of it as fits this adapter.
    Fit(Box<Scene>),
    BeginFitted(Box<Fitted>),
    /// Opens the whole of a built-in scene that was reduced.
    UseFullScene,
    /// Goes on with this many particles, since frames are slow.
    Reduce(u32),
    CloseBanner,
    Save(PathBuf),
    Choose(Tool),
    /// Flips a key that is true or false.
    Flip(&'static str),
    ToggleDriver,
    HomeCamera,
    Screenshot,
    /// Stops a recording, or else asks how to start one.
    ToggleRecording,
    Record(Take),
    ExportTrace,
    Ask(Dialog),
    TogglePanels,
    ToggleFullScreen,
    /// Closes a dialog, or else leaves full screen.
    Back,
    Quit,
}

impl Action {
    pub(super) fn set(key: &str, value: impl Into<crate::Value>) -> Self {
        Self::Set(vec![(key.to_owned(), value.into())])
    }
}

/// Each shortcut, what it does, and its line in the list of keys. Those with Ctrl come first,
/// since egui lets a plain key match with other modifiers held.
pub(super) fn shortcuts() -> Vec<(KeyboardShortcut, Action, &'static str)> {
    let plain = |key| KeyboardShortcut::new(Modifiers::NONE, key);
    let command = |key| KeyboardShortcut::new(Modifiers::COMMAND, key);
    let digits = [Key::Num1, Key::Num2, Key::Num3, Key::Num4, Key::Num5, Key::Num6, Key::Num7, Key::Num8, Key::Num9];
    let buttons = digits
        .into_iter()
        .zip(0..)
        .map(|(key, index)| (plain(key), Action::Press(index), "The scene's buttons, 1 to 9"));
    let own = vec![
        (KeyboardShortcut::new(Modifiers::COMMAND | Modifiers::SHIFT, Key::Z), Action::Redo, "Redo"),
        (command(Key::Z), Action::Undo, "Undo a change to a matrix"),
        (command(Key::O), Action::Ask(Dialog::Open), "Open a scene"),
        (command(Key::S), Action::Ask(Dialog::Save), "Save"),
        (command(Key::Q), Action::Quit, "Quit"),
        (plain(Key::Space), Action::TogglePause, "Pause or play"),
        (plain(Key::Period), Action::Step, "One step"),
        (plain(Key::Backspace), Action::Reset, "Back to the opening"),
        (plain(Key::N), Action::NewSeed, "Restart from a new seed"),
        (plain(Key::OpenBracket), Action::ScaleSpeed(0.5), "Half the speed"),
        (plain(Key::CloseBracket), Action::ScaleSpeed(2.0), "Twice the speed"),
        (plain(Key::PageUp), Action::NextScene(-1), "Previous scene"),
        (plain(Key::PageDown), Action::NextScene(1), "Next scene"),
        (plain(Key::A), Action::Choose(Tool::Attract), "The mouse attracts"),
        (plain(Key::X), Action::Choose(Tool::Repel), "The mouse repels"),
        (plain(Key::B), Action::Choose(Tool::Add), "The mouse adds particles"),
        (plain(Key::E), Action::Choose(Tool::Erase), "The mouse erases"),
        (plain(Key::T), Action::Choose(Tool::Paint), "The mouse paints a type"),
        (plain(Key::W), Action::Choose(Tool::Follow), "A click picks what to follow"),
        (plain(Key::M), Action::Choose(Tool::Move), "The mouse moves the camera"),
        (plain(Key::Z), Action::HomeCamera, "Put the camera back"),
        (plain(Key::D), Action::ToggleDriver, "Wandering driver"),
        (plain(Key::G), Action::Flip("view.cells"), "Grid overlay"),
        (plain(Key::C), Action::ToggleLinks, "Connections"),
        (plain(Key::R), Action::TurnPalette, "New colours"),
        (plain(Key::L), Action::Share, "Copy a link to this scene"),
        (plain(Key::O), Action::Ask(Dialog::Discover), "Discover"),
        (plain(Key::S), Action::Screenshot, "Screenshot"),
        (plain(Key::V), Action::ToggleRecording, "Record a video, or stop"),
        (plain(Key::P), Action::Show(Tab::Profiler), "Profiler"),
        (plain(Key::I), Action::Show(Tab::Analysis), "Analysis"),
        (plain(Key::H), Action::TogglePanels, "Hide or show the panels"),
        (plain(Key::F), Action::ToggleFullScreen, "Full screen"),
        (plain(Key::K), Action::Ask(Dialog::Settings), "This list"),
        (plain(Key::Escape), Action::Back, "Close a dialog or an error, or leave full screen"),
    ];
    own.into_iter().chain(buttons).collect()
}
