//! Keeps a recent snapshot in CPU memory, to recover from a lost device. It also writes the snapshots that the user
//! saves.

use std::path::PathBuf;

use flockfield::io::Output;
use flockfield::{Pending, Recorder, Result, Simulation, Snapshot};

use super::Notices;
use super::task::{self, Task};
use crate::file_names::extension;

/// The time between checkpoints for up to a million particles. Above that, it grows in proportion to the count.
const INTERVAL_SECONDS: f64 = 10.0;

#[derive(Default)]
pub(super) struct Checkpoints {
    pub(super) latest: Option<Snapshot>,
    seconds_since_last: f64,
    pending: Option<Pending<Snapshot>>,
    /// Unpacking a million particles takes longer than a frame, so it runs in the background.
    unpacking: Option<Task<Snapshot>>,
    /// Unpacking tasks of a previous simulation. They are kept until they end, because dropping a task blocks.
    stale: Vec<Task<Snapshot>>,
    /// Snapshots that the user has asked to save, which are still being read back.
    saving: Vec<(Pending<Snapshot>, Output)>,
    writers: Vec<Task<String>>,
}

impl Checkpoints {
    /// Discards the previous simulation's checkpoints.
    pub(super) fn restart(&mut self) {
        self.stale.extend(self.unpacking.take());
        self.latest = None;
        self.pending = None;
        self.seconds_since_last = 0.0;
    }

    /// Drops the readbacks from a lost device, and keeps the latest checkpoint.
    pub(super) fn abandon(&mut self) {
        *self = Self { latest: self.latest.take(), ..Self::default() };
    }

    /// Advances the timer by `seconds`, and requests a checkpoint if one is due.
    pub(super) fn request(&mut self, recorder: &mut Recorder<'_>, simulation: &Simulation, seconds: f64) {
        self.seconds_since_last += seconds;
        let is_due = self.seconds_since_last >= INTERVAL_SECONDS * (f64::from(simulation.slot_count()) / 1e6).max(1.0);
        if is_due && self.pending.is_none() && self.unpacking.is_none() {
            self.pending = Some(simulation.request_snapshot(recorder));
            self.seconds_since_last = 0.0;
        }
    }

    /// Saves the current state. The file's extension selects a whole snapshot or only the particles.
    pub(super) fn save(&mut self, recorder: &mut Recorder<'_>, simulation: &Simulation, path: PathBuf) -> Result<()> {
        let output = Output::create(&path)?;
        self.saving.push((simulation.request_snapshot(recorder), output));
        Ok(())
    }

    /// Handles the snapshots that have been read back, and reports the files that are finished.
    pub(super) fn collect(&mut self, notices: &mut Notices) {
        if let Some(snapshot) = self.pending.take_if(|snapshot| snapshot.is_ready()) {
            self.unpacking = Some(Task::spawn(async move || snapshot.take()));
        }
        // If a step failed, the previous checkpoint is kept. The failure is reported elsewhere.
        if let Some(outcome) = self.unpacking.as_mut().and_then(Task::take) {
            self.unpacking = None;
            self.latest = outcome.ok().or(self.latest.take());
        }
        task::take_finished(&mut self.stale);
        self.write();
        for outcome in task::take_finished(&mut self.writers) {
            notices.show_outcome(outcome);
        }
    }

    /// Finishes every file. The device must be idle.
    pub(super) fn close(&mut self) -> Result<()> {
        self.write();
        task::finish_all(&mut self.writers)
    }

    fn write(&mut self) {
        for (snapshot, output) in self.saving.extract_if(.., |(snapshot, _)| snapshot.is_ready()) {
            self.writers.push(Task::spawn(async move || {
                let snapshot = snapshot.take()?;
                let message = format!("Saved step {} to {}", snapshot.steps(), output.path().display());
                if extension(output.path()) == "flock" {
                    snapshot.write(output)?;
                } else {
                    snapshot.write_particles(output)?;
                }
                Ok(message)
            }));
        }
    }
}
