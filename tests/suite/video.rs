//! Writes pictures and videos through the command line, and reads them back with ffmpeg.

use std::process::Command;

use crate::common::Folder;

/// One large particle that stays still, while a cue slides the camera a quarter of the world along.
const TITLE: &str = "world.size = [1, 1]\nparticles.from = 'one.csv'\nrule.kind = 'none'
    view = { blend = 'ink', size = 30, palette = ['#e8431f'], background = '#204060' }
    cue = [{ step = 0, over = 12, ease = 'linear', set.view.centre = [0.75, 0.5] }]";

fn title_folder() -> Folder {
    Folder::with_files(&[("title.toml", TITLE), ("one.csv", "x,y\n0.5,0.5")])
}

/// Decodes every frame of a video as RGBA.
fn decode_frames(folder: &Folder, name: &str, [width, height]: [usize; 2]) -> Vec<Vec<[u8; 4]>> {
    let mut ffmpeg = Command::new("ffmpeg");
    // Only this decoder reads WebM's alpha.
    ffmpeg
        .args(if name.ends_with("webm") { &["-c:v", "libvpx-vp9"][..] } else { &[] })
        .arg("-i")
        .arg(folder.path(name));
    // The input and the output both get one frame a second, so that no frame is dropped or repeated in any version of ffmpeg.
    let output = ffmpeg
        .args(
            "-vf settb=1,setpts=N -r 1 -sws_flags accurate_rnd+full_chroma_int -f rawvideo -pix_fmt rgba -".split(' '),
        )
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("{width}x{height}")));
    output.stdout.chunks(4 * width * height).map(|frame| frame.as_chunks().0.to_vec()).collect()
}

#[track_caller]
fn assert_near(found: [u8; 4], expected: [u8; 4], tolerance: u8) {
    assert!(found.iter().zip(expected).all(|(a, b)| a.abs_diff(b) <= tolerance), "{found:?} is not {expected:?}");
}

#[test]
fn every_format_has_a_frame_for_each_k_steps_in_the_right_colours_at_any_size() {
    let folder = title_folder();
    for (name, tolerance) in [("a.mp4", 4), ("a.webm", 4), ("a.mov", 2), ("a.gif", 1), ("a%02d.png", 0)] {
        for [width, height] in [[96, 96], [97, 95]] {
            folder.run(&format!("run title.toml --steps 12 --every 3 --size {width}x{height} --video {name}"));
            let [width, height] = [width, height].map(|side| if name == "a.mp4" { side & !1 } else { side });
            let frames = decode_frames(&folder, name, [width, height]);
            assert_eq!(frames.len(), 4, "{name}");
            for (frame, x) in frames.iter().zip([42, 36, 30, 24]) {
                assert_near(frame[48 * width + x], [0xe8, 0x43, 0x1f, 255], tolerance);
                assert_near(frame[48 * width + x + 24], [0x20, 0x40, 0x60, 255], tolerance);
            }
        }
    }
}

#[test]
fn prores_webm_and_png_keep_alpha_and_the_others_refuse_it() {
    let folder = title_folder();
    let run = "run title.toml --steps 1 --size 96x96 --set view.transparent=true --video";
    for name in ["a.mov", "a.webm", "a%d.png"] {
        folder.run(&format!("{run} {name}"));
        let frame = &decode_frames(&folder, name, [96, 96])[0];
        assert_near(frame[48 * 96 + 46], [0xe8, 0x43, 0x1f, 255], 4);
        assert!(frame[0][3] <= 1, "{name}");
    }
    folder.assert_fails(&format!("{run} a.mp4"), 2, "has no alpha");
}

#[test]
fn a_video_is_tagged_as_srgb() {
    let folder = title_folder();
    for name in ["a.mp4", "a.webm", "a.mov"] {
        folder.run(&format!("run title.toml --steps 2 --size 32x32 --video {name}"));
        let described = description(&folder, name);
        assert!(described.contains("bt709/bt709/iec61966-2-1"), "{name}: {described}");
    }
}

#[test]
fn the_frame_rate_is_kept() {
    let folder = title_folder();
    for name in ["a.mp4", "a.gif"] {
        folder.run(&format!("run title.toml --steps 48 --size 32x32 --fps 24 --video {name}"));
        assert!(description(&folder, name).contains("Duration: 00:00:02.00"), "{name}");
    }
    folder.assert_fails("run title.toml --fps 60 --video b.gif", 2, "at most 50 frames a second");
    folder.assert_fails("run title.toml --video b.avi", 2, "a video must end in");
}

/// What ffmpeg says about a file.
fn description(folder: &Folder, name: &str) -> String {
    String::from_utf8_lossy(&Command::new("ffmpeg").arg("-i").arg(folder.path(name)).output().unwrap().stderr)
        .into_owned()
}

#[test]
fn an_mp4_of_odd_size_loses_a_pixel_and_has_the_pixel_format_that_all_players_take() {
    let folder = Folder::empty().copy_from_repo(&["tests/inputs/odd-size-mp4/scene.toml"]);
    for (asked, written) in [("213x121", "212x120"), ("1x6", "2x6")] {
        folder.run(&format!("run scene.toml --steps 4 --size {asked} --video a.mp4 --png a.png"));
        let video = description(&folder, "a.mp4");
        assert!(video.contains("yuv420p(tv") && video.contains(written), "{video}");
        assert!(description(&folder, "a.png").contains(asked));
    }
}

#[test]
fn a_gif_plays_as_fast_as_an_mp4_unless_its_rate_is_given() {
    let folder = Folder::empty().copy_from_repo(&["tests/inputs/gif-half-speed/scene.toml"]);
    for (flags, frames, hundredths) in [("--tracks-out t.npy", 45, 150), ("--every 1", 90, 300), ("--fps 50", 90, 180)]
    {
        folder.run(&format!("run scene.toml --steps 90 --size 16x16 --video a.gif {flags}"));
        let bytes = folder.read("a.gif");
        let delays: Vec<_> =
            gif::Decoder::new(&bytes[..]).unwrap().into_iter().map(|frame| frame.unwrap().delay).collect();
        assert_eq!((delays.len(), delays.iter().sum::<u16>()), (frames, hundredths), "{flags}");
        assert!(delays.iter().all(|&delay| delay >= 2));
    }
    assert!(String::from_utf8_lossy(&folder.read("t.npy")).contains("(91, 200, 2"));
}

#[test]
fn a_transparent_webm_has_no_dark_edges() {
    let folder = Folder::empty().copy_from_repo(&["tests/inputs/webm-alpha-dark-edges/scene.toml"]);
    folder.run("run scene.toml --steps 6 --size 320x180 --video a.webm --png a.png");
    let [video, picture] = ["a.webm", "a.png"].map(|name| decode_frames(&folder, name, [320, 180]).pop().unwrap());
    let opacity: f64 = picture.iter().map(|pixel| f64::from(pixel[3])).sum();
    for channel in 0..3 {
        let error: f64 =
            video.iter().zip(&picture).map(|(a, b)| f64::from(a[channel].abs_diff(b[channel])) * f64::from(b[3])).sum();
        assert!(error / opacity < 4.0, "channel {channel}: {}", error / opacity);
    }
}

#[test]
fn without_ffmpeg_it_says_what_to_install_before_any_work() {
    let folder = title_folder();
    let output =
        folder.command("run title.toml --steps 1e9 --size 32x32 --video a.mp4").env("PATH", "").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("a.mp4: this format needs ffmpeg"));
    assert_eq!(folder.file_names(), ["one.csv", "title.toml"]);
}

#[test]
fn a_png_opens_as_a_scene_that_draws_the_same_picture() {
    let folder = Folder::with_files(&[("text.png", "not a picture")]);
    let run = "--steps 15 --size 120x80 --png";
    folder.run(&format!("run life --set particles.count=900 --set world.size=0.5,0.3 {run} first.png"));
    folder.run(&format!("run first.png {run} second.png"));
    assert!(folder.read("first.png") == folder.read("second.png"));
    std::fs::write(folder.path("cut.png"), &folder.read("first.png")[..2000]).unwrap();
    folder.assert_fails("run cut.png", 2, "cut.png: this PNG is damaged");
    folder.assert_fails("run text.png", 2, "text.png: this is not a readable PNG");
}

#[test]
fn the_frame_benchmark_times_the_render_pass() {
    let report = Folder::empty().run_json("bench frame --particles 300 --steps 1");
    assert!(report["passes_ms"]["render"].as_f64().unwrap() > 0.0, "{report}");
}

#[test]
#[cfg(feature = "viewer")]
fn the_viewer_is_recorded_with_its_panels_and_no_display() {
    let folder = title_folder();
    let mut command = folder.command("record-viewer title.toml --frames 4 --every 2 --size 800x450 -o a%d.png --json");
    let output = command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(report["frames"] == 4, "{report}");
    assert!(report["frame_ms"]["median"].as_f64().unwrap() > 0.0, "{report}");
    let frames = decode_frames(&folder, "a%d.png", [800, 450]);
    assert_eq!(frames.len(), 2);
    // The left edge shows a panel, and the right edge shows the scene's background.
    assert_near(frames[1][300 * 800 + 3], [13, 15, 23, 255], 0);
    assert_near(frames[1][300 * 800 + 790], [0x20, 0x40, 0x60, 255], 0);

    std::fs::write(folder.path("bad.safetensors"), "no weights").unwrap();
    folder.assert_fails("record-viewer bad.safetensors -o b.gif --every 2", 2, "bad.safetensors");
}
