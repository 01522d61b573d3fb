//! Trains an organism on a dropped picture, and gives the running scene each new set of weights.

use std::path::Path;
use std::sync::mpsc::{Receiver, channel};

use flockfield::train::{GrowOptions, GrowTarget, GrowTrainer};
use flockfield::{Progress, Result, Scene};

use super::task::Task;
use super::training::Curve;
use super::{Action, Viewer};

/// The scene gets new weights this many times during a training.
const UPDATES: u32 = 24;
/// An organism gets this many steps to grow, before one with newer weights replaces it.
const LIFETIME: u64 = 90;
/// The name under which the scene knows the weights, which are only in memory.
const WEIGHTS: &str = "organism in training.safetensors";
const ABOUT: &str = "It grows from the newest weights. To keep them, save to a file that ends in .safetensors.";

enum News {
    Curve(Curve),
    Weights(Vec<u8>),
}

/// A running training. It stops when `news` is dropped, so that field must come before `task`, whose drop blocks.
pub(super) struct Growing {
    news: Receiver<News>,
    task: Task<()>,
    /// The newest weights, until the scene gets them.
    waiting: Option<Vec<u8>>,
}

impl Viewer {
    pub(super) fn start_growing(&mut self, picture: &Path) -> Result<()> {
        let target = GrowTarget::open(picture)?;
        let gpu = self.gpu.clone();
        let options = GrowOptions::for_adapter(&gpu);
        let (sender, news) = channel();
        let task = Task::spawn(async move || {
            let mut trainer = GrowTrainer::new(&gpu, &target, &options)?;
            let mut send_curve = |report: Progress<'_>| sender.send(News::Curve(Curve::of(report))).is_ok();
            while !trainer.is_done() {
                trainer.train(options.iterations / UPDATES, &mut send_curve).await?;
                let _ = sender.send(News::Weights(trainer.weights().await?.to_bytes()));
            }
            Ok(())
        });
        self.growing = Some(Growing { news, task, waiting: None });
        Ok(())
    }

    /// Grows the organism again from its seed, if new weights have arrived.
    pub(super) fn collect_growing(&mut self) -> Result<()> {
        let Some(growing) = &mut self.growing else { return Ok(()) };
        let outcome = growing.task.take();
        for news in growing.news.try_iter() {
            match news {
                News::Curve(curve) => self.training.curve = Some(curve),
                News::Weights(weights) => growing.waiting = Some(weights),
            }
        }
        if let Some(weights) = growing.waiting.take_if(|_| outcome.is_some() || self.simulation.steps() >= LIFETIME) {
            let mut scene = Scene::built_in("grow")?;
            scene.set_all([("about", ABOUT.into()), ("rule.weights", WEIGHTS.into())])?;
            scene.add_file(WEIGHTS, weights);
            self.actions.push(Action::Begin(Box::new(scene), false));
        }
        outcome.map_or(Ok(()), |outcome| {
            self.growing = None;
            outcome
        })
    }
}
