//! The `flockfield` program: the command line and the viewer. It uses only the library's public API.

#[cfg(feature = "cli")]
mod cli;
#[cfg(any(feature = "cli", feature = "viewer"))]
mod file_names;
#[cfg(all(feature = "player", target_family = "wasm"))]
mod player;
#[cfg(feature = "viewer")]
mod viewer;

// These two modules are compiled into both the library and the program, so that they can stay private.
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
#[path = "../../stack.rs"]
mod stack;
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
#[path = "../../text.rs"]
mod text;

use std::process::ExitCode;

fn main() -> ExitCode {
    // Outside a desktop session, Mesa's device selection layer prints errors about a missing Wayland socket. We choose
    // the device ourselves, so the layer can be turned off.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread exists yet.
        #[allow(unsafe_code)]
        unsafe {
            std::env::set_var("NODEVICE_SELECT", "1");
        }
    }
    run()
}

#[cfg(feature = "cli")]
fn run() -> ExitCode {
    cli::run(&Vec::from_iter(std::env::args_os())).into()
}

/// Without the command line, the program shows the gallery's first scene.
#[cfg(all(feature = "viewer", not(any(feature = "cli", target_family = "wasm"))))]
fn run() -> ExitCode {
    let startup = flockfield::Scene::built_in("boids").map(|scene| viewer::Startup::Scene(Box::new(scene), true));
    match startup.and_then(|startup| viewer::show(startup, Default::default(), || false)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// On a web page, the page's script starts the viewer or the player.
#[cfg(any(target_family = "wasm", not(any(feature = "cli", feature = "viewer"))))]
fn run() -> ExitCode {
    ExitCode::SUCCESS
}
