//! The names that trackers give their columns.
//!
//! Names are compared without case or punctuation, so `TRACK_ID`, `trackId` and `Track ID` are all `trackid`. In each
//! list, a name in an earlier group wins over one in a later group. Names in the same group are equally likely.

use crate::formats::table::Column;

pub(super) const FRAME: &[&[&str]] = &[
    &["frame"],
    &["frameidx", "frameindex", "frameid", "framenumber", "framenum", "frameno", "framenr", "frames", "fr"],
    &["slice", "imagenumber", "timestep", "step"],
];

pub(super) const TIME: &[&[&str]] =
    &[&["time"], &["t", "positiont", "timestamp", "seconds", "times", "timesec", "timems"]];

/// Where a table has both, `id` counts the detections and the other column names the track.
pub(super) const TRACK: &[&[&str]] = &[
    &["trackid", "track", "trackno", "tracknr", "tracknumber", "trackindex", "trackidx", "trackerid", "trackingid"],
    &["trajectory", "trajectoryid", "traj", "trajid", "tracklet", "trackletid"],
    &["particle", "particleid", "individual", "individualid", "identity", "animalid", "fishid", "birdid", "agentid"],
    &["persid", "personid", "pedid", "pedestrianid"],
    &["id"],
    &["objectid", "object", "animal", "fish", "bird", "agent", "person", "pedestrian", "cell", "cellid"],
];

/// The names of a position's columns, with `*` for the axis. TRex's plain `X` is the head, so its centroid comes first.
pub(super) const POSITION: &[&[&str]] = &[
    &["*wcentroid"],
    &["*"],
    &["pos*", "*pos", "position*", "*position", "*coord", "coord*", "*coordinate", "location*"],
    &["*m", "*cm", "*mm", "*um", "*µm", "*px", "*pix", "*pixel", "*pixels"],
    &["centroid*", "*centroid", "center*", "*center", "centre*", "*centre", "c*"],
];

/// What follows a body part's name in the column of a pose estimator's confidence.
pub(super) const CONFIDENCE: [&str; 4] = ["score", "likelihood", "confidence", "conf"];

/// A column's name with only its letters and digits.
pub(super) fn plain(column: &Column) -> String {
    column.name.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// If `x` is a word of this name, the text before and after it. `head.x`, `x_3` and `x3` all have it, and `max` and
/// `box` do not.
pub(super) fn around_x(name: &str) -> Option<(&str, &str)> {
    let mut splits = name.rmatch_indices('x').map(|(at, _)| (&name[..at], &name[at + 1..]));
    splits.find(|(before, after)| !before.ends_with(char::is_alphabetic) && !after.starts_with(char::is_alphabetic))
}

/// Orders names as people do, so that `fish9` comes before `fish10`, and `-2` before `1`.
pub(super) fn natural_order(name: &str) -> (String, i128, String) {
    let stem = if name.parse::<i128>().is_ok() { "" } else { name.trim_end_matches(|c: char| c.is_ascii_digit()) };
    (stem.to_owned(), name[stem.len()..].parse().unwrap_or_default(), name.to_owned())
}
