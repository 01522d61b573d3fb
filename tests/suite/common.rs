use std::path::Path;
use std::process::{Child, Command, Output};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use flockfield::wgpu::util::DeviceExt;
use flockfield::{Gpu, Scene, Simulation, wgpu};
use proptest::test_runner::{Config, RngSeed};

/// The machine's adapter. Without one, the tests fail.
pub(crate) fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open().unwrap());
    &GPU
}

pub(crate) fn simulation(scene: &str) -> Simulation {
    Simulation::new(gpu(), &Scene::parse(scene).unwrap()).unwrap()
}

/// Property tests run the same `cases` every time.
pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 50, ..Config::default() }
}

/// Mulberry32, written apart from the library's.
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

/// A storage buffer of `words`, and one more so that it is never empty.
pub(crate) fn upload(words: &[u32]) -> wgpu::Buffer {
    gpu().device().create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: bytemuck::cast_slice(&[words, &[0xdead]].concat()),
        usage: wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC,
    })
}

/// The words of a buffer from [`upload`], whose spare one must be untouched.
pub(crate) fn download(buffer: &wgpu::Buffer) -> Vec<u32> {
    let (sender, receiver) = std::sync::mpsc::channel();
    wgpu::util::DownloadBuffer::read_buffer(gpu().device(), gpu().queue(), &buffer.slice(..), move |bytes| {
        sender.send(bytemuck::pod_collect_to_vec::<u8, u32>(&bytes.unwrap())).unwrap();
    });
    gpu().wait().unwrap();
    let mut words = receiver.recv().unwrap();
    assert_eq!(words.pop(), Some(0xdead));
    words
}

/// A folder to run the program in.
pub(crate) struct Folder(tempfile::TempDir);

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            std::fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            std::fs::write(folder.path(name), text).unwrap();
        }
        folder
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    /// Copies in files of the repository.
    pub(crate) fn and(self, paths: &[&str]) -> Self {
        paths
            .iter()
            .map(|path| own(path))
            .for_each(|path| _ = std::fs::copy(&path, self.path(path.file_name().unwrap())).unwrap());
        self
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn names(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_flockfield"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    #[track_caller]
    pub(crate) fn succeeds(&self, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        output
    }

    #[track_caller]
    pub(crate) fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_slice(&self.succeeds(&format!("{arguments} --json")).stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn fails(&self, arguments: &str, status: i32, message: &str) {
        let output = self.command(arguments).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(status) && said.contains(message),
            "{arguments}: {}: {said}",
            output.status
        );
        assert!(output.stdout.is_empty());
    }
}

/// The header and the numbers of a CSV state.
pub(crate) fn table(bytes: &[u8]) -> (String, Vec<Vec<f64>>) {
    let mut lines = str::from_utf8(bytes).unwrap().lines();
    let header = lines.next().unwrap().to_owned();
    (header, lines.map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect())
}

/// A process that ends with the test.
pub(crate) struct Running(pub(crate) Child);

#[cfg(unix)]
impl Running {
    /// As Ctrl-C does.
    pub(crate) fn interrupt(&self) {
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", self.0.id())]).status().unwrap().success());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Waits for `probe` to give something. The limit only keeps a broken program from hanging the tests.
#[track_caller]
pub(crate) fn eventually<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// A program of `examples/`, which `cargo test` builds.
pub(crate) fn example(name: &str) -> Command {
    let path = Path::new(env!("CARGO_BIN_EXE_flockfield"))
        .with_file_name("examples")
        .join(name)
        .with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "{} is not built; run `cargo test` with no --test", path.display());
    Command::new(path)
}

/// A file of the repository.
pub(crate) fn own(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
