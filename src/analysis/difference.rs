//! Compares an engine's rule with another, on that engine's particles.

use super::{PASS, Reducer, Sums};
use crate::Result;
use crate::engine::{Engine, Probe, Setup};
use crate::gpu::{Buffer, Pending, Recorder, wgsl};

/// Measures how much two rules' outputs differ. It keeps its probes and buffers between calls.
#[derive(Debug, Default)]
pub(crate) struct Comparer {
    probes: [Option<Probe>; 2],
    errors: Option<(u32, Buffer)>,
}

impl Comparer {
    /// Returns a buffer with each slot's error, divided by the root mean square of the output of `teacher`.
    pub(crate) fn errors(&mut self, recorder: &mut Recorder<'_>, engine: &Engine, teacher: &Setup) -> Result<Buffer> {
        let gpu = engine.gpu();
        let count = engine.state().count;
        let cached = self.errors.take().filter(|(length, _)| *length == count);
        let errors = cached.map_or_else(|| gpu.buffer("errors", 4 * u64::from(count)), |(_, buffer)| buffer);
        self.errors = Some((count, errors.clone()));
        let (sums, [expected, found]) = self.sums(recorder, engine, teacher)?;
        let bindings = [
            ("expected", &expected),
            ("found", &found),
            ("errors", &errors),
            ("sizes", &sums.sizes),
            ("totals", &sums.totals),
        ];
        recorder.run(PASS, [&gpu.dispatch(&sums.shader, "errors_find", &bindings, count)?]);
        Ok(errors)
    }

    /// Requests the relative error: the root mean square of the error, divided by that of the expected output. A
    /// rule that always returns zero scores 1.
    pub(crate) fn difference(
        &mut self,
        recorder: &mut Recorder<'_>,
        engine: &Engine,
        teacher: &Setup,
    ) -> Result<Pending<f64>> {
        let (sums, _) = self.sums(recorder, engine, teacher)?;
        let gpu = engine.gpu();
        // A probe that met a fault has not computed the rule's output, so the result is then that error.
        let checks = self.probes.iter().flatten().map(|probe| probe.request_check(gpu, recorder).map(|()| None));
        let mut parts: Vec<_> = checks.collect();
        parts.push(sums.fetch(recorder).map(|sums| Some(f64::from(sums[0].x_axis.x / sums[0].x_axis.y).sqrt())));
        Ok(Pending::all(gpu, parts).map(|parts| parts.into_iter().flatten().sum()))
    }

    /// Records both probes and the sums over them. It also returns the outputs of `teacher` and of the engine's
    /// rule.
    fn sums(&mut self, recorder: &mut Recorder<'_>, engine: &Engine, teacher: &Setup) -> Result<(Sums, [Buffer; 2])> {
        let [first, second] = &mut self.probes;
        let mut probe_outputs = |cached, setup| {
            Probe::record_cached(cached, engine.gpu(), recorder, setup, engine.state())
                .map(|probe| probe.outputs.clone())
        };
        let expected = probe_outputs(first, teacher)?;
        let found = probe_outputs(second, engine.setup())?;
        let reducer = Reducer::new(engine);
        let shader = (reducer.shader(), wgsl!("analysis/difference.wgsl"));
        let sums = reducer.record(recorder, shader, &[("expected", &expected), ("found", &found)], 0.0)?;
        Ok((sums, [expected, found]))
    }
}
