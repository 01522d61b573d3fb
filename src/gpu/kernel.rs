//! Compute kernels: compiled once for a device, and bound by the names that the WGSL uses.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::shader::DISPLACED;
use super::{Buffer, Gpu, Shader, lock, shared_struct};
use crate::{Error, Result};

/// The prelude's uniform, which every dispatch binds by itself.
const PART: &str = "dispatch_part";
/// The work of a thread that reads and writes a particle or a pixel, and has no long loop.
const SIMPLE_THREAD_WORK: f64 = 64.0;

/// Buffers by the name of their WGSL variable. A kernel takes those that it uses.
pub(crate) type Bindings<'a> = [(&'static str, &'a Buffer)];

#[derive(Debug)]
pub(super) struct Kernel {
    entry: &'static str,
    pipeline: wgpu::ComputePipeline,
    workgroup: [u32; 3],
    variables: Vec<Variable>,
}

/// A bound variable that a kernel uses.
#[derive(Debug)]
struct Variable {
    name: String,
    binding: u32,
    signature: String,
}

shared_struct! {
    /// `DispatchPart` in `wgsl/gpu/prelude.wgsl`, which describes the fields.
    struct DispatchPart {
        first_group: u32,
        exponent_bits: u32,
        is_software: u32,
    }
}

/// A kernel with its buffers and its size, ready to be recorded any number of times.
#[derive(Clone, Debug)]
pub(crate) struct Dispatch {
    gpu: Gpu,
    kernel: Arc<Kernel>,
    /// For each of the kernel's variables.
    buffers: Vec<Buffer>,
    /// For a part that starts at the first workgroup.
    group: wgpu::BindGroup,
    /// Columns and rows. Only a dispatch over a picture has more than one row.
    groups: [u32; 2],
    is_divisible: bool,
    work_per_thread: f64,
}

impl Dispatch {
    /// Says that a thread may do this much more than a simple one, in the units of [`watchdog`](super::watchdog).
    pub(crate) fn with_work(mut self, work_per_thread: f64) -> Self {
        self.work_per_thread += work_per_thread;
        self
    }

    pub(super) fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    pub(super) fn groups(&self) -> u32 {
        self.groups[0]
    }

    /// Whether its workgroups may be recorded in several parts.
    pub(super) fn is_divisible(&self) -> bool {
        self.is_divisible
    }

    pub(super) fn work_per_group(&self) -> f64 {
        let threads: u32 = self.kernel.workgroup.iter().product();
        self.work_per_thread * f64::from(threads) * f64::from(self.groups[1])
    }

    pub(super) fn record_whole(&self, pass: &mut wgpu::ComputePass<'_>) {
        self.record(pass, 0..self.groups());
    }

    /// Records the workgroups in `part`.
    pub(super) fn record(&self, pass: &mut wgpu::ComputePass<'_>, part: Range<u32>) {
        pass.set_pipeline(&self.kernel.pipeline);
        if part.start == 0 {
            pass.set_bind_group(0, &self.group, &[]);
        } else {
            let uniform = self.gpu.dispatch_part(part.start);
            let variables = self.kernel.variables.iter().zip(&self.buffers);
            let buffers = variables.map(|(variable, buffer)| if variable.name == PART { &uniform } else { buffer });
            pass.set_bind_group(0, &self.kernel.bind(&self.gpu, buffers), &[]);
        }
        pass.dispatch_workgroups(part.len() as u32, self.groups[1], 1);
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
        Ok(Dispatch { is_divisible: true, ..self.bind(kernel, bindings, [groups, 1])? })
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
        self.bind(kernel, bindings, groups)
    }

    fn bind(&self, kernel: Arc<Kernel>, bindings: &Bindings<'_>, groups: [u32; 2]) -> Result<Dispatch> {
        let first_part = self.0.first_part.get_or_init(|| self.dispatch_part(0));
        let bindings = [bindings, &[(PART, first_part)]].concat();
        let buffers = kernel.variables.iter().map(|variable| variable.find(kernel.entry, &bindings).cloned());
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        Ok(Dispatch {
            gpu: self.clone(),
            group: kernel.bind(self, &buffers),
            kernel,
            buffers,
            groups,
            is_divisible: false,
            work_per_thread: SIMPLE_THREAD_WORK,
        })
    }

    fn dispatch_part(&self, first_group: u32) -> Buffer {
        self.shared(DispatchPart {
            first_group,
            exponent_bits: f32::INFINITY.to_bits(),
            is_software: self.is_software().into(),
        })
    }

    fn kernel(&self, shader: &Shader, entry: &'static str) -> Result<Arc<Kernel>> {
        let key = (shader.clone(), entry);
        if let Some(kernel) = lock(&self.0.kernels).get(&key) {
            return Ok(kernel.clone());
        }
        self.0.compiles_begun.fetch_add(1, Ordering::Relaxed);
        let kernel = Kernel::new(self, shader, entry);
        self.0.compiles_ended.fetch_add(1, Ordering::Relaxed);
        let kernel = Arc::new(kernel?);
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
    fn new(gpu: &Gpu, shader: &Shader, entry: &'static str) -> Result<Self> {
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
        Ok(Self { entry, pipeline, workgroup: module.entry_points[index].workgroup_size, variables })
    }

    /// A bind group with a buffer for each of its variables.
    fn bind<'a>(&self, gpu: &Gpu, buffers: impl IntoIterator<Item = &'a Buffer>) -> wgpu::BindGroup {
        let entry = |(variable, buffer): (&Variable, &'a Buffer)| wgpu::BindGroupEntry {
            binding: variable.binding,
            resource: buffer.binding(),
        };
        gpu.device().create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(self.entry),
            layout: &self.pipeline.get_bind_group_layout(0),
            entries: &self.variables.iter().zip(buffers).map(entry).collect::<Vec<_>>(),
        })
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
        Some(Self {
            name: variable.name.as_ref()?.trim_start_matches(DISPLACED).to_owned(),
            binding: variable.binding.as_ref()?.binding,
            signature: super::layout::variable_signature(module, variable),
        })
    }

    /// This variable's buffer, if Rust lays it out as WGSL does.
    fn find<'a>(&self, entry: &str, bindings: &Bindings<'a>) -> Result<&'a Buffer> {
        let name = &self.name;
        let found = bindings.iter().find(|(given, _)| given == name);
        let (_, buffer) = found.ok_or_else(|| Error::Shader(format!("{entry}: nothing is bound to `{name}`")))?;
        match buffer.signature {
            Some(in_rust) if in_rust != self.signature => {
                Err(Error::Shader(format!("{entry}: `{name}` is {} in WGSL, but {in_rust} in Rust", self.signature)))
            }
            _ => Ok(buffer),
        }
    }
}
