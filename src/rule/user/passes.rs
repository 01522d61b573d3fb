//! Finds the passes in a user's WGSL by the names of its functions, and checks their signatures.

use crate::gpu::{Definition, Inspection};
use crate::keys::interned;
use crate::rule::{MAX_ORDINARY_WORK, Pass};
use crate::{Error, Result};

/// The `visit` of `examples/rules/boids.wgsl` has about twice this many expressions, and costs less than two units.
const EXPRESSIONS_PER_UNIT_OF_WORK: f64 = 30.0;
const MIN_WORK: f64 = 2.0;
const MAX_PASSES: usize = 16;
/// The profiler's own rows.
const TAKEN_NAMES: [&str; 11] =
    ["hash", "sort", "ranges", "force", "births", "target", "obstacles", "edit", "analysis", "render", "beside"];

fn error(file: &str, function: &Definition, cause: impl std::fmt::Display) -> Error {
    Error::input(format!("{file}:{}", function.line), cause)
}

/// Checks that a function has the `expected` signature, which is written as in WGSL but without the parameters' names.
fn check(file: &str, function: &Definition, expected: &str) -> Result<()> {
    let result = function.result.as_ref().map(|result| format!(" -> {result}")).unwrap_or_default();
    let actual = format!("({}){result}", function.parameters.join(", "));
    let cause = || format!("`{0}` is `fn {0}{actual}`, but must be `fn {0}{expected}`", function.name);
    if actual == expected { Ok(()) } else { Err(error(file, function, cause())) }
}

/// An estimate of a pass's [work](crate::rule::Rule::work), from the size of its `visit` or `act`. It is capped, so that
/// the estimate never lowers the number of neighbours that a rule is allowed.
pub(super) fn work(function: &Definition) -> f64 {
    (function.size as f64 / EXPRESSIONS_PER_UNIT_OF_WORK).clamp(MIN_WORK, MAX_ORDINARY_WORK)
}

/// The passes, in the order of their `NAME_visit` and `NAME_act` functions.
pub(super) fn find(found: &Inspection, file: &str) -> Result<Vec<Pass>> {
    let mut passes: Vec<Pass> = Vec::new();
    for function in &found.functions {
        let Some((name, role)) = function.name.rsplit_once('_') else { continue };
        let sibling = |role: &str| {
            let cause = format!("the pass `{name}` has no `fn {name}_{role}`; it needs a start, a visit and a finish");
            found.definition(&format!("{name}_{role}")).ok_or_else(|| error(file, function, cause))
        };
        let pass = Pass { name: "", fold: None, is_flat: function.parameters.len() == 4, work: work(function) };
        let pass = match role {
            "act" => check(file, function, "(Particle)").map(|()| pass)?,
            "visit" => {
                let start = sibling("start")?;
                let fold = start.result.as_deref().unwrap_or("Fold");
                let flag = if pass.is_flat { ", bool" } else { "" };
                check(file, start, &format!("(Particle) -> {fold}"))?;
                check(file, function, &format!("(ptr<function, {fold}>, Particle, Neighbour{flag})"))?;
                check(file, sibling("finish")?, &format!("({fold}, Particle)"))?;
                Pass { fold: Some(interned(fold)), ..pass }
            }
            // A pass whose `visit` is misspelt would otherwise never run.
            "finish" if found.defines(&format!("{name}_start")) => {
                sibling("visit")?;
                continue;
            }
            _ => continue,
        };
        if TAKEN_NAMES.contains(&name) || passes.iter().any(|other| other.name == name) {
            return Err(error(file, function, format!("there is a pass called `{name}` already")));
        }
        if passes.len() == MAX_PASSES {
            return Err(error(file, function, format!("a rule has at most {MAX_PASSES} passes before its last")));
        }
        passes.push(Pass { name: interned(name), ..pass });
    }
    Ok(passes)
}

/// Whether the rule changes each child as it is born.
pub(super) fn has_birth(found: &Inspection, file: &str) -> Result<bool> {
    let birth = found.definition("birth");
    birth.map_or(Ok(false), |birth| check(file, birth, "(Particle) -> Particle").map(|()| true))
}

#[cfg(test)]
mod tests {
    use crate::Value;
    use crate::testing::simulation;

    #[test]
    fn the_work_of_a_rule_grows_with_its_calls_and_its_loops() {
        let work = |more: &str| {
            let boids = include_str!("../../../examples/rules/boids.wgsl");
            let source = boids.replace("    let too_near", &format!("{more}\nlet too_near"))
                + "fn bump(x: f32) -> f32 { return exp(-x * x) * sin(x) + cos(x * x) / (x + x); }";
            let sliders = "rule.separation = 1\nrule.alignment = 1\nrule.cohesion = 1
                sliders = { separation = [0, 1], alignment = [0, 1], cohesion = [0, 1] }";
            let keys =
                format!("particles.count = 9\nrule.kind = 'wgsl'\nrule.source = {}\n{sliders}", Value::from(source));
            simulation(&keys).engine().setup().rule.work()
        };
        let call = "(*fold).count += bump(other.distance_squared);";
        let plain = work("");
        assert!((2.0..2.4).contains(&plain), "{plain}");
        assert!(work(&call.repeat(6)) > 2.0 * plain);
        assert_eq!(work(&format!("for (var k = 0; k < 9; k++) {{ {call} }}")), super::MAX_ORDINARY_WORK);
    }
}
