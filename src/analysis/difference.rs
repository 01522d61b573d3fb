//! Compares an engine's rule with another, on that engine's particles.

use glam::Mat4;

use super::{PASS, Sums};
use crate::Result;
use crate::engine::{Engine, Probe, Setup};
use crate::gpu::{Buffer, Readback, Recorder, wgsl};

#[derive(Debug, Default)]
pub(crate) struct Comparer {
    probes: [Option<Probe>; 2],
    errors: Option<(u32, Buffer)>,
}

/// A relative error, on its way to the host.
#[derive(Debug)]
pub(crate) struct Difference(Readback<Mat4>);

impl Comparer {
    /// Gives each slot's error, over the root mean square of what `teacher` would do.
    pub(crate) fn errors(&mut self, recorder: &mut Recorder<'_>, engine: &Engine, teacher: &Setup) -> Result<Buffer> {
        let (gpu, count) = (engine.gpu(), engine.state().count);
        let kept = self.errors.take().filter(|kept| kept.0 == count);
        let errors =
            self.errors.insert(kept.unwrap_or_else(|| (count, gpu.buffer("errors", 4 * u64::from(count))))).1.clone();
        let (sums, [expected, found]) = self.sums(recorder, engine, teacher)?;
        let bindings = [
            ("expected", &expected),
            ("found", &found),
            ("errors", &errors),
            ("sizes", &sums.sizes),
            ("wholes", &sums.wholes),
        ];
        recorder.run(PASS, [&gpu.dispatch(&sums.shader, "errors_find", &bindings, count)?]);
        Ok(errors)
    }

    /// Asks for the error over all particles.
    pub(crate) fn difference(
        &mut self,
        recorder: &mut Recorder<'_>,
        engine: &Engine,
        teacher: &Setup,
    ) -> Result<Difference> {
        Ok(Difference(self.sums(recorder, engine, teacher)?.0.fetch(recorder)))
    }

    fn sums<'a>(
        &mut self,
        recorder: &mut Recorder<'_>,
        engine: &'a Engine,
        teacher: &Setup,
    ) -> Result<(Sums<'a>, [Buffer; 2])> {
        let [first, second] = &mut self.probes;
        let mut ask = |kept, setup| {
            Probe::again(kept, engine.gpu(), recorder, setup, engine.state()).map(|probe| probe.outputs.clone())
        };
        let outputs = [ask(first, teacher)?, ask(second, engine.setup())?];
        let shader = (Sums::shader(engine), wgsl!("analysis/difference.wgsl"));
        Ok((
            Sums::record(recorder, engine, shader, &[("expected", &outputs[0]), ("found", &outputs[1])], 0.0)?,
            outputs,
        ))
    }
}

impl Difference {
    pub(crate) fn is_ready(&self) -> bool {
        self.0.is_ready()
    }

    /// The root mean square of the error, over that of the expected output. Predicting zero scores 1.
    pub(crate) fn take(self) -> Result<f64> {
        let sums = self.0.take()?[0].x_axis;
        Ok(f64::from(sums.x / sums.y).sqrt())
    }
}
