//! Tests of the library inside a caller's particle frame loop.

use flockfield::{Error, Renderer, wgpu};

use crate::common::{download, gpu, simulation, upload};

#[test]
fn slots_are_copied_to_the_callers_buffer_in_one_layout() {
    for keys in ["rule.kind = 'life'", "world.size = [0.2, 0.2, 0.2]", "emitter = [{ burst = 70, speed = 1 }]"] {
        let mut flock = simulation(&format!("particles.count = 300\nmotion.min_speed = 0.1\n{keys}"));
        let buffer = upload(&vec![0; 8 * flock.slot_count() as usize]);
        gpu().submit(|recorder| flock.record(recorder, 3).and_then(|()| flock.copy_slots(recorder, &buffer))).unwrap();
        let mut found = download(&buffer).as_chunks::<8>().0.to_vec();
        // An empty slot has an infinite x, and the last word of a slot is its id.
        found.retain(|slot| f32::from_bits(slot[0]) != f32::INFINITY);
        found.sort_by_key(|slot| slot[7]);
        let expected = flock.particles().unwrap().into_iter().map(|particle| {
            let [x, y, z] = particle.position.map(f32::to_bits);
            let [vx, vy, vz] = particle.velocity.map(f32::to_bits);
            [x, y, z, particle.species, vx, vy, vz, particle.id]
        });
        assert!(found.len() >= 70, "{keys}");
        assert!(expected.eq(found), "{keys}");
        let error = gpu().submit(|recorder| flock.copy_slots(recorder, &upload(&[0; 8]))).unwrap_err();
        assert!(error.to_string().contains("9600 are needed"), "{error}");
    }
}

#[test]
fn a_failed_step_is_reported_even_if_the_loop_never_reads_back() {
    let mut unstable =
        simulation("particles.count = 9\nrule.kind = 'none'\nmotion = { min_speed = 1, dt = 1e6 }\nforces.drag = 1");
    let mut frame = || gpu().submit(|recorder| unstable.record(recorder, 1)).and_then(|()| gpu().wait()).err();
    assert!(matches!((0..1000).find_map(|_| frame()), Some(Error::Step { .. })));
}

#[test]
fn steps_that_were_recorded_before_an_error_are_run() {
    let [mut broken, mut plain] = [(); 2].map(|()| simulation("particles.count = 50\nmotion.min_speed = 0.1"));
    let failed = gpu().submit(|recorder| {
        broken.record(recorder, 5)?;
        broken.record_changes(recorder, [("rule.nonsense", 1.into())])
    });
    plain.run(5).unwrap();
    assert!(failed.is_err());
    assert!(broken.particles().unwrap() == plain.particles().unwrap());
}

#[test]
fn a_frame_is_not_copied_to_a_texture_of_another_format() {
    let texture = gpu().device().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 8, height: 8, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Bgra8Unorm,
        usage: wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
    });
    let renderer = Renderer::new(gpu(), [8, 8]).unwrap();
    let error = gpu().submit(|recorder| renderer.copy_to(recorder, &texture)).unwrap_err();
    assert!(error.to_string().contains("it is Bgra8Unorm"), "{error}");
}

#[test]
fn a_picture_is_saved_as_a_png() {
    let picture = simulation("particles.count = 50").picture(&mut Renderer::new(gpu(), [24, 16]).unwrap()).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    picture.save(file.path()).unwrap();
    let read = image::load_from_memory(&std::fs::read(file.path()).unwrap()).unwrap();
    assert_eq!(read.into_rgba8().as_raw(), picture.pixels().as_flattened());
}
