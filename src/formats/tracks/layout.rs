//! Works out which columns of a table hold the frames, the tracks and the positions.
//!
//! A long table has a row for each animal in each frame, and a column that names the track. A wide table has a row
//! for each frame, and columns for each animal. In either, an animal may have several body parts.

use std::path::Path;

use super::{TrackColumns, names};
use crate::Result;
use crate::formats::table::{Column, Table, no_header};

const AXES: [&str; 3] = ["x", "y", "z"];
const ADVICE: &str = "; name them with --columns frame=...,id=...,x=...,y=...";

/// What tells the frame of a row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Clock {
    /// This column numbers the frames.
    Frame(usize),
    /// This column has the time of each frame.
    Time(usize),
    /// Each row is the next frame.
    Row,
}

/// The columns of one body part, or of the whole animal.
#[derive(Clone)]
pub(super) struct Part {
    /// x, y, and z if there is one.
    pub(super) axes: Vec<usize>,
    /// DeepLabCut gives a position even where it has not found the part, and says so in this column.
    pub(super) likelihood: Option<usize>,
}

/// The columns of one animal.
pub(super) struct Animal {
    /// Its name in a wide table. In a long table it is empty, since each row names its own.
    pub(super) name: String,
    pub(super) parts: Vec<Part>,
}

/// What the columns of a table mean.
pub(super) struct Layout {
    pub(super) clock: Clock,
    pub(super) track: Option<usize>,
    pub(super) animals: Vec<Animal>,
    /// TRex marks the rows of a lost animal in this column.
    pub(super) missing: Option<usize>,
}

/// Finds the header, and what its columns mean. If the file `is_one_animal`, it needs no column for the track.
pub(super) fn find<'a>(
    path: &'a Path,
    text: &'a str,
    chosen: &TrackColumns,
    is_one_animal: bool,
) -> Result<(Table<'a>, Layout)> {
    let is_numbered = chosen.get("x").is_some_and(|choice| choice.parse::<usize>().is_ok());
    let tables: Box<dyn Iterator<Item = _>> = match is_numbered {
        true => Box::new(Table::without_header(path, text).into_iter()),
        false => Box::new(Table::candidates(path, text)),
    };
    // A comment may mention x and y too, so an error only counts if no later line is a good header.
    let mut first_error = None;
    for table in tables {
        match (Finder { table: &table, chosen, is_one_animal }).layout() {
            Ok(Some(layout)) => return Ok((table, layout)),
            Ok(None) => {}
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    let wanted = [chosen.get("x").unwrap_or("x"), chosen.get("y").unwrap_or("y")].join(", ");
    Err(first_error.unwrap_or_else(|| no_header(path, text, &wanted, ADVICE)))
}

struct Finder<'a> {
    table: &'a Table<'a>,
    chosen: &'a TrackColumns,
    is_one_animal: bool,
}

impl Finder<'_> {
    /// Returns `None` if the line has no positions, and so is not the header.
    fn layout(&self) -> Result<Option<Layout>> {
        if let Some(layout) = self.deeplabcut()? {
            return Ok(Some(layout));
        }
        let parts = match self.chosen.get("x").or(self.chosen.get("y")) {
            Some(_) => self.chosen_parts()?,
            None => self.whole_animal()?.into_iter().collect(),
        };
        let labelled = if self.chosen.get("x").is_none() { self.labelled_parts() } else { Vec::new() };
        if parts.is_empty() && labelled.is_empty() {
            return Ok(None);
        }
        let track = self.role("id", names::TRACK)?;
        let is_long = track.is_some() || self.is_one_animal;
        let mut animals = match (parts.is_empty(), is_long) {
            (false, true) => vec![Animal { name: String::new(), parts }],
            (true, true) => vec![Animal { name: String::new(), parts: self.body_parts(labelled)? }],
            (true, false) => self.wide_animals(labelled)?,
            (false, false) => return Err(self.no_track()),
        };
        if let Some(z) = self.chosen_columns("z")?.filter(|z| z.len() <= 1) {
            for part in animals.iter_mut().flat_map(|animal| &mut animal.parts) {
                part.axes.splice(2.., z.iter().copied());
            }
        }
        let missing = self.by_name(&[&["missing"]], "missing")?;
        Ok(Some(Layout { clock: self.clock(track.is_some())?, track, animals, missing }))
    }

    fn clock(&self, is_needed: bool) -> Result<Clock> {
        if self.chosen.get("time").is_none()
            && let Some(column) = self.role("frame", names::FRAME)?
        {
            return Ok(Clock::Frame(column));
        }
        match self.role("time", names::TIME)? {
            Some(column) => Ok(Clock::Time(column)),
            None if is_needed => Err(self.error("no column is named for the frame or the time")),
            None => Ok(Clock::Row),
        }
    }

    /// The column for a role: the one that the user chose, or else the one with a usual name.
    fn role(&self, role: &str, usual_names: &[&[&str]]) -> Result<Option<usize>> {
        match self.chosen_columns(role)?.as_deref() {
            Some([_, _, ..]) => Err(self.table.error(format!("`{role}` must be one column"))),
            Some(columns) => Ok(columns.first().copied()),
            None => self.by_name(usual_names, role),
        }
    }

    fn by_name(&self, groups: &[&[&str]], role: &str) -> Result<Option<usize>> {
        for group in groups {
            if let Some(column) = self.only_column(role, |column| group.contains(&names::plain(column).as_str()))? {
                return Ok(Some(column));
            }
        }
        Ok(None)
    }

    fn only_column(&self, role: &str, is_wanted: impl Fn(&Column) -> bool) -> Result<Option<usize>> {
        self.table.only_column(is_wanted).map_err(|[first, second]| {
            let advice = format!("choose one by its name or its number with --columns {role}=...");
            self.table
                .error(format!("the columns `{first}` and `{second}` differ, and either could be `{role}`; {advice}"))
        })
    }

    /// The columns that the user chose for a role. The list is empty for `none`.
    fn chosen_columns(&self, role: &str) -> Result<Option<Vec<usize>>> {
        let Some(choice) = self.chosen.get(role) else { return Ok(None) };
        if let Some(column) = self.column_called(role, choice)? {
            return Ok(Some(vec![column]));
        }
        if choice.eq_ignore_ascii_case("none") {
            return Ok(Some(Vec::new()));
        }
        let absent = |name: &str| self.table.error(format!("no column is called `{name}`; {}", self.listing()));
        let column = |name: &str| self.column_called(role, name.trim())?.ok_or_else(|| absent(name));
        choice.split('+').map(column).collect::<Result<_>>().map(Some)
    }

    fn column_called(&self, role: &str, name: &str) -> Result<Option<usize>> {
        let number = name.parse::<usize>().ok().filter(|number| (1..=self.table.columns.len()).contains(number));
        let exact = self.only_column(role, |column| column.title == name)?.or(number.map(|number| number - 1));
        let wanted = Column::new(name);
        exact.map_or_else(|| self.only_column(role, |column| *column == wanted), |column| Ok(Some(column)))
    }

    /// The parts whose columns the user chose. There are none if this line does not have the first of them.
    fn chosen_parts(&self) -> Result<Vec<Part>> {
        let (Some(x_choice), Some(_)) = (self.chosen.get("x"), self.chosen.get("y")) else {
            return Err(crate::Error::input("columns", "give both `x` and `y`, or neither"));
        };
        let first = x_choice.split('+').next().unwrap_or_default();
        if self.column_called("x", x_choice)?.is_none() && self.column_called("x", first.trim())?.is_none() {
            return Ok(Vec::new());
        }
        let [xs, ys, zs] = AXES.map(|axis| self.chosen_columns(axis).map(Option::unwrap_or_default));
        let (xs, ys, zs) = (xs?, ys?, zs?);
        if xs.len() != ys.len() || (!zs.is_empty() && zs.len() != xs.len()) {
            return Err(crate::Error::input("columns", "give as many columns for each axis"));
        }
        let part = |index: usize| {
            let z = zs.get(index).copied().or_else(|| self.sibling(xs[index], "z"));
            Part { axes: [xs[index], ys[index]].into_iter().chain(z).collect(), likelihood: None }
        };
        Ok((0..xs.len()).map(part).collect())
    }

    /// The columns that have a usual name for the position of the whole animal.
    fn whole_animal(&self) -> Result<Option<Part>> {
        for group in names::POSITION {
            let mut axes = Vec::new();
            for axis in AXES {
                let spellings: Vec<_> = group.iter().map(|pattern| pattern.replace('*', axis)).collect();
                match self.only_column(axis, |column| spellings.contains(&names::plain(column)))? {
                    Some(column) => axes.push(column),
                    None => break,
                }
            }
            if axes.len() >= 2 {
                return Ok(Some(Part { axes, likelihood: None }));
            }
        }
        Ok(None)
    }

    /// The column whose name is that of the column `x`, with another word in place of the x.
    fn sibling(&self, x: usize, word: &str) -> Option<usize> {
        let (before, after) = names::around_x(&self.table.columns[x].name)?;
        let name = format!("{before}{word}{after}");
        self.table.columns.iter().position(|column| column.name == name)
    }

    /// Every pair of columns such as `head.x` and `head.y`, or `x1` and `y1`.
    fn labelled_parts(&self) -> Vec<Part> {
        let part = |x: usize| {
            let axes = [x, self.sibling(x, "y")?].into_iter().chain(self.sibling(x, "z")).collect();
            Some(Part { axes, likelihood: None })
        };
        (0..self.table.columns.len()).filter_map(part).collect()
    }

    fn x_column(&self, part: &Part) -> &Column {
        &self.table.columns[part.axes[0]]
    }

    /// Several pairs in a long table could as well be a position and a velocity. They are only taken as body parts
    /// if they look like a pose estimator's.
    fn body_parts(&self, parts: Vec<Part>) -> Result<Vec<Part>> {
        let has_confidence =
            |part: &Part| names::CONFIDENCE.iter().any(|word| self.sibling(part.axes[0], word).is_some());
        let is_sleap = self.table.columns.iter().any(|column| column.name == "frame_idx")
            && parts.iter().all(|part| self.x_column(part).name.ends_with(".x"));
        if parts.len() == 1 || is_sleap || parts.iter().all(has_confidence) {
            return Ok(parts);
        }
        Err(self.error("several pairs of columns could be the position"))
    }

    /// The animals of a wide table, whose columns differ only in a number.
    fn wide_animals(&self, parts: Vec<Part>) -> Result<Vec<Animal>> {
        let stem = |part: &Part| names::plain(self.x_column(part)).replace(|c: char| c.is_ascii_digit(), "");
        // Beside `x1`, a column such as `vel_x1` is something else.
        let has_plain_names = parts.iter().any(|part| stem(part) == "x");
        let parts: Vec<_> = parts.into_iter().filter(|part| !has_plain_names || stem(part) == "x").collect();
        if parts.len() < 2 || parts.iter().any(|part| stem(part) != stem(&parts[0])) {
            return Err(self.no_track());
        }
        let animal =
            |part: Part| Animal { name: names::plain(self.x_column(&part)).replace('x', ""), parts: vec![part] };
        Ok(parts.into_iter().map(animal).collect())
    }

    /// DeepLabCut's header has a line each for the scorer, the individuals if there are several, the body parts, and
    /// the coordinates. The first column numbers the frames.
    fn deeplabcut(&self) -> Result<Option<Layout>> {
        let columns = &self.table.columns;
        let line = |label: &str| {
            let is_labelled = |line: &Vec<Column>| line.len() == columns.len() && line[0].name == label;
            self.table.lines_above().take(3).find(is_labelled)
        };
        let is_last_line = columns.first().is_some_and(|first| first.name == "coords");
        let Some(part_names) = is_last_line.then(|| line("bodyparts")).flatten() else { return Ok(None) };
        let individuals = line("individuals").unwrap_or_else(|| vec![Column::default(); columns.len()]);
        let chosen_parts: Option<Vec<_>> = self.chosen.get("x").map(|x| x.split('+').map(Column::new).collect());

        let mut animals: Vec<Animal> = Vec::new();
        // The individual `single` has the landmarks of the arena.
        for x in (1..columns.len()).filter(|&x| columns[x].name == "x" && individuals[x].name != "single") {
            let spellings = [part_names[x].name.clone(), format!("{}.x", part_names[x].name)];
            if chosen_parts.as_ref().is_some_and(|chosen| !chosen.iter().any(|part| spellings.contains(&part.name))) {
                continue;
            }
            let is_same_part =
                |&other: &usize| individuals[other] == individuals[x] && part_names[other] == part_names[x];
            let coordinate =
                |name: &str| (1..columns.len()).filter(is_same_part).find(|&other| columns[other].name == name);
            let Some(y) = coordinate("y").filter(|_| coordinate("x") == Some(x)) else {
                let part = format!("{} {}", individuals[x].title, part_names[x].title);
                return Err(self.table.error(format!("the body part `{}` must have one x and one y", part.trim())));
            };
            let part = Part {
                axes: [x, y].into_iter().chain(coordinate("z")).collect(),
                likelihood: coordinate("likelihood"),
            };
            match animals.iter_mut().find(|animal| animal.name == individuals[x].title) {
                Some(animal) => animal.parts.push(part),
                None => animals.push(Animal { name: individuals[x].title.clone(), parts: vec![part] }),
            }
        }
        if animals.is_empty() {
            let wanted = self.chosen.get("x").map(|x| format!(" called `{x}`")).unwrap_or_default();
            return Err(self.table.error(format!("this DeepLabCut file has no body part{wanted}")));
        }
        Ok(Some(Layout { clock: Clock::Frame(0), track: None, animals, missing: None }))
    }

    fn no_track(&self) -> crate::Error {
        self.error("no column is named for the track (if each animal has a file of its own, give their folder)")
    }

    fn error(&self, cause: &str) -> crate::Error {
        self.table.error(format!("{cause}; {}{ADVICE}", self.listing()))
    }

    fn listing(&self) -> String {
        const MAX_LISTED: usize = 24;
        let titles: Vec<_> = self.table.columns.iter().take(MAX_LISTED).map(|column| column.title.as_str()).collect();
        let rest = if self.table.columns.len() > MAX_LISTED { ", and more" } else { "" };
        format!("the columns are {}{rest}", titles.join(", "))
    }
}

impl Layout {
    /// Says which columns were taken.
    pub(super) fn describe(&self, table: &Table<'_>) -> String {
        let title = |column: usize| table.columns[column].title.as_str();
        let clock = match self.clock {
            Clock::Frame(column) => format!("frame={}", title(column)),
            Clock::Time(column) => format!("time={}", title(column)),
            Clock::Row => "a frame for each row".to_owned(),
        };
        let first = &self.animals[0];
        let axis = |(axis, name): (usize, &&str)| {
            let titles: Vec<_> = first.parts.iter().filter_map(|part| part.axes.get(axis)).map(|&c| title(c)).collect();
            (!titles.is_empty()).then(|| format!("{name}={}", titles.join("+")))
        };
        let track = self.track.map(|column| format!("id={}", title(column)));
        let roles: Vec<_> = [clock].into_iter().chain(track).chain(AXES.iter().enumerate().filter_map(axis)).collect();
        let mut text = format!("took the columns {}", roles.join(", "));
        if self.animals.len() > 1 {
            text += &format!(", and likewise for each of {} animals", self.animals.len());
        }
        if first.parts.len() > 1 {
            text += &format!("; an animal is at the mean of its {} body parts", first.parts.len());
        }
        text
    }
}
