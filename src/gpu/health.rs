//! Remembers the first error or the loss of a device. wgpu's callbacks write this state, and each poll checks it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::lock;
use crate::{Error, Result};

#[derive(Debug, Default)]
pub(super) struct Health {
    failure: Mutex<Option<String>>,
    is_lost: AtomicBool,
}

impl Health {
    /// Installs the device's error and loss callbacks. Without them, wgpu panics on an error.
    pub(super) fn watch(self: &Arc<Self>, device: &wgpu::Device) {
        let health = self.clone();
        device.on_uncaptured_error(Arc::new(move |error| {
            lock(&health.failure).get_or_insert(match error {
                wgpu::Error::OutOfMemory { .. } => "the device is out of memory".to_owned(),
                other => format!("the device refused a command: {other}"),
            });
        }));
        let health = self.clone();
        device.set_device_lost_callback(move |_, message| {
            health.mark_lost(format!("the device was lost: {message}").trim_end_matches([':', ' ']).to_owned());
        });
    }

    /// Marks the device as lost. `cause` replaces any earlier error, which was probably a symptom of the loss.
    pub(super) fn mark_lost(&self, cause: String) {
        *lock(&self.failure) = Some(cause);
        self.is_lost.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::Relaxed)
    }

    /// Returns the recorded failure, if there is one.
    pub(super) fn check(&self) -> Result<()> {
        lock(&self.failure).clone().map_or(Ok(()), |cause| Err(Error::Device(cause)))
    }
}
