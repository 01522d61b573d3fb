//! What the user can ask for, and the keys that ask for it.

use std::path::PathBuf;

use egui::{Key, KeyboardShortcut, Modifiers};

use super::capture::Take;
use super::panels::Dialog;
use super::pointer::Tool;
use crate::scene::{Change, Scene};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Action {
    /// Changes keys; one that decides the opening restarts the run.
    Set(Vec<Change>),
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
    ToggleProfiler,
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
    vec![
        (command(Key::O), Action::Ask(Dialog::Open), "Open a scene"),
        (command(Key::S), Action::Ask(Dialog::Save), "Save the scene"),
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
        (plain(Key::M), Action::Choose(Tool::Move), "The mouse moves the camera"),
        (plain(Key::Z), Action::HomeCamera, "Put the camera back"),
        (plain(Key::D), Action::ToggleDriver, "Wandering driver"),
        (plain(Key::G), Action::Flip("view.cells"), "Grid overlay"),
        (plain(Key::S), Action::Screenshot, "Screenshot"),
        (plain(Key::V), Action::ToggleRecording, "Record a video, or stop"),
        (plain(Key::P), Action::ToggleProfiler, "Profiler"),
        (plain(Key::H), Action::TogglePanels, "Hide or show the panels"),
        (plain(Key::F), Action::ToggleFullScreen, "Full screen"),
        (plain(Key::K), Action::Ask(Dialog::Keys), "This list"),
        (plain(Key::Escape), Action::Back, "Close a dialog, or leave full screen"),
    ]
}
