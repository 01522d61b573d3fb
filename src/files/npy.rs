//! NumPy's `.npy` arrays.

use std::io::Write;
use std::path::Path;

use npyz::{DType, NpyFile, Order, TypeChar};

use crate::{Error, Result};

const MAGIC: &[u8] = b"\x93NUMPY";

/// An array of numbers, with the last axis varying fastest.
#[derive(Debug)]
pub(crate) struct Array {
    pub(crate) shape: Vec<usize>,
    pub(crate) numbers: Vec<f64>,
}

pub(super) fn is_one(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// Reads floats or integers of 4 or 8 bytes, in either byte order and either memory order.
pub(crate) fn read(path: &Path, bytes: &[u8]) -> Result<Array> {
    let refuse = |cause: &dyn std::fmt::Display| Error::input(path.display(), cause);
    let advice = "save a plain array with numpy.save(path, numpy.asarray(data, dtype=\"float32\"))";
    if !is_one(bytes) {
        return Err(refuse(&format!("this is not an npy array; {advice}")));
    }
    let file = NpyFile::new(bytes).map_err(|error| refuse(&format!("its npy header is damaged: {error}")))?;
    let shape: Vec<_> = file.shape().iter().map(|&length| length as usize).collect();
    let (order, dtype) = (file.order(), file.dtype());
    let count = shape.iter().try_fold(1_usize, |count, &length| count.checked_mul(length));
    let cut_short = || refuse(&format!("it is cut short: its header promises the shape {shape:?}"));
    let kind = if let DType::Plain(kind) = &dtype { Some((kind.type_char(), kind.size_field())) } else { None };
    let numbers = match kind {
        Some((TypeChar::Object, _)) => return Err(refuse(&format!("it holds pickled objects; {advice}"))),
        _ if count.is_none_or(|count| count > bytes.len()) => return Err(cut_short()),
        Some((TypeChar::Float, 4)) => widen::<f32>(file, f64::from),
        Some((TypeChar::Float, 8)) => file.into_vec(),
        Some((TypeChar::Int, 4)) => widen::<i32>(file, f64::from),
        Some((TypeChar::Int, 8)) => widen::<i64>(file, |whole| whole as f64),
        _ => return Err(refuse(&format!("its items are {}, not float32 or float64; {advice}", dtype.descr()))),
    };
    let numbers = numbers.map_err(|_| cut_short())?;
    let numbers = if order == Order::Fortran { transposed(&numbers, &shape) } else { numbers };
    Ok(Array { shape, numbers })
}

fn widen<T: npyz::Deserialize>(file: NpyFile<&[u8]>, to_f64: fn(T) -> f64) -> std::io::Result<Vec<f64>> {
    Ok(file.into_vec()?.into_iter().map(to_f64).collect())
}

/// From the first axis varying fastest to the last.
fn transposed(numbers: &[f64], shape: &[usize]) -> Vec<f64> {
    let source = |mut rest: usize| {
        shape.iter().rev().fold(0, |source, &length| {
            let index = rest % length;
            rest /= length;
            source * length + index
        })
    };
    (0..numbers.len()).map(|index| numbers[source(index)]).collect()
}

/// Begins a float32 array. The header is 128 bytes whatever the shape, so it can be written again.
pub(crate) fn write_header(file: &mut impl Write, shape: &[u64]) -> std::io::Result<()> {
    let shape: String = shape.iter().map(|length| format!("{length}, ")).collect();
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({shape}), }}");
    file.write_all(&[MAGIC, &[1, 0, 118, 0], format!("{header:117}\n").as_bytes()].concat())
}

pub(crate) fn write_floats(file: &mut impl Write, floats: &[f32]) -> std::io::Result<()> {
    floats.iter().try_for_each(|float| file.write_all(&float.to_le_bytes()))
}
