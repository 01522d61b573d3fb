//! Helpers that the tests share.

use std::path::Path;
use std::process::{Child, Command, Output};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use flockfield::wgpu::util::DeviceExt;
use flockfield::{Gpu, Scene, Simulation, wgpu};
use proptest::test_runner::{Config, RngSeed};

/// The device that all tests share. Without an adapter, the tests fail.
pub(crate) fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open().unwrap());
    &GPU
}

/// Starts a simulation from the TOML of a scene.
pub(crate) fn simulation(scene: &str) -> Simulation {
    Simulation::new(gpu(), &Scene::parse(scene).unwrap()).unwrap()
}

/// A proptest configuration with a fixed seed, so that every run tests the same cases.
pub(crate) fn seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 50, ..Config::default() }
}

/// The Mulberry32 generator. It is independent of the library's, so that it can check that one.
pub(crate) struct Random(pub(crate) u32);

impl Random {
    pub(crate) fn bits(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x6D2B_79F5);
        let a = (self.0 ^ (self.0 >> 15)).wrapping_mul(self.0 | 1);
        let b = a ^ a.wrapping_add((a ^ (a >> 7)).wrapping_mul(a | 61));
        b ^ (b >> 14)
    }

    pub(crate) fn unit(&mut self) -> f32 {
        (self.bits() >> 8) as f32 / 16_777_216.0
    }
}

/// The extra word at the end of each uploaded buffer. It detects writes past the end, and keeps the
/// buffer from being empty.
const GUARD_WORD: u32 = 0xdead;

/// Creates a storage buffer that holds `words`, followed by [`GUARD_WORD`].
pub(crate) fn upload(words: &[u32]) -> wgpu::Buffer {
    gpu().device().create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(&[words, &[GUARD_WORD]].concat()),
        usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST,
    })
}

/// Reads a buffer from [`upload`], and checks that its guard word is unchanged.
pub(crate) fn download(buffer: &wgpu::Buffer) -> Vec<u32> {
    let (sender, receiver) = std::sync::mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(gpu().device(), gpu().queue(), &buffer.slice(..), move |bytes| {
        sender.send(bytemuck::pod_collect_to_vec::<u8, u32>(&bytes.unwrap())).unwrap();
    });
    gpu().wait().unwrap();
    let mut words = receiver.recv().unwrap();
    assert_eq!(words.pop(), Some(GUARD_WORD));
    words
}

/// A temporary folder to run the program in.
pub(crate) struct Folder(tempfile::TempDir);

impl Folder {
    pub(crate) fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Creates a folder from pairs of a file name and its text.
    pub(crate) fn with_files(files: &[(&str, &str)]) -> Self {
        let folder = Self::empty();
        for (name, text) in files {
            std::fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            std::fs::write(folder.path(name), text).unwrap();
        }
        folder
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    /// Copies files of the repository into the folder.
    pub(crate) fn copy_from_repo(self, paths: &[&str]) -> Self {
        for path in paths {
            let source = repo_path(path);
            std::fs::copy(&source, self.path(source.file_name().unwrap())).unwrap();
        }
        self
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The names in the folder, sorted.
    pub(crate) fn file_names(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A command that runs `flockfield` in this folder. The arguments are split at whitespace.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_flockfield"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Runs the program, and checks that it succeeds.
    #[track_caller]
    pub(crate) fn run(&self, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        output
    }

    /// Runs the program with `--json`, and returns its report.
    #[track_caller]
    pub(crate) fn run_json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_slice(&self.run(&format!("{arguments} --json")).stdout).unwrap()
    }

    /// Checks that the program exits with `status`, has `message` in its standard error, and prints no result.
    #[track_caller]
    pub(crate) fn assert_fails(&self, arguments: &str, status: i32, message: &str) {
        let output = self.command(arguments).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(status), "{arguments}: {}: {stderr}", output.status);
        assert!(stderr.contains(message), "{arguments}: {}: {stderr}", output.status);
        assert!(output.stdout.is_empty());
    }
}

/// Returns the header and the rows of a CSV file of numbers.
pub(crate) fn parse_csv(bytes: &[u8]) -> (String, Vec<Vec<f64>>) {
    let mut lines = str::from_utf8(bytes).unwrap().lines();
    let header = lines.next().unwrap().to_owned();
    let parse_row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    (header, lines.map(parse_row).collect())
}

/// A child process that is killed when this is dropped.
pub(crate) struct ChildGuard(pub(crate) Child);

#[cfg(unix)]
impl ChildGuard {
    /// Sends SIGINT, as Ctrl-C does.
    pub(crate) fn interrupt(&self) {
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", self.0.id())]).status().unwrap().success());
    }
}

impl Drop for ChildGuard {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Calls `probe` until it returns a value. The time limit only keeps a broken program from hanging the tests.
#[track_caller]
pub(crate) fn wait_for<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(120), "the condition was not met in 120 seconds");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A command that runs a program of `examples/`, which `cargo test` builds.
pub(crate) fn example(name: &str) -> Command {
    let path = Path::new(env!("CARGO_BIN_EXE_flockfield"))
        .with_file_name("examples")
        .join(name)
        .with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "{} is not built; run `cargo test` with no --test", path.display());
    Command::new(path)
}

/// The absolute path of a file in the repository.
pub(crate) fn repo_path(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
