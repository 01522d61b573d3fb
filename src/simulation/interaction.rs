//! Changes to the particles of a running simulation: the pointer, the brush, and setting them.
