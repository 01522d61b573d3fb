//! How Rust values are laid out in buffers, and the check that WGSL expects the same layout.
//!
//! A struct that both languages use is declared with [`shared_struct!`]. `encase` lays it out by WGSL's rules, so it
//! needs no padding fields. Its *signature* is a string that lists its fields and their types. A buffer remembers the
//! signature of its contents, and binding the buffer compares that with the signature of the WGSL variable. So adding
//! a field on one side only gives an error instead of wrong numbers.

use std::borrow::Cow;

use naga::common::wgsl::TypeContext;

/// A type that a buffer can hold: a plain number or vector, or a [`shared_struct!`].
pub(crate) trait Element: Sized {
    /// The array stride, in bytes.
    const SIZE: usize;

    /// The signature, if this is a struct.
    fn signature() -> Option<&'static str>;

    fn encode(items: &[Self]) -> Cow<'_, [u8]>;

    fn decode(bytes: &[u8]) -> Vec<Self>;
}

impl<T: bytemuck::Pod> Element for T {
    const SIZE: usize = size_of::<T>();

    fn signature() -> Option<&'static str> {
        None
    }

    fn encode(items: &[Self]) -> Cow<'_, [u8]> {
        Cow::Borrowed(bytemuck::cast_slice(items))
    }

    fn decode(bytes: &[u8]) -> Vec<Self> {
        bytemuck::pod_collect_to_vec(bytes)
    }
}

/// A type that a field of a shared struct may have.
pub(crate) trait FieldType {
    /// The type as WGSL writes it. A struct is written out as its signature.
    fn wgsl_type() -> String;
}

macro_rules! field_types {
    ($($rust:ty => $wgsl:literal,)*) => {
        $(impl FieldType for $rust {
            fn wgsl_type() -> String {
                $wgsl.to_owned()
            }
        })*
    };
}

field_types! {
    f32 => "f32",
    u32 => "u32",
    glam::Vec2 => "vec2<f32>",
    glam::Vec3 => "vec3<f32>",
    glam::Vec4 => "vec4<f32>",
    glam::UVec2 => "vec2<u32>",
    glam::UVec3 => "vec3<u32>",
    glam::UVec4 => "vec4<u32>",
    glam::IVec3 => "vec3<i32>",
    glam::Mat2 => "mat2x2<f32>",
}

impl<T: FieldType, const N: usize> FieldType for [T; N] {
    fn wgsl_type() -> String {
        format!("array<{}, {N}>", T::wgsl_type())
    }
}

/// Declares a struct that WGSL also declares, with the same fields in the same order.
macro_rules! shared_struct {
    ($(#[$meta:meta])* $vis:vis struct $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, encase::ShaderType)]
        $vis struct $name { $($(#[$doc])* $vis $field: $type,)* }

        impl $crate::gpu::layout::FieldType for $name {
            fn wgsl_type() -> String {
                let fields = [$((stringify!($field), <$type as $crate::gpu::layout::FieldType>::wgsl_type()),)*];
                $crate::gpu::layout::struct_signature(fields, <Self as $crate::gpu::Element>::SIZE)
            }
        }

        impl $crate::gpu::Element for $name {
            const SIZE: usize = <Self as encase::ShaderSize>::SHADER_SIZE.get() as usize;

            fn signature() -> Option<&'static str> {
                static SIGNATURE: std::sync::LazyLock<String> =
                    std::sync::LazyLock::new(<$name as $crate::gpu::layout::FieldType>::wgsl_type);
                Some(&SIGNATURE)
            }

            fn encode(items: &[Self]) -> std::borrow::Cow<'_, [u8]> {
                $crate::gpu::layout::encode_structs(items).into()
            }

            fn decode(bytes: &[u8]) -> Vec<Self> {
                $crate::gpu::layout::decode_structs(bytes)
            }
        }
    };
}
pub(crate) use shared_struct;

pub(crate) fn encode_structs<T: Element + encase::ShaderType + encase::internal::WriteInto>(items: &[T]) -> Vec<u8> {
    let mut bytes = vec![0; items.len() * T::SIZE];
    for (item, chunk) in items.iter().zip(bytes.chunks_exact_mut(T::SIZE)) {
        encase::StorageBuffer::new(chunk).write(item).expect("each chunk has the size of one struct");
    }
    bytes
}

pub(crate) fn decode_structs<T: Element + encase::ShaderType + encase::internal::CreateFrom>(bytes: &[u8]) -> Vec<T> {
    let decode = |chunk| encase::StorageBuffer::new(chunk).create().expect("each chunk has the size of one struct");
    bytes.chunks_exact(T::SIZE).map(decode).collect()
}

/// Formats a struct's signature, such as `{ centre: vec3<f32>, radius: f32 } in 16 bytes`.
pub(crate) fn struct_signature<'a>(fields: impl IntoIterator<Item = (&'a str, String)>, size: usize) -> String {
    let fields: Vec<_> = fields.into_iter().map(|(name, field_type)| format!("{name}: {field_type}")).collect();
    format!("{{ {} }} in {size} bytes", fields.join(", "))
}

/// The signature of a WGSL variable's type. For an array, it is that of one element.
pub(super) fn variable_signature(module: &naga::Module, variable: &naga::GlobalVariable) -> String {
    match module.types[variable.ty].inner {
        naga::TypeInner::Array { base, .. } => type_signature(module, base),
        _ => type_signature(module, variable.ty),
    }
}

fn type_signature(module: &naga::Module, handle: naga::Handle<naga::Type>) -> String {
    match &module.types[handle].inner {
        naga::TypeInner::Struct { members, span } => {
            let field = |member: &naga::StructMember| type_signature(module, member.ty);
            let fields = members.iter().map(|member| (member.name.as_deref().unwrap_or_default(), field(member)));
            struct_signature(fields, *span as usize)
        }
        naga::TypeInner::Array { base, size: naga::ArraySize::Constant(length), .. } => {
            format!("array<{}, {length}>", type_signature(module, *base))
        }
        // The host sees an atomic as a plain number.
        naga::TypeInner::Atomic(scalar) => type_name(module, naga::TypeInner::Scalar(*scalar)),
        other => type_name(module, other.clone()),
    }
}

fn type_name(module: &naga::Module, inner: naga::TypeInner) -> String {
    module.types.type_resolution_to_string(&naga::proc::TypeResolution::Value(inner))
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::Element;
    use crate::gpu::{Shader, Source};

    shared_struct! {
        struct Inner {
            first: f32,
            second: Vec3,
        }
    }

    shared_struct! {
        struct Outer {
            items: [Inner; 2],
        }
    }

    /// Binds an array of `Outer` to a shader in which `Inner` has these fields.
    fn bind(inner_fields: &str) -> crate::Result<()> {
        let gpu = crate::testing::noop_gpu();
        let text = format!(
            "struct Inner {{ {inner_fields} }}
            struct Outer {{ items: array<Inner, 2> }}
            @group(0) @binding(0) var<storage, read_write> outers: array<Outer>;
            @compute @workgroup_size(1) fn main() {{ outers[0] = outers[1]; }}"
        );
        let shader = Shader::new().with(Source { name: "test".into(), text: text.into() });
        gpu.dispatch(&shader, "main", &[("outers", &gpu.buffer_of("outers", &[Outer::default(); 2]))], 1).map(drop)
    }

    #[test]
    fn a_struct_inside_an_array_inside_a_struct_is_checked() {
        bind("first: f32, second: vec3f").unwrap();
        for wrong in [
            "first: u32, second: vec3f",
            "second: vec3f, first: f32",
            "first: f32, other: vec3f",
            "first: f32, second: vec3f, third: f32",
            "@size(32) first: f32, second: vec3f",
        ] {
            let error = bind(wrong).unwrap_err().to_string();
            assert!(error.contains("in WGSL, but"), "{wrong}: {error}");
        }
    }

    #[test]
    fn structs_are_padded_as_wgsl_pads_them() {
        let items = [Inner { first: 1.0, second: Vec3::new(2.0, 3.0, 4.0) }; 2];
        let bytes = Inner::encode(&items);
        assert_eq!(f32::decode(&bytes)[..9], [1.0, 0.0, 0.0, 0.0, 2.0, 3.0, 4.0, 0.0, 1.0]);
        assert_eq!(Inner::decode(&bytes), items);
    }
}
