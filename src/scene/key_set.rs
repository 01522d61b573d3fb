//! A scene's keys by name, and the rules for changing them. Only parsing and editing use the names.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use crate::keys::{KeyInfo, Reader, SettingsError, Unit, Value, Values, apportion};
use crate::rule::RuleKind;
use crate::settings::{MAX_ATTRACTORS, MAX_EMITTERS, MAX_OBSTACLES, Settings};
use crate::text;

/// A key, and the value that it is to have.
pub type Change = (String, Value);

/// The keys of a scene with one obstacle and no emitters, under each kind of rule.
static KEYS_BY_RULE: LazyLock<Vec<(RuleKind, Vec<KeyInfo>)>> = LazyLock::new(|| {
    let keys_of = |&kind: &RuleKind| {
        let mut given = Values::default();
        given.set("rule.kind", kind);
        given.set("obstacle.1.shape", "circle");
        (kind, infos_of(&given))
    };
    RuleKind::ALL.iter().map(keys_of).collect()
});

/// The keys whose defaults differ under a field.
const KEPT_AROUND_A_FIELD: [&str; 7] =
    ["world.size", "world.boundary", "view.colour", "view.shape", "view.size", "view.exposure", "view.top_speed"];
/// When a running scene switches to a field, its particles glide to the field's source in this many steps.
const GLIDE_STEPS: u32 = 90;

/// A valid set of keys.
#[derive(Clone, Debug)]
pub(super) struct KeySet {
    /// The values as they were written.
    pub(super) given: Values,
    /// The same values, with the defaults filled in.
    pub(super) values: Values,
    /// The description of every key that the scene has.
    pub(super) infos: Vec<KeyInfo>,
    /// The same values again, as typed fields.
    pub(super) settings: Arc<Settings>,
}

/// The description of a key, under any rule.
pub(super) fn info_of(key: &str) -> Option<&'static KeyInfo> {
    let of_obstacle = key.strip_prefix("obstacle.").and_then(|rest| rest.split_once('.'));
    let key = of_obstacle.map_or(key.to_owned(), |(_, name)| format!("obstacle.1.{name}"));
    KEYS_BY_RULE.iter().flat_map(|(_, infos)| infos).find(|info| info.key == key)
}

/// Describes the keys that a scene with these values has. It works even if the values are invalid.
fn infos_of(given: &Values) -> Vec<KeyInfo> {
    let mut reader = Reader::new(given);
    Settings::read(&mut reader);
    reader.infos
}

impl KeySet {
    pub(super) fn new(given: Values) -> Result<Self, SettingsError> {
        let mut reader = Reader::new(&given);
        let settings = Settings::read(&mut reader);
        debug_assert_eq!(reader.undeclared_mention(), None);
        let Reader { infos, values, invalid_value, conflict, .. } = reader;
        // Wrong values come first, because a misspelt `rule.kind` makes all of its rule's keys look unknown.
        // Conflicts come last, because a misspelt key can cause one.
        let unknown_key = || {
            let known: HashSet<_> = infos.iter().map(|info| &info.key).collect();
            let key = given.0.keys().find(|key| !known.contains(key))?;
            Some(unknown_key_error(key, settings.rule.kind(), &infos))
        };
        if let Some(error) = invalid_value.or_else(unknown_key).or(conflict) {
            return Err(error);
        }
        Ok(Self { given, values, infos, settings: Arc::new(settings) })
    }

    /// Returns these keys with `changes` applied. Existing keys that conflict with a change are removed.
    pub(super) fn changed(&self, changes: &[Change]) -> Result<Self, SettingsError> {
        let mut given = self.given.clone();
        for (key, value) in changes.iter().filter(|(key, value)| self.values.get(key) != Some(value)) {
            for other in self.conflicts_of(key).filter(|_| *value != Value::Unset) {
                given.0.remove(other);
            }
            if key == "rule.kind" {
                // Remove the keys that the new rule does not have.
                given.set(key, value.clone());
                let kept: HashSet<_> = infos_of(&given).into_iter().map(|info| info.key).collect();
                given.0.retain(|key, _| kept.contains(key));
            }
        }
        given.0.extend(changes.iter().cloned());
        given.0.retain(|_, value| *value != Value::Unset);
        self.update_per_type_keys(&mut given, changes);
        Self::new(given)
    }

    /// The keys that `key` excludes, and those that exclude it.
    fn conflicts_of(&self, key: &str) -> impl Iterator<Item = &String> {
        let pairs = self.infos.iter().flat_map(|info| info.excludes.iter().map(move |excluded| (&info.key, excluded)));
        pairs.filter_map(
            move |(first, second)| if first == key { Some(second) } else { (second == key).then_some(first) },
        )
    }

    /// Updates the per-type lists to agree with `changes`. A new total is divided among `particles.counts`. If the
    /// number of types changes, lists of the wrong length are removed.
    fn update_per_type_keys(&self, given: &mut Values, changes: &[Change]) {
        let changed = |key: &str| changes.iter().rfind(|(name, _)| name == key).map(|(_, value)| value);
        if let Some(count) = changed("particles.count").and_then(Value::as_number)
            && let Some(counts) = self.given.get("particles.counts")
            && changed("particles.counts").is_none()
        {
            given.set("particles.counts", apportion(count, &counts.numbers()));
        }
        let length = |value: &Value| value.as_list().map(|items| items.len() as f64);
        let rule_changed = changed("rule.kind").is_some_and(|kind| self.values.get("rule.kind") != Some(kind));
        let given_types = changed("rule.types").and_then(Value::as_number);
        let matrix_rows = changed("rule.matrix").and_then(length);
        // A new rule with no stated number of types counts as having none, so that the old lists are removed.
        let Some(types) = given_types.or(matrix_rows).or(rule_changed.then_some(0.0)) else { return };
        for key in ["particles.counts", "motion.frictions", "rule.radii", "rule.cores", "rule.repulsions"] {
            if changed(key).is_none() && given.get(key).and_then(length).is_some_and(|length| length != types) {
                given.0.remove(key);
                // Keep the single value that the removed list implied.
                let scalar_key = match key {
                    "particles.counts" => "particles.count",
                    "rule.radii" if !rule_changed => "rule.radius",
                    _ => continue,
                };
                if let Some(value) = self.values.get(scalar_key) {
                    given.0.entry(scalar_key.to_owned()).or_insert(value.clone());
                }
            }
        }
    }

    /// Returns the changes that give the scene `count` particles, and scale its emitters in proportion.
    pub(super) fn changes_for_count(&self, count: u32) -> Vec<Change> {
        let share = f64::from(count) / f64::from(self.settings.particles.count_or_zero());
        let births = self.infos.iter().filter(|info| info.unit == Unit::Births && share.is_normal());
        let scaled = births.filter_map(|info| Some((info.key.clone(), info.scaled(self.given.get(&info.key)?, share))));
        scaled.chain([("particles.count".to_owned(), count.into())]).collect()
    }

    /// Like [`changed`](Self::changed), for a scene that is running.
    pub(super) fn changed_live(&self, changes: &[Change]) -> Result<Self, SettingsError> {
        let next = self.without_jumps(self.changed(changes)?)?;
        let is_changed = |info: &&KeyInfo| {
            changes.iter().any(|(key, value)| *key == info.key && self.values.get(key) != Some(value))
        };
        if let Some(info) = next.infos.iter().filter(|info| !info.live).find(is_changed) {
            return Err(SettingsError::new(&info.key, "decides the initial state, so it cannot change during a run"));
        }
        if next.settings.emitters.is_empty() != self.settings.emitters.is_empty() {
            let cause = "belongs to the scene's first emitter, which cannot be added during a run";
            return Err(SettingsError::new("emitter.1.shape", cause));
        }
        let axes = self.settings.world.axes();
        if next.settings.world.axes() != axes {
            return Err(SettingsError::new("world.size", format!("must keep its {axes} axes during a run")));
        }
        Ok(next)
    }

    /// A field and a target have defaults of their own. When one comes or goes in a running scene, those would move
    /// the particles or change their look at once. So this gives such keys the values that they have now.
    fn without_jumps(&self, next: Self) -> Result<Self, SettingsError> {
        let has_field = |keys: &Self| keys.settings.rule.kind() == RuleKind::Field;
        let has_target = |keys: &Self| keys.settings.target.is_present();
        let kept: &[&str] = match (has_field(self) != has_field(&next), has_target(self) != has_target(&next)) {
            (true, _) => &KEPT_AROUND_A_FIELD,
            (_, true) if has_target(&next) => &["view.colour"],
            _ => return Ok(next),
        };
        let mut given = next.given.clone();
        for &key in kept.iter().filter(|key| next.values.get(key) != self.values.get(key)) {
            given.0.entry(key.to_owned()).or_insert_with(|| self.values.0[key].clone());
        }
        if has_field(&next) && !has_field(self) {
            given.0.entry("rule.return_steps".to_owned()).or_insert(GLIDE_STEPS.into());
        }
        Self::new(given)
    }
}

/// Explains why a scene under the rule `kind` has no such key.
fn unknown_key_error(key: &str, kind: RuleKind, known: &[KeyInfo]) -> SettingsError {
    let nearest = text::nearest(key, known.iter().map(|info| &*info.key));
    let owner = KEYS_BY_RULE.iter().find(|(_, infos)| infos.iter().any(|info| info.key == key));
    let is_past_limit = |table: &str, max: usize| key.starts_with(&format!("{table}.{}.", max + 1));
    let cause = match owner.filter(|_| kind != RuleKind::Wgsl) {
        Some((owner, _)) => format!("belongs to the rule `{}`, and this scene's is `{}`", owner.name(), kind.name()),
        None if key.starts_with("rule.") && kind == RuleKind::Wgsl => format!(
            "is not a key; to make it one, give its range as `{} = [0, 10]` under [sliders]",
            &key["rule.".len()..]
        ),
        None if Values::is_ordered(key) => "belongs to the rule `wgsl`".to_owned(),
        None if is_past_limit("emitter", MAX_EMITTERS) || is_past_limit("attractor", MAX_ATTRACTORS) => {
            format!("is not a key: a scene has at most {MAX_EMITTERS} emitters and {MAX_ATTRACTORS} attractors")
        }
        None if is_past_limit("obstacle", MAX_OBSTACLES) => {
            format!("is not a key: a scene has at most {MAX_OBSTACLES} obstacles")
        }
        None => "is not a key".to_owned(),
    };
    let advice =
        nearest.map_or("`flockfield info SCENE` lists the keys".to_owned(), |key| format!("did you mean `{key}`?"));
    SettingsError::new(key, format!("{cause}; {advice}"))
}
