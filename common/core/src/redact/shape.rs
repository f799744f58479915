//! Tells words that people wrote from tokens that a program generated.

/// Whether the text has the mix of letters and digits that generated passwords and tokens have.
pub(super) fn is_random(text: &str) -> bool {
    let count = |test: fn(&u8) -> bool| text.bytes().filter(test).count();
    // A quantity such as `1048576Ki` has one letter in each case.
    let is_mixed = text.len() >= 8
        && count(u8::is_ascii_alphabetic) > 2
        && [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit]
            .into_iter()
            .all(|test| count(test) > 0);
    is_mixed || words(text).any(|word| word.len() >= 10 && digit_groups(word) > 1)
}

/// Whether the text is made of words and small numbers alone, as `v1beta1` and `pause-amd64` are.
pub(super) fn is_plain(text: &str) -> bool {
    words(text).all(|word| {
        let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
        match digit_groups(word) {
            0 => word.len() <= 24 && (capitals <= 2 || (capitals == word.len() && capitals <= 8)),
            1 => capitals == 0 && word.len() <= 10,
            _ => is_api_version(word),
        }
    })
}

/// Whether any word is too long to be one, which shows a token even within a file's name.
pub(super) fn has_long_word(text: &str) -> bool {
    words(text).any(|word| word.len() >= 20)
}

/// Masks each long word that has digits and both cases, as API tokens do and no name does.
pub(super) fn without_tokens(text: &str) -> String {
    let pieces = text.split_inclusive(|c: char| !c.is_ascii_alphanumeric()).flat_map(|piece| {
        let (word, end) = piece.split_at(words(piece).next().unwrap_or_default().len());
        let has = |test: fn(&u8) -> bool| word.as_bytes().iter().any(test);
        let is_token = word.len() >= 20
            && digit_groups(word) > 1
            && has(u8::is_ascii_uppercase)
            && has(u8::is_ascii_lowercase);
        [if is_token { super::MASK } else { word }, end]
    });
    pieces.collect()
}

fn is_api_version(word: &str) -> bool {
    matches!(&*word.replace(|c: char| c.is_ascii_digit(), ""), "valpha" | "vbeta")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
}

fn digit_groups(word: &str) -> usize {
    word.split(|c: char| !c.is_ascii_digit()).filter(|group| !group.is_empty()).count()
}
