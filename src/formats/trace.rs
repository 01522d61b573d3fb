//! Chrome traces of GPU passes, which Perfetto and `chrome://tracing` open.

use std::io::Write;
use std::path::Path;

use serde_json::json;

use crate::Result;
use crate::gpu::Span;
use crate::io::Output;

/// A trace that is written as it goes.
#[derive(Debug)]
pub(crate) struct Trace(Output);

impl Trace {
    pub(crate) fn create(path: &Path, adapter: &str) -> Result<Self> {
        let mut output = Output::create(path)?;
        let name =
            json!({ "name": "process_name", "ph": "M", "pid": 1, "tid": 1, "ts": 0, "args": { "name": adapter } });
        output.write(|file| write!(file, "{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{name}"))?;
        Ok(Self(output))
    }

    pub(crate) fn add(&mut self, span: &Span) -> Result<()> {
        let [start, duration] = [span.start_ms, span.duration_ms].map(|ms| (ms * 1e6).round() / 1e3);
        let event =
            json!({ "name": span.name, "cat": "gpu", "ph": "X", "pid": 1, "tid": 1, "ts": start, "dur": duration });
        self.0.write(|file| write!(file, ",\n{event}"))
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.0.finish_with(b"\n]}\n")
    }
}
