//! The means of a rule's attributes, and the range over which one of them is coloured.

use std::cell::LazyCell;

use super::{PASS, Reducer, Sums};
use crate::Result;
use crate::engine::Engine;
use crate::gpu::{Buffer, Pending, Recorder, wgsl};
use crate::particle::Attribute;

/// Records the sums of up to four WGSL expressions of `particle`.
fn record_sums(recorder: &mut Recorder<'_>, reducer: &Reducer<'_>, values: &[String]) -> Result<Sums> {
    let four: Vec<_> = (0..4).map(|index| values.get(index).map_or("0.0", String::as_str)).collect();
    let term = wgsl!("analysis/attributes.wgsl").filled("four values", &four.join(", "));
    reducer.record(recorder, (reducer.shader(), term), &[], 0.0)
}

/// The names of the columns whose means [`request_means`] gives.
pub(crate) fn column_names(engine: &Engine) -> Vec<String> {
    engine.setup().settings.rule.attributes().iter().flat_map(Attribute::columns).collect()
}

/// With no particles, every mean is zero.
pub(crate) fn request_means(recorder: &mut Recorder<'_>, engine: &Engine) -> Result<Pending<Vec<(String, f64)>>> {
    let attributes = engine.setup().settings.rule.attributes();
    let components = attributes.iter().flat_map(Attribute::wgsl_components);
    let values: Vec<_> = components.map(|component| format!("f32(particle.{component})")).collect();
    // Most rules have no attributes, and then need no buffers.
    let reducer = LazyCell::new(|| Reducer::new(engine));
    let sums = values.chunks(4).map(|four| Ok(record_sums(recorder, &reducer, four)?.fetch(recorder)));
    let sums = sums.collect::<Result<Vec<_>>>()?;
    let names = column_names(engine);
    Ok(Pending::all(engine.gpu(), sums).map(move |sums| {
        let means = sums.iter().map(|worlds| worlds[0].as_dmat4());
        let means = means.flat_map(|sums| (sums.x_axis / sums.w_axis.element_sum().max(1.0)).to_array());
        names.into_iter().zip(means).collect()
    }))
}

/// Returns a buffer with the two values that get the palette's ends. Unless they are `given`, they follow the particles.
pub(crate) fn record_range(
    recorder: &mut Recorder<'_>,
    engine: &Engine,
    attribute: &Attribute,
    given: Option<[f32; 2]>,
) -> Result<Buffer> {
    let gpu = engine.gpu();
    let range = gpu.buffer_of("colour range", &given.unwrap_or_default());
    if given.is_none() {
        let magnitude = attribute.wgsl_magnitude();
        let values = [magnitude.clone(), format!("f32({magnitude} < 0.0)")];
        let sums = record_sums(recorder, &Reducer::new(engine), &values)?;
        let bindings = [("totals", &sums.totals), ("range", &range)];
        recorder.run(PASS, [&gpu.dispatch(&sums.shader, "range_find", &bindings, 1)?]);
    }
    Ok(range)
}
