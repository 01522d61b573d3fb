//! The user's own choice of the columns in a table of tracks.

use std::fmt;
use std::str::FromStr;

use crate::{Error, text};

/// What a column can be chosen for. [`TrackColumns`] keeps its choices in this order.
const ROLES: [&str; 6] = ["frame", "time", "id", "x", "y", "z"];

/// Which columns of a table hold the tracks, where their names do not make that clear.
///
/// It is parsed from text such as `frame=slice,id=cell,x=XM,y=YM`. The roles are `frame` or `time`, `id`, `x`, `y` and
/// `z`. A role that is left out is found by its usual names. A column is given by its name or by its number, counted
/// from 1. `x=head_x+tail_x` takes the mean of several columns, and `z=none` says that there is no such column.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TrackColumns([Option<String>; ROLES.len()]);

impl TrackColumns {
    /// Whether no column has been chosen.
    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    /// The choice for one of the roles.
    pub(crate) fn get(&self, role: &str) -> Option<&str> {
        self.0[ROLES.iter().position(|&known| known == role)?].as_deref()
    }
}

impl FromStr for TrackColumns {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |cause: String| Err(Error::input("columns", cause));
        let mut columns = Self::default();
        for part in text.split(',').map(str::trim).filter(|part| !part.is_empty()) {
            let Some((role, name)) = part.split_once('=').filter(|(_, name)| !name.trim().is_empty()) else {
                return refuse(format!("`{part}` must be a role and a column, such as id=particle"));
            };
            let role = role.trim().to_lowercase();
            let Some(index) = ROLES.iter().position(|&known| known == role) else {
                return refuse(format!("`{role}` is not a role; {}", text::choices(&role, &ROLES)));
            };
            if columns.0[index].replace(name.trim().to_owned()).is_some() {
                return refuse(format!("`{role}` is given twice"));
            }
        }
        if columns.get("frame").is_some() && columns.get("time").is_some() {
            return refuse("give `frame` or `time`, and not both".to_owned());
        }
        Ok(columns)
    }
}

impl fmt::Display for TrackColumns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let chosen = ROLES.iter().filter_map(|role| Some(format!("{role}={}", self.get(role)?)));
        f.write_str(&chosen.collect::<Vec<_>>().join(","))
    }
}
