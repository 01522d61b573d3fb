//! Composes WGSL files by concatenation.

use std::borrow::Cow;
use std::fmt::Display;

/// What one of our names starts with once a guest has taken it.
pub(super) const DISPLACED: &str = "engine_";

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

    /// With `prefix` before each of `names`, outside comments.
    fn renamed(&self, names: &[&str], prefix: &str) -> Self {
        self.with_names(|name| names.contains(&name).then(|| format!("{prefix}{name}")))
    }

    fn with_names(&self, new_name: impl Fn(&str) -> Option<String>) -> Self {
        let word = |word: &str| {
            let name = word.trim_end_matches(is_not_in_a_name);
            new_name(name).map_or(word.to_owned(), |new| new + &word[name.len()..])
        };
        let line = |line: &str| {
            let (code, comment) = line.split_at(line.find("//").unwrap_or(line.len()));
            code.split_inclusive(is_not_in_a_name).map(word).collect::<String>() + comment
        };
        Self { name: self.name.clone(), text: self.text.split_inclusive('\n').map(line).collect::<String>().into() }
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

/// What a user's piece has to keep to.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct UserContract {
    /// The names that it cannot take for itself.
    pub(crate) reserved: &'static [&'static str],
    /// Released names for variables of ours, each with the name that the variable has now.
    pub(crate) aliases: &'static [[&'static str; 2]],
    /// What it must declare.
    pub(crate) interface: &'static str,
    /// Words in an error, words in the line that it is on, and the advice for when both are there.
    pub(crate) advice: &'static [[&'static str; 3]],
}

/// A shader module in pieces.
///
/// Everything binds in group 0. So that pieces combine, a kernel's own bindings are 0 to 9, the
/// grid's 10 to 19, the particles' 20 to 29, the rule's 30 to 39 and the prelude's 40.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Shader {
    pub(super) pieces: Vec<Source>,
    /// The index of the piece that a user wrote, if there is one.
    pub(super) user: Option<(usize, &'static UserContract)>,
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
    /// at that piece's door. Our names give way to its own, so a name that we add later breaks nobody.
    pub(crate) fn with_user_source(self, source: Source, contract: &'static UserContract) -> Self {
        let source = source.with_names(|name| {
            contract.aliases.iter().find(|[released, _]| *released == name).map(|[_, now]| (*now).to_owned())
        });
        let is_ours = |name: &&str| self.pieces.iter().flat_map(Source::declared).any(|own| own == *name);
        let taken: Vec<_> =
            source.declared().filter(|name| !contract.reserved.contains(name)).filter(is_ours).collect();
        let pieces = self.pieces.iter().map(|own| own.renamed(&taken, DISPLACED)).collect();
        Self { pieces, user: Some((self.pieces.len(), contract)) }.with(source)
    }

    pub(super) fn is_ours(&self) -> bool {
        self.user.is_none()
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

    /// What it is for, as part of a file's name: its last piece, such as `rule-boids`.
    pub(crate) fn subject(&self) -> String {
        let file = self.pieces.iter().rev().find_map(|piece| piece.name.strip_prefix("wgsl/")?.strip_suffix(".wgsl"));
        file.filter(|_| self.is_ours()).unwrap_or("user-rule").replace('/', "-")
    }

    /// The text for people and tools to read, with a comment that names each piece.
    pub(crate) fn listing(&self) -> String {
        let checks = if self.is_ours() { "off" } else { "on" };
        format!("// Run-time checks: {checks}\n{}", self.named_pieces())
    }

    fn named_pieces(&self) -> String {
        self.pieces.iter().map(|piece| format!("// From {}\n{}\n", piece.name, piece.text)).collect()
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
        let pieces = self.pieces.iter().map(|source| source.renamed(&names, &format!("{prefix}_"))).collect();
        Self { pieces, user: None }.named_pieces().replace("@group(0)", &format!("@group({group})"))
    }
}
