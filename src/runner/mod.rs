//! Runs a simulation for many steps, and writes its outputs.
