//! Compiles a shader with naga, and maps each error back to the source file and line that caused it.

use naga::common::wgsl::TypeContext;
use naga::front::wgsl::ParseError;
use naga::valid::{CallError, ExpressionError, FunctionError, ModuleInfo, ValidationError};

use super::Shader;
use super::shader::ENGINE_PREFIX;
use crate::{Error, Result};

/// A valid shader.
pub(crate) struct Compiled {
    /// The shader, with any clash between a user's names and the engine's resolved.
    pub(super) shader: Shader,
    pub(super) module: naga::Module,
    pub(super) info: ModuleInfo,
}

/// A location in one of a shader's pieces.
struct Location<'a> {
    is_in_last_piece: bool,
    /// `file:line:column`.
    name: String,
    /// The text of the line. It is empty if the location is past the end of the shader.
    line: &'a str,
}

impl Shader {
    /// Parses and validates the shader.
    pub(crate) fn compile(&self) -> Result<Compiled> {
        let (shader, module) = self.parse()?;
        let capabilities = if self.is_built_in() { naga::valid::Capabilities::all() } else { Default::default() };
        match naga::valid::Validator::new(naga::valid::ValidationFlags::all(), capabilities).validate(&module) {
            Ok(info) => Ok(Compiled { shader, module, info }),
            Err(error) => {
                let spans: Vec<_> = error.spans().map(|(span, _)| *span).collect();
                Err(shader.error(spans.into_iter().rev(), &describe(&module, error.as_inner())))
            }
        }
    }

    /// Parses the shader, and tries again after each name error that [`resolve_name`](Self::resolve_name) fixes.
    pub(super) fn parse(&self) -> Result<(Self, naga::Module)> {
        let mut shader = self.clone();
        let mut renamed = Vec::new();
        loop {
            match naga::front::wgsl::parse_str(&shader.text()) {
                Ok(module) => return Ok((shader, module)),
                Err(error) if shader.resolve_name(&error, &mut renamed) => {}
                Err(error) => return Err(shader.error(error.labels().map(|(span, _)| span), error.message())),
            }
        }
    }

    /// Tries to fix an error in a user's piece, and returns whether it did. It handles two cases:
    ///
    /// - The user declares a name that the engine also declares. The engine's name is changed, so that
    ///   adding a name in a later release cannot break an existing rule.
    /// - The user writes a released name that the engine has since changed. It is replaced by the current name.
    fn resolve_name(&mut self, error: &ParseError, renamed: &mut Vec<String>) -> bool {
        let Some(contract) = self.user else { return false };
        let text = self.text();
        let start = self.start_of_last_piece();
        let ranges = error.labels().filter_map(|(span, _)| span.to_range());
        let (user_ranges, engine_ranges): (Vec<_>, Vec<_>) = ranges.partition(|range| range.start >= start);
        let [range] = &user_ranges[..] else { return false };
        let name = &text[range.clone()];

        if error.message().starts_with("redefinition") && !engine_ranges.is_empty() {
            let can_rename = !contract.reserved.contains(&name) && !renamed.iter().any(|other| other == name);
            if can_rename {
                self.rename_engine_name(name);
                renamed.push(name.to_owned());
            }
            return can_rename;
        }
        let alias = contract.aliases.iter().find(|[released, _]| *released == name);
        match (alias, self.pieces.last_mut()) {
            (Some([_, current]), Some(piece)) if error.message().starts_with("no definition in scope") => {
                let prefix = if renamed.iter().any(|other| other == current) { ENGINE_PREFIX } else { "" };
                let range_in_piece = range.start - start..range.end - start;
                piece.text.to_mut().replace_range(range_in_piece, &format!("{prefix}{current}"));
                true
            }
            _ => false,
        }
    }

    /// The byte offset of the last piece in the concatenated text, where a newline follows each piece.
    pub(super) fn start_of_last_piece(&self) -> usize {
        self.pieces.iter().rev().skip(1).map(|piece| piece.text.len() + 1).sum()
    }

    /// Builds the error for `message`. `spans` are the source ranges that naga reports, with the most relevant first.
    fn error(&self, spans: impl Iterator<Item = naga::Span>, message: &str) -> Error {
        let text = self.text();
        let mut locations = spans.filter(naga::Span::is_defined).filter_map(|span| self.locate(span.location(&text)));
        let Some((contract, piece)) = self.user.zip(self.pieces.last()) else {
            let located = locations.next().map(|location| format!("{}: {message}", location.name));
            return Error::Shader(located.unwrap_or_else(|| message.to_owned()));
        };
        let Some(location) = locations.find(|location| location.is_in_last_piece) else {
            return Error::input(&piece.name, format!("{message}. {}", contract.interface));
        };
        if location.line.is_empty() {
            return Error::input(
                location.name,
                format!("{message}; the file ends too early, so a `}}` may be missing"),
            );
        }
        let applies =
            |[in_message, in_line, _]: &&[&str; 3]| message.contains(in_message) && location.line.contains(in_line);
        let advice: String = contract.advice.iter().filter(applies).map(|[.., advice]| format!("; {advice}")).collect();
        Error::input(location.name, format!("{message}{advice}"))
    }

    /// Maps a position in the concatenated text back to its piece and line.
    fn locate(&self, position: naga::SourceLocation) -> Option<Location<'_>> {
        let last = self.pieces.len().checked_sub(1)?;
        let mut lines = self.pieces.iter().enumerate().flat_map(|(piece, source)| {
            source.text.split('\n').zip(1..).map(move |(line, number): (&str, usize)| (piece, line, number))
        });
        let Some((piece, line, number)) = lines.nth(position.line_number as usize - 1) else {
            // The error is at the end of the text, so report it just after the last non-blank character.
            let written = self.pieces[last].text.trim_end();
            let column = written.lines().last().map_or(0, |line| line.chars().count()) + 1;
            let name = format!("{}:{}:{column}", self.pieces[last].name, written.lines().count().max(1));
            return Some(Location { is_in_last_piece: true, name, line: "" });
        };
        let name = format!("{}:{number}:{}", self.pieces[piece].name, position.line_position);
        Some(Location { is_in_last_piece: piece == last, name, line })
    }
}

/// Returns the message for a validation error. Naga refers to types by index, so the most common mistakes get their
/// own messages that name the types.
fn describe(module: &naga::Module, error: &ValidationError) -> String {
    match error {
        ValidationError::Function { name, source: FunctionError::InvalidReturnType { expected_ty, .. }, .. } => {
            let expected = expected_ty.map_or("nothing".to_owned(), |ty| module.types.type_to_string(ty));
            format!("`{name}` must return {expected}, and this is of another type")
        }
        ValidationError::Function {
            source: FunctionError::InvalidCall { function, error: CallError::ArgumentType { index, required, .. } },
            ..
        } => {
            let name = module.functions[*function].name.as_deref().unwrap_or_default();
            let expected = module.types.type_to_string(*required);
            format!("argument {} of `{name}` must be {expected}, and this is of another type", index + 1)
        }
        ValidationError::Function {
            source:
                FunctionError::Expression {
                    source: ExpressionError::InvalidBinaryOperandTypes { op, lhs_type, rhs_type, .. },
                    ..
                },
            ..
        } => {
            let type_name = |ty: &naga::TypeInner| {
                module.types.type_resolution_to_string(&naga::proc::TypeResolution::Value(ty.clone()))
            };
            let left = type_name(lhs_type);
            let right = type_name(rhs_type);
            format!("`{}` cannot work with {left} and {right}", naga::back::binary_operation_str(*op))
        }
        _ => {
            let causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| cause.source());
            causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::gpu::{Shader, Source};

    #[test]
    fn an_error_gives_the_file_and_the_line_within_that_file() {
        let piece = Source { name: "mine.wgsl".into(), text: "fn f() {\n    let a = missing;\n}\n".into() };
        let error = Shader::in_space(2).constant("A", 1).with(piece).compile().err().unwrap().to_string();
        assert!(error.starts_with("mine.wgsl:2:13: ") && error.contains("missing"), "{error}");
    }
}
