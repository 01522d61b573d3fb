//! Keeps each submission short, however slow the adapter is.
//!
//! Windows resets a GPU that spends two seconds on one submission, and other systems have limits
//! of their own. So each dispatch states the most work that it can be, the adapter's speed is
//! measured once, and a [`Recorder`](super::Recorder) starts a new submission before the work in
//! one could exceed [`LONGEST_SUBMISSION`]. Where work is split never changes its result.
//!
//! The unit of work is one test of whether a particle is another's neighbour.

use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use web_time::Instant;

use super::{Buffer, Dispatch, Gpu, Readback, Recorder, Shader, lock, wgsl};
use crate::Result;

/// What a submission may take if every particle is as crowded as a run allows.
const LONGEST_SUBMISSION: Duration = Duration::from_millis(500);
/// The work in a second that any GPU is taken to manage. An H100 does about a thousand times this.
const MIN_SPEED: f64 = 1e9;
/// Enough threads to fill the largest GPU.
const PROBE_THREADS: u32 = 1 << 18;
/// A timing that is shorter than the first of these is too noisy to count. One that is longer than the
/// second always counts, because four times the work could take too long.
const PROBE_TIMES: [Duration; 2] = [Duration::from_millis(3), Duration::from_millis(100)];
const MAX_PROBE_ROUNDS: u32 = 1 << 16;

/// `FLOCKFIELD_SLOWDOWN=100` splits work as a GPU that is 100 times slower would, and times each submission.
static SLOWDOWN: LazyLock<Option<f64>> = LazyLock::new(|| {
    std::env::var("FLOCKFIELD_SLOWDOWN").ok()?.parse().ok().filter(|factor| (1.0..1e6).contains(factor))
});
static LONGEST_TIMED: Mutex<Duration> = Mutex::new(Duration::ZERO);

/// The factor of `FLOCKFIELD_SLOWDOWN`, and how long the longest submission so far would have taken under it.
pub(crate) fn longest_slowed_submission() -> Option<(f64, Duration)> {
    SLOWDOWN.map(|factor| (factor, lock(&LONGEST_TIMED).mul_f64(factor)))
}

impl Gpu {
    /// The most work that one submission may hold. Natively, the first call measures the adapter.
    pub(super) fn max_work(&self) -> f64 {
        let speed = match self.0.speed.get() {
            Some(&speed) => speed,
            // A browser cannot wait here. A failed device is reported by the next poll.
            None if cfg!(target_family = "wasm") => MIN_SPEED,
            None => pollster::block_on(self.measure_speed()).unwrap_or(MIN_SPEED),
        };
        speed * LONGEST_SUBMISSION.as_secs_f64()
    }

    /// Whether this much work is safe on any GPU, so that the adapter need not be measured for it.
    pub(super) fn is_always_safe(work: f64) -> bool {
        work <= MIN_SPEED * LONGEST_SUBMISSION.as_secs_f64()
    }

    /// Finds the work that the adapter does in a second, and keeps it.
    pub(super) async fn measure_speed(&self) -> Result<f64> {
        // No watchdog looks at the CPU.
        if self.is_software() {
            return Ok(*self.0.speed.get_or_init(|| f64::INFINITY));
        }
        // The first submission waits for earlier work and for the driver's compiler.
        self.time_probe(0).await?;
        let speed = find_speed(async |rounds| self.time_probe(rounds).await).await?;
        Ok(*self.0.speed.get_or_init(|| speed / SLOWDOWN.unwrap_or(1.0)))
    }

    /// A dispatch of `rounds` units of work on each of its threads, and the buffer that it may write.
    pub(super) fn speed_probe(&self, rounds: u32) -> Result<(Dispatch, Buffer)> {
        let sum = self.buffer("probe sum", 4);
        let bindings = [
            ("rounds", &self.buffer_of("probe rounds", &[rounds])),
            ("points", &self.buffer("probe points", 16 * 4096)),
            ("total", &sum),
        ];
        let shader = Shader::new().with(wgsl!("gpu/speed.wgsl"));
        Ok((self.dispatch(&shader, "pairs_test", &bindings, PROBE_THREADS)?, sum))
    }

    async fn time_probe(&self, rounds: u32) -> Result<Duration> {
        let (probe, sum) = self.speed_probe(rounds)?;
        let mut encoder = self.device().create_command_encoder(&Default::default());
        let mut recorder = Recorder::new(&mut encoder, None);
        recorder.run("probe", [&probe]);
        let done = Readback::<u32>::start(self, &mut recorder, sum.raw(), 1);
        drop(recorder);
        let began = Instant::now();
        self.submit_commands(encoder.finish());
        done.receive(self).await?;
        Ok(began.elapsed())
    }

    /// Submits work that a recorder has kept within [`max_work`](Self::max_work).
    pub(super) fn submit_bounded(&self, commands: wgpu::CommandBuffer) -> wgpu::SubmissionIndex {
        let index = self.submit_commands(commands);
        if SLOWDOWN.is_some() {
            let began = Instant::now();
            // A failure is reported by the caller's next poll.
            let _ = self.wait();
            let mut longest = lock(&LONGEST_TIMED);
            *longest = longest.max(began.elapsed());
        }
        index
    }
}

/// Finds the work that an adapter does in a second, from the times of larger and larger probes.
///
/// A timing also holds any wait for other programs that use the GPU. If that wait were taken for
/// work, a fast GPU would seem a thousand times slower, and every step would be cut into hundreds of
/// submissions. Work grows with the probe and waits do not. So the search only ends when two probes in
/// a row have each taken twice as long as any smaller one.
async fn find_speed(mut time_probe: impl AsyncFnMut(u32) -> Result<Duration>) -> Result<f64> {
    let [min_time, max_time] = PROBE_TIMES;
    let mut longest_smaller = time_probe(0).await?;
    let mut speed = MIN_SPEED;
    let mut rounds = 16;
    let mut timings_that_count = 0;
    while timings_that_count < 2 && rounds <= MAX_PROBE_ROUNDS {
        let took = time_probe(rounds).await?;
        let work = f64::from(PROBE_THREADS) * f64::from(rounds);
        speed = speed.max(work / took.as_secs_f64().max(1e-6));
        let counts = took >= (2 * longest_smaller).clamp(min_time, max_time);
        timings_that_count = if counts { timings_that_count + 1 } else { 0 };
        if took < max_time {
            longest_smaller = longest_smaller.max(took);
            rounds *= 4;
        }
    }
    Ok(speed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Mulberry32;

    #[test]
    fn waiting_for_other_programs_is_not_taken_for_slowness() {
        for true_speed in [1e9, 1e10, 1e11, 1e12] {
            for longest_wait in [0.0, 0.004, 0.008, 0.03] {
                let is_close = |seed: &u32| {
                    let mut random = Mulberry32::new(*seed);
                    let time_probe = async |rounds| {
                        let working = f64::from(PROBE_THREADS) * f64::from(rounds) / true_speed;
                        assert!(working < LONGEST_SUBMISSION.as_secs_f64());
                        Ok(Duration::from_secs_f64(1e-4 + working + longest_wait * f64::from(random.unit())))
                    };
                    let found = pollster::block_on(find_speed(time_probe)).unwrap();
                    assert!(found <= true_speed);
                    found > true_speed / 10.0
                };
                // Three waits in a row can happen to grow as work does. With the longest, one search in fifty meets that.
                let close = (0..1000).filter(is_close).count();
                assert!(close >= 960, "{close} at {true_speed:e}, with waits up to {longest_wait}");
            }
        }
    }
}
