//! The keys of a scene: which exist, and the values that follow from those that were given.

use std::sync::Arc;

use crate::analysis::Summariser;
use crate::engine::{MAX_ATTRACTORS, MAX_EMITTERS, MAX_PARTICLES, Setup};
use crate::render::Look;
use crate::rule::{self, Rule, Tuned};
use crate::settings::{KeyInfo, KeyKind, SettingsError, Unit, Value, Values};
use crate::text;

const DEFAULT_COUNT: u32 = 10_000;
/// A pool may have a count as well as a state to start from, so only the first pair holds for it.
const EXCLUSIVE_COUNT_KEYS: [[&str; 2]; 3] = [
    ["particles.count", "particles.counts"],
    ["particles.count", "particles.from"],
    ["particles.counts", "particles.from"],
];

/// A key, and the value that it is to have.
pub(crate) type Change = (String, Value);

/// A valid set of keys.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// As they were written.
    pub(crate) given: Values,
    /// With the defaults filled in.
    pub(crate) values: Values,
    pub(crate) rule: Arc<dyn Rule>,
}

/// Every key of a scene that has this rule, in the order in which they are written and shown.
pub(crate) fn params(rule: &dyn Rule, given: &Values) -> Vec<KeyInfo> {
    let kinds: Vec<_> = rule::built_in().iter().map(|rule| rule.name()).collect();
    let general = vec![
        KeyInfo::new("name", KeyKind::Text, "The scene's title."),
        KeyInfo::new("about", KeyKind::Text, "A sentence on what it shows."),
        KeyInfo::new("seed", KeyKind::Whole([0.0, u32::MAX.into()]), "Decides the opening, and all that is random.")
            .or(1)
            .needs_restart(),
        KeyInfo::choice("rule.kind", &kinds, "How particles act on their neighbours."),
    ];
    let mut params =
        [general, rule.params(given), Setup::params(given), beside_params(), Summariser::params(), Look::params()]
            .concat();
    for (key, default) in rule.defaults() {
        params.iter_mut().filter(|param| param.key == key).for_each(|param| param.default = Some(default.clone()));
    }
    params
}

fn beside_params() -> Vec<KeyInfo> {
    vec![
        KeyInfo::choice(
            "beside.kind",
            &["nothing", "learned", "tracks"],
            "What runs beside the scene: the same opening under a learned rule, or a recording. Setting it again \
             retrains.",
        ),
        KeyInfo::new(
            "beside.weights",
            KeyKind::Path,
            "The learned rule. Without a file, it is trained on the scene's own rule.",
        ),
        KeyInfo::choice(
            "beside.form",
            &["equivariant", "plain"],
            "The form to train. The plain one has a preferred direction, and drifts.",
        ),
        KeyInfo::new("beside.tracks", KeyKind::Path, "The recording, of which a step shows one frame.").unlisted(),
        KeyInfo::new(
            "beside.origin",
            KeyKind::Point([-crate::settings::LARGE, crate::settings::LARGE]),
            "The point of the recording that lies at the world's corner.",
        )
        .unlisted(),
    ]
}

/// The description of a key, under any rule.
pub(super) fn param_of(key: &str) -> Option<KeyInfo> {
    rule::built_in().iter().flat_map(|rule| params(&**rule, &Values::default())).find(|param| param.key == key)
}

fn rule_of(given: &Values) -> Arc<dyn Rule> {
    let mut rules = rule::built_in();
    let chosen = rules.iter().position(|rule| rule.name().eq_ignore_ascii_case(given.text("rule.kind")));
    rules.swap_remove(chosen.unwrap_or_default())
}

impl Settings {
    pub(crate) fn new(given: Values) -> Result<Self, SettingsError> {
        let rule = rule_of(&given);
        let params = params(&*rule, &given);
        // Known keys first: a misspelt `rule.kind` would make all of its rule's keys look unknown.
        let mut values = Values::default();
        for param in &params {
            if let Some(value) = given.get(&param.key).or(param.default.as_ref()) {
                values.set(&param.key, param.checked(value)?);
            }
        }
        if let Some(key) = given.0.keys().find(|key| values.get(key).is_none()) {
            return Err(unknown(key, &*rule, &params));
        }

        complete_count(&mut values)?;
        check_beside(&values)?;
        let axes = values.numbers("world.size").len();
        for param in params.iter().filter(|param| matches!(param.kind, KeyKind::Point(_))) {
            let length = values.numbers(&param.key).len();
            if length != 0 && length != axes {
                return Err(SettingsError::new(
                    &param.key,
                    format!("has {length} numbers, but the world has {axes} axes"),
                ));
            }
        }
        Setup::complete(&mut values)?;

        rule.complete(&mut values)?;
        // A learned rule's types are in its weights, and are checked when those are read.
        if rule.name() != rule::learned::Learned::NAME {
            Setup::check_types(&values)?;
        }
        let has_types = rule.initial_state() == rule::InitialState::Species || values.number("rule.types") > 1.0;
        Look::complete(&mut values, has_types);
        Ok(Self { given, values, rule })
    }

    /// These keys with `changes`, which displace the older keys that they contradict.
    pub(crate) fn changed(&self, changes: &[Change]) -> Result<Self, SettingsError> {
        let mut given = self.given.clone();
        for (key, value) in changes.iter().filter(|(key, value)| self.values.get(key) != Some(value)) {
            let exclusive_keys = self
                .rule
                .exclusive_keys()
                .iter()
                .chain(&EXCLUSIVE_COUNT_KEYS[..if self.values.tables("emitter").is_empty() { 3 } else { 1 }]);
            for &rival in exclusive_keys.filter(|pair| pair.contains(&key.as_str())).flatten() {
                given.0.remove(rival);
            }
            if key == "rule.kind" {
                given.set(key, value.clone());
                let kept = params(&*rule_of(&given), &given);
                given.0.retain(|key, _| kept.iter().any(|param| param.key == *key));
            }
        }
        given.0.extend(changes.iter().cloned());
        self.follow_types(&mut given, changes);
        Self::new(given)
    }

    /// Keeps the keys that have a number for each type in step with `changes`.
    fn follow_types(&self, given: &mut Values, changes: &[Change]) {
        let changed = |key: &str| changes.iter().rfind(|(own, _)| own == key).map(|(_, value)| value);
        if let (Some(count), Some(counts), None) = (
            changed("particles.count").and_then(Value::as_number),
            self.given.get("particles.counts"),
            changed("particles.counts"),
        ) {
            given.set("particles.counts", shared_out(count, &counts.numbers()));
        }
        let length = |value: &Value| value.as_list().map(|items| items.len() as f64);
        let switched = changed("rule.kind").filter(|kind| self.values.get("rule.kind") != Some(kind)).map(|_| 0.0);
        let Some(types) =
            changed("rule.types").and_then(Value::as_number).or(changed("rule.matrix").and_then(length)).or(switched)
        else {
            return;
        };
        for key in ["particles.counts", "motion.frictions", "rule.radii", "rule.cores"] {
            if changed(key).is_none() && given.get(key).and_then(length).is_some_and(|length| length != types) {
                given.0.remove(key);
                let plain = match key {
                    "particles.counts" => "particles.count",
                    "rule.radii" if switched.is_none() => "rule.radius",
                    _ => continue,
                };
                given.0.entry(plain.to_owned()).or_insert(self.values.number(plain).into());
            }
        }
    }

    /// The changes that give the scene `count` particles, with its emitters in proportion.
    pub(crate) fn recounted(&self, count: f64) -> Vec<Change> {
        let share = count / self.values.number("particles.count");
        let births = self.params().into_iter().filter(|param| param.unit == Unit::Births && share.is_normal());
        let scaled =
            births.filter_map(|param| Some((param.key.to_string(), param.scaled(self.given.get(&param.key)?, share))));
        scaled.chain([("particles.count".to_owned(), count.into())]).collect()
    }

    /// As [`changed`](Self::changed), for a scene that is running.
    pub(crate) fn changed_live(&self, changes: &[Change]) -> Result<Self, SettingsError> {
        let next = self.changed(changes)?;
        let differs = |param: &&KeyInfo| {
            changes.iter().any(|(key, value)| *key == param.key && self.values.get(key) != Some(value))
        };
        if let Some(param) = next.params().iter().filter(|param| !param.live).find(differs) {
            return Err(SettingsError::new(&param.key, "decides the opening, so it cannot change during a run"));
        }
        if next.values.tables("emitter").is_empty() != self.values.tables("emitter").is_empty() {
            return Err(SettingsError::new(
                "emitter.1.shape",
                "belongs to the scene's first emitter, which cannot be added during a run",
            ));
        }
        if next.axes() != self.axes() {
            return Err(SettingsError::new("world.size", format!("must keep its {} axes during a run", self.axes())));
        }
        Ok(next)
    }

    pub(crate) fn params(&self) -> Vec<KeyInfo> {
        params(&*self.rule, &self.given)
    }

    pub(crate) fn axes(&self) -> usize {
        self.values.numbers("world.size").len()
    }

    /// `rule` is this one or stands in for it, with whatever it needed loaded.
    pub(crate) fn setup_with(&self, rule: Arc<dyn Rule>) -> Result<Setup, SettingsError> {
        let mut values = self.values.clone();
        rule.complete(&mut values)?;
        if rule.name() == self.rule.name() {
            Setup::check_types(&values)?;
        }
        Ok(Setup::new(Tuned { rule, values }))
    }
}

fn complete_count(values: &mut Values) -> Result<(), SettingsError> {
    let (has_pool, is_read) = (!values.tables("emitter").is_empty(), values.get("particles.from").is_some());
    if values.get("particles.counts").is_some() {
        let sum: f64 = values.numbers("particles.counts").iter().sum();
        let cause = match values.optional("particles.count") {
            _ if is_read || has_pool => Some("cannot be given with `particles.from`, or with emitters".to_owned()),
            Some(count) if count != sum => Some(format!("adds up to {sum}, but `particles.count` is {count}")),
            _ => (sum > MAX_PARTICLES.into()).then(|| format!("adds up to more than {MAX_PARTICLES}")),
        };
        cause.map_or(Ok(()), |cause| Err(SettingsError::new("particles.counts", cause)))?;
        values.set("particles.count", sum);
    }
    match values.get("particles.count") {
        Some(_) if is_read && !has_pool => {
            return Err(SettingsError::new("particles.count", "cannot be given with `particles.from`"));
        }
        None if !is_read || has_pool => values.set("particles.count", DEFAULT_COUNT),
        _ => {}
    }
    Ok(())
}

fn check_beside(values: &Values) -> Result<(), SettingsError> {
    match values.text("beside.kind") {
        "nothing" => Ok(()),
        _ if !values.tables("emitter").is_empty() => {
            Err(SettingsError::new("beside.kind", "cannot be given with emitters"))
        }
        "tracks" if values.get("beside.tracks").is_none() => {
            Err(SettingsError::new("beside.kind", "is `tracks`, so `beside.tracks` must name a file"))
        }
        "learned" if ["field", "none"].contains(&values.text("rule.kind")) => {
            Err(SettingsError::new("beside.kind", "is `learned`, which needs a rule that sees neighbours"))
        }
        _ => Ok(()),
    }
}

/// `total` in whole parts, in proportion to `shares`.
fn shared_out(total: f64, shares: &[f64]) -> Vec<f64> {
    let sum: f64 = shares.iter().sum();
    let end = |types: usize| {
        (total * if sum > 0.0 { shares[..types].iter().sum::<f64>() / sum } else { types as f64 / shares.len() as f64 })
            .round()
    };
    (0..shares.len()).map(|index| end(index + 1) - end(index)).collect()
}

fn unknown(key: &str, rule: &dyn Rule, known: &[KeyInfo]) -> SettingsError {
    let nearest = text::nearest(key, known.iter().map(|param| &*param.key));
    let owner = rule::built_in()
        .into_iter()
        .find(|other| other.params(&Values::default()).iter().any(|param| param.key == key));
    let beyond = |table: &str, most: usize| key.starts_with(&format!("{table}.{}.", most + 1));
    let owner = owner.filter(|_| rule.name() != rule::UserRule::NAME);
    let cause = match owner {
        Some(owner) => format!("belongs to the rule `{}`, and this scene's is `{}`", owner.name(), rule.name()),
        None if key.starts_with("rule.") && rule.name() == rule::UserRule::NAME => format!(
            "is not a key; to make it one, give its range as `{} = [0, 10]` under [sliders]",
            &key["rule.".len()..]
        ),
        None if key.starts_with("sliders.") => "belongs to the rule `wgsl`".to_owned(),
        None if beyond("emitter", MAX_EMITTERS) || beyond("attractor", MAX_ATTRACTORS) => {
            format!("is not a key: a scene has at most {MAX_EMITTERS} emitters and {MAX_ATTRACTORS} attractors")
        }
        None => "is not a key".to_owned(),
    };
    let advice =
        nearest.map_or("`flockfield info SCENE` lists the keys".to_owned(), |key| format!("did you mean `{key}`?"));
    SettingsError::new(key, format!("{cause}; {advice}"))
}
