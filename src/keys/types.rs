//! Converts between a key's [`Value`] and the Rust type of its field.

use std::path::PathBuf;

use super::{KeyType, Value};

/// Implements [`KeyType`] from one expression for each direction.
macro_rules! key_type {
    ($type:ty, |$value:ident| $from:expr, |$field:ident, $axes:pat_param| $to:expr) => {
        impl KeyType for $type {
            fn from_value($value: &Value) -> Option<Self> {
                $from
            }

            fn to_value(&self, $axes: usize) -> Option<Value> {
                let $field = self;
                Some($to.into())
            }
        }
    };
}

key_type!(f64, |value| value.as_number(), |number, _| *number);
key_type!(u32, |value| Some(value.as_number()? as u32), |number, _| *number);
key_type!(u64, |value| Some(value.as_number()? as u64), |number, _| *number as f64);
key_type!(bool, |value| value.as_flag(), |flag, _| *flag);
key_type!(String, |value| value.as_text().map(str::to_owned), |text, _| text.as_str());
key_type!(PathBuf, |value| value.as_text().map(PathBuf::from), |path, _| &*path.to_string_lossy());
key_type!([u8; 3], |value| value.as_colour(), |rgb, _| Value::colour(*rgb));
key_type!([f64; 2], |value| first_and_last(&value.numbers()), |ends, _| *ends);
key_type!([f64; 3], |value| Some(pad_to_three(&value.numbers())), |point, axes| point[..axes].to_vec());

fn first_and_last(numbers: &[f64]) -> Option<[f64; 2]> {
    Some([*numbers.first()?, *numbers.last()?])
}

fn pad_to_three(numbers: &[f64]) -> [f64; 3] {
    std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or_default())
}

impl<T: KeyType> KeyType for Vec<T> {
    fn from_value(value: &Value) -> Option<Self> {
        value.as_list()?.iter().map(T::from_value).collect()
    }

    fn to_value(&self, axes: usize) -> Option<Value> {
        self.iter().map(|item| item.to_value(axes)).collect::<Option<_>>().map(Value::List)
    }
}

impl<T: KeyType> KeyType for Option<T> {
    fn from_value(value: &Value) -> Option<Self> {
        T::from_value(value).map(Some)
    }

    fn to_value(&self, axes: usize) -> Option<Value> {
        self.as_ref()?.to_value(axes)
    }
}
