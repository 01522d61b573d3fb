//! Puts a shader through naga, and lays its errors at the file and the line that they are in.

use naga::common::wgsl::TypeContext;
use naga::valid::{ExpressionError, FunctionError, ModuleInfo, ValidationError};

use super::Shader;
use crate::{Error, Result};

/// A place in one of a shader's pieces.
struct Place<'a> {
    piece: usize,
    /// `file:line:column`.
    name: String,
    line: &'a str,
}

impl Shader {
    /// Parses and validates the whole.
    pub(crate) fn compile(&self) -> Result<(naga::Module, ModuleInfo)> {
        let text = self.text();
        let module = naga::front::wgsl::parse_str(&text)
            .map_err(|error| self.error(error.labels().map(|(span, _)| span), &text, error.message()))?;
        let capabilities = if self.is_ours() { naga::valid::Capabilities::all() } else { Default::default() };
        match naga::valid::Validator::new(naga::valid::ValidationFlags::all(), capabilities).validate(&module) {
            Ok(info) => Ok((module, info)),
            Err(error) => {
                let spans: Vec<_> = error.spans().map(|(span, _)| *span).collect();
                Err(self.error(spans.into_iter().rev(), &text, &describe(&module, error.as_inner())))
            }
        }
    }

    /// `spans` are the places that naga names, the most telling first.
    fn error(&self, spans: impl Iterator<Item = naga::Span>, text: &str, message: &str) -> Error {
        let mut places = spans.filter(naga::Span::is_defined).filter_map(|span| self.place(span.location(text)));
        let Some((user, contract)) = self.user else {
            return Error::Shader(
                places.next().map_or(message.to_owned(), |place| format!("{}: {message}", place.name)),
            );
        };
        let Some(place) = places.find(|place| place.piece == user) else {
            return Error::input(&self.pieces[user].name, format!("{message}. {}", contract.interface));
        };
        let suits = |[said, written, _]: &&[&str; 3]| message.contains(said) && place.line.contains(written);
        let advice: String = contract.advice.iter().filter(suits).map(|[.., advice]| format!("; {advice}")).collect();
        Error::input(place.name, format!("{message}{advice}"))
    }

    fn place(&self, location: naga::SourceLocation) -> Option<Place<'_>> {
        let mut lines = self.pieces.iter().enumerate().flat_map(|(piece, source)| {
            source.text.split('\n').zip(1..).map(move |(line, number): (&str, u32)| (piece, line, number))
        });
        let (piece, line, number) = lines.nth(location.line_number as usize - 1)?;
        Some(Place { piece, line, name: format!("{}:{number}:{}", self.pieces[piece].name, location.line_position) })
    }
}

/// Naga's message. It gives types by their numbers, so for the commonest mistakes they are named.
fn describe(module: &naga::Module, error: &ValidationError) -> String {
    match error {
        ValidationError::Function { name, source: FunctionError::InvalidReturnType { expected_ty, .. }, .. } => {
            let expected = expected_ty.map_or("nothing".to_owned(), |own| module.types.type_to_string(own));
            format!("`{name}` must return {expected}, and this is of another type")
        }
        ValidationError::Function {
            source:
                FunctionError::Expression {
                    source: ExpressionError::InvalidBinaryOperandTypes { op, lhs_type, rhs_type, .. },
                    ..
                },
            ..
        } => {
            let [left, right] = [lhs_type, rhs_type]
                .map(|own| module.types.type_resolution_to_string(&naga::proc::TypeResolution::Value(own.clone())));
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
    fn an_error_names_the_piece_and_its_own_line() {
        let piece = Source { name: "mine.wgsl".into(), text: "fn f() {\n    let a = missing;\n}\n".into() };
        let error = Shader::in_space(2).constant("A", 1).with(piece).compile().unwrap_err().to_string();
        assert!(error.starts_with("mine.wgsl:2:13: ") && error.contains("missing"), "{error}");
    }
}
