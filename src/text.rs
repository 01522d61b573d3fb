//! Helpers that format numbers and suggestions for messages.

/// Returns the candidate that `word` is most likely a misspelling of, or `None` if none is similar enough.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let last_part = |key: &str| key.rsplit('.').next().unwrap_or_default().to_owned();
    let similarity = |candidate: &str| {
        // The part after the last dot counts most, so that a key in the wrong table is found.
        let word_name = last_part(&word);
        let candidate_name = last_part(candidate);
        strsim::normalized_damerau_levenshtein(&word, candidate)
            + strsim::normalized_damerau_levenshtein(&word_name, &candidate_name)
            + strsim::jaro_winkler(&word_name, &candidate_name)
    };
    let scored = candidates.into_iter().map(|candidate| (similarity(candidate), candidate));
    let similar = scored.filter(|&(score, _)| score > 1.5);
    let (_, best) = similar.max_by(|a, b| a.0.total_cmp(&b.0))?;
    Some(best)
}

/// Lists the valid choices and suggests the closest, as in "did you mean `wrap`? The choices are wrap, open".
pub(crate) fn choices(word: &str, choices: &[&str]) -> String {
    let guess = nearest(word, choices.iter().copied());
    let lead_in = guess.map_or("the".to_owned(), |guess| format!("did you mean `{guess}`? The"));
    format!("{lead_in} choices are {}", choices.join(", "))
}

/// Formats a count with its noun, as in "1 step" or "1,000 steps".
pub(crate) fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// Formats a count with thousands separators, as in "1,000,000".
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
