//! Finds out what a user's WGSL defines and uses, from the module that naga has parsed.

use naga::common::wgsl::TypeContext;
use naga::valid::FunctionInfo;
use naga::{Block, Expression, Function, Handle, Module, Statement, TypeInner};

use super::Shader;
use super::compile::Compiled;
use crate::Result;

/// A function with a loop is counted as if it ran this many times.
const ASSUMED_ITERATIONS: usize = 8;

/// The functions that a shader's last piece defines, and what they use.
#[derive(Debug, Default)]
pub(crate) struct Inspection {
    /// They are in the order of the file.
    pub(crate) functions: Vec<Definition>,
    /// The functions of other pieces that they call.
    calls: Vec<String>,
    /// The name of the struct and the name of the member, for each member that they access.
    members: Vec<(String, String)>,
}

/// A function of a shader's last piece.
#[derive(Debug)]
pub(crate) struct Definition {
    pub(crate) name: String,
    /// Its line in that piece, from 1.
    pub(crate) line: usize,
    /// The name of each parameter's type.
    pub(crate) parameters: Vec<String>,
    /// The name of the type that it returns, if it returns anything.
    pub(crate) result: Option<String>,
    /// An estimate of how many expressions one call evaluates, with those of the functions that it calls.
    pub(crate) size: usize,
}

impl Shader {
    /// Compiles the shader, and inspects its last piece.
    pub(crate) fn inspect(&self) -> Result<Inspection> {
        let compiled = self.compile()?;
        let Compiled { module, info, .. } = &compiled;
        let mut inspection = Inspection::default();
        let text = compiled.shader.text();
        let start = |handle| module.functions.get_span(handle).to_range().unwrap_or_default().start;
        let sizes = function_sizes(module);
        let mut functions: Vec<_> = compiled.functions_of_last_piece().collect();
        functions.sort_by_key(|&(handle, _)| start(handle));
        for (handle, function) in functions {
            inspection.functions.push(Definition {
                name: function.name.clone().unwrap_or_default(),
                line: 1 + text[compiled.shader.start_of_last_piece()..start(handle)].matches('\n').count(),
                parameters: function
                    .arguments
                    .iter()
                    .map(|argument| module.types.type_to_string(argument.ty))
                    .collect(),
                result: function.result.as_ref().map(|result| module.types.type_to_string(result.ty)),
                size: sizes[handle.index()],
            });
            for statement in statements_in(&function.body) {
                if let Statement::Call { function: callee, .. } = *statement
                    && !compiled.is_in_last_piece(callee)
                {
                    inspection.calls.extend(module.functions[callee].name.clone());
                }
            }
            let accesses = function.expressions.iter().map(|(_, expression)| expression);
            inspection.members.extend(accesses.filter_map(|expression| member_of(expression, module, &info[handle])));
        }
        Ok(inspection)
    }
}

impl Compiled {
    /// Whether any function of the last piece has a loop.
    pub(super) fn last_piece_has_loop(&self) -> bool {
        let mut statements = self.functions_of_last_piece().flat_map(|(_, function)| statements_in(&function.body));
        statements.any(|statement| matches!(statement, Statement::Loop { .. }))
    }

    fn functions_of_last_piece(&self) -> impl Iterator<Item = (Handle<Function>, &Function)> {
        self.module.functions.iter().filter(|(handle, _)| self.is_in_last_piece(*handle))
    }

    fn is_in_last_piece(&self, function: Handle<Function>) -> bool {
        let range = self.module.functions.get_span(function).to_range();
        range.is_some_and(|range| range.start >= self.shader.start_of_last_piece())
    }
}

impl Inspection {
    pub(crate) fn defines(&self, function: &str) -> bool {
        self.parameter_count(function).is_some()
    }

    /// The number of parameters of a function that the piece defines.
    pub(crate) fn parameter_count(&self, function: &str) -> Option<usize> {
        self.definition(function).map(|found| found.parameters.len())
    }

    pub(crate) fn definition(&self, function: &str) -> Option<&Definition> {
        self.functions.iter().find(|found| found.name == function)
    }

    pub(crate) fn calls(&self, function: &str) -> bool {
        self.calls.iter().any(|name| name == function)
    }

    pub(crate) fn accesses(&self, struct_name: &str, member: &str) -> bool {
        self.members.iter().any(|(owner, name)| owner == struct_name && name == member)
    }
}

/// The [size](Definition::size) of each function. Naga puts a function after those that it calls.
fn function_sizes(module: &Module) -> Vec<usize> {
    let mut sizes = Vec::new();
    for (_, function) in module.functions.iter() {
        let mut size = function.expressions.len();
        let mut iterations = 1;
        for statement in statements_in(&function.body) {
            match statement {
                Statement::Call { function: callee, .. } => size = size.saturating_add(sizes[callee.index()]),
                Statement::Loop { .. } => iterations = ASSUMED_ITERATIONS,
                _ => {}
            }
        }
        sizes.push(size.saturating_mul(iterations));
    }
    sizes
}

/// The statements of `block`, including those of its nested blocks.
fn statements_in(block: &Block) -> Vec<&Statement> {
    let mut statements = Vec::new();
    for statement in block {
        let nested = match statement {
            Statement::Block(inner) => vec![inner],
            Statement::If { accept, reject, .. } => vec![accept, reject],
            Statement::Loop { body, continuing, .. } => vec![body, continuing],
            Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
            _ => Vec::new(),
        };
        statements.push(statement);
        statements.extend(nested.into_iter().flat_map(statements_in));
    }
    statements
}

/// If the expression accesses a struct member, directly or through a pointer, returns the names of both.
fn member_of(expression: &Expression, module: &Module, info: &FunctionInfo) -> Option<(String, String)> {
    let Expression::AccessIndex { base, index } = *expression else { return None };
    let base_type = &info[base].ty;
    let owner = match *base_type.inner_with(&module.types) {
        TypeInner::Pointer { base, .. } => base,
        _ => base_type.handle()?,
    };
    let owner = &module.types[owner];
    let TypeInner::Struct { members, .. } = &owner.inner else { return None };
    Some((owner.name.clone()?, members[index as usize].name.clone()?))
}
