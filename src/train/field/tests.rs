use std::sync::Arc;

use pollster::block_on;

use super::*;
use crate::testing::gpu;

fn short_dataset(text: &str, form: Form) -> Dataset {
    let shape = Shape::text(text, None).unwrap();
    let request = Request { steps: Some(40), noise: Some(0.02), ..Request::default() };
    let mut dataset = dataset(&shape, &shape.pair(&request.sampling).unwrap(), &request, form, true);
    dataset.schedule.batch = 64;
    dataset.schedule.softness = 0.3;
    dataset
}

fn trained(text: &str, request: &Request) -> Trained {
    block_on(train(gpu(), &Shape::text(text, None).unwrap(), request, &mut |_| true)).unwrap()
}

#[test]
fn gradients_match_finite_differences() {
    for form in [Form::Field, Form::Map] {
        let dataset = short_dataset("io", form);
        let network = &dataset.field.network;
        let (.., gradient) = cpu::gradient(&dataset, network, 0);
        // Compare directional derivatives, along the gradient of each layer's weights and of its biases.
        for range in network.layers().into_iter().flat_map(|layer| [layer.weights(), layer.biases()]) {
            let length = gradient[range.clone()].iter().map(|slope| slope * slope).sum::<f32>().sqrt();
            let loss_at = |distance: f32| {
                let mut moved = network.clone();
                range.clone().for_each(|index| moved.parameters[index] += distance * gradient[index] / length);
                cpu::gradient(&dataset, &moved, 0).1
            };
            let slope = (loss_at(1e-3) - loss_at(-1e-3)) / 2e-3;
            assert!((slope / f64::from(length) - 1.0).abs() < 5e-3, "{slope} against {length} in {range:?}");
        }
    }
}

#[test]
fn gpu_training_matches_the_cpu_and_repeats_bit_for_bit() {
    for form in [Form::Field, Form::Map] {
        let dataset = short_dataset("io", form);
        assert!(Trainer::check(gpu(), &dataset).unwrap() < 1e-5);
        let on_device = || {
            let trainer = Trainer::new(gpu(), &dataset).unwrap();
            let mut losses = Vec::<f32>::new();
            block_on(trainer.run(40, &mut |new_losses| {
                losses.extend(new_losses);
                true
            }))
            .unwrap();
            (block_on(trainer.network()).unwrap(), losses)
        };
        let (network, losses) = on_device();
        let is_close = |(found, reference): (&f32, &f32)| (found / reference - 1.0).abs() < 0.02;
        let mut expected = Vec::<f32>::new();
        assert_eq!(on_device().0, network);
        block_on(cpu::train(gpu(), &dataset, &mut |new_losses| {
            expected.extend(new_losses);
            true
        }))
        .unwrap();
        assert!(losses.len() == 40 && losses.iter().zip(&expected).all(is_close));
    }
}

#[test]
fn field_lands_on_its_outline_under_the_kernel_that_scenes_run() {
    let trained = trained("FIELD", &Request { form: Some(Form::Field), ..Request::default() });
    let landed = block_on(landing::on_device(gpu(), &trained.field, 6000)).unwrap();
    let landing = Shape::text("FIELD", None).unwrap().landing(&landed, false);
    assert!(landing.mean <= 0.15 && landing.p95 <= 0.5 && landing.coverage <= 0.6, "{landing:?}");
    assert!((landing.mean / trained.landing.mean - 1.0).abs() < 0.2, "{landing:?} and {:?}", trained.landing);
}

#[test]
fn text_whose_paths_cross_gets_a_map() {
    let trained = trained("B8&g@", &Request::default());
    assert!(trained.field.form == Form::Map && trained.landing.mean <= 0.3, "{:?}", trained.landing);
    assert!(trained.rejected_field_landing.unwrap().mean > 2.0 * trained.landing.mean);
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn any_short_text_lands_well() {
    for text in ["Hamburgefonts", "flockfield", "Ærøskøbing", "שלום", "مرحبا", "3.14159\n2.71828", "i", "%#&$"]
    {
        let Trained { field, landing, .. } = trained(text, &Request::default());
        println!("{text:?}: a {}, {}", field.form.name(), landing);
        assert!(landing.mean <= 0.3 && landing.p95 <= 1.0);
    }
}

#[test]
fn a_second_field_shares_its_parents_source_or_is_refused() {
    let quick = Request { form: Some(Form::Field), steps: Some(20), ..Request::default() };
    let first = trained("C", &quick).field;
    let request = Request { parent: Some(Arc::clone(&first)), fine_tune: true, ..quick };
    let second = trained("S", &request).field;
    assert!(second.source == first.source && second.blend_error(&first).is_none() && second.network != first.network);
    let error = block_on(train(gpu(), &Shape::text("O", None).unwrap(), &request, &mut |_| true)).unwrap_err();
    assert!(error.to_string().contains("these have 1 and 2"), "{error}");
}

#[test]
fn gpu_and_cpu_training_give_similar_landing_errors() {
    let request = Request { form: Some(Form::Map), steps: Some(30), ..Request::default() };
    let shape = Shape::text("I", None).unwrap();
    let on_device = block_on(train(&Gpu::open_as_hardware(), &shape, &request, &mut |_| true)).unwrap();
    let dataset = dataset(&shape, &shape.pair(&request.sampling).unwrap(), &request, Form::Map, gpu().is_software());
    let network = block_on(cpu::train(gpu(), &dataset, &mut |_| true)).unwrap().unwrap();
    let expected = shape.landing(&landing::on_cpu(&Field { network, ..dataset.field }, 6000), false);
    assert!((on_device.landing.mean / expected.mean - 1.0).abs() < 0.1, "{} against {expected}", on_device.landing);
}

#[test]
fn the_progress_callback_cancels_training() {
    let stopped = block_on(train(gpu(), &Shape::text("C", None).unwrap(), &Request::default(), &mut |_| false));
    assert!(matches!(stopped, Err(Error::Cancelled)));
}
