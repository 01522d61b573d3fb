//! Devices and weight files for the viewer's tests.

use std::path::Path;
use std::sync::LazyLock;

use flockfield::Gpu;
use flockfield::rule::RuleKind;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats");

pub(super) fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open().unwrap());
    &GPU
}

/// A device that validates everything and runs nothing.
pub(in crate::viewer) fn noop_gpu() -> Gpu {
    let (device, queue) = wgpu::Device::noop(&Default::default());
    Gpu::new(device, queue)
}

/// Writes a copy of the sample field into `folder` with its first weight set to `variant`, and returns its path.
pub(super) fn small_field_file(folder: &Path, variant: u8) -> String {
    let mut bytes = std::fs::read(format!("{SAMPLES}/field-1.safetensors")).unwrap();
    // A safetensors file starts with the length of its header, in 8 bytes. The weights follow the header.
    let first_weight = 8 + u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
    bytes[first_weight..][..4].copy_from_slice(&f32::from(variant).to_le_bytes());
    let path = folder.join(format!("field-{variant}.safetensors"));
    std::fs::write(&path, bytes).unwrap();
    path.to_str().unwrap().to_owned()
}

/// Returns, for each built-in rule, scene text that runs it in a 2D world without training.
pub(super) fn rules() -> Vec<String> {
    let keys = |kind: &RuleKind| {
        let extra_keys = match kind {
            RuleKind::Learned => format!("rule.weights = '{SAMPLES}/rule-1.safetensors'"),
            RuleKind::Field => format!("rule.weights = '{SAMPLES}/field-1.safetensors'"),
            RuleKind::Wgsl => "rule.source = 'fn act(me: Particle) -> Vector { return Vector(); }'".to_owned(),
            _ => String::new(),
        };
        format!("rule.kind = '{}'\n{extra_keys}", kind.name())
    };
    RuleKind::ALL.iter().map(keys).collect()
}
