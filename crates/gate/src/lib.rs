//! One object through the gate, exactly once.
