//! The keys of a scene: which exist, and the values that follow from those that were given.

use std::sync::Arc;

use crate::param::{Kind, Mistake, Param, Value, Values};
use crate::render::Look;
use crate::rule::{self, Rule, Tuned};
use crate::sim::{MOST_PARTICLES, Setup};
use crate::words;

const DEFAULT_COUNT: u32 = 10_000;

/// A key, and the value that it is to have.
pub(crate) type Change = (String, Value);

/// A valid set of keys.
#[derive(Clone, Debug)]
pub(crate) struct Keys {
    /// As they were written.
    pub(crate) given: Values,
    /// With the defaults filled in.
    pub(crate) values: Values,
    pub(crate) rule: Arc<dyn Rule>,
}

/// Every key of a scene that has this rule, in the order in which they are written and shown.
pub(crate) fn params(rule: &dyn Rule) -> Vec<Param> {
    let kinds: Vec<_> = rule::built_in().iter().map(|rule| rule.name()).collect();
    let general = vec![
        Param::new("name", Kind::Text, "The scene's title."),
        Param::new("about", Kind::Text, "A sentence on what it shows."),
        Param::new("seed", Kind::Whole([0.0, u32::MAX.into()]), "Decides the opening, and all that is random.")
            .or(1)
            .needs_restart(),
        Param::new("particles.count", Kind::Whole([0.0, MOST_PARTICLES.into()]), "How many. By default, 10,000."),
        Param::new("particles.from", Kind::Path, "A CSV or npy state to start from, in place of a count.")
            .needs_restart(),
        Param::choice("rule.kind", &kinds, "How particles act on their neighbours."),
    ];
    let mut params = [general, rule.params(), Setup::params(), Look::params()].concat();
    for (key, default) in rule.defaults() {
        params.iter_mut().filter(|param| param.key == key).for_each(|param| param.default = Some(default.clone()));
    }
    params
}

/// The description of a key, under any rule.
pub(super) fn param_of(key: &str) -> Option<Param> {
    rule::built_in().iter().flat_map(|rule| params(&**rule)).find(|param| param.key == key)
}

/// Whether a key's value names a file.
pub(super) fn names_a_file(key: &str, value: &str) -> bool {
    let kind = param_of(key).map(|param| param.kind);
    let is_font_file = || ["ttf", "otf", "ttc", "otc"].contains(&&*crate::files::extension(value.as_ref()));
    kind == Some(Kind::Path) || (kind == Some(Kind::Font) && is_font_file())
}

fn rule_of(given: &Values) -> Arc<dyn Rule> {
    let mut rules = rule::built_in();
    let chosen = rules.iter().position(|rule| rule.name() == given.text("rule.kind"));
    rules.swap_remove(chosen.unwrap_or_default())
}

impl Keys {
    pub(crate) fn new(given: Values) -> Result<Self, Mistake> {
        let rule = rule_of(&given);
        let params = params(&*rule);
        // Known keys first: a misspelt `rule.kind` would make all of its rule's keys look unknown.
        let mut values = Values::default();
        for param in &params {
            if let Some(value) = given.get(&param.key).or(param.default.as_ref()) {
                param.check(value)?;
                values.set(&param.key, value.clone());
            }
        }
        if let Some(key) = given.0.keys().find(|key| values.get(key).is_none()) {
            return Err(unknown(key, &*rule, &params));
        }

        match (values.get("particles.count"), values.get("particles.from")) {
            (Some(_), Some(_)) => return Err(Mistake::new("particles.count", "cannot be given with `particles.from`")),
            (None, None) => values.set("particles.count", DEFAULT_COUNT),
            _ => {}
        }
        let axes = values.numbers("world.size").len();
        for param in params.iter().filter(|param| matches!(param.kind, Kind::Point(_))) {
            let length = values.numbers(&param.key).len();
            if length != 0 && length != axes {
                return Err(Mistake::new(&param.key, format!("has {length} numbers, but the world has {axes} axes")));
            }
        }
        Setup::complete(&mut values)?;

        rule.complete(&mut values)?;
        Look::complete(&mut values, matches!(rule.opening(), rule::Opening::Species | rule::Opening::Own));
        Ok(Self { given, values, rule })
    }

    /// These keys with `changes`, which displace the older keys that they contradict.
    pub(crate) fn changed(&self, changes: &[Change]) -> Result<Self, Mistake> {
        let mut given = self.given.clone();
        for (key, value) in changes.iter().filter(|(key, value)| self.values.get(key) != Some(value)) {
            let rivals = self.rule.rivals().iter().chain([&["particles.count", "particles.from"]]);
            for &rival in rivals.filter(|pair| pair.contains(&key.as_str())).flatten() {
                given.0.remove(rival);
            }
            if key == "rule.kind" {
                given.set(key, value.clone());
                let kept = params(&*rule_of(&given));
                given.0.retain(|key, _| kept.iter().any(|param| param.key == *key));
            }
        }
        given.0.extend(changes.iter().cloned());
        Self::new(given)
    }

    /// As [`changed`](Self::changed), for a scene that is running.
    pub(crate) fn changed_live(&self, changes: &[Change]) -> Result<Self, Mistake> {
        let next = self.changed(changes)?;
        let differs = |param: &&Param| {
            changes.iter().any(|(key, value)| *key == param.key && self.values.get(key) != Some(value))
        };
        if let Some(param) = next.params().iter().filter(|param| !param.live).find(differs) {
            return Err(Mistake::new(&param.key, "decides the opening, so it cannot change during a run"));
        }
        if next.axes() != self.axes() {
            return Err(Mistake::new("world.size", format!("must keep its {} axes during a run", self.axes())));
        }
        Ok(next)
    }

    pub(crate) fn params(&self) -> Vec<Param> {
        params(&*self.rule)
    }

    pub(crate) fn axes(&self) -> usize {
        self.values.numbers("world.size").len()
    }

    /// `rule` is this one, with whatever it needed loaded.
    pub(crate) fn setup_with(&self, rule: Arc<dyn Rule>) -> Setup {
        Setup::new(Tuned { rule, values: self.values.clone() })
    }
}

fn unknown(key: &str, rule: &dyn Rule, known: &[Param]) -> Mistake {
    let nearest = words::nearest(key, known.iter().map(|param| &*param.key));
    let owner = rule::built_in().into_iter().find(|other| other.params().iter().any(|param| param.key == key));
    let cause = match owner {
        Some(owner) => format!("belongs to the rule `{}`, and this scene's is `{}`", owner.name(), rule.name()),
        None => "is not a key".to_owned(),
    };
    let advice =
        nearest.map_or("`flockfield info SCENE` lists the keys".to_owned(), |key| format!("did you mean `{key}`?"));
    Mistake::new(key, format!("{cause}; {advice}"))
}
