//! Translates each kernel in a folder of WGSL to HLSL and MSL, as wgpu does: `translate FROM TO`.
//!
//! It prints one line of JSON for each distinct kernel, for `shaders.py`. It also looks for the
//! constructs that these back ends accept and then get wrong.

use std::collections::HashSet;
use std::error::Error;
use std::path::{Path, PathBuf};

use naga::back::{hlsl, msl, pipeline_constants};
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, ShaderStage};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [from, to] = &arguments[..] else { return Err("usage: translate FROM TO".into()) };
    let mut paths: Vec<_> = from.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.sort();
    let mut seen = HashSet::new();
    for path in paths {
        if let Err(error) = translate_file(&path, to, &mut seen) {
            println!("{}", json!({ "shader": path, "faults": [error.to_string()] }));
        }
    }
    Ok(())
}

/// `seen` holds the HLSL of the kernels so far. Many shaders share a kernel, which is written once.
fn translate_file(path: &Path, to: &Path, seen: &mut HashSet<(String, bool)>) -> Result<()> {
    let text = std::fs::read_to_string(path)?;
    let whole = naga::front::wgsl::parse_str(&text).map_err(|error| error.emit_to_string(&text))?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&whole)?;
    // The engine only uses the 16x16 cooperative matrices of Vulkan drivers, so these need no translation.
    if text.contains("wgpu_cooperative_matrix") {
        return Ok(());
    }
    let is_checked = !text.starts_with("// Run-time checks: off");
    let adapters = text.lines().find_map(|line| line.strip_prefix("// Adapters:"));
    let needs_fxc = adapters.is_none_or(|kinds| kinds.contains("fxc"));
    for entry in &whole.entry_points {
        let point = (ShaderStage::Compute, entry.name.as_str());
        let (module, info) = pipeline_constants::process_overrides(&whole, &info, Some(point), &Default::default())?;
        let (hlsl, name) = to_hlsl(&module, &info, &entry.name, is_checked)?;
        if !seen.insert((hlsl.clone(), needs_fxc)) {
            continue;
        }
        let msl = to_msl(&module, &info, &entry.name, is_checked)?;
        let stem = to.join(format!("{}-{}", path.file_stem().unwrap_or_default().display(), entry.name));
        let hlsl_path = stem.with_extension("hlsl");
        std::fs::write(&hlsl_path, &hlsl)?;
        std::fs::write(stem.with_extension("metal"), &msl)?;
        let faults: Vec<_> =
            [group_count_in_a_struct(&module), workgroup_matrices(&module), removable_finiteness_test(&msl)]
                .into_iter()
                .flatten()
                .collect();
        println!("{}", json!({ "shader": path, "hlsl": hlsl_path, "entry": name, "fxc": needs_fxc, "faults": faults }));
    }
    Ok(())
}

/// Returns the HLSL, and the name that the entry point has there.
fn to_hlsl(module: &Module, info: &ModuleInfo, entry: &str, is_checked: bool) -> Result<(String, String)> {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V5_1,
        fake_missing_bindings: true,
        special_constants_binding: Some(hlsl::BindTarget { space: 7, ..Default::default() }),
        zero_initialize_workgroup_memory: false,
        restrict_indexing: is_checked,
        force_loop_bounding: is_checked,
        ..Default::default()
    };
    let pipeline = hlsl::PipelineOptions { entry_point: Some((ShaderStage::Compute, entry.to_owned())) };
    let mut text = String::new();
    let mut written = hlsl::Writer::new(&mut text, &options, &pipeline).write(module, info, None)?;
    let name = written.entry_point_names.remove(0)?;
    Ok((text, name))
}

fn to_msl(module: &Module, info: &ModuleInfo, entry: &str, is_checked: bool) -> Result<String> {
    let policy = if is_checked { BoundsCheckPolicy::Restrict } else { BoundsCheckPolicy::Unchecked };
    let options = msl::Options {
        // This is the MSL of macOS 11, the first release for Apple silicon.
        lang_version: (2, 3),
        fake_missing_bindings: true,
        bounds_check_policies: BoundsCheckPolicies { index: policy, buffer: policy, ..Default::default() },
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: is_checked,
        ..Default::default()
    };
    let entry_point = Some((ShaderStage::Compute, entry.to_owned()));
    let pipeline = msl::PipelineOptions { entry_point, ..Default::default() };
    let (text, mut written) = msl::write_string(module, info, &options, &pipeline)?;
    written.entry_point_names.remove(0)?;
    Ok(text)
}

/// HLSL has no `num_workgroups`. Naga fills it in only where an entry point reads it directly.
fn group_count_in_a_struct(module: &Module) -> Option<&'static str> {
    let builtin = Some(naga::Binding::BuiltIn(naga::BuiltIn::NumWorkGroups));
    let holds_it = |inner: &naga::TypeInner| match inner {
        naga::TypeInner::Struct { members, .. } => members.iter().any(|member| member.binding == builtin),
        _ => false,
    };
    let is_found = module.types.iter().any(|(_, ty)| holds_it(&ty.inner));
    is_found.then_some("`num_workgroups` is in a struct, where on DirectX 12 it holds the workgroup's id")
}

/// FXC needs minutes to compile a workgroup array of matrices.
fn workgroup_matrices(module: &Module) -> Option<&'static str> {
    let is_matrix = |base: naga::Handle<naga::Type>| matches!(module.types[base].inner, naga::TypeInner::Matrix { .. });
    let holds_matrices = |variable: &naga::GlobalVariable| {
        variable.space == naga::AddressSpace::WorkGroup
            && matches!(module.types[variable.ty].inner, naga::TypeInner::Array { base, .. } if is_matrix(base))
    };
    let is_found = module.global_variables.iter().any(|(_, variable)| holds_matrices(variable));
    is_found.then_some("there is a workgroup array of matrices, over which FXC takes minutes")
}

/// Metal compiles with fast math, so it may assume that a float's exponent is never all ones.
fn removable_finiteness_test(msl: &str) -> Option<&'static str> {
    let exponent = format!("{}u", f32::INFINITY.to_bits());
    let tests_a_float = |line: &str| line.contains("as_type<") && line.contains(" & ") && line.contains(&exponent);
    let is_found = msl.lines().any(tests_a_float);
    is_found.then_some("a float's bits are tested against a constant exponent, which Metal's fast math may remove")
}
