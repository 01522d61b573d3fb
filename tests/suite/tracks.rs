//! Reads the exports of trackers. Each file in `tests/inputs` has the motion of `clean-tracks.csv` in another form.

use std::fmt::Write;

use flockfield::io::Output;
use flockfield::train::{TrackColumns, TrackOptions, TrackedFlock, Tracks};

use crate::common::{Folder, parse_csv, repo_path};

/// What a rule would be learned from.
#[derive(Debug)]
struct Outcome {
    examples: [usize; 2],
    boids: [f64; 3],
    initial_state: Vec<Vec<f64>>,
    notes: String,
}

fn outcome(tracks: Tracks, fps: f32) -> Outcome {
    let notes = tracks.notes().join("\n");
    let flock = TrackedFlock::new(tracks, TrackOptions::new(3.0, fps)).unwrap();
    let folder = Folder::empty();
    flock.write_initial_state(Output::create(&folder.path("start.csv")).unwrap()).unwrap();
    let examples = flock.examples(0);
    let boids = examples.best_boids();
    Outcome {
        examples: [examples.fitted_count(), examples.held_out_count()],
        boids: [boids.separation, boids.alignment, boids.cohesion],
        initial_state: parse_csv(&folder.read("start.csv")).1,
        notes,
    }
}

fn open(name: &str) -> Outcome {
    outcome(Tracks::open(repo_path("tests/inputs").join(name)).unwrap(), 10.0)
}

fn parse(text: &str, columns: &str) -> flockfield::Result<Tracks> {
    Tracks::from_bytes("t.csv", text.as_bytes(), &columns.parse()?)
}

/// The clean tracks under `header`. `row` writes each frame, id, x and y, and may leave a row out.
fn rewritten(header: &str, row: impl Fn(u32, u32, f64, f64) -> String) -> String {
    let (_, rows) = parse_csv(&std::fs::read(repo_path("tests/inputs/clean-tracks.csv")).unwrap());
    rows.iter()
        .fold(header.to_owned(), |text, cells| text + "\n" + &row(cells[0] as u32, cells[1] as u32, cells[2], cells[3]))
}

#[track_caller]
fn assert_same(found: &Outcome, expected: &Outcome) {
    assert_eq!(found.examples, expected.examples, "{}", found.notes);
    assert_eq!(found.initial_state.len(), expected.initial_state.len());
    let numbers = |outcome: &Outcome| [outcome.boids.to_vec(), outcome.initial_state.concat()].concat();
    for (a, b) in numbers(found).into_iter().zip(numbers(expected)) {
        assert!((a - b).abs() <= 1e-4 * b.abs() + 1e-5, "{found:?} is not {expected:?}");
    }
}

#[track_caller]
fn assert_refused(text: &str, columns: &str, message: &str) {
    let error = parse(text, columns).unwrap_err();
    assert!(error.is_bad_input() && error.to_string().contains(message), "{error}");
}

#[test]
fn every_export_gives_the_clean_result_and_says_which_columns_it_took() {
    let clean = open("clean-tracks.csv");
    assert_eq!((clean.examples, clean.initial_state.len()), ([48, 12], 6));
    for (name, note) in [
        ("header-words-shift-columns/tracks.txt", "x=x (cm), y=y (cm)"),
        ("far-from-origin/tracks.csv", "frame=frame, id=id, x=x, y=y"),
        ("id-is-not-the-track/ids-by-frame.csv", "id=track_id"),
        ("id-is-not-the-track/spot-ids.csv", "id=TRACK_ID"),
        ("height-is-not-depth/tracks.txt", "taken as 2D"),
        ("column-written-twice/tracks.csv", "frame=frame"),
        ("tracker-column-names/deeplabcut.csv", "mean of its 2 body parts"),
        ("tracker-column-names/idtrackerai.csv", "time=time, x=x1, y=y1, and likewise for each of 6 animals"),
        ("tracker-column-names/juelich.txt", "x=x/m"),
        ("tracker-column-names/sleap.csv", "frame=frame_idx, id=track, x=head.x+tail.x"),
        ("tracker-column-names/trackmate.csv", "passed over 1 row with no track"),
        ("tracker-column-names/trackpy.csv", "id=particle"),
        ("tracker-column-names/tracktor.csv", "x=pos_x"),
        ("tracker-column-names/trex", "6 files, tank_id0.csv to tank_id5.csv"),
    ] {
        let found = open(name);
        assert_same(&found, &clean);
        assert!(found.notes.contains(note), "{name}: {}", found.notes);
    }
}

#[test]
fn other_spellings_and_chosen_columns_give_the_clean_result() {
    let clean = open("clean-tracks.csv");
    let plain = |frame, id, x, y| format!("{frame},{id},{x},{y}");
    for (text, columns) in [
        (rewritten("Frame Number,Track ID,X [px],Y [px]", plain), ""),
        (rewritten("# frame id x y", plain), ""),
        (rewritten("a,b,east,north", plain), "frame=a,id=b,x=east,y=north"),
        (rewritten("a,b,east,north", plain), "frame=1,id=2,x=3,y=4"),
        (rewritten("# no names", |frame, id, x, y| format!("{id} {frame} {x} {y}")), "id=1,frame=2,x=3,y=4"),
        (rewritten("#X,Y,Z: in metres\n#ID\tFR\tX\tY\tZ", |frame, id, x, y| format!("{id}\t{frame}\t{x}\t{y}\t0")), ""),
        (rewritten("frame;id;x;y", |frame, id, x, y| format!("{frame};fish {};{x};{y}", id + 7).replace('.', ",")), ""),
        (rewritten("t,id,x,y", |frame, id, x, y| format!("{:.3},{id},{x},{y}", f64::from(frame) / 29.97)), ""),
        (
            rewritten("frame,id,x1,y1,x2,y2", |f, id, x, y| format!("{f},{id},{},{y},{},{y}", x - 1.0, x + 1.0)),
            "x=x1+x2,y=y1+y2",
        ),
        (rewritten("frame,id,x,y,z", |frame, id, x, y| format!("{frame},{id},{x},{y},{frame}")), "z=none"),
        (rewritten("frame,track_id,x,y", plain) + "\n3,-1,22,22\n3,-1,23,22\n4,None,1,2", ""),
    ] {
        assert_same(&outcome(parse(&text, columns).unwrap(), 10.0), &clean);
    }
}

#[test]
fn an_ambiguous_table_is_refused_and_the_error_names_the_flag() {
    let plain = |frame, id, x, y| format!("{frame},{id},{x},{y}");
    let twice = |frame, id, x, y| format!("{frame},{id},{x},{y},{y},{x}");
    for (text, cause) in [
        (rewritten("a,b,east,north", plain), "no header names the columns x, y"),
        (rewritten("frame,who,x,y", plain), "t.csv:1: no column is named for the track"),
        (rewritten("when,id,x,y", plain), "no column is named for the frame"),
        (rewritten("frame,id,x,y,x,q", twice), "the columns `x` and `x` differ"),
        (rewritten("frame,id,nose_x,nose_y,vel_x,vel_y", twice), "several pairs of columns could be the position"),
        (
            rewritten("frame,id,x,y", |frame, id, x, y| format!("{frame},{},{x},{y}", 6 * frame + id)),
            "the ids count detections",
        ),
        (
            rewritten("time,id,x,y", |frame, id, x, y| format!("{},{id},{x},{y}", 1.4_f64.powi(frame as i32))),
            "not evenly spaced",
        ),
    ] {
        assert_refused(&text, "", cause);
        assert_refused(&text, "", "--columns");
    }
    assert_refused(
        &rewritten("frame,id,x,y", plain),
        "id=fish",
        "no column is called `fish`; the columns are frame, id, x, y",
    );
    assert_refused("", "frmae=a", "did you mean `frame`?");
    let shifted = rewritten("frame id body length x y", |frame, id, x, y| format!("{frame} {id} 1 {x} {y}"));
    assert_refused(&shifted, "", "t.csv:2: this row has 5 values, but the header has 6 columns");
    assert_refused(&("title\n".repeat(100) + &rewritten("frame,id,x,y", plain)), "", "the limit of 100 lines");
}

#[test]
fn a_lost_animal_is_a_gap_but_one_that_passes_through_zero_is_kept() {
    let gaps = open("lost-written-as-a-number/gaps.csv");
    assert!(gaps.examples[0] < 48);
    for (name, note) in [("zeros.csv", "a jump to 0, 0 means a lost animal"), ("minus-ones.csv", "a jump to -1, -1")] {
        let found = open(&format!("lost-written-as-a-number/{name}"));
        assert_same(&found, &gaps);
        assert!(found.notes.contains(note), "{}", found.notes);
    }
    // In these coordinates, animal 1 is at the origin in frame 4.
    let centred = |is_lost: fn(u32, u32) -> bool, marker: &str| {
        let row = |frame, id, x: f64, y: f64| match is_lost(frame, id) {
            true => format!("{frame},{id},{marker}"),
            false => format!("{frame},{id},{:.4},{:.4}", x - 21.4063, y - 25.8989),
        };
        outcome(parse(&rewritten("frame,id,x,y", row), "").unwrap(), 10.0)
    };
    assert_same(&centred(|_, _| false, ""), &open("clean-tracks.csv"));
    let is_lost = |frame, id| id == 4 && (5..7).contains(&frame);
    assert_same(&centred(is_lost, "0,0"), &centred(is_lost, ","));
}

#[test]
fn a_hidden_body_part_makes_a_gap_and_not_a_jump() {
    let row = |frame, id, x: f64, y| {
        let tail = if (frame, id) == (5, 2) { ",,0".to_owned() } else { format!("{},{y},1", x - 0.25) };
        format!("{id},{frame},{},{y},1,{tail}", x + 0.25)
    };
    let text = rewritten("track,frame_idx,head.x,head.y,head.score,tail.x,tail.y,tail.score", row);
    let gap =
        rewritten(
            "frame,id,x,y",
            |frame, id, x, y| if (frame, id) == (5, 2) { String::new() } else { format!("{frame},{id},{x},{y}") },
        );
    let found = outcome(parse(&text, "").unwrap(), 10.0);
    assert_same(&found, &outcome(parse(&gap, "").unwrap(), 10.0));
    assert!(found.notes.contains("a body part is missing from 1 position"), "{}", found.notes);
    assert_same(&outcome(parse(&text, "x=head.x,y=head.y").unwrap(), 10.0), &open("clean-tracks.csv"));
}

#[test]
fn frames_in_strides_are_read_and_dropped_frames_are_no_stride() {
    let strided = outcome(Tracks::open(repo_path("tests/inputs/frames-in-strides/tracks.csv")).unwrap(), 100.0);
    assert_same(&strided, &open("clean-tracks.csv"));
    assert!(strided.notes.contains("strides of 10"));
    let dropped = |stride: u32| {
        let row = |frame: u32, id, x, y| {
            if frame == 5 { String::new() } else { format!("{},{id},{x},{y}", 3 + stride * frame) }
        };
        outcome(parse(&rewritten("frame,id,x,y", row), "").unwrap(), 10.0 * stride as f32)
    };
    assert_eq!(dropped(1).examples.iter().sum::<usize>(), 42);
    assert_same(&dropped(4), &dropped(1));
}

#[test]
fn a_z_that_changes_is_a_third_axis() {
    let text =
        rewritten("frame,id,x,y,z", |frame, id, x, y| format!("{frame},{id},{x},{y},{}", 0.01 * f64::from(frame * id)));
    assert_eq!(parse(&text, "").unwrap().axes(), 3);
}

#[test]
fn short_tracks_are_all_used_and_a_run_starts_from_a_full_frame() {
    assert_eq!(open("short-tracks-are-thinned/tracks.csv").examples, [240, 60]);
    assert_eq!(open("opening-from-a-sparse-frame/tracks.csv").initial_state.len(), 6);
}

#[test]
fn trex_files_are_read_as_npz_and_two_recordings_are_not_mixed() {
    let (_, rows) = parse_csv(&std::fs::read(repo_path("tests/inputs/clean-tracks.csv")).unwrap());
    let npz = |id: u32| {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (name, column) in [("frame", 0), ("X#wcentroid", 2), ("Y#wcentroid", 3)] {
            let mut header = String::new();
            writeln!(header, "{:117}", "{'descr': '<f8', 'fortran_order': False, 'shape': (12,), }").unwrap();
            let data = rows.iter().filter(|row| row[1] == f64::from(id)).flat_map(|row| row[column].to_le_bytes());
            let bytes: Vec<_> = b"\x93NUMPY\x01\0\x76\0".iter().copied().chain(header.bytes()).chain(data).collect();
            zip.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
            std::io::Write::write_all(&mut zip, &bytes).unwrap();
        }
        zip.finish().unwrap().into_inner()
    };
    let contents: Vec<_> = (0..6).map(npz).collect();
    let mut files: Vec<_> =
        contents.iter().zip(7..).map(|(bytes, id)| (format!("a_fish{id}.npz").into(), &bytes[..])).collect();
    files.push(("a_posture_fish7.npz".into(), b"not tracks"));
    let read = |files: &[_]| Tracks::from_files("data", files, &TrackColumns::default());
    assert_same(&outcome(read(&files).unwrap(), 10.0), &open("clean-tracks.csv"));
    files.push(("b_fish0.npz".into(), &contents[0]));
    assert!(read(&files).unwrap_err().to_string().contains("several recordings, such as a_fish* and b_fish*"));
}

#[test]
fn the_held_out_error_is_real_or_the_command_refuses() {
    let folder = Folder::empty().copy_from_repo(&[
        "tests/inputs/nothing-held-out/five-frames.csv",
        "tests/inputs/nothing-held-out/empty-ending.csv",
    ]);
    let train = "train rule --radius 3 --fps 10 --steps 2 -o out.safetensors --tracks";
    for name in ["five-frames.csv", "empty-ending.csv"] {
        let report = folder.run_json(&format!("{train} {name}"));
        assert_eq!(report["held_out_examples"], 12);
        assert!(report["errors"]["held_out"].as_f64().unwrap() > 0.0, "{report}");
        assert!(report["boids"]["error"].as_f64().unwrap() > 0.0, "{report}");
    }
    let at_rest = rewritten("frame,id,x,y", |frame, id, x, y| {
        if frame < 8 { format!("{frame},{id},{x},{y}") } else { format!("{frame},{id},{id},5") }
    });
    std::fs::write(folder.path("rest.csv"), at_rest).unwrap();
    folder.assert_fails(&format!("{train} rest.csv"), 2, "no error can be measured");
}

#[test]
fn the_written_scene_shows_the_recording_at_its_initial_state_and_resumes() {
    // It has map coordinates, a sparse beginning, a height, and columns that must be named.
    let row = |frame, id, x: f64, y: f64| {
        if frame < 3 && id > 0 { String::new() } else { format!("{frame},{id},{},{},1.7", x + 5e5, y + 5.4e6) }
    };
    let folder = Folder::with_files(&[("gps.csv", &rewritten("n,bird,east,north,z", row))]);
    let train = "train rule --tracks gps.csv --radius 3 --fps 10 --steps 2 -o out.safetensors";
    folder.assert_fails(train, 2, "--columns");
    let output = folder.run(&format!("{train} --columns frame=n,x=east,y=north"));
    assert!(String::from_utf8_lossy(&output.stderr).contains("took the columns frame=n, id=bird, x=east, y=north"));

    folder.run("run out.toml --steps 0 --save a.flock");
    folder.run("run --resume a.flock --steps 0 --size 128x64 --png a.png --set view.size=8 --set view.colour=type --set view.shape=disc");
    let picture = image::load_from_memory(&folder.read("a.png")).unwrap().into_luma8();
    let lit = |left: u32| {
        (0..64 * 64).filter(|index| picture.get_pixel(left + index % 64, index / 64)[0] > 100).collect::<Vec<_>>()
    };
    assert!(lit(0).len() >= 6);
    assert_eq!(lit(0), lit(64));
}

#[test]
fn a_states_header_cannot_shift_its_columns() {
    let inputs =
        ["state.txt", "two-word-name.txt"].map(|name| format!("tests/inputs/header-words-shift-columns/{name}"));
    let folder = Folder::with_files(&[("s.toml", "rule.kind = 'none'")]).copy_from_repo(&[&inputs[0], &inputs[1]]);
    folder.run("run s.toml --steps 0 --set particles.from=state.txt --state-out a.csv");
    let (_, rows) = parse_csv(&folder.read("a.csv"));
    assert_eq!([&rows[0][1..3], &rows[1][1..3]], [[0.25, 0.5], [0.75, 1.25]]);
    folder.assert_fails(
        "run s.toml --set particles.from=two-word-name.txt",
        2,
        "4 values, but the header has 5 columns",
    );
}
