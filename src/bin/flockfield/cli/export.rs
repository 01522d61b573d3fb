//! `flockfield export`: writes a folder with a scene, its files, the player and a page.

use std::path::{Path, PathBuf};
use std::process::Command;

use flockfield::bundle::Bundle;
use flockfield::io::{self, Guard};
use flockfield::simulation::AssetCache;
use flockfield::{Error, Gpu, Picture, Renderer, Result, Scene, Simulation};

use super::run::SOFTWARE_PARTICLES;
use super::source::Source;
use super::{guard, picture_size, print, whole_number};

/// The files that `scripts/web` builds for the player.
const PLAYER_FILES: [&str; 7] =
    ["flockfield.js", "element.js", "editor.js", "player.js", "files.js", "core.js", "core_bg.wasm"];
/// With more particles than this, the page reduces them to what each visitor's GPU can show.
const MAX_UNFITTED_PARTICLES: u32 = 20_000;
/// The poster has trails from this many of its last steps.
const TRAIL_STEPS: u64 = 24;

#[derive(Debug, clap::Args)]
#[command(mut_arg("scene", |scene| scene.required(true)))]
pub(super) struct Export {
    #[command(flatten)]
    source: Source,

    /// The folder to write
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// The poster, which shows where the particles cannot move, is the picture after this many steps
    #[arg(long, value_name = "N", default_value = "420", value_parser = whole_number::<u64>)]
    steps: u64,

    /// The size of the poster
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = picture_size)]
    size: [u32; 2],

    /// The folder that has the built player [default: `web` beside the program, or else one built from its source]
    #[arg(long, value_name = "DIR")]
    player: Option<PathBuf>,
}

impl Export {
    pub(super) fn run(self) -> Result<()> {
        let scene = self.source.load("boids")?.scene;
        let gpu = Gpu::open()?;
        let Bundle { scene: bundled, mut files, .. } = Bundle::new(&gpu, &scene, &AssetCache::default())?;
        files.push(("poster.png".to_owned(), self.poster(&gpu, &bundled)?.to_png()));
        files.push(("scene.toml".to_owned(), bundled.to_string().into()));
        files.push(("index.html".to_owned(), page(&scene).into()));
        let player = self.player.clone().map_or_else(find_player, Ok)?;
        for name in PLAYER_FILES {
            files.push((name.to_owned(), io::read(&player.join(name))?));
        }

        guard::create_folder(&self.output)?;
        let mut guard = Guard::new(scene.inputs().chain(PLAYER_FILES.map(|name| player.join(name))));
        let outputs =
            files.iter().map(|(name, _)| guard.create(&self.output.join(name))).collect::<Result<Vec<_>>>()?;
        for (output, (_, contents)) in outputs.into_iter().zip(&files) {
            output.finish_with(contents)?;
        }
        let folder = self.output.display();
        print(format_args!(
            "Wrote {folder}. To try it: python3 -m http.server -d {folder}\n\
             To put the piece on a page of your own, copy the two marked lines of its index.html."
        ))
    }

    fn poster(&self, gpu: &Gpu, scene: &Scene) -> Result<Picture> {
        let affordable = if gpu.is_software() { scene.reduced(SOFTWARE_PARTICLES)? } else { scene.clone() };
        let mut simulation = Simulation::new(gpu, &affordable)?;
        let mut renderer = Renderer::new(gpu, self.size)?;
        let drawn_steps = self.steps.min(TRAIL_STEPS);
        simulation.run(self.steps - drawn_steps)?;
        for _ in 0..drawn_steps {
            gpu.submit(|recorder| simulation.draw(recorder, &mut renderer))?;
            simulation.run(1)?;
        }
        simulation.picture(&mut renderer)
    }
}

fn page(scene: &Scene) -> String {
    let settings = scene.settings();
    let escaped = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
    let is_large = settings.particles.from.is_none() && settings.particles.count_or_zero() > MAX_UNFITTED_PARTICLES;
    let background = flockfield::Value::colour(settings.view.background);
    include_str!("../../../../web/piece.html")
        .replace("{fit}", if is_large { " fit" } else { "" })
        .replace("{background}", background.as_text().unwrap_or_default())
        .replace("{about}", &escaped(settings.about.as_deref().unwrap_or(scene.title())))
        .replace("{title}", &escaped(scene.title()))
}

/// A release archive has the player beside the program. A program that was built from source builds it there.
fn find_player() -> Result<PathBuf> {
    let has_player = |folder: &PathBuf| PLAYER_FILES.iter().all(|name| folder.join(name).is_file());
    let source = Path::new(env!("CARGO_MANIFEST_DIR"));
    let beside = std::env::current_exe().ok().map(|program| program.with_file_name("web"));
    let built = ["target/site", "web/dist", "target/player-site"].map(|folder| source.join(folder));
    if let Some(folder) = beside.into_iter().chain(built.clone()).find(has_player) {
        return Ok(folder);
    }
    let [.., folder] = built;
    let script = source.join("scripts/web");
    if script.is_file() {
        log::info!(
            "building the player into {}, which takes some minutes, once; --player names one that is built",
            folder.display()
        );
        // Standard output is for results.
        let _ = Command::new("bash").arg(script).arg(&folder).env("PARTS", "player").stdout(std::io::stderr()).status();
    }
    let cause = "the player was not found. Build it with scripts/web, or get the npm package, and name that folder";
    Some(folder).filter(has_player).ok_or_else(|| Error::input("--player", cause))
}
