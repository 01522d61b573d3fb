//! Composes WGSL files by concatenation, and maps errors back to the file that they are in.

use std::borrow::Cow;
use std::fmt::Display;

use crate::{Error, Result};

/// One piece of WGSL, with the name that errors give it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub(crate) name: Cow<'static, str>,
    pub(crate) text: Cow<'static, str>,
}

impl Source {
    pub(crate) fn new(name: &'static str, text: &'static str) -> Self {
        Self { name: name.into(), text: text.into() }
    }

    /// Writes out each one-line loop that ends in `// unrolled`, given the value of its bound.
    /// Drivers leave long loops rolled, and an array that a rolled loop indexes leaves the registers.
    pub(crate) fn unrolled(self, bounds: &[(&str, usize)]) -> Self {
        let unroll = |line: &str| {
            let (head, body) = line.strip_suffix("} // unrolled")?.split_once("++) {")?;
            let (bound, counter) = head.split_once(" < ")?.1.split_once("; ")?;
            let &(_, count) = bounds.iter().find(|(name, _)| *name == bound)?;
            Some((0..count).map(|index| format!("{{ let {counter} = {index}u; {body} }}")).collect::<String>())
        };
        let lines: Vec<_> =
            self.text.split('\n').map(|line| unroll(line.trim_end()).unwrap_or_else(|| line.to_owned())).collect();
        Self { text: lines.join("\n").into(), ..self }
    }
}

/// The [`Source`] of a file under `wgsl/`.
macro_rules! wgsl {
    ($path:literal) => {
        $crate::gpu::Source::new(
            concat!("wgsl/", $path),
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/wgsl/", $path)),
        )
    };
}
pub(crate) use wgsl;

/// A shader module in pieces.
///
/// Everything binds in group 0. So that pieces combine, a kernel's own bindings are 0 to 9, the
/// grid's 10 to 19, the particles' 20 to 29 and the rule's 30 to 39.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Shader(Vec<Source>);

impl Shader {
    /// A shader that starts with the helpers that all kernels use.
    pub(crate) fn new() -> Self {
        Self::default().with(wgsl!("gpu/prelude.wgsl"))
    }

    /// A shader for a world of 2 or 3 axes, in which `Vector` has as many.
    pub(crate) fn in_space(axes: usize) -> Self {
        Self::new().with_space(axes)
    }

    pub(crate) fn with_space(self, axes: usize) -> Self {
        let space = if axes == 2 { wgsl!("gpu/plane.wgsl") } else { wgsl!("gpu/space.wgsl") };
        self.with(space).with(wgsl!("gpu/vector.wgsl"))
    }

    pub(crate) fn with(mut self, source: Source) -> Self {
        self.0.push(source);
        self
    }

    /// Turns on extensions, which must come before all else.
    pub(crate) fn enabling(mut self, extensions: &str) -> Self {
        self.0.insert(0, Source { name: "generated extensions".into(), text: format!("enable {extensions};").into() });
        self
    }

    pub(crate) fn constant(self, name: &str, value: impl Display) -> Self {
        self.with(Source { name: "generated constants".into(), text: format!("const {name} = {value};").into() })
    }

    pub(crate) fn text(&self) -> String {
        self.0.iter().flat_map(|source| [&*source.text, "\n"]).collect()
    }

    /// Parses and validates the whole.
    pub(crate) fn compile(&self) -> Result<(naga::Module, naga::valid::ModuleInfo)> {
        let text = self.text();
        let module =
            naga::front::wgsl::parse_str(&text).map_err(|error| self.error(error.location(&text), error.message()))?;
        let info = naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::all())
            .validate(&module)
            .map_err(|error| {
                let causes = std::iter::successors(Some(error.as_inner() as &dyn std::error::Error), |e| e.source());
                let message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
                self.error(error.spans().last().map(|(span, _)| span.location(&text)), &message)
            })?;
        Ok((module, info))
    }

    fn error(&self, location: Option<naga::SourceLocation>, message: &str) -> Error {
        if let Some(location) = location {
            let mut line = location.line_number as usize;
            for source in &self.0 {
                let lines = source.text.split('\n').count();
                if line <= lines {
                    return Error::Shader(format!("{}:{line}:{}: {message}", source.name, location.line_position));
                }
                line -= lines;
            }
        }
        Error::Shader(message.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_the_piece_and_its_own_line() {
        let piece = Source { name: "mine.wgsl".into(), text: "fn f() {\n    let a = missing;\n}\n".into() };
        let error = Shader::in_space(2).constant("A", 1).with(piece).compile().unwrap_err().to_string();
        assert!(error.starts_with("mine.wgsl:2:13: ") && error.contains("missing"), "{error}");
    }
}
