//! What goes to other tools or comes from them: PLY points, loops, OSC, and bundles for the web.

use std::io::{BufRead, BufReader};
use std::net::UdpSocket;
use std::process::Stdio;

use flockfield::bundle::Bundle;
use flockfield::osc::OscListener;
use flockfield::{Scene, Simulation};

use crate::common::{ChildGuard, Folder, gpu, parse_csv, simulation, wait_for};

const FLOCK: &str = "world.size = [0.5, 0.5]\nparticles.count = 300\nmotion = { min_speed = 0.1, max_speed = 0.25 }";

#[test]
fn ply_frames_have_the_state_and_its_colours_in_id_order() {
    let folder =
        Folder::with_files(&[("a.toml", &format!("{FLOCK}\nview = {{ colour = 'type', palette = ['#123456'] }}"))]);
    folder.run("run a.toml --steps 10 --every 5 --points-out frames/p%04d.ply --state-out end.csv");
    assert_eq!(folder.path("frames").read_dir().unwrap().count(), 3);
    let bytes = folder.read("frames/p0002.ply");
    let (header, body) = bytes.split_at(bytes.len() - 300 * 31);
    let header = str::from_utf8(header).unwrap();
    assert!(
        header.starts_with("ply\nformat binary_little_endian 1.0\nelement vertex 300\n")
            && header.ends_with("end_header\n")
    );
    for (vertex, row) in body.chunks(31).zip(parse_csv(&folder.read("end.csv")).1) {
        let word = |at: usize| u32::from_le_bytes(vertex[at..at + 4].try_into().unwrap());
        assert_eq!([0, 4, 19, 23].map(|at| f32::from_bits(word(at))), [1, 2, 3, 4].map(|column| row[column] as f32));
        assert_eq!((word(15), &vertex[12..15]), (row[0] as u32, &[0x12, 0x34, 0x56][..]));
    }
    folder.run("run a.toml --steps 10 --points-out last.ply");
    assert_eq!(folder.read("last.ply"), bytes);
}

#[test]
fn a_loop_has_its_length_and_no_jump_at_its_join() {
    let zoom = "cue = [{ step = 0, over = 60, set = { 'view.zoom' = 2, 'view.opacity' = 0.4 } }]";
    let folder = Folder::with_files(&[("a.toml", &format!("{FLOCK}\nview.size = 12\n{zoom}"))]);
    folder.run("run a.toml --steps 5 --loop 1.5 --fps 24 --video f%d.png --size 48x48");
    assert_eq!(folder.file_names().len(), 1 + 36);
    let frames: Vec<_> =
        (0..36).map(|index| image::open(folder.path(format!("f{index}.png"))).unwrap().into_rgb8()).collect();
    let difference =
        |a: usize, b: usize| frames[a].iter().zip(&*frames[b]).map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>();
    let largest = (1..36).map(|index| difference(index - 1, index)).max().unwrap();
    assert!(difference(35, 0) <= largest && 2 * largest < difference(0, 18), "{largest}");
    folder.assert_fails("run a.toml --loop 0 --video f.gif", 2, "a loop must last");
}

/// An OSC message with one argument, encoded without the library's help.
fn message(address: &str, tag: char, argument: &[u8]) -> Vec<u8> {
    let padded = |text: String| text.bytes().chain(std::iter::repeat_n(0, 4 - text.len() % 4)).collect::<Vec<_>>();
    [padded(address.to_owned()), padded(format!(",{tag}")), argument.to_vec()].concat()
}

#[test]
fn a_performance_sets_only_live_numbers_and_plays_again_with_the_same_bits() {
    let mut live = simulation(&format!("{FLOCK}\ncue = [{{ step = 0, over = 30, set = {{ 'rule.cohesion' = 0 }} }}]"));
    let mut listener = OscListener::bind("0").unwrap();
    assert!(listener.address().ip().is_loopback());
    let sender = UdpSocket::bind("127.0.0.1:0").unwrap();
    for (packet, cause) in [
        (message("/target/image", 's', b"a.png\0\0\0"), "only set numeric keys"),
        (message("/seed", 'i', &7_i32.to_be_bytes()), "cannot change during a run"),
        (message("/motion/min_speed", 'f', &9_f32.to_be_bytes()), "min_speed"),
        (message("/rule/radius", 'f', &f32::NAN.to_be_bytes()), "rule.radius"),
        (message("/particles/count", 'i', &(1_i32 << 30).to_be_bytes()), "do not fit"),
        (b"hello".to_vec(), "not valid OSC"),
    ] {
        sender.send_to(&packet, listener.address()).unwrap();
        let refusal = wait_for(|| listener.apply(&mut live).pop());
        assert!(refusal.to_string().contains(cause), "{refusal}");
    }
    for (address, key, value) in
        [("/rule/cohesion", "rule.cohesion", 40.0_f32), ("/particles.count", "particles.count", 350.0)]
    {
        sender.send_to(&message(address, 'f', &value.to_be_bytes()), listener.address()).unwrap();
        wait_for(|| {
            assert!(listener.apply(&mut live).is_empty());
            live.run(3).unwrap();
            (live.get(key) == Some(&value.into())).then_some(())
        });
    }
    let mut again = simulation(&live.scene().to_string());
    again.run(live.steps()).unwrap();
    assert_eq!(again.particles().unwrap(), live.particles().unwrap());
}

#[test]
fn run_listens_and_saves_its_cues() {
    let folder = Folder::with_files(&[("a.toml", FLOCK)]);
    let mut command = folder.command("run a.toml --steps 90 --osc 0 --cues-out played.toml --state-out live.csv");
    let mut child = ChildGuard(command.stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap());
    let mut lines = BufReader::new(child.0.stderr.take().unwrap()).lines();
    let address = lines.find_map(|line| Some(line.unwrap().split_once("listening for OSC on ")?.1.to_owned())).unwrap();
    let sender = UdpSocket::bind("127.0.0.1:0").unwrap();
    sender.send_to(&message("/rule/alignment", 'f', &1.5_f32.to_be_bytes()), address).unwrap();
    assert!(child.0.wait().unwrap().success());
    assert!(String::from_utf8(folder.read("played.toml")).unwrap().contains("\"rule.alignment\" = 1.5"));
    folder.run("run played.toml --steps 90 --state-out again.csv");
    assert_eq!(folder.read("live.csv"), folder.read("again.csv"));
}

#[test]
fn a_bundle_needs_no_font_and_runs_with_the_same_bits() {
    let scenery = "target = { text = 'A', pull = 0.7 }\nobstacle = [{ shape = 'text', text = 'I' }]";
    let cues = "cue = [{ step = 4, set = { 'target.image' = 'built-in:logo.svg' } }, { step = 8, set = { 'target.text' = 'B' } }]";
    let scene = Scene::parse(&format!("{FLOCK}\n{scenery}\n{cues}")).unwrap();
    let bundle = Bundle::new(gpu(), &scene, &Default::default()).unwrap();
    assert!(!bundle.scene.to_string().contains("text") && bundle.files.len() == 4, "{}", bundle.scene);
    let [original, bundled] = [&scene, &bundle.scene].map(|scene| {
        let mut run = Simulation::new(gpu(), scene).unwrap();
        run.run(12).unwrap();
        run.particles().unwrap()
    });
    assert_eq!(original, bundled);
}
