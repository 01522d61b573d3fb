use pollster::block_on;

use super::*;
use crate::sort::{Pairs, Sort};
use crate::{Renderer, Scene, Simulation};

/// Opens a new device on the default adapter, and lets `modify` change what it reports about itself.
fn open_modified(fast_paths: impl Fn(&wgpu::Adapter) -> FastPaths, modify: impl Fn(&mut Inner)) -> Gpu {
    let adapter = block_on(choose_adapter(&instance(), None)).unwrap();
    let mut inner = block_on(Gpu::request_inner(&adapter, fast_paths(&adapter))).unwrap();
    modify(&mut inner);
    Gpu(Arc::new(inner))
}

fn with_speed(speed: f64) -> Gpu {
    open_modified(|_| FastPaths::default(), |inner| inner.speed = speed.into())
}

fn as_metal() -> Gpu {
    open_modified(|_| FastPaths::default(), |inner| inner.info.backend = wgpu::Backend::Metal)
}

/// A dispatch in which thread `i` adds `i + 1` to word `i` of the returned buffer.
fn indexing_dispatch(gpu: &Gpu, threads: u32) -> (Dispatch, Buffer) {
    let text = "@group(0) @binding(0) var<storage, read_write> words: array<u32>;
        @compute @workgroup_size(2) fn main(thread: Thread) {
            let index = thread_index(thread, 2u);
            words[index] += index + 1u;
        }";
    let words = gpu.buffer("words", 4 * u64::from(threads));
    let shader = Shader::new().with(Source::new("test", text));
    (gpu.dispatch(&shader, "main", &[("words", &words)], threads).unwrap(), words)
}

/// How many submissions `work` makes.
fn count_submissions(gpu: &Gpu, work: impl FnOnce()) -> u64 {
    let before = *lock(&gpu.0.submissions);
    work();
    *lock(&gpu.0.submissions) - before
}

#[test]
fn every_thread_runs_once_in_a_dispatch_of_more_workgroups_than_webgpu_allows() {
    let gpu = crate::testing::gpu();
    for groups in [65_535, 65_536, 140_000] {
        let (dispatch, words) = indexing_dispatch(gpu, 2 * groups);
        crate::testing::run(gpu, &dispatch);
        assert!(gpu.read::<u32>(&words, 2 * groups as usize).unwrap().into_iter().eq(1..=2 * groups));
    }
}

#[test]
fn long_work_is_split_by_the_adapters_speed_and_timed_as_one_pass() {
    // 1,000 threads of 10^7 units each make 10^10 units, and a submission holds half a second of work.
    for (speed, expected) in [(1e12, 1), (1e10, 3), (1e9, 21)] {
        let gpu = with_speed(speed);
        let (dispatch, words) = indexing_dispatch(&gpu, 1000);
        let dispatch = dispatch.with_work(1e7);
        let mut profiler = Profiler::new(&gpu).unwrap();
        let run = |recorder: &mut Recorder<'_>| {
            recorder.run("long", [&dispatch]);
            Ok(())
        };
        assert_eq!(count_submissions(&gpu, || gpu.submit_timed(Some(&mut profiler), run).unwrap()), expected);
        assert!(gpu.read::<u32>(&words, 1000).unwrap().into_iter().eq(1..=1000));
        assert_eq!(profiler.collect_all().unwrap().concat().len(), 1);
    }
}

#[test]
fn work_is_not_split_after_the_caller_takes_the_encoder() {
    let gpu = with_speed(1e9);
    let dispatch = indexing_dispatch(&gpu, 1000).0.with_work(1e7);
    let run = |recorder: &mut Recorder<'_>| {
        recorder.encoder().push_debug_group("mine");
        recorder.run("long", [&dispatch]);
        recorder.encoder().pop_debug_group();
        Ok(())
    };
    assert_eq!(count_submissions(&gpu, || gpu.submit(run).unwrap()), 1);
    gpu.wait().unwrap();
}

#[test]
fn a_run_has_the_same_bits_and_picture_however_it_is_split() {
    // A neighbour search could test all 30,000 particles, so the slow adapter splits each pass that has one.
    let scene =
        "particles.count = 30000\nrule = { kind = 'life', radius = 0.02 }\nview = { links = 0.01, colour = 'density' }";
    let [whole, split] = [f64::INFINITY, 1e9].map(|speed| {
        let gpu = with_speed(speed);
        let mut simulation = Simulation::new(&gpu, &Scene::parse(scene).unwrap()).unwrap();
        let count = count_submissions(&gpu, || gpu.submit(|recorder| simulation.record(recorder, 2)).unwrap());
        let picture = simulation.picture(&mut Renderer::new(&gpu, [160, 160]).unwrap()).unwrap();
        (count, (simulation.particles().unwrap(), simulation.summary().unwrap(), picture))
    });
    assert!(whole.0 == 1 && split.0 >= 6, "{} and {} submissions", whole.0, split.0);
    assert!(whole.1 == split.1);
}

#[test]
fn a_gpu_is_measured_to_have_a_finite_speed() {
    let gpu = open_modified(|_| FastPaths::default(), |inner| inner.info.device_type = wgpu::DeviceType::IntegratedGpu);
    assert!((1e8..1e14).contains(&gpu.max_work()), "{}", gpu.max_work());
}

#[test]
fn on_metal_timestamps_are_resolved_after_their_submission() {
    let gpu = as_metal();
    let dispatch = indexing_dispatch(&gpu, 64).0;
    let mut profiler = Profiler::new(&gpu).unwrap();
    for name in ["first", "second"] {
        let run = |recorder: &mut Recorder<'_>| {
            recorder.run(name, [&dispatch]);
            Ok(())
        };
        gpu.submit_timed(Some(&mut profiler), run).unwrap();
    }
    gpu.wait().unwrap();
    let mut recordings = Vec::new();
    assert_eq!(count_submissions(&gpu, || recordings = profiler.collect_all().unwrap()), 2);
    let spans = recordings.concat();
    assert!(spans.iter().map(|span| span.name).eq(["first", "second"]) && spans[1].start_ms > spans[0].start_ms);
}

#[test]
fn on_metal_a_pass_that_never_ran_counts_as_a_lost_device() {
    for is_aborted in [false, true] {
        let gpu = as_metal();
        let (dispatch, words) = indexing_dispatch(&gpu, 64);
        let run = |recorder: &mut Recorder<'_>| {
            recorder.run("first", [&dispatch]);
            if is_aborted {
                // Imitate an abort on Metal: the commands so far are dropped, and later ones still run.
                *recorder.commands() = gpu.device().create_command_encoder(&Default::default());
            }
            recorder.run("second", [&dispatch]);
            Ok(())
        };
        gpu.submit(run).unwrap();
        match gpu.read::<u32>(&words, 1) {
            Ok(first) => assert!(!is_aborted && first == [2]),
            Err(error) => assert!(is_aborted && error.to_string().contains("it ran 1 of 2 passes"), "{error}"),
        }
        assert_eq!(gpu.is_lost(), is_aborted);
    }
}

/// Tests both the adapter's reported subgroup sizes, and a wide range that makes the kernel find the size at run
/// time. `LP_NATIVE_VECTOR_WIDTH` changes lavapipe's subgroup size.
#[test]
fn the_sort_in_subgroups_of_this_adapters_size_is_stable() {
    let adapter = block_on(choose_adapter(&instance(), None)).unwrap();
    // Every Vulkan adapter should have subgroups. Without them, this would only test the plain kernels.
    assert!(
        adapter.features().contains(wgpu::Features::SUBGROUP) || adapter.get_info().backend != wgpu::Backend::Vulkan
    );
    let adapter_sizes = [adapter.get_info().subgroup_min_size, adapter.get_info().subgroup_max_size];
    for sizes in [adapter_sizes, [4, 128]] {
        let subgroups = Some(sizes).filter(|_| adapter.features().contains(wgpu::Features::SUBGROUP));
        let gpu = open_modified(|_| FastPaths { subgroups, matrix_units: None }, |_| {});
        for (count, mask) in [(1, !0), (2049, !0), (60_000, 0x0301_0703)] {
            let mut random = crate::random::Mulberry32::new(count);
            let keys: Vec<_> = (0..count).map(|_| random.bits() & mask).collect();
            let mut order: Vec<_> = (0..count).collect();
            let pairs = Pairs { keys: gpu.buffer_of("keys", &keys), values: gpu.buffer_of("values", &order) };
            let (sort, sorted) = Sort::copying(&gpu, &pairs, count).unwrap();
            let run = |recorder: &mut Recorder<'_>| {
                sort.record(recorder);
                Ok(())
            };
            gpu.submit(run).unwrap();
            order.sort_by_key(|&index| keys[index as usize]);
            assert!(gpu.read::<u32>(&sorted.values, count as usize).unwrap() == order, "{count} in {sizes:?}");
        }
    }
}

#[test]
fn an_adapter_with_no_name_is_described() {
    let gpu = crate::testing::noop_gpu();
    let unnamed = |backend| adapter_name(&wgpu::AdapterInfo { name: " ".to_owned(), backend, ..gpu.0.info.clone() });
    assert_eq!(unnamed(wgpu::Backend::BrowserWebGpu), "this browser's GPU");
    assert_eq!(unnamed(wgpu::Backend::Metal), "an unnamed metal adapter");
}
