//! Compiles compute kernels once for each device, and binds their buffers by the names of the WGSL variables.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::compile::Compiled;
use super::shader::ENGINE_PREFIX;
use super::{Buffer, Gpu, Shader, lock, shared_struct};
use crate::{Error, Result};

/// The name of the prelude's uniform, which is bound automatically for every dispatch.
const DISPATCH_PART: &str = "dispatch_part";
/// The estimated work of a thread that reads and writes one particle or pixel, and has no long loop.
const SIMPLE_THREAD_WORK: f64 = 64.0;

/// Buffers, each with the name of its WGSL variable. A kernel ignores the buffers that it does not use.
pub(crate) type Bindings<'a> = [(&'static str, &'a Buffer)];

#[derive(Debug)]
pub(super) struct Kernel {
    entry: &'static str,
    pipeline: wgpu::ComputePipeline,
    workgroup_size: [u32; 3],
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
    /// One buffer for each of the kernel's variables, in the same order.
    buffers: Vec<Buffer>,
    /// The bind group for a part that starts at workgroup 0. Later parts need a different `DispatchPart`.
    bind_group: wgpu::BindGroup,
    /// The number of workgroups in x and y. Only a dispatch over a picture has more than one in y.
    groups: [u32; 2],
    is_splittable: bool,
    work_per_thread: f64,
}

impl Dispatch {
    /// Adds to the estimated work of each thread, in the units of [`watchdog`](super::watchdog). Call it for a kernel
    /// with a long loop, so that the recorder can split the dispatch.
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
    pub(super) fn is_splittable(&self) -> bool {
        self.is_splittable
    }

    /// The estimated work of one step in x, which is a whole column of workgroups in a dispatch over a picture.
    pub(super) fn work_per_group(&self) -> f64 {
        let threads: u32 = self.kernel.workgroup_size.iter().product();
        self.work_per_thread * f64::from(threads) * f64::from(self.groups[1])
    }

    pub(super) fn record_whole(&self, pass: &mut wgpu::ComputePass<'_>) {
        self.record(pass, 0..self.groups());
    }

    /// Records the workgroups in `part`.
    pub(super) fn record(&self, pass: &mut wgpu::ComputePass<'_>, part: Range<u32>) {
        pass.set_pipeline(&self.kernel.pipeline);
        if part.start == 0 {
            pass.set_bind_group(0, &self.bind_group, &[]);
        } else {
            let uniform = self.gpu.dispatch_part(part.start);
            let variables = self.kernel.variables.iter().zip(&self.buffers);
            let buffers =
                variables.map(|(variable, buffer)| if variable.name == DISPATCH_PART { &uniform } else { buffer });
            pass.set_bind_group(0, &self.kernel.bind(&self.gpu, buffers), &[]);
        }
        pass.dispatch_workgroups(part.len() as u32, self.groups[1], 1);
    }
}

impl Gpu {
    /// Creates a dispatch of `entry` with at least `threads` threads. The WGSL numbers them with `thread_index`.
    pub(crate) fn dispatch(
        &self,
        shader: &Shader,
        entry: &'static str,
        bindings: &Bindings<'_>,
        threads: u32,
    ) -> Result<Dispatch> {
        let kernel = self.kernel(shader, entry)?;
        let groups = threads.div_ceil(kernel.workgroup_size[0]);
        Ok(Dispatch { is_splittable: true, ..self.bind(kernel, bindings, [groups, 1])? })
    }

    /// Creates a dispatch of `entry` with a thread for each pixel. The WGSL numbers them with `global_invocation_id`.
    pub(crate) fn dispatch_over(
        &self,
        shader: &Shader,
        entry: &'static str,
        bindings: &Bindings<'_>,
        pixels: [u32; 2],
    ) -> Result<Dispatch> {
        let kernel = self.kernel(shader, entry)?;
        let groups = [0, 1].map(|axis| pixels[axis].div_ceil(kernel.workgroup_size[axis]));
        self.bind(kernel, bindings, groups)
    }

    fn bind(&self, kernel: Arc<Kernel>, bindings: &Bindings<'_>, groups: [u32; 2]) -> Result<Dispatch> {
        let first_part_uniform = self.0.first_part_uniform.get_or_init(|| self.dispatch_part(0));
        let bindings = [bindings, &[(DISPATCH_PART, first_part_uniform)]].concat();
        let buffers = kernel.variables.iter().map(|variable| variable.find(kernel.entry, &bindings).cloned());
        let buffers = buffers.collect::<Result<Vec<_>>>()?;
        Ok(Dispatch {
            gpu: self.clone(),
            bind_group: kernel.bind(self, &buffers),
            kernel,
            buffers,
            groups,
            is_splittable: false,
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

    /// Returns the cached kernel, or compiles it.
    fn kernel(&self, shader: &Shader, entry: &'static str) -> Result<Arc<Kernel>> {
        let key = (shader.clone(), entry);
        if let Some(kernel) = lock(&self.0.kernels).get(&key) {
            return Ok(kernel.clone());
        }
        self.0.compiles_started.fetch_add(1, Ordering::Relaxed);
        let kernel = Kernel::new(self, shader, entry);
        self.0.compiles_finished.fetch_add(1, Ordering::Relaxed);
        let kernel = Arc::new(kernel?);
        let mut kernels = lock(&self.0.kernels);
        // Each edit of a user's rule makes a new shader. Evict those that no dispatch uses, to bound the cache.
        if !shader.is_built_in() {
            kernels.retain(|(shader, _), kernel| shader.is_built_in() || Arc::strong_count(kernel) > 1);
        }
        kernels.insert(key, kernel.clone());
        Ok(kernel)
    }
}

impl Kernel {
    fn new(gpu: &Gpu, shader: &Shader, entry: &'static str) -> Result<Self> {
        let device = gpu.device();
        let compiled = shader.compile()?;
        let checks = if shader.is_built_in() {
            wgpu::ShaderRuntimeChecks::unchecked()
        } else {
            // Bounding loops adds a counter to every loop, the engine's too. Only a user's loop could be endless.
            let force_loop_bounding = compiled.last_piece_has_loop();
            wgpu::ShaderRuntimeChecks { force_loop_bounding, ..wgpu::ShaderRuntimeChecks::checked() }
        };
        let Compiled { shader, module, info } = compiled;
        let index = module.entry_points.iter().position(|point| point.name == entry);
        let index = index.ok_or_else(|| Error::Shader(format!("there is no entry point `{entry}`")))?;
        // The automatic bind group layout has only the variables that the entry point uses.
        let uses = info.get_entry_point(index);
        let used = module.global_variables.iter().filter(|(handle, _)| !uses[*handle].is_empty());
        let variables: Vec<_> = used.filter_map(|(_, variable)| Variable::of(&module, variable)).collect();

        let fits_in_storage = variables.len() <= gpu.limits().max_storage_buffers_per_shader_stage as usize;
        let text = if fits_in_storage && gpu.name().starts_with("llvmpipe") {
            uniforms_to_storage(&shader.text())
        } else {
            shader.text()
        };
        let source = wgpu::ShaderSource::Wgsl(text.into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(entry), source };
        // SAFETY: This is the only place where run-time checks are turned off. They cost a tenth of a step's time,
        // and they stay on for a user's WGSL. The built-in shaders are safe without them: their loops are bounded by
        // counts, and their indices by sizes that are checked when the buffers are created, whatever values the
        // particles have.
        #[allow(unsafe_code)]
        let shader_module = unsafe { device.create_shader_module_trusted(descriptor, checks) };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(entry),
            layout: None,
            module: &shader_module,
            entry_point: Some(entry),
            compilation_options: wgpu::PipelineCompilationOptions {
                zero_initialize_workgroup_memory: false,
                ..Default::default()
            },
            cache: None,
        });
        Ok(Self { entry, pipeline, workgroup_size: module.entry_points[index].workgroup_size, variables })
    }

    /// Creates a bind group from one buffer for each of the kernel's variables.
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

/// Turns uniform buffers into storage buffers, to avoid a memory leak in lavapipe.
///
/// Each time that a shader is bound, lavapipe specialises it to the uniforms that decide its branches, and Mesa 22
/// never frees those copies. It does not specialise on storage buffers. Uniform arrays are left unchanged, because
/// they decide no branches and are faster to read as uniforms.
fn uniforms_to_storage(text: &str) -> String {
    let convert_line = |line: &str| {
        if line.contains(": array<") { line.to_owned() } else { line.replace("var<uniform>", "var<storage>") }
    };
    text.split_inclusive('\n').map(convert_line).collect()
}

impl Variable {
    /// Returns `None` for a variable that has no binding, such as workgroup memory.
    fn of(module: &naga::Module, variable: &naga::GlobalVariable) -> Option<Self> {
        Some(Self {
            name: variable.name.as_ref()?.trim_start_matches(ENGINE_PREFIX).to_owned(),
            binding: variable.binding.as_ref()?.binding,
            signature: super::layout::variable_signature(module, variable),
        })
    }

    /// Finds this variable's buffer, and checks that its layout in Rust matches its type in WGSL.
    fn find<'a>(&self, entry: &str, bindings: &Bindings<'a>) -> Result<&'a Buffer> {
        let name = &self.name;
        let found = bindings.iter().find(|(binding_name, _)| binding_name == name);
        let (_, buffer) = found.ok_or_else(|| Error::Shader(format!("{entry}: nothing is bound to `{name}`")))?;
        match buffer.signature {
            Some(rust_signature) if rust_signature != self.signature => Err(Error::Shader(format!(
                "{entry}: `{name}` is {} in WGSL, but {rust_signature} in Rust",
                self.signature
            ))),
            _ => Ok(buffer),
        }
    }
}
