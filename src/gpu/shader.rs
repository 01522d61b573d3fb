//! Composes WGSL files by concatenation, and maps errors back to the file that they are in.

use std::borrow::Cow;
use std::fmt::Display;

use crate::{Error, Result};

const GUEST_INTERFACE: &str = "A rule has `struct Fold`, `fn start(me: Particle) -> Fold`, \
    `fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour)` and \
    `fn finish(fold: Fold, me: Particle) -> Vector`; or else only `fn act(me: Particle) -> Vector`";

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

    /// The names that it declares at the start of a line.
    pub(crate) fn declared(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter_map(|line| {
            let plain = || ["fn ", "const ", "struct ", "alias "].iter().find_map(|word| line.strip_prefix(word));
            let variable =
                || Some(line.split_once("var<").filter(|_| line.starts_with(['@', 'v']))?.1.split_once('>')?.1);
            plain().or_else(variable)?.trim_start().split(is_not_in_a_name).next()
        })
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

fn is_not_in_a_name(c: char) -> bool {
    !c.is_alphanumeric() && c != '_'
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
pub(crate) struct Shader {
    pieces: Vec<Source>,
    /// The index of the piece that a user wrote, if there is one.
    guest: Option<usize>,
}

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
        self.pieces.push(source);
        self
    }

    /// Adds a piece that a user wrote. The whole then keeps its run-time checks, and errors are laid
    /// at that piece's door.
    pub(crate) fn with_guest(self, source: Source) -> Self {
        Self { guest: Some(self.pieces.len()), ..self }.with(source)
    }

    pub(super) fn is_ours(&self) -> bool {
        self.guest.is_none()
    }

    /// Turns on extensions, which must come before all else.
    pub(crate) fn enabling(mut self, extensions: &str) -> Self {
        self.pieces
            .insert(0, Source { name: "generated extensions".into(), text: format!("enable {extensions};").into() });
        self
    }

    pub(crate) fn constant(self, name: &str, value: impl Display) -> Self {
        self.with(Source { name: "generated constants".into(), text: format!("const {name} = {value};").into() })
    }

    pub(crate) fn text(&self) -> String {
        self.pieces.iter().flat_map(|source| [&*source.text, "\n"]).collect()
    }

    /// The text for a caller's own shader, with its bindings in `group`, and with every name that it
    /// declares starting with `prefix` in some letter case, to keep out of the caller's way.
    pub(crate) fn exported(&self, prefix: &str, group: u32) -> String {
        let names: Vec<_> = self
            .pieces
            .iter()
            .flat_map(Source::declared)
            .filter(|name| !name.to_lowercase().starts_with(prefix))
            .collect();
        let renamed = |piece: &str| {
            if names.contains(&piece.trim_end_matches(is_not_in_a_name)) {
                format!("{prefix}_{piece}")
            } else {
                piece.to_owned()
            }
        };
        let line = |line: &str| {
            let (code, comment) = line.split_at(line.find("//").unwrap_or(line.len()));
            code.split_inclusive(is_not_in_a_name).map(renamed).collect::<String>() + comment
        };
        self.text()
            .split_inclusive('\n')
            .map(line)
            .collect::<String>()
            .replace("@group(0)", &format!("@group({group})"))
    }

    /// Parses and validates the whole.
    pub(crate) fn compile(&self) -> Result<(naga::Module, naga::valid::ModuleInfo)> {
        let text = self.text();
        let module = naga::front::wgsl::parse_str(&text)
            .map_err(|error| self.error(error.labels().map(|(span, _)| span), &text, error.message()))?;
        let info = naga::valid::Validator::new(
            naga::valid::ValidationFlags::all(),
            if self.is_ours() { naga::valid::Capabilities::all() } else { Default::default() },
        )
        .validate(&module)
        .map_err(|error| {
            let causes = std::iter::successors(Some(error.as_inner() as &dyn std::error::Error), |e| e.source());
            let message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
            self.error(error.spans().map(|(span, _)| *span).collect::<Vec<_>>().into_iter().rev(), &text, &message)
        })?;
        Ok((module, info))
    }

    /// `spans` are the places that naga names, the most telling first.
    fn error(&self, spans: impl Iterator<Item = naga::Span>, text: &str, message: &str) -> Error {
        let place = |span: naga::Span| {
            let location = span.is_defined().then(|| span.location(text))?;
            let mut line = location.line_number as usize;
            self.pieces.iter().enumerate().find_map(|(index, source)| {
                let lines = source.text.split('\n').count();
                let found =
                    (line <= lines).then(|| (index, format!("{}:{line}:{}", source.name, location.line_position)));
                line = line.saturating_sub(lines);
                found
            })
        };
        let mut places = spans.filter_map(place);
        let Some(guest) = self.guest else {
            return Error::Shader(places.next().map_or(message.to_owned(), |(_, place)| format!("{place}: {message}")));
        };
        let hint = if message.contains("redefinition") { "; the engine may have that name already" } else { "" };
        match places.find(|&(index, _)| index == guest) {
            Some((_, place)) => Error::input(place, format!("{message}{hint}")),
            None => Error::input(&self.pieces[guest].name, format!("{message}. {GUEST_INTERFACE}")),
        }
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
