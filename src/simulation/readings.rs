//! Reads particles and statistics from a running simulation without blocking.
