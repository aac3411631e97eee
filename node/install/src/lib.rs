//! Writes skills where coding agents read them, and keeps the lockfile.
