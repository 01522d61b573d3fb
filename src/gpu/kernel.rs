//! Compute kernels: compiled once for a device, and bound by the names that the WGSL uses.

use std::sync::Arc;

use super::shader::DISPLACED;
use super::{Buffer, Gpu, Shader, lock};
use crate::{Error, Result};

const MOST_GROUPS_PER_DIMENSION: u32 = 65_535;

/// Buffers by the name of their WGSL variable. A kernel takes those that it uses.
pub(crate) type Bindings<'a> = [(&'static str, &'a Buffer)];

#[derive(Debug)]
pub(super) struct Kernel {
    pipeline: wgpu::ComputePipeline,
    workgroup: [u32; 3],
    variables: Vec<Variable>,
}

/// A bound variable that a kernel uses.
#[derive(Debug)]
struct Variable {
    name: String,
    binding: u32,
    fields: Vec<(String, usize)>,
}

/// A kernel with its buffers and its size, ready to be recorded any number of times.
#[derive(Clone, Debug)]
pub(crate) struct Dispatch {
    kernel: Arc<Kernel>,
    group: wgpu::BindGroup,
    groups: [u32; 2],
    _buffers: Vec<Buffer>,
}

impl Dispatch {
    pub(super) fn record(&self, pass: &mut wgpu::ComputePass<'_>) {
        if self.groups[0] > 0 {
            pass.set_pipeline(&self.kernel.pipeline);
            pass.set_bind_group(0, &self.group, &[]);
            pass.dispatch_workgroups(self.groups[0], self.groups[1], 1);
        }
    }
}

impl Gpu {
    /// Runs `entry` on at least `threads` threads, numbered by `thread_index` in the WGSL prelude.
    pub(crate) fn dispatch(
        &self,
        shader: &Shader,
        entry: &'static str,
        bindings: &Bindings<'_>,
        threads: u32,
    ) -> Result<Dispatch> {
        let kernel = self.kernel(shader, entry)?;
        let groups = threads.div_ceil(kernel.workgroup[0]);
        let rows = groups.div_ceil(MOST_GROUPS_PER_DIMENSION).max(1);
        self.bind(kernel, entry, bindings, [groups.div_ceil(rows), rows])
    }

    /// Runs `entry` on a thread for each pixel of a picture, numbered by `global_invocation_id`.
    pub(crate) fn dispatch_over(
        &self,
        shader: &Shader,
        entry: &'static str,
        bindings: &Bindings<'_>,
        pixels: [u32; 2],
    ) -> Result<Dispatch> {
        let kernel = self.kernel(shader, entry)?;
        let groups = [0, 1].map(|axis| pixels[axis].div_ceil(kernel.workgroup[axis]));
        self.bind(kernel, entry, bindings, groups)
    }

    fn bind(&self, kernel: Arc<Kernel>, entry: &str, bindings: &Bindings<'_>, groups: [u32; 2]) -> Result<Dispatch> {
        let buffers = kernel.variables.iter().map(|variable| variable.find(entry, bindings).cloned());
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        let entries = kernel.variables.iter().zip(&buffers);
        let entries: Vec<_> = entries
            .map(|(variable, buffer)| wgpu::BindGroupEntry { binding: variable.binding, resource: buffer.binding() })
            .collect();
        let group = self.device().create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(entry),
            layout: &kernel.pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        Ok(Dispatch { kernel, group, groups, _buffers: buffers })
    }

    fn kernel(&self, shader: &Shader, entry: &'static str) -> Result<Arc<Kernel>> {
        let key = (shader.clone(), entry);
        if let Some(kernel) = lock(&self.0.kernels).get(&key) {
            return Ok(kernel.clone());
        }
        let kernel = Arc::new(Kernel::new(self, shader, entry)?);
        let mut kernels = lock(&self.0.kernels);
        // Each save of a user's rule is a new shader. Those that nothing runs any more are let go.
        if !shader.is_ours() {
            kernels.retain(|(shader, _), kernel| shader.is_ours() || Arc::strong_count(kernel) > 1);
        }
        kernels.insert(key, kernel.clone());
        Ok(kernel)
    }
}

impl Kernel {
    fn new(gpu: &Gpu, shader: &Shader, entry: &str) -> Result<Self> {
        let device = gpu.device();
        let (module, info) = shader.compile()?;
        let index = module.entry_points.iter().position(|point| point.name == entry);
        let index = index.ok_or_else(|| Error::Shader(format!("there is no entry point `{entry}`")))?;
        let uses = info.get_entry_point(index);
        let used = module.global_variables.iter().filter(|(handle, _)| !uses[*handle].is_empty());
        let variables: Vec<_> = used.filter_map(|(_, variable)| Variable::of(&module, variable)).collect();

        let has_room = variables.len() <= gpu.limits().max_storage_buffers_per_shader_stage as usize;
        let text = if has_room && gpu.name().starts_with("llvmpipe") {
            without_uniforms(&shader.text())
        } else {
            shader.text()
        };
        let source = wgpu::ShaderSource::Wgsl(text.into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(entry), source };
        let checks = if shader.is_ours() {
            wgpu::ShaderRuntimeChecks::unchecked()
        } else {
            wgpu::ShaderRuntimeChecks::checked()
        };
        // SAFETY: this is the one place where run-time checks are off; they cost a tenth of a step.
        // They stay on for a user's WGSL. Ours is safe without them: its loops are bounded by counts, and
        // its indices by sizes that are checked when the buffers are made, whatever the particles hold.
        #[allow(unsafe_code)]
        let compiled = unsafe { device.create_shader_module_trusted(descriptor, checks) };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry),
            layout: None,
            module: &compiled,
            entry_point: Some(entry),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        Ok(Self { pipeline, workgroup: module.entry_points[index].workgroup_size, variables })
    }
}

/// Lavapipe specialises a shader to the uniforms that decide its branches each time that it is bound,
/// and Mesa 22 keeps every copy until the memory runs out. It leaves storage buffers alone. Arrays
/// decide no branch, and are read faster as they are.
fn without_uniforms(text: &str) -> String {
    let line = |line: &str| {
        if line.contains(": array<") { line.to_owned() } else { line.replace("var<uniform>", "var<storage>") }
    };
    text.split_inclusive('\n').map(line).collect()
}

impl Variable {
    fn of(module: &naga::Module, variable: &naga::GlobalVariable) -> Option<Self> {
        let fields = match &module.types[variable.ty].inner {
            naga::TypeInner::Struct { members, .. } => {
                members.iter().map(|member| (member.name.clone().unwrap_or_default(), member.offset as usize)).collect()
            }
            _ => Vec::new(),
        };
        Some(Self {
            name: variable.name.as_ref()?.trim_start_matches(DISPLACED).to_owned(),
            binding: variable.binding.as_ref()?.binding,
            fields,
        })
    }

    /// This variable's buffer, if Rust lays it out as WGSL does.
    fn find<'a>(&self, entry: &str, bindings: &Bindings<'a>) -> Result<&'a Buffer> {
        let name = &self.name;
        let found = bindings.iter().find(|(given, _)| given == name);
        let (_, buffer) = found.ok_or_else(|| Error::Shader(format!("{entry}: nothing is bound to `{name}`")))?;
        let in_rust = buffer.fields.iter().copied().filter(|(field, _)| !field.starts_with('_'));
        let in_wgsl = self.fields.iter().map(|(field, offset)| (field.as_str(), *offset));
        if buffer.fields.is_empty() || in_rust.eq(in_wgsl) {
            return Ok(buffer);
        }
        Err(Error::Shader(format!("{entry}: `{name}` is {:?} in WGSL and {:?} in Rust", self.fields, buffer.fields)))
    }
}

#[cfg(test)]
mod tests {
    use crate::gpu::{Shader, Source, shared_struct};

    shared_struct! {
        struct Packed {
            first: f32,
            second: [f32; 3],
        }
    }

    #[test]
    fn a_struct_that_wgsl_lays_out_otherwise_is_refused() {
        let gpu = crate::testing::no_gpu();
        let text = "struct Packed { first: f32, second: vec3f }
            @group(0) @binding(0) var<storage, read_write> packed: Packed;
            @compute @workgroup_size(1) fn main() { packed.first = 1.0; }";
        let shader = Shader::new().with(Source { name: "test".into(), text: text.into() });
        let error = gpu.dispatch(&shader, "main", &[("packed", &gpu.shared(Packed::default()))], 1).unwrap_err();
        assert!(error.to_string().contains(r#"("second", 16)] in WGSL"#), "{error}");
    }
}
