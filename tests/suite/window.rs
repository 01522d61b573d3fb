//! Tests of the real window. Each starts its own X server, and sends input with xdotool.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use flockfield::Scene;

use crate::common::{ChildGuard, Folder, example, wait_for};

/// Starts an X server, and returns it with the name of its display.
fn x_server() -> (ChildGuard, String) {
    let mut xvfb = Command::new("Xvfb");
    // Without `-noreset`, the server resets whenever xdotool exits, and drops a program that is still connecting.
    xvfb.args("-displayfd 1 -screen 0 1440x900x24 -nolisten tcp -noreset".split(' ')).stdout(Stdio::piped());
    let mut server = ChildGuard(xvfb.spawn().unwrap());
    let display = format!(":{}", BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap());
    (server, display)
}

#[test]
fn the_window_starts_takes_input_recovers_from_a_lost_device_resizes_and_closes() {
    let (_server, display) = x_server();
    let xdotool = |arguments: &str| {
        let output = Command::new("xdotool").args(arguments.split(' ')).env("DISPLAY", &display).output().unwrap();
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };

    let folder = Folder::with_files(&[(
        "small.toml",
        "world.size = [0.8, 0.45]\nparticles.count = 300\nmotion.min_speed = 0.1",
    )]);
    let mut command = folder.command("small.toml");
    command.env("FLOCKFIELD_LOSE_DEVICE", "2");
    let mut viewer = ChildGuard(
        command.env("DISPLAY", &display).env_remove("WAYLAND_DISPLAY").stderr(Stdio::piped()).spawn().unwrap(),
    );
    let window = wait_for(|| {
        if let Some(status) = viewer.0.try_wait().unwrap() {
            panic!("{status}: {}", std::io::read_to_string(viewer.0.stderr.take().unwrap()).unwrap());
        }
        Some(xdotool("search --name small...flockfield")).filter(|id| !id.is_empty())
    });
    xdotool(&format!("windowsize {window} 800 450 windowfocus --sync {window}"));
    // The title shows when the pause key has been handled. All earlier input has then been handled too.
    let mut paused = false;
    let mut toggle_pause = || {
        paused ^= true;
        xdotool("key space");
        wait_for(|| (xdotool(&format!("getwindowname {window}")).contains("(paused)") == paused).then_some(()));
    };
    let screenshot = |name: &str| {
        xdotool("key s");
        let bytes = wait_for(|| std::fs::read(folder.path(name)).ok());
        let info = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap().info().size();
        (info, Scene::open(folder.path(name)).unwrap())
    };

    // The device is lost at the second step, so the rest of the test runs on its replacement.
    std::thread::sleep(std::time::Duration::from_secs(3));
    toggle_pause();
    xdotool(&format!("mousemove --window {window} 600 250 click --repeat 3 4"));
    toggle_pause();
    let (size, zoomed) = screenshot("small-1.png");
    // The picture fills the area that the panels leave free.
    assert!(size.0 == 800 - 352);
    assert!(zoomed.get("view.zoom").unwrap().as_number().unwrap() > 1.0);

    for gesture in ["mousedown 3", "mousemove_relative -- -60 40", "mousemove_relative -- -20 20", "mouseup 3", "key g"]
    {
        xdotool(gesture);
        toggle_pause();
    }
    xdotool(&format!("windowsize --sync {window} 1 1"));
    toggle_pause();
    assert_eq!(screenshot("small-2.png").0, (1, 1));
    xdotool(&format!("windowsize --sync {window} 800 450"));
    toggle_pause();
    let (size, panned) = screenshot("small-3.png");
    assert!(size.0 == 800 - 352);
    assert!(panned.get("view.centre") != zoomed.get("view.centre"));
    assert_eq!(panned.get("view.cells"), Some(&true.into()));

    xdotool("key ctrl+q");
    assert!(wait_for(|| viewer.0.try_wait().unwrap()).success());
    assert_eq!(std::io::read_to_string(viewer.0.stderr.take().unwrap()).unwrap(), "");
}

#[test]
fn with_no_display_it_points_to_the_headless_command() {
    let folder = Folder::empty();
    let output = folder.command("").env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").output().unwrap();
    assert!(output.status.code() == Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("flockfield run SCENE --png"));
}

#[test]
fn the_example_draws_in_a_window_of_its_own() {
    let (_server, display) = x_server();
    let output = example("window").arg("10").env("DISPLAY", display).env_remove("WAYLAND_DISPLAY").output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{output:?}");
    assert!(stdout.ends_with("steps were drawn\n"), "{output:?}");
    assert!(!stdout.starts_with('0'), "{output:?}");
}
