//! Chrome traces of GPU passes, which Perfetto and `chrome://tracing` open.

use std::io::Write;
use std::path::Path;

use serde_json::json;

use crate::Result;
use crate::gpu::Span;
use crate::io::Output;

/// A Chrome trace of GPU passes, which Perfetto and `chrome://tracing` open. Each pass is written as it is added.
#[derive(Debug)]
pub struct Trace(Output);

impl Trace {
    /// Creates a trace. `adapter` is the name that a viewer shows for it.
    pub fn create(path: &Path, adapter: &str) -> Result<Self> {
        let mut output = Output::create(path)?;
        let name =
            json!({ "name": "process_name", "ph": "M", "pid": 1, "tid": 1, "ts": 0, "args": { "name": adapter } });
        output.write(|file| write!(file, "{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{name}"))?;
        Ok(Self(output))
    }

    /// Adds one pass.
    pub fn add(&mut self, span: &Span) -> Result<()> {
        // The format's unit is the microsecond. Times are rounded to whole nanoseconds.
        let to_microseconds = |ms: f64| (ms * 1e6).round() / 1e3;
        let start = to_microseconds(span.start_ms);
        let duration = to_microseconds(span.duration_ms);
        let event =
            json!({ "name": span.name, "cat": "gpu", "ph": "X", "pid": 1, "tid": 1, "ts": start, "dur": duration });
        self.0.write(|file| write!(file, ",\n{event}"))
    }

    /// Completes the file.
    pub fn finish(self) -> Result<()> {
        self.0.finish_with(b"\n]}\n")
    }
}
