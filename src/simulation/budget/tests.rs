use std::cell::Cell;
use std::time::Duration;

use pollster::block_on;

use super::search::{Choice, MIN_PIXELS, Search};
use super::trial::{Trials, time_one_frame};
use super::*;
use crate::analysis::Summariser;
use crate::testing::gpu;

const FRAME: f64 = FRAME_SHARE / 60.0;

/// The seconds of a frame on a GPU that is `slowness` times slower than an H100.
fn frame_seconds(slowness: f64, count: f64, [width, height]: [u32; 2]) -> f64 {
    3e-4 + slowness * (6e-10 * count + 5e-11 * f64::from(width * height))
}

/// The choice for a million particles on that GPU, and the longest trial with more than one tile.
fn choose(slowness: f64, axes: u32, size: [u32; 2]) -> (Choice, f64) {
    let search = Search { seconds: FRAME, size, axes, smallest: MIN_PARTICLES, wanted: 1_000_000 };
    let mut longest = 0.0_f64;
    let choice = block_on(search.run(async |tiles, size| {
        let seconds = frame_seconds(slowness, f64::from(MIN_PARTICLES * tiles.pow(axes)), size);
        longest = longest.max(if tiles > 1 { seconds } else { 0.0 });
        Ok(seconds)
    }));
    (choice.unwrap(), longest)
}

#[test]
fn a_fast_gpu_keeps_every_particle_and_pixel() {
    for slowness in [1.0, 5.0, 14.0] {
        let (choice, _) = choose(slowness, 2, [1920, 1080]);
        assert_eq!((choice.count, choice.size), (1_000_000, [1920, 1080]), "{slowness}");
    }
}

#[test]
fn a_slow_gpu_gets_nearly_all_that_fits_and_no_trial_is_long() {
    for axes in [2, 3] {
        for slowness in [20.0, 37.0, 100.0, 300.0] {
            let (choice, longest) = choose(slowness, axes, [2880, 1620]);
            let seconds = frame_seconds(slowness, choice.count.into(), choice.size);
            assert!((0.9 * FRAME..=FRAME).contains(&seconds), "{slowness} in {axes}D: {choice:?} takes {seconds}");
            assert!(longest < 8.0 * FRAME, "{slowness} in {axes}D: {longest}");
        }
    }
}

#[test]
fn the_picture_shrinks_only_if_its_pixels_take_too_long_and_keeps_its_shape() {
    assert_eq!(choose(100.0, 2, [1088, 740]).0.size, [1088, 740]);
    let [width, height] = choose(100.0, 2, [2880, 1620]).0.size;
    assert!((1100..1400).contains(&width) && (width * 9).abs_diff(height * 16) < 32, "{width}x{height}");
}

#[test]
fn a_very_slow_adapter_gets_the_minimum_count_and_size() {
    let (choice, _) = choose(20_000.0, 2, [1600, 900]);
    assert_eq!(choice, Choice { count: MIN_PARTICLES, size: [800, 450], max_pixels: MIN_PIXELS });
}

#[test]
fn a_timing_ignores_compilation_latency_and_one_pause() {
    for (latency_ms, frame_ms) in [(0, 1), (0, 50), (5, 3), (16, 8), (100, 12)] {
        for paused_call in 1..10 {
            let mut calls = 0;
            let seconds = block_on(time_one_frame(&mut async |frames| {
                let compiling = if calls == 0 { 3000 } else { 0 };
                let pause = if calls == paused_call { 200 } else { 0 };
                calls += 1;
                Ok(Duration::from_millis(compiling + pause + latency_ms + frame_ms * u64::from(frames)))
            }));
            let found_ms = 1e3 * seconds.unwrap();
            let is_right = (found_ms - frame_ms as f64).abs() < 1e-6;
            assert!(is_right, "{found_ms} for {frame_ms}, with a latency of {latency_ms} and a pause at {paused_call}");
        }
    }
}

#[test]
fn a_trial_is_as_crowded_as_the_settled_copy_and_settling_stops_on_time() {
    for name in ["worms", "eels", "flocks"] {
        // Each call advances this clock by 300 ms, so there is time for one batch of settling steps.
        let now = Cell::new(Duration::ZERO);
        let clock = || now.replace(now.get() + Duration::from_millis(300));
        let scene = Scene::built_in(name).unwrap();
        let trials = block_on(Trials::new(gpu(), &scene, &AssetCache::default(), &clock, &|| true)).unwrap();
        let [one, two] = [1, 2].map(|tiles| {
            let (engine, _) = trials.tiled(tiles).unwrap();
            assert_eq!(engine.progress().steps, 101);
            block_on(Summariser::default().read(&engine)).unwrap()[0]
        });
        assert_eq!(two.particles, MIN_PARTICLES << scene.settings().world.axes());
        assert!(one.clustered > 0.5 && (two.neighbours / one.neighbours - 1.0).abs() < 0.01, "{one:?} {two:?}");
    }
}

#[test]
fn a_low_frame_rate_keeps_every_particle_and_an_impossible_one_keeps_the_minimum() {
    let scene = Scene::built_in("fire").unwrap().reduced(9_000).unwrap();
    let fit = |rate| FrameBudget::new([64, 36], rate).fit(gpu(), &scene);
    assert_eq!(fit(1e-3).unwrap().scene, scene);
    assert_eq!(fit(1e9).unwrap().scene, scene.reduced(MIN_PARTICLES).unwrap());
    assert!(fit(0.0).unwrap_err().is_bad_input());
}
