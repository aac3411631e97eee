/// Declares a regular expression that is compiled on first use.
macro_rules! pattern {
    ($visibility:vis $name:ident = $($part:literal)+) => {
        $visibility static $name: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            // Unicode word boundaries would put text that is not ASCII on a much slower engine.
            let pattern = concat!($($part),+).replace(r"\b", r"(?-u:\b)").replace(r"\d", "[0-9]");
            regex::Regex::new(&pattern).expect("the pattern is valid")
        });
    };
}
pub(super) use pattern;
