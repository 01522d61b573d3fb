//! Phrases that messages share.

/// The candidate that `word` is most likely a slip for, unless none is much like it.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let leaf = |key: &str| key.rsplit('.').next().unwrap_or_default().to_owned();
    let likeness = |candidate: &str| {
        // The part after the last dot counts most, so that a key in the wrong table is found.
        let (ours, theirs) = (leaf(&word), leaf(candidate));
        strsim::normalized_damerau_levenshtein(&word, candidate)
            + strsim::normalized_damerau_levenshtein(&ours, &theirs)
            + strsim::jaro_winkler(&ours, &theirs)
    };
    let scored = candidates.into_iter().map(|candidate| (likeness(candidate), candidate));
    scored.filter(|&(likeness, _)| likeness > 1.5).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

/// "did you mean `wrap`? The choices are wrap, open, ...".
pub(crate) fn choices(word: &str, choices: &[&str]) -> String {
    let guess = nearest(word, choices.iter().copied());
    let opening = guess.map_or("the".to_owned(), |guess| format!("did you mean `{guess}`? The"));
    format!("{opening} choices are {}", choices.join(", "))
}

/// "1 step", "1,000 steps".
pub(crate) fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// A count with its thousands apart: 1,000,000.
pub(crate) fn grouped(count: impl Into<u64>) -> String {
    let digits = count.into().to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_key_is_found_across_tables() {
        let keys = ["rule.cohesion", "rule.radius", "motion.max_speed", "motion.min_speed", "seed"];
        assert_eq!(nearest("rule.cohesoin", keys), Some("rule.cohesion"));
        assert_eq!(nearest("rule.max_speed", keys), Some("motion.max_speed"));
        assert_eq!(nearest("Radius", keys), Some("rule.radius"));
        assert_eq!(nearest("rule.banana", keys), None);
    }

    #[test]
    fn thousands_are_grouped() {
        assert_eq!([0_u32, 999, 1000, 12_345_678].map(grouped), ["0", "999", "1,000", "12,345,678"]);
    }
}
