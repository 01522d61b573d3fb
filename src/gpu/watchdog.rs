//! Keeps each submission short, however slow the adapter is.
//!
//! Windows resets a GPU that spends two seconds on one submission, and other systems have their own limits. So each
//! dispatch declares an upper bound on its work, the adapter's speed is measured once, and a
//! [`Recorder`](super::Recorder) starts a new submission before the current one could exceed [`MAX_SUBMISSION_TIME`].
//! Splitting work never changes its result.
//!
//! The unit of work is one test of whether a particle is another's neighbour.

use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use web_time::Instant;

use super::{Buffer, Dispatch, Gpu, Readback, Recorder, Shader, lock, wgsl};
use crate::Result;

/// The time that a submission may take in the worst case, when every particle has the maximum number of neighbours.
const MAX_SUBMISSION_TIME: Duration = Duration::from_millis(500);
/// The units of work per second that any GPU is assumed to manage. An H100 does about a thousand times this.
const MIN_SPEED: f64 = 1e9;
/// Enough threads to fill the largest GPU.
const PROBE_THREADS: u32 = 1 << 18;
/// A timing that is shorter than this is too noisy to use.
const MIN_PROBE_TIME: Duration = Duration::from_millis(3);
/// A timing that is longer than this is always used, because the next probe, with four times the work,
/// could take too long.
const MAX_PROBE_TIME: Duration = Duration::from_millis(100);
const MAX_PROBE_ROUNDS: u32 = 1 << 16;

/// `FLOCKFIELD_SLOWDOWN=100` splits work as a GPU that is 100 times slower would, and times each submission.
static SLOWDOWN: LazyLock<Option<f64>> = LazyLock::new(|| {
    let factor: f64 = std::env::var("FLOCKFIELD_SLOWDOWN").ok()?.parse().ok()?;
    (1.0..1e6).contains(&factor).then_some(factor)
});
static LONGEST_MEASURED: Mutex<Duration> = Mutex::new(Duration::ZERO);

/// If `FLOCKFIELD_SLOWDOWN` is set, returns its factor and the time that the longest submission so far would have
/// taken on a GPU that is slower by that factor.
pub fn longest_slowed_submission() -> Option<(f64, Duration)> {
    SLOWDOWN.map(|factor| (factor, lock(&LONGEST_MEASURED).mul_f64(factor)))
}

impl Gpu {
    /// The maximum work in one submission. In native code, this measures the adapter if that has not been done yet.
    pub(super) fn max_work(&self) -> f64 {
        let speed = match self.0.speed.get() {
            Some(&speed) => speed,
            // A browser cannot wait here. A failed device is reported by the next poll.
            None if cfg!(target_family = "wasm") => MIN_SPEED,
            None => pollster::block_on(self.measure_speed()).unwrap_or(MIN_SPEED),
        };
        speed * MAX_SUBMISSION_TIME.as_secs_f64()
    }

    /// Whether this much work is safe on any GPU, so that the adapter need not be measured for it.
    pub(super) fn is_always_safe(work: f64) -> bool {
        work <= MIN_SPEED * MAX_SUBMISSION_TIME.as_secs_f64()
    }

    /// Measures the units of work that the adapter does per second, and caches the result.
    pub(super) async fn measure_speed(&self) -> Result<f64> {
        // A software adapter has no watchdog, so its work never needs to be split.
        if self.is_software() {
            return Ok(*self.0.speed.get_or_init(|| f64::INFINITY));
        }
        // Warm up first, because the first submission waits for earlier work and for the driver's compiler.
        self.time_probe(0).await?;
        let speed = find_speed(async |rounds| self.time_probe(rounds).await).await?;
        Ok(*self.0.speed.get_or_init(|| speed / SLOWDOWN.unwrap_or(1.0)))
    }

    /// Creates a dispatch in which each thread does `rounds` units of work. Also returns its output buffer.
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
        let readback = Readback::<u32>::start(self, &mut recorder, sum.raw(), 1);
        drop(recorder);
        let start = Instant::now();
        self.submit_commands(encoder.finish());
        readback.receive(self).await?;
        Ok(start.elapsed())
    }

    /// Submits work that a recorder has kept within [`max_work`](Self::max_work).
    pub(super) fn submit_bounded(&self, commands: wgpu::CommandBuffer) -> wgpu::SubmissionIndex {
        let index = self.submit_commands(commands);
        if SLOWDOWN.is_some() {
            let start = Instant::now();
            // A failure is reported by the caller's next poll.
            let _ = self.wait();
            let mut longest = lock(&LONGEST_MEASURED);
            *longest = longest.max(start.elapsed());
        }
        index
    }
}

/// Estimates the units of work that an adapter does per second, by timing larger and larger probes.
///
/// A timing includes any time spent waiting for other programs that use the GPU. If that wait were counted as work, a
/// fast GPU could seem a thousand times slower, and every step would be split into hundreds of submissions. Working
/// time grows with the size of the probe, and waiting time does not. So the search only ends when two probes in a row
/// have each taken twice as long as any smaller one.
async fn find_speed(mut time_probe: impl AsyncFnMut(u32) -> Result<Duration>) -> Result<f64> {
    let mut longest_smaller = time_probe(0).await?;
    let mut speed = MIN_SPEED;
    let mut rounds = 16;
    let mut reliable_in_a_row = 0;
    while reliable_in_a_row < 2 && rounds <= MAX_PROBE_ROUNDS {
        let elapsed = time_probe(rounds).await?;
        let work = f64::from(PROBE_THREADS) * f64::from(rounds);
        speed = speed.max(work / elapsed.as_secs_f64().max(1e-6));
        let is_reliable = elapsed >= (2 * longest_smaller).clamp(MIN_PROBE_TIME, MAX_PROBE_TIME);
        reliable_in_a_row = if is_reliable { reliable_in_a_row + 1 } else { 0 };
        if elapsed < MAX_PROBE_TIME {
            longest_smaller = longest_smaller.max(elapsed);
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
    fn waiting_for_other_programs_does_not_lower_the_measured_speed() {
        for true_speed in [1e9, 1e10, 1e11, 1e12] {
            for longest_wait in [0.0, 0.004, 0.008, 0.03] {
                let is_close = |seed: &u32| {
                    let mut random = Mulberry32::new(*seed);
                    let time_probe = async |rounds| {
                        let working = f64::from(PROBE_THREADS) * f64::from(rounds) / true_speed;
                        assert!(working < MAX_SUBMISSION_TIME.as_secs_f64());
                        Ok(Duration::from_secs_f64(1e-4 + working + longest_wait * f64::from(random.unit())))
                    };
                    let found = pollster::block_on(find_speed(time_probe)).unwrap();
                    assert!(found <= true_speed);
                    found > true_speed / 10.0
                };
                // By chance, three waits in a row can grow as working time does. With the longest waits, that happens
                // in about one search in fifty.
                let close = (0..1000).filter(is_close).count();
                assert!(close >= 960, "{close} at {true_speed:e}, with waits up to {longest_wait}");
            }
        }
    }
}
