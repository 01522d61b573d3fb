//! Turns the keys that name fields into fields: reads weight files, and trains on text.

use std::sync::{Arc, Mutex, PoisonError};

use crate::files::weights;
use crate::nn::{Field, Form};
use crate::param::Values;
use crate::rule::field::{Cast, Flow};
use crate::scene::Keys;
use crate::shape::{Sampling, Shape};
use crate::train::{self, Request, Trained, Watch};
use crate::{Error, Gpu, Result};

/// The most trained texts that are kept. A scene with more trains each when its cue comes.
const MOST_KEPT: usize = 64;

/// What a text is trained from.
#[derive(Clone, Debug, PartialEq)]
struct Order {
    text: String,
    font: String,
    request: Request,
}

/// Texts that have been trained on, so that a restart or a cue does not wait. Clones share them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shelf(Arc<Mutex<Vec<(Order, Trained)>>>);

/// What to do about a text that is not on the shelf.
enum Missing<'a, 'b> {
    GiveUp,
    Train(&'a Gpu, &'a mut Watch<'b>),
}

impl Shelf {
    /// The fields of these keys, if their rule has any.
    pub(crate) fn cast(&self, gpu: &Gpu, keys: &Keys) -> Result<Option<Cast>> {
        self.gather(keys, &mut Missing::Train(gpu, &mut |_| true)).map(Option::flatten)
    }

    /// Trains what these keys need, unless `watch` stops it.
    pub(crate) fn stock(&self, gpu: &Gpu, keys: &Keys, watch: &mut Watch<'_>) -> Result<()> {
        self.gather(keys, &mut Missing::Train(gpu, watch)).map(drop)
    }

    /// Whether [`cast`](Self::cast) would have to train.
    pub(crate) fn lacks(&self, keys: &Keys) -> bool {
        matches!(self.gather(keys, &mut Missing::GiveUp), Ok(None))
    }

    /// How a field on the shelf was trained, in a sentence.
    pub(crate) fn note_on(&self, field: &Arc<Field>) -> Option<String> {
        let kept = self.kept();
        let (order, trained) = kept.iter().find(|(_, trained)| Arc::ptr_eq(&trained.field, field))?;
        let why = trained.passed_over.map(|field| format!(", since a true field lands {:.2}% off", field.mean));
        let (form, mean) = (trained.field.form.name(), trained.landing.mean);
        Some(format!(
            "{:?} is a {form}{}. It lands {mean:.2}% of a cap height off.",
            order.text,
            why.unwrap_or_default()
        ))
    }

    fn kept(&self) -> std::sync::MutexGuard<'_, Vec<(Order, Trained)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if a text is missing and was not trained.
    fn gather(&self, keys: &Keys, missing: &mut Missing<'_, '_>) -> Result<Option<Option<Cast>>> {
        let values = &keys.values;
        if keys.rule.name() != Flow::NAME {
            return Ok(Some(None));
        }
        let Some(first) = self.field(values, ["rule.weights", "rule.text"], None, missing)? else { return Ok(None) };
        if values.get("rule.to_weights").is_none() && values.text("rule.to_text").is_empty() {
            return Ok(Some(Some(Cast::new(first, None))));
        }
        let Some(second) = self.field(values, ["rule.to_weights", "rule.to_text"], Some(&first), missing)? else {
            return Ok(None);
        };
        if let Some(cause) = first.mismatch(&second) {
            return Err(Error::input(
                values.get("rule.to_weights").and_then(|path| path.as_text()).unwrap_or("rule.to_text"),
                cause,
            ));
        }
        Ok(Some(Some(Cast::new(first, Some(second)))))
    }

    fn field(
        &self,
        values: &Values,
        [file, text]: [&str; 2],
        parent: Option<&Arc<Field>>,
        missing: &mut Missing<'_, '_>,
    ) -> Result<Option<Arc<Field>>> {
        if values.get(file).is_some() {
            return Ok(Some(Arc::new(weights::read(values.text(file).as_ref())?)));
        }
        let sampling = Sampling {
            fill: values.flag("rule.fill"),
            align_phase: values.flag("rule.align_phase"),
            ..Sampling::default()
        };
        let request = Request {
            sampling,
            form: Form::named(values.text("rule.form")).filter(|_| parent.is_none()),
            parent: parent.cloned(),
            fine_tune: parent.is_some() && values.flag("rule.fine_tune"),
            ..Request::default()
        };
        let order = Order { text: values.text(text).to_owned(), font: values.text("rule.font").to_owned(), request };
        if let Some((_, trained)) = self.kept().iter().find(|(kept, _)| *kept == order) {
            return Ok(Some(trained.field.clone()));
        }

        let Missing::Train(gpu, watch) = missing else { return Ok(None) };
        let shape = Shape::text(&order.text, Some(&*order.font).filter(|font| !font.is_empty()))?;
        let Some(trained) = train::train(gpu, &shape, &order.request, watch)? else {
            return Ok(None);
        };
        let (field, mut kept) = (trained.field.clone(), self.kept());
        kept.push((order, trained));
        let surplus = kept.len().saturating_sub(MOST_KEPT);
        kept.drain(..surplus);
        Ok(Some(field))
    }
}
