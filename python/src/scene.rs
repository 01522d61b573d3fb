//! Scenes, and their values as JSON.

use flockfield::scene::Change;
use flockfield::{Error, Result, Value};
use pyo3::prelude::*;
use serde_json::Value as Json;

use crate::bridge::to_python;
use crate::cli::source::LoadedScene;
use crate::stack::with_large_stack;

#[pyclass(frozen, module = "flockfield._core")]
pub(crate) struct Scene(pub(crate) LoadedScene);

impl Scene {
    pub(crate) fn exact(scene: flockfield::Scene) -> Self {
        Self(LoadedScene::exact(scene))
    }

    fn build(python: Python<'_>, build: impl FnOnce() -> Result<LoadedScene> + Send) -> PyResult<Self> {
        python.detach(|| with_large_stack(build)).map(Self).map_err(to_python)
    }
}

#[pymethods]
impl Scene {
    #[staticmethod]
    fn open(python: Python<'_>, name: &str, allows_code: bool) -> PyResult<Self> {
        Self::build(python, || LoadedScene::open(name, allows_code))
    }

    #[staticmethod]
    fn parse(python: Python<'_>, text: &str) -> PyResult<Self> {
        Self::build(python, || flockfield::Scene::parse(text).map(LoadedScene::exact))
    }

    /// A copy with other keys, which may name the `files`.
    fn changed(&self, python: Python<'_>, json: &str, files: Vec<(String, Vec<u8>)>) -> PyResult<Self> {
        Self::build(python, || {
            let mut loaded = self.0.with(&changes(json)?)?;
            files.into_iter().for_each(|(name, contents)| loaded.scene.add_file(name, contents));
            Ok(loaded)
        })
    }

    fn values(&self) -> String {
        let scene = &self.0.scene;
        Json::from_iter(scene.keys().iter().map(|info| (&info.key, scene.get(&info.key).map(to_json)))).to_string()
    }

    fn toml(&self) -> String {
        self.0.scene.to_string()
    }

    fn link(&self) -> PyResult<String> {
        self.0.scene.link().map_err(to_python)
    }
}

/// Reads a JSON object of keys and values.
pub(crate) fn changes(json: &str) -> Result<Vec<Change>> {
    let object: serde_json::Map<_, _> = serde_json::from_str(json).map_err(|error| Error::input("keys", error))?;
    Ok(object.iter().map(|(key, value)| (key.clone(), from_json(value))).collect())
}

fn from_json(json: &Json) -> Value {
    match json {
        Json::Null | Json::Object(_) => Value::Unset,
        Json::Bool(flag) => Value::Flag(*flag),
        Json::Number(number) => Value::Number(number.as_f64().unwrap_or(f64::NAN)),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::List(items.iter().map(from_json).collect()),
    }
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => (*number as i64).into(),
        Value::Number(number) => (*number).into(),
        Value::Flag(flag) => (*flag).into(),
        Value::Text(text) => text.as_str().into(),
        _ => value.as_list().unwrap_or_default().iter().map(to_json).collect(),
    }
}
