//! Finds out what a user's WGSL defines and uses, from the module that naga has parsed.

use naga::valid::FunctionInfo;
use naga::{Block, Expression, Function, Module, Statement, TypeInner};

use super::Shader;
use super::compile::Compiled;
use crate::Result;

/// The functions that a shader's last piece defines, and what they use.
#[derive(Debug, Default)]
pub(crate) struct Inspection {
    functions: Vec<String>,
    /// The functions of other pieces that they call.
    calls: Vec<String>,
    /// The name of the struct and the name of the member, for each member that they access.
    members: Vec<(String, String)>,
}

impl Shader {
    /// Compiles the shader, and inspects its last piece.
    pub(crate) fn inspect(&self) -> Result<Inspection> {
        let Compiled { shader, module, info } = self.compile()?;
        let start = shader.start_of_last_piece();
        let is_in_last_piece =
            |handle| module.functions.get_span(handle).to_range().is_some_and(|range| range.start >= start);
        let mut inspection = Inspection::default();
        for (handle, function) in module.functions.iter().filter(|(handle, _)| is_in_last_piece(*handle)) {
            inspection.functions.extend(function.name.clone());
            let callees = calls_in(&function.body).into_iter().filter(|&callee| !is_in_last_piece(callee));
            inspection.calls.extend(callees.filter_map(|callee| module.functions[callee].name.clone()));
            let accesses = function.expressions.iter().map(|(_, expression)| expression);
            inspection.members.extend(accesses.filter_map(|expression| member_of(expression, &module, &info[handle])));
        }
        Ok(inspection)
    }
}

impl Inspection {
    pub(crate) fn defines(&self, function: &str) -> bool {
        self.functions.iter().any(|name| name == function)
    }

    pub(crate) fn calls(&self, function: &str) -> bool {
        self.calls.iter().any(|name| name == function)
    }

    pub(crate) fn accesses(&self, struct_name: &str, member: &str) -> bool {
        self.members.iter().any(|(owner, name)| owner == struct_name && name == member)
    }
}

/// The functions that are called in `block`, including its nested blocks.
fn calls_in(block: &Block) -> Vec<naga::Handle<Function>> {
    let calls = |statement: &Statement| match statement {
        Statement::Call { function, .. } => vec![*function],
        Statement::Block(inner) => calls_in(inner),
        Statement::If { accept, reject, .. } => [calls_in(accept), calls_in(reject)].concat(),
        Statement::Loop { body, continuing, .. } => [calls_in(body), calls_in(continuing)].concat(),
        Statement::Switch { cases, .. } => cases.iter().flat_map(|case| calls_in(&case.body)).collect(),
        _ => Vec::new(),
    };
    block.iter().flat_map(calls).collect()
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
