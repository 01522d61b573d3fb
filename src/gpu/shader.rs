//! Composes WGSL files by concatenation.

use std::borrow::Cow;
use std::fmt::Display;

/// The prefix that one of the engine's names gets when a user's rule declares the same name.
pub(super) const ENGINE_PREFIX: &str = "engine_";
const GENERATED_PARAMS: &str = "generated parameters";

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

    /// The struct of a rule's numeric keys. Its fields are never renamed, even if a user declares the same name.
    pub(crate) fn generated_params(text: String) -> Self {
        Self { name: GENERATED_PARAMS.into(), text: text.into() }
    }

    /// The names that are declared at the start of a line. The built-in files declare all module-level names there.
    fn declared_names(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter_map(|line| {
            let keywords = ["fn ", "const ", "struct ", "alias "];
            let declaration = match keywords.iter().find_map(|keyword| line.strip_prefix(keyword)) {
                Some(rest) => rest,
                // A variable's name follows its address space, as in `var<uniform> name`.
                None if line.starts_with(['@', 'v']) => line.split_once("var<")?.1.split_once('>')?.1,
                None => return None,
            };
            declaration.trim_start().split(is_name_separator).next()
        })
    }

    /// Replaces the comment `/* placeholder */` with `code`. The code must have no line break, so that errors still
    /// give the file's line numbers.
    pub(crate) fn filled(self, placeholder: &str, code: &str) -> Self {
        let comment = format!("/* {placeholder} */");
        debug_assert!(self.text.contains(&comment) && !code.contains('\n'), "{} lacks {comment}", self.name);
        Self { text: self.text.replace(&comment, code).into(), ..self }
    }

    /// Adds `prefix` to each occurrence of `names`, except in comments.
    fn renamed(&self, names: &[&str], prefix: &str) -> Self {
        self.with_names(|name| names.contains(&name).then(|| format!("{prefix}{name}")))
    }

    /// Replaces each name for which `replacement` returns a new one, except in comments.
    pub(crate) fn with_names(&self, replacement: impl Fn(&str) -> Option<String>) -> Self {
        // Each word includes the separator that follows it.
        let replace_word = |word: &str| {
            let name = word.trim_end_matches(is_name_separator);
            replacement(name).map_or_else(|| word.to_owned(), |new| new + &word[name.len()..])
        };
        let mut text = String::new();
        for line in self.text.split_inclusive('\n') {
            let (code, comment) = line.split_at(line.find("//").unwrap_or(line.len()));
            text.extend(code.split_inclusive(is_name_separator).map(replace_word));
            text.push_str(comment);
        }
        Self { name: self.name.clone(), text: text.into() }
    }

    /// Unrolls each one-line loop that ends in `// unrolled`. `bounds` gives the value of each loop bound by name.
    /// Drivers do not unroll long loops, and an array that is indexed by a loop variable cannot stay in registers.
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

fn is_name_separator(c: char) -> bool {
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

/// The requirements for a piece that a user wrote, and the help that its errors give.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct UserContract {
    /// The names that the user may not declare.
    pub(crate) reserved: &'static [&'static str],
    /// Pairs of a released name of an engine variable and its current name.
    pub(crate) aliases: &'static [[&'static str; 2]],
    /// A sentence for error messages that says what the user must declare.
    pub(crate) interface: &'static str,
    /// Triples of text in the error message, text in the offending line, and the advice to add if both match.
    pub(crate) advice: &'static [[&'static str; 3]],
}

/// A shader module, as a list of pieces of WGSL that are concatenated.
///
/// All bindings are in group 0. To avoid clashes between pieces, a kernel uses bindings 0 to 9, the grid 10 to 19,
/// the particles 20 to 29, the rule 30 to 39 and the prelude 40. Mesa 22 corrupts its heap if a branch depends only on
/// a kernel's eighth uniform or a later one, so large kernels put the uniforms that decide no branch after 40.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Shader {
    pub(super) pieces: Vec<Source>,
    /// Set if a user wrote the last piece.
    pub(super) user: Option<&'static UserContract>,
}

impl Shader {
    /// A shader that starts with the helpers that all kernels use.
    pub(crate) fn new() -> Self {
        Self::default().with(wgsl!("gpu/prelude.wgsl"))
    }

    /// A shader for a world of 2 or 3 axes. `Vector` is then `vec2f` or `vec3f`.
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

    /// Adds a piece that a user wrote, which must be the last one. The shader then keeps its run-time
    /// checks, and errors are reported as the user's.
    pub(crate) fn with_user_source(self, source: Source, contract: &'static UserContract) -> Self {
        Self { user: Some(contract), ..self.with(source) }
    }

    /// Renames one of the engine's names, because the user's piece declares it too.
    pub(super) fn rename_engine_name(&mut self, name: &str) {
        let Some((_, engine_pieces)) = self.pieces.split_last_mut() else { return };
        for piece in engine_pieces.iter_mut().filter(|piece| piece.name != GENERATED_PARAMS) {
            *piece = piece.renamed(&[name], ENGINE_PREFIX);
        }
    }

    /// Whether the shader has no code from a user.
    pub(super) fn is_built_in(&self) -> bool {
        self.user.is_none()
    }

    /// Adds an `enable` directive, which WGSL requires to come before all declarations.
    pub(crate) fn enabling(mut self, extensions: &str) -> Self {
        let directive = Source { name: "generated extensions".into(), text: format!("enable {extensions};").into() };
        self.pieces.insert(0, directive);
        self
    }

    pub(crate) fn constant(self, name: &str, value: impl Display) -> Self {
        self.with(Source { name: "generated constants".into(), text: format!("const {name} = {value};").into() })
    }

    pub(crate) fn text(&self) -> String {
        self.pieces.iter().flat_map(|source| [&*source.text, "\n"]).collect()
    }

    /// A short name for use in file names, such as `rule-boids`. It comes from the last WGSL file in the shader.
    #[cfg(feature = "shaders")]
    pub(crate) fn subject(&self) -> String {
        let file = self.pieces.iter().rev().find_map(|piece| piece.name.strip_prefix("wgsl/")?.strip_suffix(".wgsl"));
        file.filter(|_| self.is_built_in()).unwrap_or("user-rule").replace('/', "-")
    }

    /// The text for people and tools to read, with a comment that names each piece.
    #[cfg(feature = "shaders")]
    pub(crate) fn listing(&self) -> String {
        let checks = if self.is_built_in() { "off" } else { "on" };
        let resolved = self.parse().map_or_else(|_| self.clone(), |(shader, _)| shader);
        format!("// Run-time checks: {checks}\n{}", resolved.text_with_piece_names())
    }

    fn text_with_piece_names(&self) -> String {
        self.pieces.iter().map(|piece| format!("// From {}\n{}\n", piece.name, piece.text)).collect()
    }

    /// The text to include in a caller's shader, with its bindings in `group`. To avoid clashes with the caller's
    /// names, `prefix` is added to each declared name that does not already start with it in any letter case.
    pub(crate) fn exported(&self, prefix: &str, group: u32) -> String {
        let names: Vec<_> = self
            .pieces
            .iter()
            .flat_map(Source::declared_names)
            .filter(|name| !name.to_lowercase().starts_with(prefix))
            .collect();
        let pieces = self.pieces.iter().map(|source| source.renamed(&names, &format!("{prefix}_"))).collect();
        Self { pieces, user: None }.text_with_piece_names().replace("@group(0)", &format!("@group({group})"))
    }
}
