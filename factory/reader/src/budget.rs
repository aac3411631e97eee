//! Counts files as they are met, so that work stops at the first one past a limit.

use protocol::{LimitExceeded, Limits};

/// What has been spent of the [`Limits`] on files and bytes.
#[derive(Debug, Clone, Default)]
pub struct Budget {
    names: u64,
    files: u64,
    bytes: u64,
    spare_files: u64,
    spare_bytes: u64,
}

impl Budget {
    /// The limits, and room besides for files that they do not count.
    pub fn with_spare(files: u64, bytes: u64) -> Self {
        Self { spare_files: files, spare_bytes: bytes, ..Self::default() }
    }

    /// Counts a name that is looked at.
    pub fn look(&mut self) -> Result<(), LimitExceeded> {
        self.names += 1;
        Limits::NAMES.check(self.names)
    }

    /// Counts a file that is kept.
    pub fn keep(&mut self, size: u64) -> Result<(), LimitExceeded> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(size);
        Limits::BUNDLE_FILES.check(self.files.saturating_sub(self.spare_files))?;
        Limits::BUNDLE_SIZE.check(self.bytes.saturating_sub(self.spare_bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_file_past_the_limit_and_the_spare_is_refused() {
        let mut budget = Budget::with_spare(3, 0);
        assert_eq!((0..).take_while(|_| budget.keep(1).is_ok()).count(), 100_003);

        let mut budget = Budget::with_spare(0, 1);
        assert_eq!(budget.keep(Limits::BUNDLE_SIZE.max() + 1), Ok(()));
        assert!(budget.keep(u64::MAX).unwrap_err().to_string().contains("8 GiB"));
    }
}
