//! Loads the pictures of a scene's target and obstacles.

use std::path::Path;
use std::sync::Arc;

use glam::Vec2;

use crate::engine::Outlines;
use crate::formats::snapshot::Tag;
use crate::formats::{points, weights};
use crate::io::{ANY_SIZE, Files, IS_PLAYER};
use crate::nn::Field;
use crate::settings::{PictureSource, Settings};
use crate::shape::{Cutout, Ground, Shape, Subject, TargetPicture};
use crate::train::field::landing;
use crate::{Error, Result, Scene};

/// The number of points that show the shape of a field.
const FIELD_POINTS: usize = 2000;

/// The pictures that a scene has loaded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scenery {
    pub(crate) target: Option<Arc<TargetPicture>>,
    pub(crate) outlines: Arc<Outlines>,
}

impl Scenery {
    /// Loads the scene's pictures. Where one is the same as in `self`, that is kept, so the particles keep their goals.
    pub(crate) fn reloaded(&self, scene: &Scene) -> Result<Self> {
        let Settings { target, obstacles, .. } = scene.settings();
        let files = scene.file_source();
        let load =
            |key: &str, source, ground| cutout(source, ground, files).map_err(|error| scene.text_error(key, error));
        let subject = target.source().map(|source| match source {
            PictureSource::Points(path) => {
                let points = files.parse(path, ANY_SIZE, points::from_bytes)?;
                Shape::cloud(&path.display().to_string(), &points).map(Subject::points)
            }
            _ => load("target.text", source, target.ground).map(Subject::Pixels),
        });
        let sources = obstacles.iter().zip(1..).filter_map(|(obstacle, number)| Some((number, obstacle.source()?)));
        let cutouts = sources.map(|(number, source)| load(&format!("obstacle.{number}.text"), source, Ground::Auto));
        let cutouts = cutouts.collect::<Result<_>>()?;
        Ok(self.with(subject.transpose()?, cutouts))
    }

    fn with(&self, subject: Option<Subject>, cutouts: Vec<Cutout>) -> Self {
        let keep_or_replace = |subject: Subject| {
            let kept = self.target.clone().filter(|kept| kept.subject == subject);
            kept.unwrap_or_else(|| Arc::new(TargetPicture::new(subject)))
        };
        let outlines =
            if self.outlines.cutouts == cutouts { self.outlines.clone() } else { Arc::new(Outlines::new(cutouts)) };
        Self { target: subject.map(keep_or_replace), outlines }
    }

    /// The pictures as chunks of a snapshot.
    pub(super) fn chunks(&self) -> Vec<(Tag, Vec<u8>)> {
        let target = self.target.iter().map(|target| match &target.subject {
            Subject::Pixels(cutout) => (*b"TPIX", cutout.to_bytes()),
            Subject::Points(points) => (*b"TPTS", bytemuck::cast_slice(points).to_vec()),
        });
        target.chain(self.outlines.cutouts.iter().map(|cutout| (*b"OUTL", cutout.to_bytes()))).collect()
    }

    /// The inverse of [`chunks`](Self::chunks). It takes them from the front of the list, and gives `None` if they
    /// are not those that the settings need.
    pub(super) fn from_chunks(path: &Path, settings: &Settings, chunks: &mut &[(Tag, Vec<u8>)]) -> Option<Self> {
        let subject =
            if settings.target.is_present() { Some(subject_in(path, chunks.split_off_first()?)?) } else { None };
        let outline = |_| {
            let (_, bytes) = chunks.split_off_first().filter(|(tag, _)| tag == b"OUTL")?;
            Cutout::from_bytes(path, bytes).ok()
        };
        let cutouts = settings.obstacles.iter().filter(|obstacle| obstacle.is_outline()).map(outline);
        Some(Self::default().with(subject, cutouts.collect::<Option<_>>()?))
    }
}

fn subject_in(path: &Path, (tag, bytes): &(Tag, Vec<u8>)) -> Option<Subject> {
    if tag == b"TPIX" {
        return Cutout::from_bytes(path, bytes).ok().map(Subject::Pixels);
    }
    let points: Vec<Vec2> = bytemuck::pod_collect_to_vec(bytes);
    // No side of a shape is longer than 8.
    let is_valid = tag == b"TPTS" && !points.is_empty() && points.iter().all(|point| point.length() < 8.0);
    is_valid.then_some(Subject::Points(points))
}

/// The pixels of any source but a list of points.
pub(crate) fn cutout(source: PictureSource<'_>, ground: Ground, files: &Files) -> Result<Cutout> {
    match source {
        PictureSource::Image(path) => Cutout::open(path, false, ground, files),
        PictureSource::Svg(path) => Cutout::open(path, true, ground, files),
        PictureSource::Text { text, font } => Cutout::text(text, font, files),
        PictureSource::Weights(path) if !IS_PLAYER => {
            let field = files.parse(path, weights::MAX_MEBIBYTES, weights::field::from_bytes)?;
            Cutout::dots(&path.display(), &shape_of(&field))
        }
        PictureSource::Weights(path) | PictureSource::Points(path) => {
            Err(Error::input(path.display(), "the player cannot draw this; `flockfield export` makes a picture of it"))
        }
    }
}

/// Points of the shape that a field forms. Its file may keep some. Otherwise particles are sent through it.
fn shape_of(field: &Field) -> Vec<Vec2> {
    if field.pairs.len() >= FIELD_POINTS / 2 {
        return field.pairs.iter().take(4 * FIELD_POINTS).map(|&[_, target]| target).collect();
    }
    landing::on_cpu(field, FIELD_POINTS as u32)
}
