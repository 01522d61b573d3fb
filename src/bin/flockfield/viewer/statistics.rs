//! The statistics that the viewer shows. They are read back asynchronously, so they arrive a few frames late.

use super::timings::Series;
use flockfield::analysis::{Statistic, Summary};
use flockfield::simulation::{Detail, Monitor, Reading};
use flockfield::{Pending, Recorder, Result, Simulation};

/// How far back the plots go.
const HISTORY_SECONDS: f64 = 60.0;
/// The minimum time between two readings.
const INTERVAL_SECONDS: f64 = 0.2;

/// A reading that has been requested, and has not arrived yet.
#[derive(Debug)]
struct Request {
    reading: Pending<Reading>,
    /// Only a full reading has these.
    means: Option<Pending<Vec<(String, f64)>>>,
    colour_range: Option<Pending<[f32; 2]>>,
    is_full: bool,
    /// Whether no particle has been added or erased since the request.
    is_current: bool,
}

impl Request {
    fn is_ready(&self) -> bool {
        self.reading.is_ready()
            && self.means.as_ref().is_none_or(Pending::is_ready)
            && self.colour_range.as_ref().is_none_or(Pending::is_ready)
    }
}

#[derive(Debug, Default)]
pub(super) struct Statistics {
    /// How many particles are alive, and how many births found the pool full.
    pub(super) alive: Option<u32>,
    pub(super) dropped_births: u64,
    /// The latest full summary of the primary particles.
    pub(super) summary: Option<Summary>,
    /// The history of each of [`Statistic::ALL`], first for the primary particles and then for those shown beside them.
    pub(super) series: [[Series; Statistic::ALL.len()]; 2],
    /// The learned rule's error relative to the written rule, measured on the learned rule's flock.
    pub(super) force_error: Series,
    /// The history of the mean of each of the rule's attributes.
    pub(super) attributes: Vec<(String, Series)>,
    /// The ends of the legend, if the particles are coloured by an attribute.
    pub(super) colour_range: Option<[f32; 2]>,
    monitor: Monitor,
    pending: Option<Request>,
    next_reading_time: f64,
    /// The latest count of live particles, unless an edit has made it out of date.
    current_count: Option<u32>,
    /// Whether a step has failed. The failure is reported once, and then nothing more is measured.
    faulted: bool,
}

impl Statistics {
    /// Notes that particles were added or removed, which makes any pending count out of date.
    pub(super) fn note_edit(&mut self) {
        self.current_count = None;
        if let Some(pending) = &mut self.pending {
            pending.is_current = false;
        }
    }

    /// Takes the number of live particles, if it has just arrived and no edit has changed it since.
    pub(super) fn take_current_count(&mut self) -> Option<u32> {
        self.current_count.take()
    }

    /// Requests a reading, if one is due. Only a `full` reading includes the statistics that need neighbours.
    pub(super) fn request(
        &mut self,
        recorder: &mut Recorder<'_>,
        simulation: &Simulation,
        now: f64,
        full: bool,
    ) -> Result<()> {
        if self.pending.is_some() || now < self.next_reading_time || self.faulted {
            return Ok(());
        }
        let reading = self.monitor.request(recorder, simulation, if full { Detail::Full } else { Detail::Motion })?;
        let means = full.then(|| simulation.request_attribute_means(recorder)).transpose()?;
        let colour_range = simulation.request_colour_range(recorder)?;
        self.pending = Some(Request { reading, means, colour_range, is_full: full, is_current: true });
        self.next_reading_time = now + INTERVAL_SECONDS;
        Ok(())
    }

    /// Stores the reading if it has arrived. Returns an error if it shows that a step has failed.
    pub(super) fn collect(&mut self, now: f64) -> Result<()> {
        let Some(request) = self.pending.take_if(|request| request.is_ready()) else { return Ok(()) };
        let reading = request.reading.take().inspect_err(|_| self.faulted = true)?;
        self.dropped_births = reading.dropped_births;
        self.alive = Some(reading.summary.particles);
        self.current_count = self.alive.filter(|_| request.is_current);
        if let Some(error) = reading.force_error {
            self.force_error.push(now, error);
        }
        if request.is_full {
            self.summary = Some(reading.summary);
            for (summary, all_series) in std::iter::once(reading.summary).chain(reading.beside).zip(&mut self.series) {
                for (statistic, series) in Statistic::ALL.iter().zip(all_series) {
                    series.push(now, statistic.of(&summary));
                }
            }
        }
        self.colour_range = request.colour_range.map(Pending::take).transpose()?;
        if let Some(means) = request.means.map(Pending::take).transpose()? {
            if !means.iter().map(|(name, _)| name).eq(self.attributes.iter().map(|(name, _)| name)) {
                self.attributes = means.iter().map(|(name, _)| (name.clone(), Series::default())).collect();
            }
            self.attributes.iter_mut().zip(means).for_each(|((_, series), (_, mean))| series.push(now, mean));
        }
        let of_attributes = self.attributes.iter_mut().map(|(_, series)| series);
        for series in self.series.as_flattened_mut().iter_mut().chain([&mut self.force_error]).chain(of_attributes) {
            series.forget_before(now - HISTORY_SECONDS);
        }
        Ok(())
    }
}
