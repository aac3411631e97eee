//! Chance that a seed repeats.

/// The same seed gives the same throws, on every machine and in every version of Rust.
#[derive(Debug, Clone)]
pub struct Dice(pub u64);

impl Dice {
    /// A number from 0 up to, but not including, `bound`.
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        // The low bits of such a generator repeat soon.
        (self.0 >> 33) as usize % bound
    }

    /// One of `items`.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// One of 4,096 made-up words.
    pub(crate) fn word(&mut self) -> String {
        const SYLLABLES: [&str; 16] = [
            "ba", "de", "fi", "go", "hu", "ka", "le", "mi", "no", "pu", "ra", "se", "ti", "vo",
            "wu", "zy",
        ];
        (0..3).map(|_| *self.pick(&SYLLABLES)).collect()
    }

    /// A section of Markdown that is one passage.
    pub(crate) fn passage(&mut self, number: usize) -> String {
        format!("# Part {number}\n\n{}\n\n", self.prose(500).replace('\n', " "))
    }

    /// Paragraphs of made-up words, of at least `bytes`.
    pub(crate) fn prose(&mut self, bytes: usize) -> String {
        let mut text = String::new();
        while text.len() < bytes {
            text += &self.word();
            text += if self.below(60) == 0 { ".\n\n" } else { " " };
        }
        text
    }
}
